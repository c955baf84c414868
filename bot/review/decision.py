"""The decision on a pull request: a pure function of its duties, its evidence and its overrides."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from bot.records.evidence import Evidence
from bot.records.findings import Finding, Verdict, verdict_of
from bot.records.overrides import Override
from bot.review.current_plan import Selector
from bot.review.outcome import Duty, Outcome, Role, assess
from bot.review.workspace import Code
from bot.terraform.configuration import Configuration
from bot.verdict.call import Case
from bot.verdict.judge import judge
from bot.workspaces.find import names_a_root
from bot.workspaces.workspace import Target, Workspace, match

_ALWAYS_WORTH_A_COMMENT: frozenset[Role] = frozenset({"migration", "revert", "cleanup", "unplanned", "unreadable"})
_FAILS_WITHOUT_A_PLAN = ("revert", "behind", "newcomer", "blocks-deleted", "unreadable")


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
    duties: Sequence[Duty], plans: Sequence[Evidence], overrides: Sequence[Override], code: Code, selector: Selector
) -> Decision:
    by_workspace: dict[str, list[Duty]] = defaultdict(list)
    for duty in duties:
        by_workspace[duty.workspace.id].append(duty)
    placed, uncounted = _place(plans, duties, code)
    outcomes = [
        assess(own, selector.select(own[0].workspace, placed.get(id_, ())), overrides)
        for id_, own in by_workspace.items()
    ]
    strays = [one.evidence for one in uncounted if one.why != "untrusted"]
    outcomes += _stray_stops(strays, duties, overrides, selector)
    return Decision(tuple(sorted(outcomes, key=lambda outcome: outcome.workspace.id)), tuple(uncounted))


def _place(
    plans: Sequence[Evidence], duties: Sequence[Duty], code: Code
) -> tuple[dict[str, list[Evidence]], list[Uncounted]]:
    """Each workspace's plans by its id, and the newest of those that speak for none."""
    workspaces = list({duty.workspace.id: duty.workspace for duty in duties if duty.case}.values())
    placed: dict[str, list[Evidence]] = defaultdict(list)
    uncounted: dict[tuple[str, Target], Uncounted] = {}
    for plan in sorted(plans, key=lambda plan: plan.at) if workspaces else ():
        fits = match(plan.target, workspaces)
        if not fits and is_elsewhere(plan, (code.after, code.before), (duty.case for duty in duties)):
            continue
        if not plan.trusted:
            uncounted[plan.author, plan.target] = Uncounted(plan, "untrusted")
        elif len(fits) == 1 and (plan.target != Target() or (len(workspaces) == 1 and code.changes_only(fits[0]))):
            placed[fits[0].id].append(plan)
        elif _shows_something(plan):
            uncounted["", plan.target] = Uncounted(plan, "ambiguous" if fits else "unmatched")
    return placed, list(uncounted.values())


def is_elsewhere(plan: Evidence, configs: Iterable[Configuration], cases: Iterable[Case | None]) -> bool:
    """For a plan that fits no workspace here: whether it is of another root module, and so none of our business."""
    if not any(names_a_root(plan.target, config) for config in configs):
        return False
    # A plan that does this migration is ours, whatever it claims to be of.
    return not any(plan.plan and case and judge(plan.plan, case).trace == "carries" for case in cases)


def _shows_something(evidence: Evidence) -> bool:
    """A tool that fails early cannot say which workspace it was at, and no setting would make that count."""
    plan = evidence.plan
    failed = plan is not None and not plan.changes and any(gap.kind == "errored" for gap in plan.gaps)
    return evidence.comment is None or not failed


def _stray_stops(
    strays: Iterable[Evidence], duties: Sequence[Duty], overrides: Sequence[Override], selector: Selector
) -> Iterable[Outcome]:
    """A plan that cannot be placed passes nothing. But if it destroys what must survive, whose it is can wait."""
    for stray in strays:
        workspace = Workspace(stray_name(stray.target), found_by="a posted plan")
        selection = selector.select(workspace, [stray])
        if not stray.plan or selection.lapsed:
            continue
        findings = (finding for duty in duties if duty.case for finding in judge(stray.plan, duty.case).findings)
        if stops := tuple(finding for finding in findings if finding.kind == "stop"):
            yield assess([Duty(workspace, "stray", findings=stops)], selection, overrides)


def stray_name(target: Target) -> str:
    names = dict.fromkeys(name for name in (target.directory, target.name, target.project, target.label) if name)
    return f"({':'.join(names) or 'unnamed'})"
