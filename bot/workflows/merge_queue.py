"""The check on a merge-queue commit, which is tested as a new commit and so needs it again."""

from bot.basics.errors import InputError, UnavailableError
from bot.basics.refs import Job
from bot.migration.state import Check, PullState
from bot.report.check import queue_check
from bot.workflows.session import Session
from bot.workspaces.reads import fingerprint


def check_queue_commit(session: Session, number: int, commit: str) -> None:
    pull = session.repository.pull(number)
    state = session.store.pulls.get(pull.ref)
    if state is None or state.check is None or state.head != pull.head:
        session.store.jobs.mark(Job.for_pull(pull.ref))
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
