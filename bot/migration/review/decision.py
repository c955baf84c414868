"""The decision on a pull request: a pure function of its duties, its evidence and its overrides."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from bot.migration.evidence import Evidence, Override
from bot.migration.findings import Finding, Verdict, verdict_of
from bot.migration.judge import Case, judge
from bot.migration.review.outcomes import Duty, Outcome, Role, assess
from bot.migration.review.selection import Selection
from bot.workspaces.matching import match
from bot.workspaces.model import Target, Workspace

_ALWAYS_WORTH_A_COMMENT: frozenset[Role] = frozenset({"migration", "revert", "cleanup", "unplanned", "unreadable"})
_FAILS_WITHOUT_A_PLAN = ("revert", "behind", "blocks-deleted", "unreadable")


class Uncounted(Struct, frozen=True):
    """A plan that was seen but speaks for no workspace."""

    evidence: Evidence
    why: Literal["untrusted", "unmatched", "ambiguous"]


class Decision(Struct, frozen=True, dict=True):
    outcomes: tuple[Outcome, ...] = ()
    uncounted: tuple[Uncounted, ...] = ()

    @cached_property
    def by_id(self) -> dict[str, Outcome]:
        return {outcome.workspace.id: outcome for outcome in self.outcomes}

    @property
    def verdict(self) -> Verdict:
        verdict = verdict_of(finding for outcome in self.outcomes for finding in outcome.findings)
        return "incomplete" if self.waiting and verdict != "stop" else verdict

    @property
    def waiting(self) -> tuple[Outcome, ...]:
        return tuple(outcome for outcome in self.outcomes if outcome.waiting)

    @property
    def state(self) -> Literal["pending", "success", "failure"]:
        findings = [finding for outcome in self.outcomes for finding in outcome.findings]
        if any(finding.kind == "stop" or finding.action in _FAILS_WITHOUT_A_PLAN for finding in findings):
            return "failure"
        if self.waiting:
            return "pending"
        return "failure" if findings else "success"

    @property
    def stops(self) -> list[tuple[Workspace, Finding]]:
        return [(one.workspace, finding) for one in self.outcomes for finding in one.findings if finding.kind == "stop"]

    @property
    def roles(self) -> frozenset[Role]:
        return frozenset(role for outcome in self.outcomes for role in outcome.roles)

    @property
    def worth_a_comment(self) -> bool:
        suggests_moves = any(outcome.moved_blocks for outcome in self.outcomes)
        return self.state != "success" or suggests_moves or bool(self.roles & _ALWAYS_WORTH_A_COMMENT)


def decide(
    duties: Sequence[Duty],
    plans: Sequence[Evidence],
    overrides: Sequence[Override],
    select: Callable[[Workspace, Sequence[Evidence]], Selection],
    *,
    is_elsewhere: Callable[[Target], bool],
    nameless_plans_count: bool,
) -> Decision:
    """`is_elsewhere` knows the repository's other workspaces, whose plans are none of our business."""
    by_workspace: dict[str, list[Duty]] = defaultdict(list)
    for duty in duties:
        by_workspace[duty.workspace.id].append(duty)
    workspaces = [own[0].workspace for own in by_workspace.values() if any(duty.case for duty in own)]
    if not workspaces:
        return Decision(tuple(assess(own, Selection(), overrides) for own in by_workspace.values()))

    own_plans: dict[str, list[Evidence]] = defaultdict(list)
    uncounted: dict[tuple[str, Target], Uncounted] = {}
    for plan in sorted(plans, key=lambda plan: plan.at):
        fits = match(plan.target, workspaces)
        if not fits and is_elsewhere(plan.target) and not carries_any(plan, (duty.case for duty in duties)):
            continue
        if not plan.trusted:
            uncounted[plan.author, plan.target] = Uncounted(plan, "untrusted")
        elif len(fits) == 1 and (nameless_plans_count or plan.target != Target()):
            own_plans[fits[0].id].append(plan)
        else:
            uncounted["", plan.target] = Uncounted(plan, "ambiguous" if fits else "unmatched")

    outcomes = [assess(own, select(own[0].workspace, own_plans[id_]), overrides) for id_, own in by_workspace.items()]
    strays = [one.evidence for one in uncounted.values() if one.why != "untrusted"]
    outcomes += _stray_stops(strays, duties, overrides, select)
    return Decision(tuple(sorted(outcomes, key=lambda outcome: outcome.workspace.id)), tuple(uncounted.values()))


def carries_any(plan: Evidence, cases: Iterable[Case | None]) -> bool:
    """A plan that does this migration is ours, whatever directory it claims to be of."""
    return plan.plan is not None and any(case and judge(plan.plan, case).trace == "carries" for case in cases)


def _stray_stops(
    strays: Iterable[Evidence],
    duties: Sequence[Duty],
    overrides: Sequence[Override],
    select: Callable[[Workspace, Sequence[Evidence]], Selection],
) -> Iterable[Outcome]:
    """A plan that cannot be placed passes nothing. But if it destroys what must survive, whose it is can wait."""
    for stray in strays:
        workspace = Workspace(stray_name(stray.target), found_by="a posted plan")
        selection = select(workspace, [stray])
        if not stray.plan or not selection.current:
            continue
        findings = (finding for duty in duties if duty.case for finding in judge(stray.plan, duty.case).findings)
        if stops := tuple(finding for finding in findings if finding.kind == "stop"):
            yield assess([Duty(workspace, "stray", findings=stops)], selection, overrides)


def stray_name(target: Target) -> str:
    names = dict.fromkeys(name for name in (target.directory, target.name, target.project, target.label) if name)
    return f"({':'.join(names) or 'unnamed'})"
