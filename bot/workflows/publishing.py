"""The last step of a review: writes the comment and the check, and only where they differ from what is there."""

import logging

from msgspec.structs import replace

from bot.basics.errors import InputError, StopboxError, UnavailableError
from bot.basics.refs import Job
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.model import Comment, Pull
from bot.policy.model import Policy
from bot.records.pull import Check, PullState, Verified
from bot.report.check import check_for, queue_check
from bot.report.comment import render_review
from bot.report.headline import Review
from bot.report.notices import stop_notice
from bot.review.decision import Decision
from bot.review.facts import Facts
from bot.workflows.posted.runs import digest
from bot.workflows.progress import save_review_progress
from bot.workflows.record import RecordedPull
from bot.workflows.session import Session
from bot.workspaces.reads import fingerprint

log = logging.getLogger(__name__)

_WORST_FIRST = ("failure", "pending", "success")


def writes(policy: Policy) -> bool:
    return policy.mode in ("comment", "enforce")


def publish_review(session: Session, recorded: RecordedPull, facts: Facts, review: Review, earlier: PullState) -> None:
    pull = recorded.pull
    state = _state_after(session, recorded, facts, review, earlier)
    try:
        if writes(facts.policy) and (review.worth_a_comment or recorded.own_comment):
            comment_id = ensure_comment(session, pull, recorded.own_comment, render_review(review))
            state = replace(state, comment_id=comment_id, shown=shown_findings(review.decision))
    finally:
        # A locked conversation must not leave an old green check standing.
        _ensure_check(session, pull, facts.policy, state, earlier)
    if state.watched or earlier.watched:
        _follow_up(session, pull, facts, review, state, earlier)


def shown_findings(decision: Decision) -> dict[str, tuple[str, ...]]:
    """A plan that fits no workspace is there even with no finding, so that `/stopbox skip` can end the wait for it."""
    outcomes = (one for one in decision.outcomes if one.findings or one.roles == {"unmatched plan"})
    return {one.workspace.id: tuple(finding.identity for finding in one.findings) for one in outcomes}


def ensure_comment(session: Session, pull: Pull, existing: Comment | None, body: str) -> int:
    """Returns the comment's id. `existing` comes from a listing, so a reply that was lost makes no second one."""
    if existing and _normal(existing.body) == _normal(body):
        return existing.id
    session.check_lease()
    if existing:
        try:
            session.repository.edit_comment(pull.ref.number, existing.id, body)
        except NotFoundError:
            log.info("the comment was deleted during the review")
        else:
            return existing.id
    return session.repository.post_comment(pull.ref.number, body).id


def _ensure_check(session: Session, pull: Pull, policy: Policy, state: PullState, earlier: PullState) -> None:
    """Write `state.check`, and save the state. `earlier` is the state that the review began with."""
    # A check belongs to a commit, so pull requests that share a head share the worst of their checks.
    others = [one for one in session.store.pulls.open_in(pull.ref.repo) if one.ref != pull.ref and one.enforced]
    checks = [one.check for one in (state, *others) if one.check and one.head == pull.head]
    wanted = digest(pull.head, pull.check_place, policy.block_with, checks)
    if state.open and policy.mode == "enforce" and wanted != state.check_written:
        worst = min(checks, key=lambda one: _WORST_FIRST.index(one.state))
        state = replace(_write(session, pull, policy, state, worst), check_written=wanted)
    session.store.pulls.save(state)
    if (earlier.open, earlier.head, earlier.check) != (state.open, state.head, state.check):
        for other in others:
            if other.head in (earlier.head, state.head):
                session.store.jobs.enqueue(Job.for_pull(other.ref))


def notify_of_stop(session: Session, policy: Policy, pull: Pull, decision: Decision) -> None:
    if stops := [(workspace.id, finding.identity) for workspace, finding in decision.stops]:
        text = stop_notice(session.repo.path, pull.ref.number, pull.url, decision)
        notify_once(session, policy, f"stop:{pull.ref.number}:{stops}", text)


def notify_once(session: Session, policy: Policy, key: str, text: str) -> None:
    notify = session.services.notify
    key = f"{session.repo.ref}:{digest(key)}"
    if notify is None or not writes(policy) or session.store.notices.seen(key):
        return
    try:
        notify(text)
    except StopboxError:
        log.warning("the notification webhook did not answer; the next review tries again")
    else:
        session.store.notices.record(key)


def _state_after(
    session: Session, recorded: RecordedPull, facts: Facts, review: Review, earlier: PullState
) -> PullState:
    pull, code = recorded.pull, facts.code
    judged = [one.workspace for one in review.decision.outcomes if one.needs_plan and one.plan.counted]
    ids = [comment.id for comment in recorded.comments or ()]
    return replace(
        earlier,
        open=pull.state == "open",
        head=pull.head,
        base_branch=pull.base_branch,
        base_tip=recorded.diff.base_tip,
        updated_at=pull.updated_at,
        looked_at=session.now,
        policy_digest=digest(facts.policy),
        check=check_for(review, pull.url),
        enforced=facts.policy.mode == "enforce",
        check_place=pull.check_place,
        last_comment=None if recorded.comments is None else max(ids, default=0),
        touches_terraform=recorded.touches_terraform,
        watched=bool(review.decision.outcomes),
        verified=tuple(Verified(one, fingerprint(code.after, one)) for one in judged) if code else (),
    )


def _follow_up(
    session: Session, pull: Pull, facts: Facts, review: Review, state: PullState, earlier: PullState
) -> None:
    decision = review.decision
    save_review_progress(session, pull, facts, review)
    if (state.head, state.open) != (earlier.head, earlier.open):
        session.enqueue_rollouts()  # This pull request may have been holding a clean-up.
    if review.closed:
        return
    if delay := decision.expires_in(facts):
        session.store.jobs.enqueue(Job.for_pull(pull.ref), delay.total_seconds() + 1)
    notify_of_stop(session, facts.policy, pull, decision)


def _write(session: Session, pull: Pull, policy: Policy, state: PullState, check: Check) -> PullState:
    # Saved first: after a crash or a lost reply, nobody knows what the forge shows.
    session.store.pulls.save(replace(state, check_written=""))
    session.check_lease()
    try:
        session.repository.write_check(pull, check, via=policy.block_with)
    except ForgeError as error:
        session.store.pulls.save(replace(state, check_written="", check_refusal=str(error)))
        raise
    if state.check_refusal:
        session.store.jobs.enqueue(Job.for_pull(pull.ref))  # To take the refusal out of the comment.
    return replace(state, check_refusal="")


def _normal(body: str) -> list[str]:
    return [line.rstrip() for line in body.strip().splitlines()]


def check_queue_commit(session: Session, number: int, commit: str) -> None:
    pull = session.repository.pull(number)
    state = session.store.pulls.get(pull.ref)
    if state is None or state.check is None or state.head != pull.head:
        session.store.jobs.enqueue(Job.for_pull(pull.ref))
        raise UnavailableError("the queued pull request has not been decided yet", retry_after=2)
    if state.enforced:
        check = _inherited(session, state, state.check, commit)
        session.check_lease()
        session.repository.write_queue_check(commit, check)


def _inherited(session: Session, state: PullState, check: Check, commit: str) -> Check:
    changed = []
    for verified in state.verified:
        try:
            same = fingerprint(session.configuration(commit), verified.workspace) == verified.fingerprint
        except InputError:
            same = False
        if not same:
            changed.append(verified.workspace.id)
    return queue_check(check, changed)
