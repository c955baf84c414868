"""Why a clean-up waits although every workspace has applied."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from fnmatch import fnmatchcase

from bot.basics.refs import Job, PullRef
from bot.forges.errors import NotFoundError
from bot.forges.model import Branch, Pull
from bot.migration.following import RolloutReport
from bot.workflows.followed import Followed
from bot.workflows.session import Session
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR, mark_unseen_merges
from bot.workspaces.model import Workspace
from bot.workspaces.reads import reads_any


def holds_on(session: Session, followed: Followed, report: RolloutReport) -> tuple[str, ...]:
    """The forge is asked about other branches only once nothing at hand holds the clean-up."""
    own = (*_policy_holds(session, followed, report), *_health_holds(followed, report))
    if own:
        return own
    workspaces = [place.workspace for place in report.places if not place.reverted]
    open_pulls = session.repository.open_pulls()
    others = (*_pull_holds(session, followed, workspaces, open_pulls), *_branch_holds(session, followed, workspaces))
    return others or tuple(_unread_holds(session, open_pulls))


def is_long_lived(session: Session, followed: Followed, branch: Branch) -> bool:
    listed = any(fnmatchcase(branch.name, glob) for glob in followed.policy.cleanup.branches)
    return listed or branch.protected or branch.name == session.repo.default_branch


def _policy_holds(session: Session, followed: Followed, report: RolloutReport) -> Iterator[str]:
    policy = followed.policy.cleanup
    if policy.mode == "manual":
        yield "`cleanup.mode` is `manual`"
    due = report.applied_at + timedelta(hours=policy.wait_hours)
    if policy.wait_hours and due > session.now:
        session.store.jobs.mark(Job.for_pull(report.rollout.pull), (due - session.now).total_seconds() + 1)
        yield f"`cleanup.wait_hours` runs until `{due:%Y-%m-%d %H:%M} UTC`"


def _health_holds(followed: Followed, report: RolloutReport) -> Iterator[str]:
    for place in report.places:
        if place.reverted:
            continue
        if place.standing.healthy is False:
            yield f"the health check of `{place.workspace.id}` failed"
        elif place.standing.healthy is None and followed.policy.cleanup.require_health:
            yield f"`{place.workspace.id}` has not run `stopbox health --upload`"


def _pull_holds(
    session: Session, followed: Followed, workspaces: list[Workspace], open_pulls: Sequence[Pull]
) -> Iterator[str]:
    states = {state.ref: state for state in session.store.pulls.open_in(session.repo.ref)}
    for pull in open_pulls:
        state = states.get(pull.ref)
        if state and state.head == pull.head and not state.touches_terraform and not state.watched:
            continue
        behind = [one for one in workspaces if followed.side(pull.head, one) == "old"]
        if behind and _touches(session, pull, behind):
            yield f"open pull request {pull.ref.number} touches these workspaces and still has the old module"


def _unread_holds(session: Session, open_pulls: Sequence[Pull]) -> Iterator[str]:
    """One that has ended since its last look may have applied the old code. Its next look has the rollouts marked."""
    store, repo = session.store, session.repo.ref
    heard_of = {PullRef(repo, int(job.subject)) for job in store.jobs.waiting(repo) if job.kind == "pull"}
    never_read = {ref for ref in heard_of if store.pulls.get(ref) is None}
    read_while_open = {state.ref for state in store.pulls.open_in(repo)}
    ended = (never_read | read_while_open) - {pull.ref for pull in open_pulls}
    for ref in sorted({*ended, *mark_unseen_merges(session, MERGES_ARE_NOTICED_FOR)}):
        if _exists(session, ref):
            store.jobs.mark(Job.for_pull(ref))
            yield f"Stopbox has yet to read what was last applied on pull request {ref.number}"
            return


def _exists(session: Session, ref: PullRef) -> bool:
    try:
        session.repository.pull(ref.number)
    except NotFoundError:
        return False
    return True


def _touches(session: Session, pull: Pull, workspaces: list[Workspace]) -> bool:
    paths = session.changed_paths(pull, session.repository.diff(pull))
    return any(reads_any(session.configuration(pull.head), workspace, paths) for workspace in workspaces)


def _branch_holds(session: Session, followed: Followed, workspaces: list[Workspace]) -> Iterator[str]:
    for branch in session.repository.branches():
        long_lived = is_long_lived(session, followed, branch)
        if long_lived and any(followed.side(branch.commit, workspace) == "old" for workspace in workspaces):
            yield f"the long-lived branch `{branch.name}` still has the old module"
