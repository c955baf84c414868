"""Opens the pull request that removes a rollout's blocks: never early, never twice, and not while held."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace
from pathspec import GitIgnoreSpec

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.basics.refs import Account, Job
from bot.forges.errors import ForgeError
from bot.forges.model import Pull
from bot.forges.protocol import Edits
from bot.policy.globs import matches
from bot.recipes.recipe import NO_RECIPE
from bot.records.rollout import CLEANUP_BRANCHES, OwnedBlock, Rollout
from bot.report.rollout import cleanup_title, render_cleanup
from bot.review.rollout_status import CleanupStatus, RolloutStatus
from bot.rollout.blocks import is_marked_to_keep, present, relocated, without_blocks
from bot.terraform.configuration import Configuration
from bot.terraform.tree import Tree, changed_paths
from bot.workflows.holds import holds_on, is_long_lived
from bot.workflows.publishing import writes
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")

_MESSAGE = "Remove the blocks that every workspace has applied"
# The registry's naming rule for a repository that publishes a module.
_PUBLISHED_MODULE = re.compile(r"terraform-(aws|azurerm|google|kubernetes|helm)-.+")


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
    is_reverted = not report.followed and any(status.followed for status in report.statuses)
    if is_reverted or (rollout.blocks and not blocks):
        return replace(report, rollout=replace(rollout, ended="reverted"))
    if _is_cleaned_up_by_hand(report) or _is_deleted(session, context):
        return replace(report, rollout=replace(rollout, ended="cleaned up"))
    if rollout.recipe_id == NO_RECIPE and not report.followed:
        return replace(report, rollout=replace(rollout, ended="blocks kept"))
    if not report.all_applied:
        return report
    try:
        session.policy_at(context.tip)  # Settings that cannot be read may be the ones that forbid a clean-up.
        tip = session.configuration(context.tip)
        left = present(tip, relocated(blocks, context.after, tip))
        removable = [block for block in left if not _is_shared(session, context, block)]
        if not removable or context.policy.cleanup.mode == "never":
            return replace(report, rollout=replace(rollout, ended="blocks kept" if left else "cleaned up"))
        removable = [block for block in removable if not _needs_a_command(context, tip, block)]
        if not removable:
            return replace(report, rollout=replace(rollout, ended="awaits command"))
        cleanup = _ensure_cleanup(session, pull, context, report, removable)
        rollout = replace(rollout, branches_behind=rollout.branches_behind | cleanup.branches_behind)
    except (InputError, ForgeError) as error:
        cleanup = held_by(error)
    return replace(report, rollout=replace(rollout, cleanup=cleanup.number or rollout.cleanup), cleanup=cleanup)


def _is_cleaned_up_by_hand(report: RolloutStatus) -> bool:
    """Before Stopbox came; or of `import` blocks, whose early deletion destroys nothing."""
    rollout, statuses = report.rollout, report.followed
    if not statuses or not all(status.unprotected for status in statuses):
        return False
    only_imports = not rollout.calls and all(block.kind == "import" for block in rollout.blocks)
    return only_imports or (rollout.adopted and not any(status.apply.history for status in statuses))


def _is_deleted(session: Session, context: RolloutContext) -> bool:
    """Whether all the code that it changed has gone from the base branch."""
    exists = session.configuration(context.tip).directories
    return not context.workspaces and context.rollout.directories.isdisjoint(exists)


def branch_of(rollout: Rollout) -> str:
    """Derived and not stored, so that the forge itself knows whether the clean-up exists."""
    return f"{CLEANUP_BRANCHES}{rollout.pull.number}-{re.sub(r'[^a-z0-9]+', '-', rollout.recipe_id).strip('-')[:60]}"


def _ensure_cleanup(
    session: Session, pull: Pull, context: RolloutContext, report: RolloutStatus, blocks: Sequence[OwnedBlock]
) -> CleanupStatus:
    branch = branch_of(report.rollout)
    edits = without_blocks(session.configuration(context.tip), blocks)
    last = next(iter(session.repository.pulls_from(branch)), None)
    if last and last.state == "open":
        if writes(context.policy):
            keep_up(session, context, last, edits, context.workspaces, pull.author)
        return CleanupStatus(last.ref.number, last.url)

    orders = [override.at for override in context.overrides if override.kind == "cleanup"]
    if last and not any(at > last.updated_at for at in orders):
        return not_reopened(last)
    holds, behind = ((), {}) if orders else holds_on(session, context, report, blocks)
    if holds:
        return CleanupStatus(holds=holds, branches_behind=behind)
    if not writes(context.policy):
        return CleanupStatus(holds=(f"`mode` is `{context.policy.mode}`",))

    body = render_cleanup(report, pull.url, blocks, sorted(edits))
    opened = open_cleanup(session, context, branch, edits, cleanup_title(report, blocks), body, pull.author)
    return CleanupStatus(opened.ref.number, opened.url)


def held_by(error: InputError | ForgeError) -> CleanupStatus:
    if isinstance(error, InputError):
        return CleanupStatus(holds=(f"Stopbox cannot read `{error.file}` on the base branch: {error.reason}",))
    return CleanupStatus(holds=(f"the forge refused it ({error}); `stopbox doctor` can say why",))


def not_reopened(last: Pull) -> CleanupStatus:
    what = "was closed" if last.state == "closed" else "was merged, but the blocks are still there"
    return CleanupStatus(holds=(f"pull request {last.ref.number} {what}, and Stopbox does not open another unasked",))


def open_cleanup(
    session: Session, context: RolloutContext, branch: str, edits: Edits, title: str, body: str, author: Account | None
) -> Pull:
    """`author` added the blocks."""
    session.check_lease()
    session.repository.start_branch(branch, context.tip, edits, _MESSAGE)
    session.check_lease()
    opened = session.repository.open_pull(branch, context.rollout.base_branch, title, body)
    _announce(session, context, opened, edits, author)
    return opened


def keep_up(
    session: Session,
    context: RolloutContext,
    cleanup: Pull,
    edits: Edits,
    workspaces: Sequence[Workspace],
    author: Account | None,
) -> None:
    if cleanup.ref.number != context.rollout.cleanup:  # The review that opened it did not finish.
        _announce(session, context, cleanup, edits, author)
    _follow_base(session, context, cleanup, edits, workspaces)


def _announce(session: Session, context: RolloutContext, cleanup: Pull, edits: Edits, by: Account | None) -> None:
    """To Stopbox's own review, and to the people who are to review it."""
    session.store.jobs.enqueue(Job.for_pull(cleanup.ref))
    wanted = context.policy.cleanup.reviewers
    if wanted == "none":
        return
    author = [by.login] if by and by.id != cleanup.author.id else []
    owners = code_owners(session.repository.tree(context.tip), edits) if wanted == "code-owners" or not author else []
    if reviewers := owners or author:
        session.check_lease()
        session.repository.request_review(cleanup.ref.number, reviewers)


def _follow_base(
    session: Session, context: RolloutContext, cleanup: Pull, edits: Edits, workspaces: Sequence[Workspace]
) -> None:
    """Each rebuild costs the team a plan, so it happens only when the base has changed what a workspace reads."""
    repository = session.repository
    parents = repository.parents(cleanup.head)
    if parents == (context.tip,) or len(parents) != 1 or not repository.contains(context.tip, parents[0]):
        return  # It is current, or a person has pushed to it.
    parent, base = repository.tree(parents[0]), session.configuration(context.tip)
    paths = changed_paths(parent, repository.tree(context.tip))
    has_let_go = context.rollout.taken and changed_paths(parent, repository.tree(cleanup.head)) - edits.keys()
    if has_let_go or paths & edits.keys() or any(reads_any(base, workspace, paths) for workspace in workspaces):
        session.check_lease()
        repository.start_branch(cleanup.head_branch, context.tip, edits, _MESSAGE)


def _is_carried_on(session: Session, context: RolloutContext) -> bool:
    """In a stack of pull requests, the migration has gone on with the branch that it was merged into."""
    rollout = context.rollout
    later = (other for other in session.store.rollouts.live(rollout.pull.repo) if other.promoted_since)
    # The calls tell, where there are any: a later pull request of the stack may have corrected the blocks.
    above = (other for other in later if other.head_branch == rollout.base_branch)
    if not any(
        set(rollout.calls) <= set(one.calls) and (rollout.calls or set(rollout.blocks) & set(one.blocks))
        for one in above
    ):
        return False
    own = (branch for branch in session.repository.branches() if branch.name == rollout.base_branch)
    return not any(is_long_lived(session, context.policy, branch) for branch in own)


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
    if any(matches(glob.rstrip("/"), block.directory) for glob in context.policy.cleanup.shared_modules):
        return True
    return not _is_in_a_root(context, block) and bool(_PUBLISHED_MODULE.fullmatch(session.repo.path.rpartition("/")[2]))


def _is_in_a_root(context: RolloutContext, block: OwnedBlock) -> bool:
    return any(workspace.directory == block.directory for workspace in context.workspaces)


def _needs_a_command(context: RolloutContext, tip: Configuration, block: OwnedBlock) -> bool:
    """Other repositories may call any folder that is not a root module, and some that look like one."""
    is_ordered = any(override.kind == "cleanup" for override in context.overrides)
    may_be_called = context.rollout.recipe_id == NO_RECIPE and not _is_in_a_root(context, block)
    return not is_ordered and (may_be_called or is_marked_to_keep(tip, block))
