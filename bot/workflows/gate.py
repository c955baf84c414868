"""The gate before an apply: gathers the facts for one uploaded plan, on its pull request or after the merge."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec.structs import replace

from bot.basics.errors import UnavailableError
from bot.forges.model import Pull
from bot.records.evidence import Answer, Evidence
from bot.records.pull import PullState
from bot.report.answers import answer_for
from bot.review.decision import Decision, decide
from bot.review.facts import Facts
from bot.workflows.gather import gather_facts
from bot.workflows.record import RecordedPull, record_pull
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR, enqueue_unseen_merges
from bot.workspaces.workspace import Target, match

Concern = Literal["changed", "unchanged"] | None
"""Why a workspace's plan is worth fetching: a change reaches it, or it only has a module that a recipe knows."""


def answer_on_pull(session: Session, pull: Pull, plan: Evidence) -> Answer:
    recorded = _recorded(session, pull)
    plan = replace(plan, base=recorded.diff.base_tip)
    session.record([plan], pull.ref)
    facts = gather_facts(session, recorded, about_to_plan=[plan.target])
    return _answer([replace(facts, evidence=[plan], gates_an_apply=True)])


def answer_after_merge(session: Session, plan: Evidence) -> Answer:
    """The plan belongs to the rollouts, whichever pull request its commit came from."""
    _wait_for_rollouts(session)
    session.record([plan])
    answer = _answer([facts for rollout in _live_rollouts(session) if (facts := rollout.gate_facts(plan))])
    if answer.verdict != "pass" or not (plan.plan and plan.plan.destroys):
        return answer
    for pull in _gating_pulls(session, plan.target, plan.commit or ""):
        number = pull.ref.number
        own = answer_on_pull(session, pull, replace(plan, key=f"{plan.key}:{number}", pull=number, commit=pull.head))
        if own.verdict != "pass":
            return replace(own, message=f"It carries the module change of pull request {number}. {own.message}")
    return answer


def concern_on_pull(session: Session, pull: Pull, target: Target) -> Concern:
    facts = gather_facts(session, _recorded(session, pull), about_to_plan=[target])
    if facts.unreadable or match(target, facts.workspaces):
        return "changed"
    return "unchanged" if match(target, facts.other_workspaces) else None


def concern_after_merge(session: Session, target: Target, commit: str) -> Concern:
    _wait_for_rollouts(session)
    in_a_rollout = any(match(target, rollout.workspaces) for rollout in _live_rollouts(session))
    return "changed" if in_a_rollout or any(_gating_pulls(session, target, commit)) else None


def _answer(all_facts: Sequence[Facts]) -> Answer:
    decisions = list(map(decide, all_facts))
    outcomes = tuple(outcome for decision in decisions for outcome in decision.outcomes)
    uncounted = tuple(plan for decision in decisions for plan in decision.uncounted)
    return answer_for(Decision(outcomes, uncounted), [one for facts in all_facts for one in facts.workspaces])


def _recorded(session: Session, pull: Pull) -> RecordedPull:
    return record_pull(session, pull, session.store.pulls.get(pull.ref) or PullState(pull.ref))


def _gating_pulls(session: Session, target: Target, commit: str) -> Iterator[Pull]:
    """A change with no recipe can merge with no plan, so the gate may be the first to see what it destroys."""
    for pull in session.merged_within(MERGES_ARE_NOTICED_FOR):
        state = session.store.pulls.get(pull.ref)
        if state and match(target, state.gated) and session.repository.contains(commit, pull.merge_commit or pull.head):
            yield pull


def _wait_for_rollouts(session: Session) -> None:
    """CI can be quicker than the merge's webhook, and a plan must not pass because its rollout is not known yet."""
    if enqueue_unseen_merges(session, MERGES_ARE_NOTICED_FOR):
        raise UnavailableError("a recent merge has not been reviewed yet", retry_after=1)


def _live_rollouts(session: Session) -> Iterator[RolloutContext]:
    for rollout in session.store.rollouts.live(session.repo.ref):
        tip = session.tip(rollout.base_branch) or rollout.merge_commit
        policy = session.best_policy(tip)
        if policy.mode != "off":
            yield RolloutContext(session, rollout, policy, tip)
