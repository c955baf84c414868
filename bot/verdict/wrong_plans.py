"""Findings for a plan that is not one of this change: it is of other code, or of another state."""

from bot.records.findings import Finding
from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext
from bot.verdict.changes import ChangesByCall, PlannedInstance
from bot.verdict.progress import InstanceState
from bot.verdict.refactors import PlannedRefactors

# The finding's action, what the plan shows of the instance, and why.
_NOT_THIS_MIGRATION = {
    InstanceState.OLD_CODE: (
        "old-code",
        "This is a plan of the old code: {} is still the old one in it.",
        "Plan the commit that has the new module, after `terraform init -upgrade`.",
    ),
    InstanceState.OTHER_ROOT: (
        "other-root",
        "The planned code does not call {}.",
        "This is a plan of another root module, or of another commit.",
    ),
    InstanceState.EMPTY_STATE: (
        "empty-state",
        "The plan creates {} from nothing, although it existed before this change.",
        "It was probably made against an empty state or the wrong workspace.",
    ),
    InstanceState.SILENT: (
        "no-trace",
        "The plan shows no trace of the migration of {}.",
        "It may be of the old code, or of another root module. If this workspace has migrated already or has the call "
        "switched off, the output of `terraform show -json` proves it.",
    ),
}


def not_this_migration(instance: PlannedInstance, state: InstanceState, name: str) -> Finding:
    action, message, cause = _NOT_THIS_MIGRATION[state]
    return Finding("incomplete", message.format(name), instance.address or None, action, cause=cause)


def undone(instance: PlannedInstance, name: str) -> Finding:
    return Finding(
        "unexpected",
        f"The plan takes {name} back to the old module, although its state has migrated.",
        instance.address or None,
        "undo",
        cause="The planned code lacks the migration. Merge the base branch into it, or rebase.",
    )


def not_this_refactor(plan: Plan, refactors: PlannedRefactors, context: PlanContext) -> list[Finding]:
    if context.purpose != "migration" or not plan.complete:
        return []
    if address := refactors.old_address():
        message = f"This is a plan of the old code: it keeps `{address}`, which this change takes away."
        return [Finding("incomplete", message, address, "old-code", cause="Plan the commit that has the change.")]
    if context.had_state and not context.migrated and plan.starts_from_nothing and refactors.creates_what_should_move():
        action, message, cause = _NOT_THIS_MIGRATION[InstanceState.EMPTY_STATE]
        return [Finding("incomplete", message.format("what should only move"), None, action, cause=cause)]
    return []


def is_surely_of_an_empty_state(plan: Plan, by_call: ChangesByCall, context: PlanContext) -> bool:
    """With no recipe, a bump may well do nothing but add to a call, and a poster may leave the state out."""
    if context.migrated or not plan.starts_from_nothing:
        return False
    if plan.sources:
        return True
    root = context.workspace.directory
    kept = {call.label for call in context.before.module(root).calls if not (call.count or call.for_each)}
    changed = {step.label for instance in by_call.instances for step in instance.modules[:1]}
    created = {label for change in plan.changes for label in change.parsed.labels[:1]}
    if others := kept - changed:
        return others <= created
    majors = (instance for instance in by_call.instances if instance.call.migration.is_major)
    return any(located.cost and located.cost.holds for instance in majors for located in instance.changes)
