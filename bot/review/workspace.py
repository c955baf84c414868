"""The design's table of pull requests: which workspaces are judged, and as what."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Migration, reaching, reaching_either_side
from bot.forecast.addresses import is_in_call
from bot.forecast.model import Forecast
from bot.records.findings import Finding, worst_first
from bot.records.pull import Foreseen
from bot.review.facts import Facts, PullRequestCode, by_workspace
from bot.review.live_rollouts import rollout_checks
from bot.review.promotion import promotion_checks
from bot.review.workspace_check import Role, WorkspaceCheck
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.meaning import same_meaning
from bot.terraform.evaluator.plain import Plain
from bot.terraform.module import ModuleCall
from bot.verdict.call import PlanContext
from bot.verdict.problems import problem_findings
from bot.verdict.unchanged import judge_new_module, judge_old_module
from bot.workspaces.instances import directories_reached, instances
from bot.workspaces.root_values import may_be_passed
from bot.workspaces.workspace import Workspace

WAIT_FOR_A_PLAN = timedelta(minutes=15)
"""How long a change that needs no plan waits for one, in a repository that shows plans."""
WAIT_FOR_A_MODULE = timedelta(minutes=15)
FORECAST_ROLES: tuple[Role, ...] = ("migration", "major bump", "bump", "shared input", "refactor")


def checks_of(facts: Facts) -> list[WorkspaceCheck]:
    """Those that a pull request has whether or not anything is planned."""
    code = facts.code
    evidence = by_workspace(facts.evidence, facts.workspaces)
    own: list[WorkspaceCheck] = []
    for workspace in facts.changed_workspaces:
        planned = any(item.kind == "plan" and not item.withdrawn for item in evidence[workspace.id])
        own += _own_checks(facts, code, workspace, planned=planned) if code else ()
    if code and not any(check.role == "migration" for check in own):
        own += _no_workspace_checks(code)
    own += promotion_checks(facts.policy, facts.promotions, at_the_gate=facts.gates_an_apply)
    reverted = {check.workspace.id for check in own if check.role == "revert"}
    in_rollouts = [
        check
        for rollout in facts.rollouts
        if (id_ := rollout.workspace.id) not in reverted
        for check in rollout_checks(facts, rollout, evidence[id_])
    ]
    return [*own, *in_rollouts, *map(_added_on_base_check, code.added_on_base if code and not facts.merged else ())]


def unchanged_call_checks(facts: Facts, workspace: Workspace, others: Sequence[WorkspaceCheck]) -> list[WorkspaceCheck]:
    """For a workspace that has a plan: the calls that none of its other checks speaks for."""
    code = facts.code
    if code is None or facts.merged:
        return []
    contexts = (check.context for check in others if check.context)
    covered = {(one.new.directory, one.new.label) for each in contexts for one in (*each.migrations, *each.reverts)}
    context = PlanContext((), code.before, code.after, workspace, policy=facts.policy)
    calls = (call for call in calls_in(code, workspace) if (call.directory, call.label) not in covered)
    return [check for call in calls for check in _unchanged_call_checks(code, call, context)]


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


def own_context(facts: Facts, code: PullRequestCode, workspace: Workspace) -> PlanContext:
    """For a plan that is meant to carry this code's migrations."""
    status = facts.apply_statuses.get(workspace.id)
    policy, detection = facts.policy, code.detection
    reached = directories_reached(code.after, workspace.directory)
    was_reached = directories_reached(code.before, workspace.directory) if detection.removed_moves else ()
    bumps = reaching_either_side(code.migrations(policy), code.before, code.after, workspace)
    sharing = None if bumps else code.sharing.get(workspace.directory)
    return PlanContext(
        migrations=sharing.calls if sharing else bumps,
        is_sharing=sharing is not None,
        forecast=facts.forecasts.get(workspace.id),
        before=code.before,
        after=code.after,
        workspace=workspace,
        migrated=bool(status and status.migrated),
        policy=policy,
        removed_moves=tuple(block for block in detection.removed_moves if block.directory in was_reached),
        is_new=workspace.id in code.new_workspaces,
        refactors=tuple(
            refactor
            for refactor in code.refactors(policy)
            if refactor.directory in reached
            and (refactor.variable_file is None or may_be_passed(code.after, workspace, refactor.variable_file))
        ),
        added_blocks=tuple(block for block in code.added_blocks(policy) if block.directory in reached),
        deleted_resources=detection.deleted_resources,
        earlier_losses=facts.earlier_losses.get(workspace.id, frozenset()),
    )


def _own_checks(
    facts: Facts, code: PullRequestCode, workspace: Workspace, *, planned: bool
) -> Iterator[WorkspaceCheck]:
    context = own_context(facts, code, workspace)
    reverts = reaching(code.detection.reverts, code.after, workspace)
    role = role_of(context)
    if role == "migration":
        yield _with_forecast(facts, WorkspaceCheck(workspace, role, context, needs_plan=True), context)
    elif role and not (role == "blocks deleted" and reverts):
        yield _with_forecast(facts, _check_with_no_recipe(facts, role, context, planned=planned), context)
    if reverts:
        context = replace(context, migrations=(), refactors=(), added_blocks=(), reverts=reverts, forecast=None)
        yield WorkspaceCheck(workspace, "revert", context, needs_whole_plan=not facts.merged)


def role_of(context: PlanContext) -> Role | None:
    """The weightiest of the workspace's changes."""
    if context.has_recipe:
        return "migration"
    bumps = () if context.is_sharing else context.migrations
    if context.policy.names_every_loss and any(bump.is_major for bump in bumps):
        return "major bump"
    if context.refactors or any(block.kind != "import" for block in context.added_blocks):
        return "refactor"
    if context.migrations:
        return "shared input" if context.is_sharing else "bump"
    return "blocks deleted" if context.removed_moves else "import" if context.added_blocks else None


def _check_with_no_recipe(facts: Facts, role: Role, context: PlanContext, *, planned: bool) -> WorkspaceCheck:
    policy, workspace = facts.policy, context.workspace
    # A workspace that nothing declares and that has never shown a plan may never get one.
    gets_plans = planned or workspace.found_by != "the code"
    needs_plan = (
        (policy.no_recipe == "require-plan" and role != "import")
        or (role in ("major bump", "refactor") and gets_plans)
        or any(map(_may_hide_a_migration, context.migrations))
    )
    may_come = facts.poster_is_planning or (facts.shows_plans and facts.since_push < WAIT_FOR_A_PLAN)
    return WorkspaceCheck(
        workspace,
        role,
        context,
        needs_plan=needs_plan,
        expects_plan=may_come and role not in ("import", "blocks deleted"),
        needs_whole_plan=not facts.merged and (policy.names_every_loss or role == "blocks deleted"),
    )


def _with_forecast(facts: Facts, check: WorkspaceCheck, context: PlanContext) -> WorkspaceCheck:
    forecast = context.forecast
    if forecast is None:
        return check
    foreseen = _foreseen(forecast, context, facts.foreseen.get(check.workspace.id, Foreseen()))
    is_tried_again = facts.timeline is not None and facts.since_push < WAIT_FOR_A_MODULE
    return replace(
        check,
        foreseen=foreseen,
        needs_plan=check.needs_plan or foreseen.has_loss,
        awaits_module=is_tried_again and any(module.why.is_passing for module in forecast.unread),
    )


def _foreseen(forecast: Forecast, context: PlanContext, earlier: Foreseen) -> Foreseen:
    """What an earlier forecast showed stays while a module that it had read cannot be."""
    unread = tuple(module.call for module in forecast.unread)
    missed = set(unread).difference(earlier.unread)
    kept = [one for one in earlier.problems if any(is_in_call(call, one.address or "") for call in missed)]
    keeps_loss = earlier.has_loss and bool(missed)
    problems = worst_first((*problem_findings(forecast, context), *kept))
    if kept or keeps_loss:
        return Foreseen(problems, forecast.has_loss or keeps_loss, earlier.unread)
    return Foreseen(problems, forecast.has_loss, unread)


def _no_workspace_checks(code: PullRequestCode) -> Iterator[WorkspaceCheck]:
    """For migrations that no workspace reaches, as in a library of modules: only their code can be checked."""
    for directory in dict.fromkeys(migration.new.directory for migration in code.detection.migrations):
        here = tuple(one for one in code.detection.migrations if one.new.directory == directory)
        workspace = Workspace(directory)
        yield WorkspaceCheck(workspace, "no workspace", PlanContext(here, code.before, code.after, workspace))


def _unchanged_call_checks(code: PullRequestCode, call: ModuleCall, context: PlanContext) -> Iterator[WorkspaceCheck]:
    workspace, recipes = context.workspace, code.recipes.leading_to(call)
    if (recipes or context.policy.no_recipe != "off") and _only_loses_blocks(code, call, workspace):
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
        yield WorkspaceCheck(workspace, "unchanged call", alone, judge_if_shown=partial(judge_if_shown, context=alone))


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


def _input_values(config: Configuration, call: ModuleCall, workspace: Workspace) -> list[dict[str, Plain]]:
    found = instances(config, workspace, call)
    return [{name: instance.value(given.value) for name, given in call.inputs.items()} for instance in found]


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
