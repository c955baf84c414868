"""How far each instance of a call is through the migration, and so what the whole plan does to it."""

from collections.abc import Mapping
from enum import Enum, auto

from bot.records.findings import PlanEffect
from bot.terraform.plans.model import Plan
from bot.verdict.abandoned import is_abandoned
from bot.verdict.call import PlanContext
from bot.verdict.changes import ChangesByCall, LocatedChange, PlannedInstance
from bot.verdict.expected import exception_for, finishes_replacement, in_stop_box, is_noise, matching_rows
from bot.verdict.refactors import PlannedRefactors


class InstanceState(Enum):
    STARTS = auto()
    """The state still has the old module's addresses, and the plan leaves them."""
    CONTINUES = auto()
    """The plan does what is left of the migration, or all of one that renames nothing."""
    ALREADY_MIGRATED = auto()
    """The state has been through the migration, and nothing of it is left."""
    UNDOES = auto()
    DESTROYED = auto()
    """With all else in the state, as by `-destroy`. That shows the new addresses whether or not they were applied."""
    OLD_CODE = auto()
    OTHER_ROOT = auto()
    EMPTY_STATE = auto()
    NEW = auto()
    """The instance is new in this pull request, so there is nothing to migrate."""
    OFF = auto()
    SILENT = auto()
    """Nothing tells."""


_UNDER_WAY = {InstanceState.STARTS, InstanceState.CONTINUES, InstanceState.NEW}


def state_of(instance: PlannedInstance, plan: Plan, by_call: ChangesByCall, context: PlanContext) -> InstanceState:
    source = instance.call.source_in(plan)
    if _undoes(instance, source == "old"):
        return InstanceState.UNDOES
    if source == "old" or _keeps_old_address(instance):
        return InstanceState.OLD_CODE
    if not context.migrated and by_call.leaves_nothing and _is_destroyed(instance, plan):
        return InstanceState.DESTROYED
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


def _is_destroyed(instance: PlannedInstance, plan: Plan) -> bool:
    if not is_abandoned(instance):
        return False
    # JSON lists the whole state. A text may have lost its refresh lines, and then a few destroys can be the migration.
    return bool(plan.sources) or (instance.call.has_recipe and not all(map(_may_be_left_over, instance.changes)))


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
    plan: Plan,
    by_call: ChangesByCall,
    refactors: PlannedRefactors,
    states: Mapping[PlannedInstance, InstanceState],
    context: PlanContext,
) -> PlanEffect:
    seen = {state for instance, state in states.items() if not _may_be_silent(instance, state)}
    if refactors.old_address():
        seen.add(InstanceState.OLD_CODE)
    elif refactors.are_carried():
        seen.add(InstanceState.DESTROYED if plan.sources and by_call.leaves_nothing else InstanceState.STARTS)
    elif plan.starts_from_nothing and refactors.creates_what_should_move():
        seen.add(InstanceState.EMPTY_STATE if context.had_state else InstanceState.NEW)
    elif not states and refactors.are_in_state():
        seen.add(InstanceState.ALREADY_MIGRATED)
    if InstanceState.UNDOES in seen:
        return "undoes"
    if seen & _UNDER_WAY:
        return "migrates" if seen <= {*_UNDER_WAY, InstanceState.ALREADY_MIGRATED, InstanceState.OFF} else "none"
    if not (states or refactors) or by_call.leaves_nothing or not _shows_that_nothing_moves(plan):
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
