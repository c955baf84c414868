"""The last step of a review: writes the comment and the check, and only where they differ from what is there."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from bot.basics.errors import StopboxError, UnavailableError
from bot.basics.refs import Job
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.model import Comment, Pull
from bot.policy.model import Policy
from bot.records.pull import Check, Foreseen, PullState, UnfinishedCheck, Verified
from bot.report.check import check_for
from bot.report.comment import render_review
from bot.report.headline import Review
from bot.review.decision import Decision
from bot.review.facts import Facts
from bot.workflows.gather import place_of
from bot.workflows.merge_queue import inherited_check, queue_updates
from bot.workflows.notifying import notify_of_stop
from bot.workflows.posted.runs import digest
from bot.workflows.progress import save_review_progress
from bot.workflows.record import RecordedPull
from bot.workflows.session import Session
from bot.workspaces.reads import fingerprint

log = logging.getLogger(__name__)

_WORST_FIRST = ("failure", "pending", "success")
_LOOK_AGAIN_SECONDS = (5, 15, 30, 60, 120, 240, 480)


def writes(policy: Policy) -> bool:
    return policy.mode in ("comment", "enforce")


def publish_review(session: Session, recorded: RecordedPull, facts: Facts, review: Review, earlier: PullState) -> None:
    """No step's failure keeps another from being tried: a locked conversation must not leave a green check standing."""
    pull, policy = recorded.pull, facts.policy
    state = _state_after(session, recorded, facts, review, earlier)
    errors: list[Exception] = []
    with _kept_in(errors):
        if writes(policy) and (review.worth_a_comment or recorded.own_comment):
            comment_id = ensure_comment(session, pull, recorded.own_comment, render_review(review))
            state = replace(state, comment_id=comment_id, shown=shown_findings(review.decision))
    with _kept_in(errors):
        state = _ensure_check(session, pull, policy, state, earlier)
    with _kept_in(errors):
        if not review.closed:
            notify_of_stop(session, policy, pull, review.decision)
    with _kept_in(errors):
        if state.watched or earlier.watched:
            _follow_up(session, pull, facts, review, state, earlier)
    if errors:
        raise errors[0]
    _look_again_if_partial(session, state)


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
        except NotFoundError as error:
            if any(comment.id == existing.id for comment in session.repository.comments(pull.ref.number)):
                raise UnavailableError(str(error)) from None
            log.info("the comment was deleted during the review")
        else:
            return existing.id
    return session.repository.post_comment(pull.ref.number, body).id


@contextmanager
def _kept_in(errors: list[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        errors.append(error)


def _ensure_check(session: Session, pull: Pull, policy: Policy, state: PullState, earlier: PullState) -> PullState:
    """Write `state.check`, and save the state. `earlier` is the state that the review began with."""
    # A check belongs to a commit, so pull requests that share a head share the worst of their checks.
    others = [one for one in session.store.pulls.open_in(pull.ref.repo) if one.ref != pull.ref and one.enforced]
    checks = [one.check for one in (state, *others) if one.check and one.head == pull.head]
    if pull.train_commit and state.open and state.check:
        checks[0] = inherited_check(session, state, state.check, pull.train_commit)
    wanted = digest(pull.head, pull.check_place, policy.block_with, checks)
    changed = (earlier.open, earlier.head, earlier.check) != (state.open, state.head, state.check)
    sharing = [Job.for_pull(one.ref) for one in others if one.head in (earlier.head, state.head)]
    affected = [*sharing, *queue_updates(earlier, state)] if changed else []
    if not (state.open and policy.mode == "enforce" and wanted != state.check_written):
        _save(session, state, affected)
        return state

    worst = min(checks, key=lambda one: _WORST_FIRST.index(one.state))
    try:
        # Saved first: after a crash or a lost reply, nobody knows what the forge shows.
        _save(session, replace(state, check_written=""), affected)
    except Exception:
        if worst.state != "success":  # Only a green check can do harm by being there unrecorded.
            write_check(session, pull, policy, state, worst, wanted, alone=False)
        raise
    try:
        written = write_check(session, pull, policy, state, worst, wanted, alone=len(checks) == 1)
    except ForgeError as error:
        session.store.pulls.save(replace(state, check_written="", check_refusal=str(error)))
        raise
    written = replace(written, check_refusal="")
    _save(session, written, [Job.for_pull(pull.ref)] if state.check_refusal else [])  # The comment names the refusal.
    return written


def _save(session: Session, state: PullState, jobs: Sequence[Job]) -> None:
    with session.store.together():
        session.store.pulls.save(state)
        session.store.jobs.enqueue_all(jobs)


def _look_again_if_partial(session: Session, state: PullState) -> None:
    """A refusal may pass, and no webhook tells when. One that lasts is asked about only a few times."""
    count = state.partial_reviews + 1 if session.is_partial and state.open else 0
    if 0 < count <= len(_LOOK_AGAIN_SECONDS):
        session.store.jobs.enqueue(Job.for_pull(state.ref), _LOOK_AGAIN_SECONDS[count - 1])
    if count != state.partial_reviews:
        session.store.pulls.save(replace(state, partial_reviews=count))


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
        recipes_digest=session.services.recipes_digest,
        base_files_digest=session.base_files_digest(recorded.diff.base_tip)
        if code or recorded.touches_terraform
        else "",
        was_green=review.decision.state == "success" or (earlier.may_be_queued and earlier.head == pull.head),
        check=check_for(review, pull.url),
        enforced=facts.policy.mode == "enforce",
        check_place=pull.check_place,
        last_comment=None if recorded.comments is None else max(ids, default=0),
        touches_terraform=recorded.touches_terraform,
        foreseen=earlier.foreseen if facts.unreadable or review.closed else _foreseen(review.decision),
        published=tuple(map(place_of, code.detection.published)) if code else earlier.published,
        watched=bool(review.decision.outcomes),
        verified=tuple(Verified(one, fingerprint(code.after, one)) for one in judged) if code else (),
    )


def _foreseen(decision: Decision) -> dict[str, Foreseen]:
    return {
        one.workspace.id: one.foreseen for one in decision.outcomes if one.foreseen.problems or one.foreseen.has_loss
    }


def _follow_up(
    session: Session, pull: Pull, facts: Facts, review: Review, state: PullState, earlier: PullState
) -> None:
    save_review_progress(session, pull, facts, review)
    if (state.head, state.open) != (earlier.head, earlier.open):
        session.enqueue_rollouts()  # This pull request may have been holding a clean-up.
    if not review.closed and (delay := review.decision.expires_in(facts)):
        session.store.jobs.enqueue(Job.for_pull(pull.ref), delay.total_seconds() + 1)


def write_check(
    session: Session, pull: Pull, policy: Policy, state: PullState, check: Check, written: str, *, alone: bool
) -> PullState:
    """Returns the state to save, with `written`. `alone` says that no other pull request writes to this commit."""
    repository, earlier = session.repository, state.unfinished_check
    earlier = earlier if earlier and earlier.commit == pull.head else None
    session.check_lease()
    if earlier and alone and earlier.written == state.check_written:
        repository.update_check(earlier.id, check)
        made = earlier.id if check.state == "pending" else None
    else:
        made = repository.write_check(pull, check, via=policy.block_with)
        if earlier and check.state != "pending":
            with suppress(StopboxError):  # The new check has the verdict. This only tidies.
                repository.update_check(earlier.id, check)
    unfinished = UnfinishedCheck(pull.head, made, written if alone else "shared") if made else None
    return replace(state, check_written=written, unfinished_check=unfinished)


def _normal(body: str) -> list[str]:
    return [line.rstrip() for line in body.strip().splitlines()]
