"""The check of a merge-queue commit, which is that of its pull request for as long as it is queued."""

from bot.basics.errors import InputError, UnavailableError
from bot.basics.refs import Job, PullRef
from bot.records.pull import Check, PullState
from bot.report.check import queue_check
from bot.workflows.session import Session
from bot.workspaces.reads import fingerprint


def queue_updates(earlier: PullState, state: PullState) -> list[Job]:
    """What carries a changed check to the queue."""
    wanted = earlier.may_be_queued and state.open and state.enforced and earlier.head == state.head
    return [Job("queue", state.ref.repo, f"{state.ref.number}:")] if wanted else []


def check_queue_commit(session: Session, number: int, commit: str) -> None:
    """With no commit, it enqueues a job for each that the pull request has in the queue."""
    ref = PullRef(session.repo.ref, number)
    state = session.store.pulls.get(ref)
    if not commit:
        commits = session.repository.queue_commits(number, state.base_branch) if state else ()
        session.store.jobs.enqueue_all(Job("queue", ref.repo, f"{number}:{one}") for one in commits)
        return
    review = Job.for_pull(ref)
    if state is None or state.check is None or state.head != session.repository.pull(number).head:
        session.store.jobs.enqueue(review)
        raise UnavailableError("the queued pull request has not been decided yet", retry_after=2)
    if not state.enforced:
        return
    check = inherited_check(session, state, state.check, commit)
    if check.state == "success" and session.store.jobs.outstanding(review):
        raise UnavailableError("the queued pull request is being reviewed again", retry_after=2)
    session.check_lease()
    session.repository.write_queue_check(commit, check)


def inherited_check(session: Session, state: PullState, check: Check, commit: str) -> Check:
    changed = []
    for verified in state.verified if check.state != "failure" else ():
        try:
            same = fingerprint(session.configuration(commit), verified.workspace) == verified.fingerprint
        except InputError:
            same = False
        if not same:
            changed.append(verified.workspace.id)
    return queue_check(check, changed)
