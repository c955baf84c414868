"""The design's table of pull requests: which workspaces are judged, and as what."""

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Migration, reaching, reaching_either_side
from bot.policy.model import Policy
from bot.posts.model import HIDDEN
from bot.recipes.recipe import NO_RECIPE
from bot.records.evidence import Evidence
from bot.records.findings import Finding, Judgement
from bot.records.rollout import BLOCKS_REMOVED
from bot.review.facts import Facts, LiveRollout, PullRequestCode, by_workspace
from bot.terraform.configuration import Configuration
from bot.terraform.evaluation.values import Value
from bot.terraform.hcl.meaning import same_meaning
from bot.terraform.module import ModuleCall
from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge
from bot.verdict.unchanged import judge_new_module, judge_old_module
from bot.workspaces.instances import directories_reached, instances
from bot.workspaces.workspace import Workspace

SILENCE_MEANS_EMPTY_AFTER = timedelta(minutes=30)
"""How long the clean-up waits for a plan of a workspace that has applied. Some posters never post an empty one."""

Role = Literal[
    "migration",
    "no recipe",
    "revert",
    "blocks deleted",
    "cleanup",
    "other pull request",
    "unchanged call",
    "no workspace",
    "unmatched plan",
    "unreadable",
]
"""Why a workspace is judged. The last three stand for a directory, a plan and a file where there is no workspace."""


class WorkspaceCheck(Struct, frozen=True):
    """One reason to judge a workspace. It can have several: a migration of its own, and a live rollout."""

    workspace: Workspace
    role: Role
    context: PlanContext | None = None
    findings: tuple[Finding, ...] = ()
    """What the pull request shows with no plan at all."""
    needs_plan: bool = False
    needs_whole_plan: bool = False
    """It can go without a plan. But one that is there and is not whole may hide a loss."""
    reason: str = ""
    """Why Stopbox speaks up, where the pull request itself does not make that plain."""
    judge_if_shown: Callable[[Plan, PlanContext], Judgement | None] | None = None
    """For a check that has something to say only when a plan shows the migration."""

    def judge(self, plan: Plan | None) -> Judgement | None:
        if self.context is None:
            return None
        if self.judge_if_shown:
            return self.judge_if_shown(plan, self.context) if plan else None
        return judge(plan, self.context)


def checks_of(facts: Facts) -> list[WorkspaceCheck]:
    """Those that a pull request has whether or not anything is planned."""
    code = facts.code
    own = [check for one in facts.changed_workspaces for check in _own_checks(facts, code, one)] if code else []
    if code and not any(check.role == "migration" for check in own):
        own += _no_workspace_checks(code)
    reverted = {check.workspace.id for check in own if check.role == "revert"}
    evidence = by_workspace(facts.evidence, facts.workspaces) if facts.rollouts else {}
    in_rollouts = [
        _rollout_check(facts, rollout, evidence.get(id_, ()))
        for rollout in facts.rollouts
        if (id_ := rollout.context.workspace.id) not in reverted
    ]
    return [*own, *in_rollouts, *map(_added_on_base_check, code.added_on_base if code else ())]


def unchanged_call_checks(facts: Facts, workspace: Workspace, others: Sequence[WorkspaceCheck]) -> list[WorkspaceCheck]:
    """For a workspace that has a plan: the calls that none of its other checks speaks for."""
    code = facts.code
    if code is None or facts.merged:
        return []
    contexts = (check.context for check in others if check.context)
    covered = {(one.new.directory, one.new.label) for each in contexts for one in (*each.migrations, *each.reverts)}
    context = PlanContext((), code.before, code.after, workspace, ignore=facts.policy.ignore)
    calls = (call for call in calls_in(code, workspace) if (call.directory, call.label) not in covered)
    return [check for call in calls for check in _unchanged_call_checks(code, facts.policy, call, context)]


def calls_in(code: PullRequestCode, workspace: Workspace) -> list[ModuleCall]:
    reached = sorted(directories_reached(code.after, workspace.directory))
    return [call for directory in reached for call in code.after.module(directory).calls]


def unreadable_check(error: InputError, head: str) -> WorkspaceCheck:
    place = error.file or "(settings)"
    finding = Finding(
        "incomplete",
        f"Stopbox cannot read `{place}{f':{error.line}' if error.line else ''}`: {error.reason}",
        action="unreadable",
        attributes=(head,),  # A skip must not cover whatever is pushed behind the broken file later.
    )
    return WorkspaceCheck(Workspace(place), "unreadable", findings=(finding,))


def is_hidden(evidence: Evidence) -> bool:
    """Atlantis can be set to name a project with no changes and leave its section out."""
    return evidence.plan is not None and HIDDEN in evidence.plan.gaps


def own_context(facts: Facts, code: PullRequestCode, workspace: Workspace) -> PlanContext:
    """For a plan that is meant to carry this code's migrations."""
    status = facts.apply_statuses.get(workspace.id)
    removed = code.detection.removed_moves
    reached = directories_reached(code.before, workspace.directory) if removed else ()
    return PlanContext(
        migrations=reaching_either_side(code.migrations(facts.policy), code.before, code.after, workspace),
        before=code.before,
        after=code.after,
        workspace=workspace,
        migrated=bool(status and status.migrated),
        ignore=facts.policy.ignore,
        removed_moves=tuple(block for block in removed if block.directory in reached),
        is_new=workspace.id in code.new_workspaces,
    )


def _own_checks(facts: Facts, code: PullRequestCode, workspace: Workspace) -> Iterator[WorkspaceCheck]:
    context = own_context(facts, code, workspace)
    reverts = reaching(code.detection.reverts, code.after, workspace)
    whole = not facts.merged
    if _has_recipe(context):
        yield WorkspaceCheck(workspace, "migration", context, needs_plan=True)
    elif context.migrations:
        needs_plan = facts.policy.no_recipe == "require-plan" or any(map(_may_hide_a_migration, context.migrations))
        yield WorkspaceCheck(workspace, "no recipe", context, needs_plan=needs_plan, needs_whole_plan=whole)
    elif context.removed_moves and not reverts:
        needs_plan = facts.policy.no_recipe == "require-plan"
        yield WorkspaceCheck(workspace, "blocks deleted", context, needs_plan=needs_plan, needs_whole_plan=whole)
    if reverts:
        context = replace(context, migrations=(), reverts=reverts)
        yield WorkspaceCheck(workspace, "revert", context, needs_whole_plan=whole)


def _no_workspace_checks(code: PullRequestCode) -> Iterator[WorkspaceCheck]:
    """For migrations that no workspace reaches, as in a library of modules: only their code can be checked."""
    for directory in dict.fromkeys(migration.new.directory for migration in code.detection.migrations):
        here = tuple(one for one in code.detection.migrations if one.new.directory == directory)
        workspace = Workspace(directory)
        yield WorkspaceCheck(workspace, "no workspace", PlanContext(here, code.before, code.after, workspace))


def _rollout_check(facts: Facts, rollout: LiveRollout, evidence: Sequence[Evidence]) -> WorkspaceCheck:
    context, workspace, number = rollout.context, rollout.context.workspace, rollout.pull.number
    if rollout.at_head == "old":
        if facts.merged and not context.migrated:
            # A workspace that is promoted later still runs the old code, and may well have to mend it meanwhile.
            return WorkspaceCheck(workspace, "unchanged call", context, judge_if_shown=judge_old_module)
        if rollout.at_merge_base == "old":
            return WorkspaceCheck(workspace, "other pull request", context, (_behind(number),))
        return WorkspaceCheck(workspace, "revert", context, (_revert(number),))
    if rollout.at_head == BLOCKS_REMOVED and rollout.at_merge_base == "migrated":
        context = replace(context, purpose="cleanup")
        if context.migrated:
            return WorkspaceCheck(workspace, "cleanup", context, needs_plan=_cleanup_expects_plan(facts, evidence))
        return WorkspaceCheck(workspace, "cleanup", context, (_deleted_too_early(number),))
    if context.migrated or not _has_recipe(context):
        return WorkspaceCheck(workspace, "other pull request", context)
    reason = (
        f"The migration of pull request {number} has not been applied everywhere, so this plan may carry it. "
        "For a workspace that has applied it, comment `/stopbox applied WORKSPACE`."
    )
    return WorkspaceCheck(workspace, "other pull request", context, needs_plan=True, reason=reason)


def _cleanup_expects_plan(facts: Facts, evidence: Sequence[Evidence]) -> bool:
    # A poster that is silent about an empty plan also deletes its last comment when the plan becomes one.
    plans = [item for item in evidence if item.plan and item.commit in (facts.head, None) and not item.withdrawn]
    return not all(map(is_hidden, plans)) if plans else facts.since_push < SILENCE_MEANS_EMPTY_AFTER


def _unchanged_call_checks(
    code: PullRequestCode, policy: Policy, call: ModuleCall, context: PlanContext
) -> Iterator[WorkspaceCheck]:
    workspace, recipes = context.workspace, code.recipes.leading_to(call)
    if (recipes or policy.no_recipe != "off") and _only_loses_blocks(code, call, workspace):
        migration = Migration(recipes[0] if recipes else code.recipes.no_recipe, call, call)
        context = replace(context, migrations=(migration,), purpose="cleanup")
        yield WorkspaceCheck(workspace, "blocks deleted", context, needs_whole_plan=True)
        return
    # The workspace is taken to have migrated, unless the plan shows otherwise.
    context = replace(context, purpose="other pull request", migrated=True)
    judges = [(recipe, judge_new_module) for recipe in recipes]
    if ahead := code.recipes.for_call(call):
        judges.append((ahead, judge_old_module))
    for recipe, judge_if_shown in judges:
        alone = replace(context, migrations=(Migration(recipe, call, call),))
        yield WorkspaceCheck(workspace, "unchanged call", alone, judge_if_shown=judge_if_shown)


def _only_loses_blocks(code: PullRequestCode, call: ModuleCall, workspace: Workspace) -> bool:
    """Whether the change deletes `moved` blocks of this call, and leaves its inputs as they were."""
    sources = (block.parsed_source for block in code.detection.removed_moves if block.directory == call.directory)
    if not any(source and (call.is_unit or source.labels[:1] == (call.label,)) for source in sources):
        return False
    old = code.before.module(call.directory).call(call.label)
    return (
        old is not None
        and old.inputs.keys() == call.inputs.keys()
        and all(same_meaning(old.inputs[name].value, given.value) for name, given in call.inputs.items())
        and _input_values(code.before, old, workspace) == _input_values(code.after, call, workspace)
    )


def _input_values(config: Configuration, call: ModuleCall, workspace: Workspace) -> list[dict[str, Value]]:
    found = instances(config, workspace, call)
    return [{name: instance.value(given.value) for name, given in call.inputs.items()} for instance in found]


def _has_recipe(context: PlanContext) -> bool:
    return any(migration.recipe.id != NO_RECIPE for migration in context.migrations)


def _may_hide_a_migration(change: Migration) -> bool:
    """A source that could be read before, and now cannot, may be anything."""
    return change.new.source.kind == "unknown" != change.old.source.kind


def _added_on_base_check(workspace: Workspace) -> WorkspaceCheck:
    finding = Finding(
        "incomplete",
        "This workspace began to use the module after this branch was made, so the merge would migrate it unplanned.",
        action="newcomer",
        cause="Merge the base branch into this one, or rebase it, and plan again.",
    )
    return WorkspaceCheck(workspace, "migration", findings=(finding,))


def _behind(number: int) -> Finding:
    return Finding(
        "unexpected",
        f"This branch lacks the migration of pull request {number}, so applying it would undo that migration.",
        action="behind",
        cause="Merge the base branch into it, or rebase it, and plan again.",
    )


def _revert(number: int) -> Finding:
    message = f"This goes back to the module from before pull request {number}, whose rollout is still live."
    return Finding("unexpected", message, action="revert", cause="The resources that were moved would be destroyed.")


def _deleted_too_early(number: int) -> Finding:
    return Finding(
        "unexpected",
        f"This deletes the `moved` blocks of pull request {number} before the workspace has applied them.",
        action="blocks-deleted",
        cause="Its next apply would destroy what they protect. Apply it first, or record `/stopbox applied WORKSPACE`.",
    )
