"""The design's table of pull requests: which workspaces are judged, and as what."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Detection, Migration, reaching
from bot.policy.model import Policy
from bot.recipes.recipe import NO_RECIPE
from bot.records.findings import Finding
from bot.records.rollout import Side
from bot.review.outcome import Duty
from bot.terraform.configuration import Configuration
from bot.terraform.paths import is_terraform_path
from bot.verdict.call import Case
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace


class Code(Struct, frozen=True):
    """A pull request's files at the merge base, at its head and at the base branch's tip."""

    before: Configuration
    after: Configuration
    base: Configuration
    paths: frozenset[str]
    detection: Detection
    new_workspaces: frozenset[str] = frozenset()
    """The ids of those that the pull request declares in a directory that was there before."""
    newcomers: tuple[Workspace, ...] = ()
    """Those that reach a migrating call on the base branch, but did not yet when this branch was made."""

    def changed_directories(self, policy: Policy) -> set[str]:
        """Where the calls are that need judging."""
        detection = self.detection
        directories = {one.new.directory for one in (*detection.migrations, *detection.reverts)}
        if policy.no_recipe != "off":
            directories.update(one.new.directory for one in detection.unguided)
            directories.update(block.directory for block in detection.removed_moves)
        return directories

    def changes_only(self, workspace: Workspace) -> bool:
        """If it changes other Terraform code too, a plan that names no workspace may be that code's."""
        return all(
            any(reads_any(config, workspace, {path}) for config in (self.before, self.after))
            for path in self.paths
            if is_terraform_path(path)
        )


class Guard(Struct, frozen=True):
    """A workspace in a live rollout, as another pull request meets it."""

    rollout: int
    """The number of the pull request that began the rollout."""
    case: Case
    at_merge_base: Side
    at_head: Side


def own_duties(code: Code, policy: Policy, workspace: Workspace, *, migrated: bool) -> Iterator[Duty]:
    """For a workspace whose calls this pull request changes."""
    guided = reaching(code.detection.migrations, code.after, workspace)
    reverts = reaching(code.detection.reverts, code.after, workspace)
    unguided = () if policy.no_recipe == "off" else reaching(code.detection.unguided, code.after, workspace)
    case = Case(
        migrations=(*guided, *unguided),
        before=code.before,
        after=code.after,
        workspace=workspace,
        migrated=migrated,
        ignore=policy.ignore,
        require_plan=policy.no_recipe == "require-plan" or any(map(_may_hide_a_migration, unguided)),
        removed_moves=() if policy.no_recipe == "off" else code.detection.removed_moves,
        is_new=workspace.id in code.new_workspaces,
    )
    if guided:
        yield Duty(workspace, "migration", case, needs_plan=True)
    elif unguided or (case.removed_moves and not reverts):
        yield Duty(workspace, "no recipe", case, needs_plan=case.require_plan)
    if reverts:
        yield Duty(workspace, "revert", replace(case, migrations=(), reverts=reverts))


def unplanned_duties(code: Code) -> Iterator[Duty]:
    """For migrations that no workspace reaches, as in a library of modules: only their code can be checked."""
    for directory in dict.fromkeys(migration.new.directory for migration in code.detection.migrations):
        here = tuple(one for one in code.detection.migrations if one.new.directory == directory)
        workspace = Workspace(directory)
        yield Duty(workspace, "unplanned", Case(here, code.before, code.after, workspace))


def guard_duty(guard: Guard, *, expects_plan: bool) -> Duty:
    """`expects_plan` is for the clean-up: some posters say nothing about an empty plan."""
    case, workspace = guard.case, guard.case.workspace
    if guard.at_head == "old":
        finding = _behind(guard) if guard.at_merge_base == "old" else _revert(guard)
        return Duty(workspace, "bystander" if guard.at_merge_base == "old" else "revert", case, (finding,))
    if guard.at_head == "bare" and guard.at_merge_base == "migrated":
        case = replace(case, purpose="cleanup")
        if case.migrated:
            return Duty(workspace, "cleanup", case, needs_plan=expects_plan)
        return Duty(workspace, "cleanup", case, (_deleted_too_early(guard),))
    guided = any(migration.recipe.id != NO_RECIPE for migration in case.migrations)
    if case.migrated or not guided:
        return Duty(workspace, "bystander", case)
    reason = (
        f"The migration of pull request {guard.rollout} has not been applied everywhere, so this plan may carry it. "
        "For a workspace that has applied it, comment `/stopbox applied WORKSPACE`."
    )
    return Duty(workspace, "bystander", case, needs_plan=True, reason=reason)


def newcomer_duty(workspace: Workspace) -> Duty:
    finding = Finding(
        "incomplete",
        "This workspace began to use the module after this branch was made, so the merge would migrate it unplanned.",
        action="newcomer",
        cause="Merge the base branch into this one, or rebase it, and plan again.",
    )
    return Duty(workspace, "migration", findings=(finding,))


def unreadable_duty(error: InputError, head: str) -> Duty:
    place = error.file or "(settings)"
    finding = Finding(
        "incomplete",
        f"Stopbox cannot read `{place}{f':{error.line}' if error.line else ''}`: {error.reason}",
        action="unreadable",
        attributes=(head,),  # A skip must not cover whatever is pushed behind the broken file later.
    )
    return Duty(Workspace(place), "unreadable", findings=(finding,))


def _may_hide_a_migration(change: Migration) -> bool:
    """A source that could be read before, and now cannot, may be anything."""
    return change.new.source.kind == "unknown" != change.old.source.kind


def _behind(guard: Guard) -> Finding:
    return Finding(
        "unexpected",
        f"This branch lacks the migration of pull request {guard.rollout}, so applying it would undo that migration.",
        action="behind",
        cause="Merge the base branch into it, or rebase it, and plan again.",
    )


def _revert(guard: Guard) -> Finding:
    message = f"This goes back to the module from before pull request {guard.rollout}, whose rollout is still live."
    return Finding("unexpected", message, action="revert", cause="The resources that were moved would be destroyed.")


def _deleted_too_early(guard: Guard) -> Finding:
    return Finding(
        "unexpected",
        f"This deletes the `moved` blocks of pull request {guard.rollout} before the workspace has applied them.",
        action="blocks-deleted",
        cause="Its next apply would destroy what they protect. Apply it first, or record `/stopbox applied WORKSPACE`.",
    )
