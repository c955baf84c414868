"""A look at a pull request that is not merged: read, obey, decide, write."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from bot.basics.refs import Job, PullRef
from bot.forges.model import Comment, Pull
from bot.records.pull import PullState, Reply, Verified
from bot.report.check import check_for
from bot.report.comment import render_review
from bot.report.headline import Review
from bot.review.decision import Decision
from bot.workflows.commands import CommandContext, run_commands
from bot.workflows.fixing import OVERWRITTEN, Fixer
from bot.workflows.judging import Judging
from bot.workflows.posted.runs import digest
from bot.workflows.progress import record_review
from bot.workflows.publishing import ensure_check, ensure_comment, notify_of_stop, writes
from bot.workflows.session import Session
from bot.workflows.snapshot import Snapshot, take_snapshot
from bot.workspaces.reads import fingerprint


def review_pull(session: Session, pull: Pull, earlier: PullState) -> None:
    snapshot = take_snapshot(session, pull, earlier)
    fixer = Fixer(session, snapshot, earlier.fix_commit)
    if writes(snapshot.policy):
        scope = command_context(snapshot, lambda _: earlier.shown, fixer.fix)
        earlier = _with_replies(session, earlier, run_commands(session, scope, snapshot.comments or (), earlier), fixer)
    if fixer.commit:
        session.store.jobs.enqueue(Job.for_pull(pull.ref))
        return

    judging = Judging(session, snapshot)
    review = build_review(snapshot, judging, fixer, earlier)
    state = _state_after(session, snapshot, review, earlier)
    try:
        if writes(snapshot.policy) and (review.worth_a_comment or snapshot.own_comment):
            comment_id = ensure_comment(session, pull, snapshot.own_comment, render_review(review))
            state = replace(state, comment_id=comment_id, shown=shown_findings(review.decision))
    finally:
        # A locked conversation must not leave an old green check standing.
        ensure_check(session, pull, snapshot.policy, state, earlier)
    if state.watched or earlier.watched:
        _follow_up(session, snapshot, judging, review, state, earlier)


def build_review(snapshot: Snapshot, judging: Judging, fixer: Fixer, state: PullState) -> Review:
    warnings = [f"The operator has locked `{key}`, so `.stopbox.yml` cannot set it." for key in snapshot.overruled]
    warnings += [f"The check could not be set: {state.check_refusal}"] if state.check_refusal else []
    warnings += [OVERWRITTEN] if fixer.was_overwritten else []
    decision = judging.decision()
    return Review(
        decision=decision,
        head=snapshot.pull.head,
        closed=snapshot.pull.state == "closed",
        from_fork=snapshot.pull.from_fork,
        mode=snapshot.policy.mode,
        detection=snapshot.code.detection if snapshot.code else None,
        rewrite=fixer.rewrite,
        apply_statuses=judging.apply_statuses,
        posters=frozenset(item.poster for item in snapshot.evidence if item.trusted),
        warnings=tuple(warnings),
        replies=state.replies,
    )


def command_context(
    snapshot: Snapshot, shown: Callable[[Comment], Mapping[str, Sequence[str]]], fix: Callable[[], str]
) -> CommandContext:
    rollouts: dict[str, list[PullRef]] = defaultdict(list)
    for followed, workspace in snapshot.in_rollout:
        rollouts[workspace.id].append(followed.rollout.pull)
    return CommandContext(snapshot.pull, snapshot.policy, snapshot.workspaces, shown, fix, rollouts)


def shown_findings(decision: Decision) -> dict[str, tuple[str, ...]]:
    shown = {one.workspace.id: tuple(finding.identity for finding in one.findings) for one in decision.outcomes}
    return {workspace: identities for workspace, identities in shown.items() if identities}


def _with_replies(session: Session, state: PullState, replies: Sequence[Reply], fixer: Fixer) -> PullState:
    if not replies:
        return state
    state = replace(state, replies=(*state.replies, *replies), fix_commit=fixer.commit or state.fix_commit)
    if any(reply.command == "recheck" and not reply.refused for reply in replies):
        state = replace(state, check_written="")
    session.store.pulls.save(state)
    return state


def _state_after(session: Session, snapshot: Snapshot, review: Review, earlier: PullState) -> PullState:
    pull, code = snapshot.pull, snapshot.code
    judged = [one.workspace for one in review.decision.outcomes if one.needs_plan and one.selection.current]
    ids = [comment.id for comment in snapshot.comments or ()]
    return replace(
        earlier,
        open=pull.state == "open",
        head=pull.head,
        base_branch=pull.base_branch,
        base_tip=snapshot.diff.base_tip,
        updated_at=pull.updated_at,
        looked_at=session.now,
        policy_digest=digest(snapshot.policy),
        check=check_for(review, pull.url),
        enforced=snapshot.policy.mode == "enforce",
        check_place=pull.check_place,
        last_comment=None if snapshot.comments is None else max(ids, default=0),
        touches_terraform=snapshot.touches_terraform,
        watched=bool(review.decision.outcomes),
        verified=tuple(Verified(one, fingerprint(code.after, one)) for one in judged) if code else (),
    )


def _follow_up(
    session: Session, snapshot: Snapshot, judging: Judging, review: Review, state: PullState, earlier: PullState
) -> None:
    pull, decision = snapshot.pull, review.decision
    record_review(session, snapshot, review)
    if (state.head, state.open) != (earlier.head, earlier.open):
        session.enqueue_rollouts()  # This pull request may have been holding a clean-up.
    if review.closed:
        return
    if decision.waiting and "cleanup" in decision.roles and (delay := judging.silence_ends_in.total_seconds()) > 0:
        session.store.jobs.enqueue(Job.for_pull(pull.ref), delay + 1)
    notify_of_stop(session, snapshot.policy, pull, decision)
