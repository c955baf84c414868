"""Atlantis with a template or a language that Stopbox does not know. Only the commands that it offers stay the same."""

import re

from msgspec.structs import replace

from bot.posts.model import Post, PostedPlan
from bot.posts.sections import TRUNCATED, directory, ends_in_a_fence, unit_target
from bot.terraform.plans.model import Gap
from bot.terraform.plans.output import read_output
from bot.terraform.plans.run import with_gaps
from bot.workspaces.workspace import Target

UNKNOWN_TEMPLATE = Gap(
    "unreadable",
    "its Atlantis template does not show which project it is of; keep `.ApplyCmd` and `.RePlanCmd` below each plan",
)

_PROSE = r'\n(?! *+>)(?:(?! {8})[^\n"=]){0,300}?'
"""The start of a line, up to a place that is in no value and no quote."""
_NAMED = r"[^\W\d][\w ]{1,30}: ?(?:`[^`\n]++`|<code>[^<\n]++</code>)"
_SIGN = re.compile(
    rf"{_PROSE}(?:\batlantis (?:apply -[dwp] |unlock\b)|/lock\?id=|(?i:dir(?:ectory)?)\W{{1,4}}`[^`\n]++`\W{{1,6}}"
    rf"(?i:workspace)\W{{1,4}}`)|\n[ *`-]*+atlantis apply[ `]*+(?=\n|\Z)|\n#{{1,6}} \d+\. {_NAMED} {_NAMED}"
)
_FLAGS = r'(?: -[dwp] (?:"[^"\n]++"|[^\s`<"]++))++'
_PLAN_AGAIN = re.compile(rf"{_PROSE}\batlantis plan(?P<flags>{_FLAGS})")
_APPLY = re.compile(rf"{_PROSE}\batlantis apply({_FLAGS})")
_FLAG = re.compile(r' -([dwp]) (?:"([^"]++)"|(\S++))')


def read(text: str, *, is_atlantis: bool = False) -> Post | None:
    """None if it shows no plan, or shows an apply."""
    if not is_atlantis and not _SIGN.search(text):
        return None
    runs = read_output(text)
    if all(run.scrap for run in runs) or any(run.applied for run in runs):
        return None
    plans = _named_by_commands(text) or _plans(text, Target(), UNKNOWN_TEMPLATE)
    gaps = [TRUNCATED] if ends_in_a_fence(text) else []
    return Post("atlantis", tuple(replace(posted, plan=with_gaps(posted.plan, *gaps)) for posted in plans))


def _named_by_commands(text: str) -> list[PostedPlan]:
    """Nothing unless every plan is followed by both of its project's commands."""
    plans: list[PostedPlan] = []
    start = 0
    for again in _PLAN_AGAIN.finditer(text):
        section, start = text[start : again.end()], again.end()
        own = _plans(section, _target(again["flags"]))
        if not own or set(_APPLY.findall(section)) != {again["flags"]}:
            return []
        plans += own
    return [] if any(not run.scrap for run in read_output(text[start:])) else plans


def _plans(text: str, target: Target, *gaps: Gap) -> list[PostedPlan]:
    runs = read_output(text)
    shown = (run for run in runs if not run.scrap or (run.plan and run.plan.changes))
    return [PostedPlan(with_gaps(run.plan, *gaps), unit_target(target, run.unit)) for run in shown if run.plan]


def _target(flags: str) -> Target:
    given = {letter: quoted or bare for letter, quoted, bare in _FLAG.findall(flags)}
    if "p" in given:
        return Target(project=given["p"])
    return Target(directory(given.get("d", ".")), given.get("w", "default"))
