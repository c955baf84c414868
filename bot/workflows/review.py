"""The review of a pull request that is not merged: record, gather, decide, publish."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from bot.basics.refs import Job, PullRef
from bot.forges.model import Comment, Pull
from bot.policy.model import POLICY_FILE
from bot.records.pull import PullState, Reply
from bot.report.headline import Review
from bot.review.decision import Decision
from bot.review.facts import Facts
from bot.workflows.commands import CommandContext, run_commands
from bot.workflows.fixing import Fixer
from bot.workflows.follow import note_applies_before_the_merge
from bot.workflows.gather import gather_facts
from bot.workflows.publishing import publish_review, writes
from bot.workflows.record import RecordedPull, record_pull
from bot.workflows.session import Session


def review_pull(session: Session, pull: Pull, state: PullState) -> None:
    recorded = record_pull(session, pull, state)
    facts = gather_facts(session, recorded)
    fixer = Fixer(session, recorded, facts, state.fix_commit)
    context = command_context(pull, facts, lambda _: state.shown, fixer.fix)
    replies = run_commands(session, context, recorded.comments or (), state) if writes(recorded.policy) else []
    if replies:
        state = _record_replies(session, state, replies, fixer)
        if fixer.commit:
            session.store.jobs.enqueue(Job.for_pull(pull.ref))
            return
        facts = gather_facts(session, recorded)  # An override is a new fact.
        fixer = Fixer(session, recorded, facts, state.fix_commit)
    state = note_applies_before_the_merge(session, recorded, facts, state)
    review = build_review(session, recorded, facts, fixer.decision, state)
    if writes(recorded.policy) and not review.closed and (review.worth_a_comment or recorded.own_comment):
        review = fixer.added_to(review, anew=_has_a_recheck(replies))
        if (commit := fixer.commit_with_the_fix(review)) != state.fix_commit:
            state = replace(state, fix_commit=commit)
            session.store.pulls.save(state)
    publish_review(session, recorded, facts, review, state)


def build_review(
    session: Session, recorded: RecordedPull, facts: Facts, decision: Decision, state: PullState
) -> Review:
    """The decision, with all else that the comment says but the fix."""
    pull = recorded.pull
    warnings = []
    if facts.code and recorded.touches_terraform and pull.state == "open":
        policy_file = session.repository.file(recorded.diff.base_tip, POLICY_FILE)
        locked = session.services.policy.overruled(session.repo.path, policy_file)
        warnings += [f"The operator has locked `{key}`, so `.stopbox.yml` cannot set it." for key in locked]
    warnings += [f"The check could not be set: {state.check_refusal}"] if state.check_refusal else []
    return Review(
        decision=decision,
        head=pull.head,
        closed=pull.state == "closed",
        mode=facts.policy.mode,
        detection=facts.code.detection if facts.code else None,
        apply_statuses=facts.apply_statuses,
        posters=frozenset(item.poster for item in facts.evidence if item.trusted),
        warnings=tuple(warnings),
        replies=state.replies,
    )


def command_context(
    pull: Pull, facts: Facts, shown: Callable[[Comment], Mapping[str, Sequence[str]]], fix: Callable[[], str]
) -> CommandContext:
    rollouts: dict[str, list[PullRef]] = defaultdict(list)
    for rollout in facts.rollouts:
        rollouts[rollout.workspace.id] += [rollout.pull] if rollout.is_merged else []
    workspaces = [*facts.workspaces, *facts.other_workspaces]
    return CommandContext(pull, facts.policy, workspaces, shown, fix, rollouts)


def _record_replies(session: Session, state: PullState, replies: Sequence[Reply], fixer: Fixer) -> PullState:
    state = replace(state, replies=(*state.replies, *replies), fix_commit=fixer.commit or state.fix_commit)
    if fixer.commit:
        state = replace(state, fixes_pushed=(*state.fixes_pushed, fixer.commit))
    if _has_a_recheck(replies):
        state = replace(state, check_written="")
    session.store.pulls.save(state)
    return state


def _has_a_recheck(replies: Sequence[Reply]) -> bool:
    return any(reply.command == "recheck" and not reply.refused for reply in replies)
