"""The one decision, for the check, the gate before an apply, HCP's run task, `explain` and `verify`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.records.evidence import Evidence
from bot.records.findings import MISSING_MOVE, Finding, Judgement, Verdict, verdict_of
from bot.review.assumed_code import held_against_the_code
from bot.review.current_plan import CurrentPlan, current_plan
from bot.review.facts import Facts
from bot.review.live_rollouts import SILENCE_MEANS_EMPTY_AFTER
from bot.review.outcome import Outcome, losses_in, outcome_of
from bot.review.placing import Uncounted, place_plans, unmatched_workspace
from bot.review.promotion import OUT_OF_ORDER
from bot.review.workspace import WAIT_FOR_A_MODULE, WAIT_FOR_A_PLAN, checks_of, unchanged_call_checks, unreadable_check
from bot.review.workspace_check import Role, WorkspaceCheck
from bot.rollout.states import is_paste
from bot.terraform.plans.model import Plan
from bot.verdict.problems import PROBLEMS
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Target, Workspace, Workspaces, match

_ALWAYS_WORTH_A_COMMENT: frozenset[Role] = frozenset(
    {"migration", "major bump", "refactor", "revert", "cleanup", "no workspace", "unreadable"}
)
_ASK_AGAIN_AFTER = timedelta(minutes=2)
_FAILS_WITHOUT_A_PLAN = (
    "revert",
    "behind",
    "newcomer",
    "blocks-deleted",
    "unreadable",
    MISSING_MOVE,
    OUT_OF_ORDER,
    *PROBLEMS,
)


class Decision(Struct, frozen=True, dict=True):
    outcomes: tuple[Outcome, ...] = ()
    uncounted: tuple[Uncounted, ...] = ()

    @cached_property
    def by_id(self) -> dict[str, Outcome]:
        return {outcome.workspace.id: outcome for outcome in self.outcomes}

    @property
    def verdict(self) -> Verdict:
        verdict = verdict_of(finding for outcome in self.outcomes for finding in outcome.findings)
        return "incomplete" if (self.waiting or self.awaits_module) and verdict != "stop" else verdict

    @property
    def waiting(self) -> tuple[Outcome, ...]:
        return tuple(outcome for outcome in self.outcomes if outcome.waiting)

    @property
    def awaits_module(self) -> bool:
        return any(outcome.awaits_module for outcome in self.outcomes)

    @property
    def state(self) -> Literal["pending", "success", "failure"]:
        findings = [finding for outcome in self.outcomes for finding in outcome.findings]
        if any(finding.kind == "stop" or finding.action in _FAILS_WITHOUT_A_PLAN for finding in findings):
            return "failure"
        if self.waiting or (self.awaits_module and not findings):
            return "pending"
        return "failure" if findings else "success"

    @property
    def stops(self) -> list[tuple[Workspace, Finding]]:
        return [(one.workspace, finding) for one in self.outcomes for finding in one.findings if finding.kind == "stop"]

    @property
    def roles(self) -> frozenset[Role]:
        return frozenset(role for outcome in self.outcomes for role in outcome.roles)

    def expires_in(self, facts: Facts) -> timedelta | None:
        """When time alone may change it, so that the pull request needs another review."""
        waits = [SILENCE_MEANS_EMPTY_AFTER - facts.since_push] if self.waiting and "cleanup" in self.roles else []
        if any(outcome.waits_briefly for outcome in self.outcomes):
            # No webhook tells when a poster's status ends.
            waits += [WAIT_FOR_A_PLAN - facts.since_push, *([_ASK_AGAIN_AFTER] if facts.poster_is_planning else [])]
        waits += [WAIT_FOR_A_MODULE - facts.since_push] if self.awaits_module else []
        return min((wait for wait in waits if wait > timedelta()), default=None)

    @property
    def worth_a_comment(self) -> bool:
        if any(map(_has_something_to_say, self.outcomes)):
            return True
        return bool(self.outcomes) and any(_may_matter(one.evidence) for one in self.uncounted)


def decide(facts: Facts) -> Decision:
    """Makes no I/O, and gives the same decision for the same facts."""
    try:
        return _cannot_read(facts, facts.unreadable) if facts.unreadable else _decision(facts)
    except InputError as error:
        return _cannot_read(facts, error)


def _decision(facts: Facts) -> Decision:
    checks = checks_of(facts)
    plans, uncounted = place_plans(facts, checks)
    checks_by_id: dict[str, list[WorkspaceCheck]] = defaultdict(list)
    for check in checks:
        checks_by_id[check.workspace.id].append(check)
    workspaces = {one.id: one for one in (*facts.other_workspaces, *(check.workspace for check in reversed(checks)))}

    for check in _untrusted_checks(checks, uncounted):
        checks_by_id[check.workspace.id].append(check)
    outcomes = []
    for id_, workspace in workspaces.items():
        if id_ not in plans and facts.gates_an_apply:
            continue  # The other workspaces have gates of their own.
        own = checks_by_id[id_]
        if id_ in plans:
            own += unchanged_call_checks(facts, workspace, own)
        current = current_plan(facts, workspace, plans.get(id_, ()))
        outcome = outcome_of(facts, own, current) if own else Outcome(workspace, frozenset(), current)
        if facts.code_is_assumed:
            outcomes.append(held_against_the_code(facts, outcome))
        elif outcome.roles - {"unchanged call"} or _still_matters(facts, outcome):
            outcomes.append(outcome)
    is_all_planned = all(outcome.plan.counted for outcome in outcomes)
    for unplaced in uncounted:
        if unplaced.why != "untrusted" and (loss := _unmatched_loss(facts, checks, unplaced, is_all_planned)):
            outcomes.append(loss)
    return Decision(tuple(sorted(outcomes, key=lambda outcome: outcome.workspace.id)), tuple(uncounted))


def _untrusted_checks(checks: Sequence[WorkspaceCheck], uncounted: Sequence[Uncounted]) -> Iterator[WorkspaceCheck]:
    """A bot with no write access cannot pass or fail a change. But if it shows a loss, the change needs a plan."""
    workspaces = Workspaces(check.workspace for check in checks if check.context)
    for plan in (one.evidence for one in uncounted if one.why == "untrusted"):
        if plan.plan and losses_in(checks, plan.plan):
            fits = match(plan.target, workspaces) or workspaces
            yield from (WorkspaceCheck(workspace, "unmatched plan", needs_plan=True) for workspace in fits)


def _unmatched_loss(
    facts: Facts, checks: Sequence[WorkspaceCheck], unplaced: Uncounted, is_all_planned: bool
) -> Outcome | None:
    """A plan that cannot be placed passes nothing. But if it shows a loss, whose it is can wait."""

    def losses(plan: Plan) -> Judgement:
        # What a person quotes may be a question about one resource. It counts only if that one must survive.
        return Judgement(tuple(one for one in losses_in(checks, plan) if one.kind == "stop" or not is_quoted))

    target = unplaced.evidence.target
    is_quoted = target == Target() and all(is_paste(plan, facts.policy) for plan in unplaced.plans)
    workspace = unmatched_workspace(target)
    current = current_plan(facts, workspace, unplaced.plans, facts.workspaces)
    if target == Target() and is_all_planned:
        # It was of one of them, and each has been planned since the code changed.
        current = replace(current, lapsed_plans=())
    outcome = outcome_of(facts, [WorkspaceCheck(workspace, "unmatched plan", judge_if_shown=losses)], current)
    return outcome if outcome.findings or outcome.overridden or outcome.lapsed_loss else None


def _has_something_to_say(outcome: Outcome) -> bool:
    refused = outcome.plan.newest and outcome.plan.newest.not_counted
    if outcome.findings or outcome.moved_blocks or refused or (outcome.lapsed_loss and outcome.waiting):
        return True
    if outcome.is_idle_bump:
        return False
    if outcome.awaits_module and outcome.roles <= {"bump", "major bump", "shared input"}:
        return False  # The bump may yet turn out to change nothing.
    acts = outcome.forecast is not None and any(row.action != "move" for row in outcome.forecast.rows)
    return bool(acts or outcome.roles & _ALWAYS_WORTH_A_COMMENT or (outcome.waiting and not outcome.waits_briefly))


def _may_matter(uncounted: Evidence) -> bool:
    """An empty plan hides nothing, so the check's title is enough to name it."""
    plan = uncounted.plan
    return plan is None or bool(plan.changes) or not plan.complete


def _still_matters(facts: Facts, outcome: Outcome) -> bool:
    """For a workspace with no change. Once the pull request leaves its files alone, an old plan of it is history."""
    code = facts.code
    is_edited = outcome.waiting and code is not None and reads_any(code.after, outcome.workspace, code.paths)
    return bool(outcome.findings or outcome.overridden or is_edited)


def _cannot_read(facts: Facts, error: InputError) -> Decision:
    return Decision((outcome_of(facts, [unreadable_check(error, facts.head)], CurrentPlan()),))
