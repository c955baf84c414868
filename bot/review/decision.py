"""The one decision, for the check, the gate before an apply, HCP's run task, `explain` and `verify`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from bot.basics.errors import InputError
from bot.records.findings import Finding, Verdict, verdict_of
from bot.review.assumed_code import held_against_the_code
from bot.review.current_plan import CurrentPlan, current_plan
from bot.review.facts import Facts
from bot.review.outcome import Outcome, outcome_of, stops_in
from bot.review.placing import Uncounted, place_plans, unmatched_name
from bot.review.workspace import Role, WorkspaceCheck, checks_of, unchanged_call_checks, unreadable_check
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace

_ALWAYS_WORTH_A_COMMENT: frozenset[Role] = frozenset({"migration", "revert", "cleanup", "no workspace", "unreadable"})
_FAILS_WITHOUT_A_PLAN = ("revert", "behind", "newcomer", "blocks-deleted", "unreadable")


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

    outcomes = list(_unmatched_stops(facts, checks, uncounted))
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
    return Decision(tuple(sorted(outcomes, key=lambda outcome: outcome.workspace.id)), tuple(uncounted))


def _unmatched_stops(
    facts: Facts, checks: Sequence[WorkspaceCheck], uncounted: Sequence[Uncounted]
) -> Iterator[Outcome]:
    """A plan that cannot be placed passes nothing. But if it destroys what must survive, whose it is can wait."""
    for evidence in (one.evidence for one in uncounted if one.why != "untrusted"):
        workspace = Workspace(unmatched_name(evidence.target), found_by="a posted plan")
        current = current_plan(facts, workspace, [evidence])
        if evidence.plan and not current.lapsed_plans and (stops := stops_in(checks, evidence.plan)):
            yield outcome_of(facts, [WorkspaceCheck(workspace, "unmatched plan", findings=tuple(stops))], current)


def _still_matters(facts: Facts, outcome: Outcome) -> bool:
    """For a workspace with no change. Once the pull request leaves its files alone, an old plan of it is history."""
    code = facts.code
    is_edited = outcome.waiting and code is not None and reads_any(code.after, outcome.workspace, code.paths)
    return bool(outcome.findings or outcome.overridden or is_edited)


def _cannot_read(facts: Facts, error: InputError) -> Decision:
    return Decision((outcome_of(facts, [unreadable_check(error, facts.head)], CurrentPlan()),))
