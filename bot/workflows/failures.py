"""What the forge and the gate are told when a job comes to no result. None of it reads the pull request's code."""

from msgspec.structs import replace

from bot.basics.refs import Job, PullRef
from bot.forges.model import Comment, Permission, Pull
from bot.policy.model import Policy
from bot.records.evidence import Answer
from bot.records.pull import Check, PullState, RanOut
from bot.report.check import failed_review_check, held_check
from bot.report.ran_out import ran_out_answer, ran_out_check, ran_out_comment
from bot.report.rendering import MARKER
from bot.review.commands import parse_command
from bot.workflows import hcp
from bot.workflows.merge_queue import queue_updates
from bot.workflows.posted.runs import digest
from bot.workflows.publishing import ensure_comment, write_check, writes
from bot.workflows.session import Services, Session


def report_failure(services: Services, job: Job, reason: str) -> None:
    """Say on the pull request that it could not be decided. The next review that succeeds overwrites this."""
    if job.kind not in ("pull", "queue") or not (session := _session(services, job)):
        return
    state = _state(session, job)
    if job.kind == "queue":
        _fail_queue_commit(session, job, state, failed_review_check(reason, None))
        return
    pull = session.repository.pull(state.ref.number)
    policy = session.best_policy(state.base_tip or pull.base)
    if pull.state == "open" and policy.mode == "enforce":
        _write(session, pull, policy, replace(state, updated_at=None), failed_review_check(reason, pull.url))


def hold_check(services: Services, job: Job, reason: str) -> None:
    """A review is overdue and may bring a `stop`, so a green check waits. Where none can be green, it makes no call."""
    if job.kind != "pull" or not (session := _session(services, job)):
        return
    state = _state(session, job)
    if state.check is None or not state.may_hide_a_stop:
        return
    pull = session.repository.pull(state.ref.number)
    policy = session.best_policy(state.base_tip or pull.base)
    if pull.state == "open" and policy.mode == "enforce":
        has_failed = state.check.state == "failure" and state.head == pull.head
        check = state.check if has_failed else held_check(reason, pull.url)
        _write(session, pull, policy, replace(state, updated_at=None), check)


def give_up(services: Services, job: Job, cause: str, commit: str | None, reads_policy: bool = True) -> None:
    """The job ran out of its budget while it read `commit`. Whoever waits for it gets a refusal."""
    if job.kind == "hcp":
        hcp.refuse(services, job, ran_out_answer(cause))
    elif job.kind == "upload" and services.store.uploads.answer_of(job.subject) is None:
        services.store.uploads.answer(job.subject, Answer("incomplete", ran_out_answer(cause)))
    elif job.kind in ("pull", "queue") and (session := _session(services, job)):
        state = _state(session, job)
        if job.kind == "queue":
            _fail_queue_commit(session, job, state, ran_out_check(cause, None))
            return
        # Saved before any call where it can be, so that an outage cannot bring the same run again.
        commit = commit or (state.ran_out.commit if state.ran_out else None)
        ran_out = RanOut(commit or code_of(session, session.repository.pull(state.ref.number)), cause)
        state = replace(state, ran_out=ran_out, check_written="")
        session.store.pulls.save(state)
        pull = session.repository.pull(state.ref.number)
        if ran_out.commit == code_of(session, pull):
            _show(session, pull, state, cause, reads_policy=reads_policy)
        else:
            session.store.jobs.enqueue(job)


def code_of(session: Session, pull: Pull) -> str:
    """The commit that has to change for another try to be worth its cost. A rollout follows the base branch."""
    return (session.tip(pull.base_branch) or pull.head) if pull.state == "merged" else pull.head


def state_to_review(session: Session, pull: Pull, state: PullState) -> PullState | None:
    """None while the last review ran out and nothing has happened that calls for another."""
    if state.ran_out is None:
        return state
    if state.ran_out.commit == code_of(session, pull):
        comments = session.repository.comments(pull.ref.number) if pull.state != "closed" else ()
        rechecks = [comment.id for comment in comments if _is_new_recheck(session, comment, state)]
        if not rechecks:
            _show(session, pull, state, state.ran_out.cause)
            return None
        state = replace(state, last_recheck=max(rechecks))
    state = replace(state, ran_out=None)
    session.store.pulls.save(state)
    return state


def _is_new_recheck(session: Session, comment: Comment, state: PullState) -> bool:
    if comment.id <= state.last_recheck or comment.updated_at > comment.created_at:
        return False
    command = parse_command(comment.body)
    if command is None or command.name != "recheck" or any(reply.comment == comment.id for reply in state.replies):
        return False
    return session.permission(comment.author) >= Permission.WRITE


def _show(session: Session, pull: Pull, state: PullState, cause: str, *, reads_policy: bool = True) -> None:
    check, shown = ran_out_check(cause, pull.url), digest(pull.head, pull.check_place, pull.state, cause)
    if state.open and pull.state != "open":
        session.enqueue_rollouts()  # This pull request may have been holding a clean-up.
    state = replace(state, open=pull.state == "open", updated_at=pull.updated_at, looked_at=session.now, verified=())
    state = replace(state, is_unread_merge=pull.state == "merged" and not state.merged)
    if pull.state == "closed":
        session.store.progress.replace(pull.ref.repo, pull.ref.number, ())
        state = replace(state, check_written="")
    elif state.check_written != shown:
        policy = session.best_policy(state.base_tip or pull.base) if reads_policy else session.operator_policy()
        state = replace(
            state,
            base_branch=pull.base_branch,
            check_place=pull.check_place,
            policy_digest=digest(policy),
            recipes_digest=session.services.recipes_digest,
            enforced=policy.mode == "enforce",
        )
        if state.open and state.enforced:
            state = _write(session, pull, policy, state, check)
        state = replace(_with_check(state, pull, check), check_written=shown)
        if writes(policy):
            comments = session.repository.comments(pull.ref.number)
            own = next((one for one in comments if one.mine and one.body.startswith(MARKER)), None)
            body = ran_out_comment(cause, merged=pull.state == "merged")
            state = replace(state, comment_id=ensure_comment(session, pull, own, body))
    session.store.pulls.save(state)


def _write(session: Session, pull: Pull, policy: Policy, state: PullState, check: Check) -> PullState:
    failed = replace(_with_check(state, pull, check), check_written="")
    session.store.pulls.save(failed)
    session.store.jobs.enqueue_all(queue_updates(state, failed))
    # No review's digest equals this one, so the next review writes its own check.
    written = write_check(session, pull, policy, failed, check, digest(check), alone=False)
    session.store.pulls.save(written)
    return written


def _with_check(state: PullState, pull: Pull, check: Check) -> PullState:
    last_comment = state.last_comment if state.head == pull.head else None
    return replace(state, head=pull.head, last_comment=last_comment, check=check)


def _fail_queue_commit(session: Session, job: Job, state: PullState, check: Check) -> None:
    if state.enforced and (commit := job.subject.partition(":")[2]):
        session.repository.write_queue_check(commit, check)


def _session(services: Services, job: Job) -> Session | None:
    repo = services.store.repos.get(job.repo) if job.repo else None
    return Session(services, repo) if repo else None


def _state(session: Session, job: Job) -> PullState:
    ref = PullRef(session.repo.ref, int(job.subject.partition(":")[0]))
    return session.store.pulls.get(ref) or PullState(ref)
