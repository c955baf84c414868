"""How far each instance of a call is through the migration, and so what the whole plan does to it."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto

from bot.records.findings import Finding, PlanEffect
from bot.terraform.address import Key
from bot.terraform.plans.model import Plan
from bot.verdict.call import MigratedCall, PlanContext, keys_of
from bot.verdict.changes import ChangesByCall, LocatedChange, PlannedInstance
from bot.verdict.expected import exception_for, finishes_replacement, in_stop_box, is_noise, matching_rows
from bot.verdict.renames import rename_of_instance


class InstanceState(Enum):
    STARTS = auto()
    """The state still has the old module's addresses, and the plan leaves them."""
    CONTINUES = auto()
    """The plan does what is left of the migration, or all of one that renames nothing."""
    ALREADY_MIGRATED = auto()
    """The state has been through the migration, and nothing of it is left."""
    UNDOES = auto()
    OLD_CODE = auto()
    OTHER_ROOT = auto()
    EMPTY_STATE = auto()
    NEW = auto()
    """The instance is new in this pull request, so there is nothing to migrate."""
    OFF = auto()
    SILENT = auto()
    """Nothing tells."""


_UNDER_WAY = {InstanceState.STARTS, InstanceState.CONTINUES, InstanceState.NEW}


def state_of(instance: PlannedInstance, plan: Plan, context: PlanContext) -> InstanceState:
    source = instance.call.source_in(plan)
    if _undoes(instance, source == "old"):
        return InstanceState.UNDOES
    if source == "old" or _keeps_old_address(instance):
        return InstanceState.OLD_CODE
    if any(_leaves_old_address(located) for located in instance.changes):
        return InstanceState.STARTS
    # Once a workspace has migrated, later changes are free to rename the call or remove it.
    if source == "absent" and not instance.changes and (context.purpose == "migration" or not context.migrated):
        return InstanceState.OTHER_ROOT
    if _starts_from_nothing(instance, plan):
        is_new = context.purpose == "migration" and instance.call.is_new(instance.modules)
        return InstanceState.NEW if is_new else InstanceState.EMPTY_STATE
    known_new = context.migrated or source == "new" or _state_has_new_address(instance)
    if any(not is_noise(located) or _may_be_left_over(located) for located in instance.changes):
        return _state_with_changes(instance, context, known_new)
    if known_new:
        return InstanceState.ALREADY_MIGRATED
    return (
        InstanceState.OFF if not instance.unchanged and instance.call.is_off(instance.modules) else InstanceState.SILENT
    )


def _state_with_changes(instance: PlannedInstance, context: PlanContext, known_new: bool) -> InstanceState:
    changes = instance.changes
    if not instance.call.rulebook.old_only and not context.migrated:
        # With no address to tell the two modules apart, any change may be the migration.
        return InstanceState.CONTINUES
    if not (known_new or any(_shows_migration(located) for located in changes)):
        return InstanceState.SILENT
    if any(_may_be_left_over(located) for located in changes):
        return InstanceState.CONTINUES
    return (
        InstanceState.ALREADY_MIGRATED
        if context.migrated or context.purpose != "migration"
        else InstanceState.CONTINUES
    )


def _undoes(instance: PlannedInstance, old_source: bool) -> bool:
    rulebook = instance.call.rulebook
    if any(_moves_back(located) for located in instance.changes):
        return True
    creates_old = any(
        located.change.actions == ("create",) and located.location.relative in rulebook.old_only
        for located in instance.changes
    )
    destroys_new = any(
        located.change.actions == ("delete",) and located.origin.relative in rulebook.new_only
        for located in instance.changes
    )
    return destroys_new and (creates_old or old_source)


def _moves_back(located: LocatedChange) -> bool:
    rulebook = located.location.call.rulebook
    return located.origin.relative in rulebook.new_only and located.location.relative in rulebook.old_only


def _keeps_old_address(instance: PlannedInstance) -> bool:
    """Only the old module's code leaves a resource at an address that only the old module has."""
    old_only = instance.call.rulebook.old_only
    staying = [located.location.relative for located in instance.changes if located.locations and not _removes(located)]
    return any(address in old_only for address in (*staying, *instance.unchanged))


def _leaves_old_address(located: LocatedChange) -> bool:
    return located.origin.relative in located.origin.call.rulebook.old_only


def _starts_from_nothing(instance: PlannedInstance, plan: Plan) -> bool:
    changes = instance.changes
    if not changes or instance.unchanged or instance.unplanned:
        return False
    if any(located.change.actions != ("create",) or located.change.previous_address for located in changes):
        return False
    # JSON lists the whole state. A text may have lost its refresh lines, and then a few expected creates are what a
    # failed apply has left.
    return bool(plan.sources) or any(
        in_stop_box(located) or not (matching_rows(located) or finishes_replacement(located)) for located in changes
    )


def _state_has_new_address(instance: PlannedInstance) -> bool:
    new_only = instance.call.rulebook.new_only
    existing = [
        located.origin.relative
        for located in instance.changes
        if located.change.actions != ("create",) and not located.change.importing
    ]
    return any(address in new_only for address in (*existing, *instance.unchanged))


def _shows_migration(located: LocatedChange) -> bool:
    """Whether it is at a new address or has a row's mark. In a recipe with no marks, any expected action will do."""
    rulebook = located.location.call.rulebook
    changed = {*located.change.attributes, *located.change.forced_by}
    return located.location.relative in rulebook.new_only or any(
        changed.intersection(row.marked_by) or not rulebook.has_marks for row in matching_rows(located)
    )


def _may_be_left_over(located: LocatedChange) -> bool:
    change = located.change
    if change.previous_address or finishes_replacement(located) or exception_for(located):
        return True
    changed = {*change.attributes, *change.forced_by}
    return any(
        not changed or not row.marked_by or changed.intersection(row.marked_by) for row in matching_rows(located)
    )


def _removes(located: LocatedChange) -> bool:
    return located.change.actions in (("delete",), ("forget",))


def effect_of(
    plan: Plan, by_call: ChangesByCall, states: Mapping[PlannedInstance, InstanceState], context: PlanContext
) -> PlanEffect:
    seen = {state for instance, state in states.items() if not _may_be_silent(instance, state)}
    if InstanceState.UNDOES in seen:
        return "undoes"
    if seen & _UNDER_WAY:
        return "migrates" if seen <= {*_UNDER_WAY, InstanceState.ALREADY_MIGRATED, InstanceState.OFF} else "none"
    if not states or not _shows_that_nothing_moves(plan):
        return "none"
    if InstanceState.ALREADY_MIGRATED in seen and seen <= {InstanceState.ALREADY_MIGRATED, InstanceState.OFF}:
        return "already migrated"
    # Another pull request or a clean-up is known to have the new module, so there an empty plan is proof enough.
    is_proof = context.purpose != "migration" and _is_empty(by_call) and not _is_of_another_state(plan, states)
    return (
        "already migrated"
        if is_proof and seen <= {InstanceState.ALREADY_MIGRATED, InstanceState.OFF, InstanceState.SILENT}
        else "none"
    )


def _may_be_silent(instance: PlannedInstance, state: InstanceState) -> bool:
    return state is InstanceState.SILENT and instance.call.recipe.plan.may_be_empty


def _shows_that_nothing_moves(plan: Plan) -> bool:
    is_whole = plan.complete and not plan.unplanned and not plan.errors
    return is_whole and plan.shows_moves and not any(change.previous_address for change in plan.changes)


def _is_empty(by_call: ChangesByCall) -> bool:
    inside = (located for instance in by_call.instances for located in instance.changes)
    return all(located.is_ignored and not located.change.destroys for located in (*by_call.outside, *inside))


def _is_of_another_state(plan: Plan, states: Mapping[PlannedInstance, InstanceState]) -> bool:
    """Whether the plan lists the state, and a call that should be in it is not."""
    listed = any(instance.unchanged or instance.changes for instance in states)
    expected = any(
        state is InstanceState.SILENT and instance.call.is_surely_on(instance.modules)
        for instance, state in states.items()
    )
    return bool(plan.unchanged) and expected and not listed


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


def rebuilt(instance: PlannedInstance, moved_block: str) -> Finding:
    return Finding(
        "unexpected",
        f"{instance.name} is created from nothing, while the call's old address is destroyed.",
        instance.address,
        "create",
        cause="The call's label or key changes. Keep the old one, or add a `moved` block for the whole module.",
        moved_block=moved_block,
    )


class Abandoned:
    """The instances that a plan destroys whole."""

    def __init__(self, instances: Iterable[PlannedInstance]) -> None:
        self._by_call: dict[MigratedCall, dict[tuple[Key, ...], PlannedInstance]] = {}
        for instance in filter(is_abandoned, instances):
            self._by_call.setdefault(instance.call, {})[keys_of(instance.modules)] = instance

    def __contains__(self, call: MigratedCall) -> bool:
        return call in self._by_call

    def block_for(self, instance: PlannedInstance) -> str:
        """The `moved` block from the only one of its call, or the one with its keys. Empty if there is neither."""
        by_keys = self._by_call[instance.call]
        old = next(iter(by_keys.values())) if len(by_keys) == 1 else by_keys.get(keys_of(instance.modules))
        return rename_of_instance(old.modules, instance.modules).block if old else ""


def is_abandoned(instance: PlannedInstance) -> bool:
    """Whether all that the plan shows of it is destroyed."""
    return (
        bool(instance.changes)
        and not instance.unchanged
        and all(located.change.actions == ("delete",) for located in instance.changes)
    )
