"""One run of Terraform, and the checks that every format shares."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from bot.terraform.plans.model import Change, Counts, Gap, Plan

_NAME = r"[^\W\d][\w-]*+"
_KEY = r'(?:\[(?:[0-9]{1,18}|"(?:[^"\\\n]|\\.)*+")\])?+'
ADDRESS = rf"(?:module\.{_NAME}{_KEY}\.)*+(?:(?:data|ephemeral|action)\.)?+(?!module\.|data\.){_NAME}\.{_NAME}{_KEY}"
"""A pattern for a resource instance. `parse_address` takes whatever it matches."""

_WHOLE_ADDRESS = re.compile(ADDRESS)
_NOT_MANAGED = re.compile(rf"(?:module\.{_NAME}{_KEY}\.)*+(?:data|ephemeral|action)\.")

NOTHING = Counts(0, 0, 0)
ERRORED = Gap("errored", "planning failed")
TARGETED = Gap("targeted", "it was made with -target or -exclude, which can hide any change")
REFRESH_ONLY = Gap("refresh-only", "it was made with -refresh-only, so it does not show what the code would change")
DEFERRED = Gap("deferred", "some of its changes are deferred to a later plan")
NO_SUMMARY = Gap("cut-short", "it ends before its summary line")
BEGUN = Gap("cut-short", "a later run was begun, and the text ends before its plan")
UNKNOWN_CHANGE = Gap("unreadable", "it has a change of a kind that Stopbox does not know")
BAD_ADDRESS = Gap("unreadable", "it has a change whose address cannot be read")
DAMAGED_JSON = Gap("unreadable", "its JSON is damaged or cut short")


class Applied(Struct, frozen=True):
    ok: bool
    full: bool = True


class Run(Struct, frozen=True):
    """A plan, an apply, or an apply that printed its plan first."""

    plan: Plan | None = None
    applied: Applied | None = None
    unit: str | None = None
    """The Terragrunt unit's directory, from where Terragrunt ran."""
    scrap: bool = False
    """Only a line or two, such as a summary, that a person may have quoted in passing."""


def is_address(text: str) -> bool:
    return _WHOLE_ADDRESS.fullmatch(text) is not None


def is_managed(address: str) -> bool:
    return not _NOT_MANAGED.match(address)


def with_gaps(plan: Plan, *gaps: Gap) -> Plan:
    return replace(plan, gaps=tuple(dict.fromkeys((*plan.gaps, *gaps))))


def count(changes: Iterable[Change]) -> Counts:
    """Terraform's way: a replacement is one add and one destroy."""
    tally = Counter(chain.from_iterable(change.actions for change in changes))
    return Counts(tally["create"], tally["update"], tally["delete"])


def left_alone(refreshed: Iterable[str], changes: Sequence[Change]) -> tuple[str, ...]:
    changed = {change.address for change in changes if not change.deposed}
    return tuple(
        sorted(address for address in dict.fromkeys(refreshed) if address not in changed and is_managed(address))
    )


def summary_gaps(
    changes: Sequence[Change], summary: Counts, *, imports: int | None = None, forgets: int | None = None
) -> list[Gap]:
    """The first way in which the changes that are shown disagree with the summary."""
    shown = count(changes)
    forgotten = [change for change in changes if "forget" in change.actions]
    # Releases differ on whether a replacement that forgets the old object counts as an add, and as a forget.
    either = sum("create" in change.actions for change in forgotten)
    comparisons = (
        ("destroy", summary.destroy, shown.destroy, 0),
        ("add", summary.add, shown.add, either),
        ("change", summary.change, shown.change, 0),
        ("import", imports, sum(change.importing for change in changes), 0),
        ("forget", forgets, len(forgotten), either),
    )
    for verb, stated, seen, slack in comparisons:
        if stated is not None and stated > seen:
            return [Gap("cut-short", f"its summary counts {stated} to {verb} but it shows only {seen}")]
        if stated is not None and stated < seen - slack:
            return [Gap("unreadable", f"its summary counts {stated} to {verb} but it shows {seen}")]
    return []
