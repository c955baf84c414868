"""TFBuddy: an HTML list of addresses for each kind of change."""

import re

from bot.posts.listings import listed_change, listed_plan
from bot.posts.model import Post, PostedPlan
from bot.posts.sections import sections

_KINDS = {
    "Imports": "import",
    "Additions": "create",
    "Changes": "update",
    "Replacements": "replace",
    "Destructions": "delete",
}
_HEADING = re.compile(rf"\n:\w+: <b>({'|'.join(_KINDS)}):</b> (\d{{1,9}})")
_ITEM = re.compile(r"\n *+<li><code>([^\n]*?)</code>")


def read(text: str) -> Post | None:
    lists = [(_KINDS[heading[1]], int(heading[2]), section) for heading, section in sections(_HEADING, text)]
    if not lists:
        return None
    changes = [listed_change(kind, address) for kind, _, section in lists for address in _ITEM.findall(section)]
    totals = {kind: total for kind, total, _ in lists}
    whole = totals.keys() >= {"create", "update", "replace", "delete"} and "\n<b>Plan: </b>" in text
    return Post("tfbuddy", (PostedPlan(listed_plan(changes, totals if whole else None)),), edits="replace")
