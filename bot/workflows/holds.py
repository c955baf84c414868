"""What keeps a clean-up waiting although every workspace that Stopbox knows of has applied."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from bot.basics.refs import Job, PullRef
from bot.forges.errors import NotFoundError
from bot.forges.model import Branch, Pull
from bot.policy.globs import matches
from bot.policy.model import Policy
from bot.records.rollout import OwnedBlock
from bot.report.wording import counted, names
from bot.review.rollout_status import RolloutStatus
from bot.rollout.unseen_states import backend_files, has_states_of_its_own, pinned_callers, unused_variable_files
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR, enqueue_unseen_merges
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace


def holds_on(
    session: Session, context: RolloutContext, report: RolloutStatus, blocks: Sequence[OwnedBlock]
) -> tuple[tuple[str, ...], dict[str, datetime]]:
    """The holds, and `Rollout.branches_behind`. The forge is asked only once nothing at hand holds the clean-up."""
    behind = dict(report.rollout.branches_behind)
    workspaces = [status.workspace for status in report.followed]
    unseen = _unseen_state_holds(session, context, workspaces, blocks)
    if own := (*unseen, *_policy_holds(session, context, report), *_health_holds(context, report)):
        return own, behind
    open_pulls = context.open_pulls
    pulls = _pull_holds(session, context, workspaces, open_pulls)
    others = (*pulls, *_branch_holds(session, context, workspaces, behind))
    return others or tuple(_unread_holds(session, open_pulls)), behind


def is_long_lived(session: Session, policy: Policy, branch: Branch) -> bool:
    listed = any(matches(glob, branch.name) for glob in policy.cleanup.branches)
    return listed or branch.protected or branch.name == session.repo.default_branch


def _policy_holds(session: Session, context: RolloutContext, report: RolloutStatus) -> Iterator[str]:
    policy = context.policy.cleanup
    if policy.mode == "manual":
        yield "`cleanup.mode` is `manual`"
    due = report.applied_at + timedelta(hours=policy.wait_hours)
    if policy.wait_hours and due > session.now:
        session.store.jobs.enqueue(Job.for_pull(report.rollout.pull), (due - session.now).total_seconds() + 1)
        yield f"`cleanup.wait_hours` runs until `{due:%Y-%m-%d %H:%M} UTC`"


def _health_holds(context: RolloutContext, report: RolloutStatus) -> Iterator[str]:
    for status in report.followed:
        if status.apply.healthy is False:
            yield f"the health check of `{status.workspace.id}` failed"
        elif status.apply.healthy is None and context.policy.cleanup.require_health:
            yield f"`{status.workspace.id}` has not run `stopbox health --upload`"


def _pull_holds(
    session: Session, context: RolloutContext, workspaces: list[Workspace], open_pulls: Sequence[Pull]
) -> Iterator[str]:
    states = {state.ref: state for state in session.store.pulls.open_in(session.repo.ref)}
    for pull in open_pulls:
        state = states.get(pull.ref)
        if state and state.head == pull.head and not state.touches_terraform and not state.watched:
            continue
        behind = [one for one in workspaces if context.code_state(pull.head, one) == "old"]
        if behind and _touches(session, pull, behind):
            yield f"open pull request {pull.ref.number} touches these workspaces and {_is_behind(context)}"


def _is_behind(context: RolloutContext) -> str:
    return "lacks the blocks" if context.rollout.taken else "still has the old module"


def _unread_holds(session: Session, open_pulls: Sequence[Pull]) -> Iterator[str]:
    """One that has ended since its last review may have applied the old code. Its next review enqueues the rollouts."""
    store, repo = session.store, session.repo.ref
    heard_of = {PullRef(repo, int(job.subject)) for job in store.jobs.waiting(repo) if job.kind == "pull"}
    never_read = {ref for ref in heard_of if store.pulls.get(ref) is None}
    read_while_open = {state.ref for state in store.pulls.open_in(repo)}
    ended = (never_read | read_while_open) - {pull.ref for pull in open_pulls}
    merged = enqueue_unseen_merges(session, MERGES_ARE_NOTICED_FOR)
    for ref in sorted({*ended, *merged}):
        if ref in merged or _exists(session, ref):
            store.jobs.enqueue(Job.for_pull(ref))
            yield f"Stopbox has yet to read what was last applied on pull request {ref.number}"
            return


def _exists(session: Session, ref: PullRef) -> bool:
    """A forge can answer 404 in passing, so the first is not believed."""
    for _ in range(2):
        with suppress(NotFoundError):
            session.repository.pull(ref.number)
            return True
    return False


def _touches(session: Session, pull: Pull, workspaces: list[Workspace]) -> bool:
    paths = session.changed_paths(pull, session.repository.diff(pull))
    return any(reads_any(session.configuration(pull.head), workspace, paths) for workspace in workspaces)


def _branch_holds(
    session: Session, context: RolloutContext, workspaces: list[Workspace], behind: dict[str, datetime]
) -> Iterator[str]:
    """Notes in `behind` each branch that has the old code."""
    rollout, store = context.rollout, session.store.rollouts
    times = [item.at for workspace in workspaces for item in context.evidence_of(workspace)]
    used: set[str] = set()
    for branch in context.branches:
        if not is_long_lived(session, context.policy, branch) or branch.name == rollout.base_branch:
            continue
        if any(context.code_state(branch.commit, workspace) == "old" for workspace in workspaces):
            behind[branch.name] = max([rollout.merged_at, *times])
            yield f"the long-lived branch `{branch.name}` {_is_behind(context)}"
        elif has_states_of_its_own(branch.name, workspaces):
            # A promotion by pull request has a rollout of its own, which guards the blocks on that branch.
            others = (*store.live(rollout.pull.repo), *store.finished(rollout.pull.repo))
            if any(one.base_branch == branch.name and set(one.blocks) & set(rollout.blocks) for one in others):
                continue
            there = [one for one in workspaces if context.code_state(branch.commit, one) == "migrated"]
            for workspace in there:
                keys = _applies_from(session, context, workspace, branch, behind.get(branch.name))
                if key := next((key for key in keys if key not in used), None):
                    used.add(key)
                else:
                    yield f"the branch `{branch.name}` has the new code, but has shown no apply of `{workspace.id}`"


def _applies_from(
    session: Session, context: RolloutContext, workspace: Workspace, branch: Branch, behind_at: datetime | None
) -> Iterator[str]:
    """An upload does not name its branch. It can be this one's if it came after the promotion and the first apply."""
    applies = [
        item
        for item in context.evidence_of(workspace)
        if item.kind == "apply" and item.ok and item.full and item.commit
        if context.code_state(item.commit, workspace) == "migrated"
    ]
    proof = context.apply_status(workspace).proof
    first = min([*(item.at for item in applies), proof.at if proof else session.now])
    since = max(first, behind_at or context.rollout.merged_at)
    for item in applies:
        if item.pull is None and item.at > since and session.repository.contains(branch.commit, item.commit or ""):
            yield item.key


def _unseen_state_holds(
    session: Session, context: RolloutContext, workspaces: list[Workspace], blocks: Sequence[OwnedBlock]
) -> Iterator[str]:
    tip, roots = session.configuration(context.tip), dict.fromkeys(one.directory for one in workspaces)
    for directory in roots:
        for path in unused_variable_files(tip, directory, workspaces, context.policy):
            yield f"`{path}` may be a state of its own, and no plan or apply has named it"
        files, known = backend_files(tip, directory), sum(one.directory == directory for one in workspaces)
        if len(files) > known:
            yield f"{names(files)} may each be a state, and Stopbox knows {counted(known, 'workspace')} there"
    for call in pinned_callers(tip, session.repo.path, {block.directory for block in blocks}):
        yield f"`{call.directory}` calls this module at `{call.source.ref or 'HEAD'}`, and will need the blocks"
