"""The gate before an apply: gathers the facts for one uploaded plan, on its pull request or after the merge."""

from typing import Literal

from msgspec.structs import replace

from bot.basics.errors import UnavailableError
from bot.basics.refs import Job
from bot.ci.atlantis import POSTER as ATLANTIS_WEBHOOK
from bot.forges.model import Pull
from bot.records.evidence import Answer, Evidence
from bot.records.pull import PullState
from bot.report.answers import answer_for, held_against, undoes_unmerged
from bot.report.ran_out import unread_merge_answer
from bot.review.current_plan import may_lose
from bot.review.decision import decide
from bot.workflows.gate_candidates import finished_near, rollouts_at_the_gate
from bot.workflows.gate_rollouts import decide_after_merge, decide_on_unmerged
from bot.workflows.gather import gather_facts
from bot.workflows.record import RecordedPull, record_pull
from bot.workflows.session import Session
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR, enqueue_unseen_merges
from bot.workspaces.workspace import Target, match

Concern = Literal["changed", "unchanged"] | None
"""Why a workspace's plan is worth fetching: a change reaches it, or it only has a known module or an earlier change."""


def answer_on_pull(session: Session, pull: Pull, plan: Evidence) -> Answer:
    recorded = _recorded(session, pull)
    plan = replace(plan, base=recorded.diff.base_tip)
    session.record([plan], pull.ref)
    facts = gather_facts(session, recorded, about_to_plan=[plan.target])
    return answer_for(decide(replace(facts, evidence=[plan], gates_an_apply=True)), facts.workspaces)


def answer_after_merge(session: Session, plan: Evidence) -> Answer:
    """The plan belongs to the rollouts, whichever pull request its commit came from."""
    _wait_for_rollouts(session)
    session.record([plan])
    gate = decide_after_merge(session, plan)
    answer = answer_for(gate.decision, gate.workspaces)
    if answer.verdict == "pass":
        return _refusal_with_no_rollout(session, plan) or answer
    if not gate.pulls:
        return answer
    # Their comments must show the findings, because an override covers only what was shown.
    session.store.jobs.enqueue_all(map(Job.for_pull, gate.pulls))
    return held_against(answer, gate.pulls)


def _refusal_with_no_rollout(session: Session, plan: Evidence) -> Answer | None:
    for pull, decision in decide_on_unmerged(session, plan):
        if decision.verdict != "pass":
            return undoes_unmerged(decision, pull)
    unread = session.store.pulls.unread_merges(session.repo.ref) if may_lose(plan.plan) else ()
    return Answer("incomplete", unread_merge_answer(unread[0].number)) if unread else None


def was_refused_by_the_gate(session: Session, pull: Pull, apply: Evidence) -> bool:
    """Atlantis's webhook reports a closed `stopbox gate` as a failed apply. Its comment tells of a real failure."""
    state = session.store.pulls.get(pull.ref) if apply.poster == ATLANTIS_WEBHOOK and not apply.ok else None
    return bool(
        state and state.enforced and state.head == apply.commit and state.check and state.check.state != "success"
    )


def concern_on_pull(session: Session, pull: Pull, target: Target) -> Concern:
    facts = gather_facts(session, _recorded(session, pull), about_to_plan=[target])
    if facts.unreadable or match(target, facts.workspaces):
        return "changed"
    return "unchanged" if match(target, facts.other_workspaces) else None


def concern_after_merge(session: Session, target: Target, commit: str) -> Concern:
    _wait_for_rollouts(session)
    rollouts = rollouts_at_the_gate(session, target, commit, None)
    if any(match(target, rollout.workspaces) for rollout in rollouts):
        return "changed"
    pulls, repo = session.store.pulls, session.repo.ref
    if any(match(target, rollout.workspaces) for rollout in session.store.rollouts.promoting(repo)):
        return "changed"
    if pulls.unread_merges(repo) or any(match(target, state.begun) for state in pulls.begun(repo)):
        return "changed"
    return "unchanged" if finished_near(session, target) else None


def _recorded(session: Session, pull: Pull) -> RecordedPull:
    return record_pull(session, pull, session.store.pulls.get(pull.ref) or PullState(pull.ref))


def _wait_for_rollouts(session: Session) -> None:
    """CI can be quicker than the merge's webhook, and a plan must not pass because its rollout is not known yet."""
    unseen = enqueue_unseen_merges(session, MERGES_ARE_NOTICED_FOR)
    if unseen and set(unseen) - set(session.store.pulls.unread_merges(session.repo.ref)):
        raise UnavailableError("a recent merge has not been reviewed yet", retry_after=1)
