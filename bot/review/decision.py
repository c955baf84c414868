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
from bot.review.outcome import Outcome, Role, WorkspaceCheck, outcome_of
from bot.review.workspace import PullRequestCode
from bot.terraform.configuration import Configuration
from bot.verdict.call import PlanContext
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
    checks: Sequence[WorkspaceCheck],
    plans: Sequence[Evidence],
    overrides: Sequence[Override],
    code: PullRequestCode,
    selector: Selector,
) -> Decision:
    by_workspace: dict[str, list[WorkspaceCheck]] = defaultdict(list)
    for check in checks:
        by_workspace[check.workspace.id].append(check)
    placed, uncounted = _place(plans, checks, code)
    outcomes = [
        outcome_of(own, selector.select(own[0].workspace, placed.get(id_, ())), overrides)
        for id_, own in by_workspace.items()
    ]
    unmatched_plans = [one.evidence for one in uncounted if one.why != "untrusted"]
    outcomes += _unmatched_stops(unmatched_plans, checks, overrides, selector)
    return Decision(tuple(sorted(outcomes, key=lambda outcome: outcome.workspace.id)), tuple(uncounted))


def _place(
    plans: Sequence[Evidence], checks: Sequence[WorkspaceCheck], code: PullRequestCode
) -> tuple[dict[str, list[Evidence]], list[Uncounted]]:
    """Each workspace's plans by its id, and the newest of those that speak for none."""
    workspaces = list({check.workspace.id: check.workspace for check in checks if check.context}.values())
    placed: dict[str, list[Evidence]] = defaultdict(list)
    uncounted: dict[tuple[str, Target], Uncounted] = {}
    for plan in sorted(plans, key=lambda plan: plan.at) if workspaces else ():
        fits = match(plan.target, workspaces)
        if not fits and is_elsewhere(plan, (code.after, code.before), (check.context for check in checks)):
            continue
        if not plan.trusted:
            uncounted[plan.author, plan.target] = Uncounted(plan, "untrusted")
        elif len(fits) == 1 and (plan.target != Target() or (len(workspaces) == 1 and code.changes_only(fits[0]))):
            placed[fits[0].id].append(plan)
        elif _shows_something(plan):
            uncounted["", plan.target] = Uncounted(plan, "ambiguous" if fits else "unmatched")
    return placed, list(uncounted.values())


def is_elsewhere(plan: Evidence, configs: Iterable[Configuration], contexts: Iterable[PlanContext | None]) -> bool:
    """For a plan that fits no workspace here: whether it is of another root module, and so none of our business."""
    if not any(names_a_root(plan.target, config) for config in configs):
        return False
    # A plan that does this migration is ours, whatever it claims to be of.
    return not any(plan.plan and context and judge(plan.plan, context).effect == "migrates" for context in contexts)


def _shows_something(evidence: Evidence) -> bool:
    """A tool that fails early cannot say which workspace it was at, and no setting would make that count."""
    plan = evidence.plan
    failed = plan is not None and not plan.changes and any(gap.kind == "errored" for gap in plan.gaps)
    return evidence.comment is None or not failed


def _unmatched_stops(
    unmatched_plans: Iterable[Evidence],
    checks: Sequence[WorkspaceCheck],
    overrides: Sequence[Override],
    selector: Selector,
) -> Iterable[Outcome]:
    """A plan that cannot be placed passes nothing. But if it destroys what must survive, whose it is can wait."""
    for unmatched in unmatched_plans:
        workspace = Workspace(unmatched_name(unmatched.target), found_by="a posted plan")
        selection = selector.select(workspace, [unmatched])
        if not unmatched.plan or selection.lapsed:
            continue
        findings = (
            finding for check in checks if check.context for finding in judge(unmatched.plan, check.context).findings
        )
        if stops := tuple(finding for finding in findings if finding.kind == "stop"):
            yield outcome_of([WorkspaceCheck(workspace, "unmatched plan", findings=stops)], selection, overrides)


def unmatched_name(target: Target) -> str:
    names = dict.fromkeys(name for name in (target.directory, target.name, target.project, target.label) if name)
    return f"({':'.join(names) or 'unnamed'})"
