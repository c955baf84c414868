"""The design's table of pull requests: which workspaces are judged, and as what."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Detection, Migration, reaching
from bot.policy.model import Policy
from bot.recipes.recipe import NO_RECIPE
from bot.records.findings import Finding
from bot.records.rollout import BLOCKS_REMOVED, CodeState
from bot.review.outcome import WorkspaceCheck
from bot.terraform.configuration import Configuration
from bot.terraform.paths import is_terraform_path
from bot.verdict.call import PlanContext
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace


class PullRequestCode(Struct, frozen=True):
    """A pull request's files at the merge base, at its head and at the base branch's tip."""

    before: Configuration
    after: Configuration
    base: Configuration
    paths: frozenset[str]
    detection: Detection
    new_workspaces: frozenset[str] = frozenset()
    """The ids of those that the pull request declares in a directory that was there before."""
    added_on_base: tuple[Workspace, ...] = ()
    """Those that reach a migrating call on the base branch, but did not yet when this branch was made."""

    def changed_directories(self, policy: Policy) -> set[str]:
        """Where the calls are that need judging."""
        detection = self.detection
        directories = {one.new.directory for one in (*detection.migrations, *detection.reverts)}
        if policy.no_recipe != "off":
            directories.update(one.new.directory for one in detection.without_recipe)
            directories.update(block.directory for block in detection.removed_moves)
        return directories

    def changes_only(self, workspace: Workspace) -> bool:
        """If it changes other Terraform code too, a plan that names no workspace may be that code's."""
        return all(
            any(reads_any(config, workspace, {path}) for config in (self.before, self.after))
            for path in self.paths
            if is_terraform_path(path)
        )


class LiveRollout(Struct, frozen=True):
    """A workspace in a live rollout, as another pull request meets it."""

    rollout: int
    """The number of the pull request that began the rollout."""
    context: PlanContext
    at_merge_base: CodeState
    at_head: CodeState


def own_checks(
    code: PullRequestCode, policy: Policy, workspace: Workspace, *, migrated: bool
) -> Iterator[WorkspaceCheck]:
    """For a workspace whose calls this pull request changes."""
    with_recipe = reaching(code.detection.migrations, code.after, workspace)
    reverts = reaching(code.detection.reverts, code.after, workspace)
    without_recipe = () if policy.no_recipe == "off" else reaching(code.detection.without_recipe, code.after, workspace)
    context = PlanContext(
        migrations=(*with_recipe, *without_recipe),
        before=code.before,
        after=code.after,
        workspace=workspace,
        migrated=migrated,
        ignore=policy.ignore,
        require_plan=policy.no_recipe == "require-plan" or any(map(_may_hide_a_migration, without_recipe)),
        removed_moves=() if policy.no_recipe == "off" else code.detection.removed_moves,
        is_new=workspace.id in code.new_workspaces,
    )
    if with_recipe:
        yield WorkspaceCheck(workspace, "migration", context, needs_plan=True)
    elif without_recipe or (context.removed_moves and not reverts):
        yield WorkspaceCheck(workspace, "no recipe", context, needs_plan=context.require_plan)
    if reverts:
        yield WorkspaceCheck(workspace, "revert", replace(context, migrations=(), reverts=reverts))


def unplanned_checks(code: PullRequestCode) -> Iterator[WorkspaceCheck]:
    """For migrations that no workspace reaches, as in a library of modules: only their code can be checked."""
    for directory in dict.fromkeys(migration.new.directory for migration in code.detection.migrations):
        here = tuple(one for one in code.detection.migrations if one.new.directory == directory)
        workspace = Workspace(directory)
        yield WorkspaceCheck(workspace, "unplanned", PlanContext(here, code.before, code.after, workspace))


def rollout_check(guard: LiveRollout, *, expects_plan: bool) -> WorkspaceCheck:
    """`expects_plan` is for the clean-up: some posters say nothing about an empty plan."""
    context, workspace = guard.context, guard.context.workspace
    if guard.at_head == "old":
        finding = _behind(guard) if guard.at_merge_base == "old" else _revert(guard)
        return WorkspaceCheck(
            workspace, "other pull request" if guard.at_merge_base == "old" else "revert", context, (finding,)
        )
    if guard.at_head == BLOCKS_REMOVED and guard.at_merge_base == "migrated":
        context = replace(context, purpose="cleanup")
        if context.migrated:
            return WorkspaceCheck(workspace, "cleanup", context, needs_plan=expects_plan)
        return WorkspaceCheck(workspace, "cleanup", context, (_deleted_too_early(guard),))
    with_recipe = any(migration.recipe.id != NO_RECIPE for migration in context.migrations)
    if context.migrated or not with_recipe:
        return WorkspaceCheck(workspace, "other pull request", context)
    reason = (
        f"The migration of pull request {guard.rollout} has not been applied everywhere, so this plan may carry it. "
        "For a workspace that has applied it, comment `/stopbox applied WORKSPACE`."
    )
    return WorkspaceCheck(workspace, "other pull request", context, needs_plan=True, reason=reason)


def added_on_base_check(workspace: Workspace) -> WorkspaceCheck:
    finding = Finding(
        "incomplete",
        "This workspace began to use the module after this branch was made, so the merge would migrate it unplanned.",
        action="newcomer",
        cause="Merge the base branch into this one, or rebase it, and plan again.",
    )
    return WorkspaceCheck(workspace, "migration", findings=(finding,))


def unreadable_check(error: InputError, head: str) -> WorkspaceCheck:
    place = error.file or "(settings)"
    finding = Finding(
        "incomplete",
        f"Stopbox cannot read `{place}{f':{error.line}' if error.line else ''}`: {error.reason}",
        action="unreadable",
        attributes=(head,),  # A skip must not cover whatever is pushed behind the broken file later.
    )
    return WorkspaceCheck(Workspace(place), "unreadable", findings=(finding,))


def _may_hide_a_migration(change: Migration) -> bool:
    """A source that could be read before, and now cannot, may be anything."""
    return change.new.source.kind == "unknown" != change.old.source.kind


def _behind(guard: LiveRollout) -> Finding:
    return Finding(
        "unexpected",
        f"This branch lacks the migration of pull request {guard.rollout}, so applying it would undo that migration.",
        action="behind",
        cause="Merge the base branch into it, or rebase it, and plan again.",
    )


def _revert(guard: LiveRollout) -> Finding:
    message = f"This goes back to the module from before pull request {guard.rollout}, whose rollout is still live."
    return Finding("unexpected", message, action="revert", cause="The resources that were moved would be destroyed.")


def _deleted_too_early(guard: LiveRollout) -> Finding:
    return Finding(
        "unexpected",
        f"This deletes the `moved` blocks of pull request {guard.rollout} before the workspace has applied them.",
        action="blocks-deleted",
        cause="Its next apply would destroy what they protect. Apply it first, or record `/stopbox applied WORKSPACE`.",
    )
