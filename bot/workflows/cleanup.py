"""Opens the pull request that removes a rollout's `moved` blocks: never early, never twice, and not while held."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from fnmatch import fnmatchcase

from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.basics.refs import Job, PullRef
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.model import Branch, Pull
from bot.forges.protocol import Edits
from bot.records.rollout import OwnedBlock, Rollout
from bot.report.rollout import cleanup_title, render_cleanup
from bot.review.rollout_status import CleanupStatus, RolloutStatus
from bot.rollout.blocks import present, relocated, without_blocks
from bot.terraform.tree import Tree, changed_paths
from bot.workflows.publishing import writes
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR, enqueue_unseen_merges
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")

_MESSAGE = "Remove the moved blocks that every workspace has applied"
# The registry's naming rule for a repository that publishes a module.
_PUBLISHED_MODULE = re.compile(r"terraform-(aws|azurerm|google|kubernetes|helm)-.+")


def holds_on(session: Session, context: RolloutContext, report: RolloutStatus) -> tuple[str, ...]:
    """The forge is asked about other branches only once nothing at hand holds the clean-up."""
    own = (*_policy_holds(session, context, report), *_health_holds(context, report))
    if own:
        return own
    workspaces = [status.workspace for status in report.statuses if not status.reverted]
    open_pulls = session.repository.open_pulls()
    others = (*_pull_holds(session, context, workspaces, open_pulls), *_branch_holds(session, context, workspaces))
    return others or tuple(_unread_holds(session, open_pulls))


def is_long_lived(session: Session, context: RolloutContext, branch: Branch) -> bool:
    listed = any(fnmatchcase(branch.name, glob) for glob in context.policy.cleanup.branches)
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
    for status in report.statuses:
        if status.reverted:
            continue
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
            yield f"open pull request {pull.ref.number} touches these workspaces and still has the old module"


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
    try:
        session.repository.pull(ref.number)
    except NotFoundError:
        return False
    return True


def _touches(session: Session, pull: Pull, workspaces: list[Workspace]) -> bool:
    paths = session.changed_paths(pull, session.repository.diff(pull))
    return any(reads_any(session.configuration(pull.head), workspace, paths) for workspace in workspaces)


def _branch_holds(session: Session, context: RolloutContext, workspaces: list[Workspace]) -> Iterator[str]:
    for branch in session.repository.branches():
        long_lived = is_long_lived(session, context, branch)
        if long_lived and any(context.code_state(branch.commit, workspace) == "old" for workspace in workspaces):
            yield f"the long-lived branch `{branch.name}` still has the old module"


def code_owners(tree: Tree, paths: Iterable[str]) -> list[str]:
    """Logins and `org/team` names. The last rule that matches a path wins."""
    status = next((status for status in _PLACES if status in tree.files), None)
    if status is None:
        return []
    lines = (line.partition("#")[0].split() for line in decode(tree.read(status), status).splitlines())
    rules = [words for words in lines if words and not words[0].startswith(("[", "^["))]
    owners: dict[str, None] = {}
    for path in paths:
        rule = next((words for words in reversed(rules) if _matches(words[0], path)), [])
        owners.update(dict.fromkeys(name[1:] for name in rule[1:] if name.startswith("@")))
    return list(owners)


def _matches(pattern: str, path: str) -> bool:
    try:
        return GitIgnoreSpec.from_lines([pattern]).match_file(path)
    except ValueError:
        return False


def advance_cleanup(session: Session, pull: Pull, context: RolloutContext, report: RolloutStatus) -> RolloutStatus:
    rollout = report.rollout
    if _is_carried_on(session, context):
        return replace(report, rollout=replace(rollout, ended="carried on"))
    if session.tip(rollout.base_branch) is None:
        return replace(report, rollout=replace(rollout, ended="blocks kept"))
    blocks = _not_taken_over(session, rollout)
    if (report.statuses and all(status.reverted for status in report.statuses)) or (rollout.blocks and not blocks):
        return replace(report, rollout=replace(rollout, ended="reverted"))
    if (
        rollout.adopted
        and report.statuses
        and all(status.unprotected and not status.apply.history for status in report.statuses)
    ):
        return replace(report, rollout=replace(rollout, ended="cleaned up"))  # By hand, before Stopbox came.
    if not report.all_applied:
        return report
    try:
        session.policy_at(context.tip)  # Settings that cannot be read may be the ones that forbid a clean-up.
        tip = session.configuration(context.tip)
        left = present(tip, relocated(blocks, context.after, tip))
        removable = [block for block in left if not _is_shared(session, context, block)]
        if not removable or context.policy.cleanup.mode == "never":
            return replace(report, rollout=replace(rollout, ended="blocks kept" if left else "cleaned up"))
        cleanup = _ensure_cleanup(session, pull, context, report, removable)
    except InputError as error:
        cleanup = CleanupStatus(holds=(f"Stopbox cannot read `{error.file}` on the base branch: {error.reason}",))
    except ForgeError as error:
        cleanup = CleanupStatus(holds=(f"the forge refused it ({error}); `stopbox doctor` can say why",))
    return replace(report, rollout=replace(rollout, cleanup=cleanup.number or rollout.cleanup), cleanup=cleanup)


def branch_of(rollout: Rollout) -> str:
    """Derived and not stored, so that the forge itself knows whether the clean-up exists."""
    return f"stopbox/cleanup-{rollout.pull.number}-{re.sub(r'[^a-z0-9]+', '-', rollout.recipe_id).strip('-')[:60]}"


def _ensure_cleanup(
    session: Session, pull: Pull, context: RolloutContext, report: RolloutStatus, blocks: Sequence[OwnedBlock]
) -> CleanupStatus:
    branch = branch_of(report.rollout)
    edits = without_blocks(session.configuration(context.tip), blocks)
    last = next(iter(session.repository.pulls_from(branch)), None)
    if last and last.state == "open":
        if writes(context.policy):
            if last.ref.number != report.rollout.cleanup:  # The review that opened it did not finish.
                session.store.jobs.enqueue(Job.for_pull(last.ref))
                _ask_for_review(session, pull, context, last, edits)
            _follow_base(session, context, last, edits)
        return CleanupStatus(last.ref.number, last.url)

    orders = [override.at for override in context.overrides if override.kind == "cleanup"]
    if last and not any(at > last.updated_at for at in orders):
        what = "was closed" if last.state == "closed" else "was merged, but the blocks are still there"
        return CleanupStatus(
            holds=(f"pull request {last.ref.number} {what}, and Stopbox does not open another unasked",)
        )
    if not orders and (holds := holds_on(session, context, report)):
        return CleanupStatus(holds=holds)
    if not writes(context.policy):
        return CleanupStatus(holds=(f"`mode` is `{context.policy.mode}`",))

    session.check_lease()
    session.repository.start_branch(branch, context.tip, edits, _MESSAGE)
    session.check_lease()
    body = render_cleanup(report, pull.url, sorted(edits))
    opened = session.repository.open_pull(branch, report.rollout.base_branch, cleanup_title(report), body)
    session.store.jobs.enqueue(Job.for_pull(opened.ref))
    _ask_for_review(session, pull, context, opened, edits)
    return CleanupStatus(opened.ref.number, opened.url)


def _ask_for_review(session: Session, pull: Pull, context: RolloutContext, cleanup: Pull, edits: Edits) -> None:
    wanted = context.policy.cleanup.reviewers
    if wanted == "none":
        return
    author = [] if pull.author.id == cleanup.author.id else [pull.author.login]
    owners = code_owners(session.repository.tree(context.tip), edits) if wanted == "code-owners" or not author else []
    if reviewers := owners or author:
        session.check_lease()
        session.repository.request_review(cleanup.ref.number, reviewers)


def _follow_base(session: Session, context: RolloutContext, cleanup: Pull, edits: Edits) -> None:
    """Each rebuild costs the team a plan, so it happens only when the base has changed what a workspace reads."""
    repository = session.repository
    parents = repository.parents(cleanup.head)
    if parents == (context.tip,) or len(parents) != 1 or not repository.contains(context.tip, parents[0]):
        return  # It is current, or a person has pushed to it.
    paths = changed_paths(repository.tree(parents[0]), repository.tree(context.tip))
    base = session.configuration(context.tip)
    if paths & edits.keys() or any(reads_any(base, workspace, paths) for workspace in context.workspaces):
        session.check_lease()
        repository.start_branch(cleanup.head_branch, context.tip, edits, _MESSAGE)


def _is_carried_on(session: Session, context: RolloutContext) -> bool:
    """In a stack of pull requests, the migration has gone on with the branch that it was merged into."""
    rollout = context.rollout
    later = (other for other in session.store.rollouts.live(rollout.pull.repo) if other.promoted_since)
    if not any(other.head_branch == rollout.base_branch and set(rollout.calls) <= set(other.calls) for other in later):
        return False
    own = (branch for branch in session.repository.branches() if branch.name == rollout.base_branch)
    return not any(is_long_lived(session, context, branch) for branch in own)


def _not_taken_over(session: Session, rollout: Rollout) -> list[OwnedBlock]:
    """After a revert and a second try, the same blocks belong to the later rollout."""
    later = [
        other
        for other in session.store.rollouts.live(rollout.pull.repo)
        if other.base_branch == rollout.base_branch and other.merged_at > rollout.merged_at
    ]
    taken = {block for other in later for block in other.blocks}
    return [block for block in rollout.blocks if block not in taken]


def _is_shared(session: Session, context: RolloutContext, block: OwnedBlock) -> bool:
    """Stopbox cannot see whether another repository's workspaces have applied."""
    if any(fnmatchcase(block.directory, glob.rstrip("/")) for glob in context.policy.cleanup.shared_modules):
        return True
    is_root = any(workspace.directory == block.directory for workspace in context.workspaces)
    return not is_root and bool(_PUBLISHED_MODULE.fullmatch(session.repo.path.rpartition("/")[2]))
