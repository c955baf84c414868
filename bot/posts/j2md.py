"""terraform-j2md: a heading with the totals, and a Markdown list of addresses for each kind of change."""

import re

from bot.posts.listings import listed_change, listed_plan
from bot.posts.model import Post, PostedPlan
from bot.posts.sections import sections
from bot.terraform.plans.model import Plan

_TITLE = re.compile(
    r"\n### (?P<create>\d{1,9}) to add, (?P<update>\d{1,9}) to change, "
    r"(?P<delete>\d{1,9}) to destroy, (?P<replace>\d{1,9}) to replace\."
)
_KINDS = {"add": "create", "change": "update", "destroy": "delete", "replace": "replace"}
_LIST = re.compile(r"\n- (add|change|destroy|replace) *((?:\n +- [^\n]*+)++)")
_ITEM = re.compile(r"\n +- ([^\n]*+)")


def read(text: str) -> Post | None:
    plans = tuple(PostedPlan(_plan(title, section)) for title, section in sections(_TITLE, text))
    return Post("terraform-j2md", plans) if plans else None


def _plan(title: re.Match[str], section: str) -> Plan:
    lists = _LIST.findall(section.partition("\n<details>")[0])
    changes = [listed_change(_KINDS[kind], address) for kind, items in lists for address in _ITEM.findall(items)]
    return listed_plan(changes, {kind: int(total) for kind, total in title.groupdict().items()})
