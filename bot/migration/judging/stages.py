"""How far one instance of a call is through the migration, as far as the plan and the evidence show."""

from enum import Enum, auto

from bot.migration.judging.case import Case
from bot.migration.judging.expectations import (
    exception_for,
    finishes_replacement,
    in_stop_box,
    is_noise,
    matching_rows,
)
from bot.migration.judging.layout import Entry, Instance
from bot.terraform.plans.model import Plan


class Stage(Enum):
    STARTS = auto()
    """The state still has the old module's addresses, and the plan leaves them."""
    CONTINUES = auto()
    """The plan does what is left of the migration, or all of one that renames nothing."""
    SETTLED = auto()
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


def stage_of(instance: Instance, plan: Plan, case: Case) -> Stage:
    source = instance.site.source_in(plan)
    if _undoes(instance, source == "old"):
        return Stage.UNDOES
    if source == "old" or _keeps_old_address(instance):
        return Stage.OLD_CODE
    if any(_leaves_old_address(entry) for entry in instance.entries):
        return Stage.STARTS
    # Once a workspace has migrated, later changes are free to rename the call or remove it.
    if source == "absent" and not instance.entries and (case.purpose == "migration" or not case.migrated):
        return Stage.OTHER_ROOT
    if _starts_from_nothing(instance, plan):
        is_new = case.purpose == "migration" and instance.site.is_new(instance.modules)
        return Stage.NEW if is_new else Stage.EMPTY_STATE
    known_new = case.migrated or source == "new" or _state_has_new_address(instance)
    if any(not is_noise(entry) or _may_be_left_over(entry) for entry in instance.entries):
        return _stage_with_changes(instance, case, known_new)
    if known_new:
        return Stage.SETTLED
    return Stage.OFF if not instance.unchanged and instance.site.is_off(instance.modules) else Stage.SILENT


def _stage_with_changes(instance: Instance, case: Case, known_new: bool) -> Stage:
    entries = instance.entries
    if not instance.site.rulebook.old_only and not case.migrated:
        # With no address to tell the two modules apart, any change may be the migration.
        return Stage.CONTINUES
    if not (known_new or any(_shows_migration(entry) for entry in entries)):
        return Stage.SILENT
    if any(_may_be_left_over(entry) for entry in entries):
        return Stage.CONTINUES
    return Stage.SETTLED if case.migrated or case.purpose != "migration" else Stage.CONTINUES


def _undoes(instance: Instance, old_source: bool) -> bool:
    rulebook = instance.site.rulebook
    if any(_moves_back(entry) for entry in instance.entries):
        return True
    creates_old = any(
        entry.change.actions == ("create",) and entry.place.relative in rulebook.old_only for entry in instance.entries
    )
    destroys_new = any(
        entry.change.actions == ("delete",) and entry.origin.relative in rulebook.new_only for entry in instance.entries
    )
    return destroys_new and (creates_old or old_source)


def _moves_back(entry: Entry) -> bool:
    rulebook = entry.place.site.rulebook
    return entry.origin.relative in rulebook.new_only and entry.place.relative in rulebook.old_only


def _keeps_old_address(instance: Instance) -> bool:
    """Only the old module's code leaves a resource at an address that only the old module has."""
    old_only = instance.site.rulebook.old_only
    staying = [entry.place.relative for entry in instance.entries if entry.places and not _removes(entry)]
    return any(address in old_only for address in (*staying, *instance.unchanged))


def _leaves_old_address(entry: Entry) -> bool:
    return entry.origin.relative in entry.origin.site.rulebook.old_only


def _starts_from_nothing(instance: Instance, plan: Plan) -> bool:
    entries = instance.entries
    if not entries or instance.unchanged or instance.unplanned:
        return False
    if any(entry.change.actions != ("create",) or entry.change.previous_address for entry in entries):
        return False
    # JSON lists the whole state. A text may have lost its refresh lines, and then a few expected creates are what a
    # failed apply has left.
    return bool(plan.sources) or any(
        in_stop_box(entry) or not (matching_rows(entry) or finishes_replacement(entry)) for entry in entries
    )


def _state_has_new_address(instance: Instance) -> bool:
    new_only = instance.site.rulebook.new_only
    existing = [
        entry.origin.relative
        for entry in instance.entries
        if entry.change.actions != ("create",) and not entry.change.importing
    ]
    return any(address in new_only for address in (*existing, *instance.unchanged))


def _shows_migration(entry: Entry) -> bool:
    """Whether it is at a new address or has a row's mark. In a recipe with no marks, any expected action will do."""
    rulebook = entry.place.site.rulebook
    changed = {*entry.change.attributes, *entry.change.forced_by}
    return entry.place.relative in rulebook.new_only or any(
        changed.intersection(row.marked_by) or not rulebook.has_marks for row in matching_rows(entry)
    )


def _may_be_left_over(entry: Entry) -> bool:
    change = entry.change
    if change.previous_address or finishes_replacement(entry) or exception_for(entry):
        return True
    changed = {*change.attributes, *change.forced_by}
    return any(not changed or not row.marked_by or changed.intersection(row.marked_by) for row in matching_rows(entry))


def _removes(entry: Entry) -> bool:
    return entry.change.actions in (("delete",), ("forget",))
