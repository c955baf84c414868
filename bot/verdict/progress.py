"""How far each instance of a call is through the migration, and so what the whole plan does to it."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto

from bot.records.findings import Finding, Trace
from bot.terraform.address import Key
from bot.terraform.plans.model import Plan
from bot.verdict.call import Case, Site, keys_of
from bot.verdict.changes import Entry, Instance, Layout
from bot.verdict.expected import exception_for, finishes_replacement, in_stop_box, is_noise, matching_rows
from bot.verdict.renames import rename_of_instance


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


_UNDER_WAY = {Stage.STARTS, Stage.CONTINUES, Stage.NEW}


def trace_of(plan: Plan, layout: Layout, stages: Mapping[Instance, Stage], case: Case) -> Trace:
    seen = {stage for instance, stage in stages.items() if not _may_be_silent(instance, stage)}
    if Stage.UNDOES in seen:
        return "undoes"
    if seen & _UNDER_WAY:
        return "carries" if seen <= {*_UNDER_WAY, Stage.SETTLED, Stage.OFF} else "none"
    if not stages or not _shows_that_nothing_moves(plan):
        return "none"
    if Stage.SETTLED in seen and seen <= {Stage.SETTLED, Stage.OFF}:
        return "settled"
    # The commit of a bystander or a clean-up is known to have the new module, so there an empty plan is proof enough.
    is_proof = case.purpose != "migration" and _is_empty(layout) and not _is_of_another_state(plan, stages)
    return "settled" if is_proof and seen <= {Stage.SETTLED, Stage.OFF, Stage.SILENT} else "none"


def _may_be_silent(instance: Instance, stage: Stage) -> bool:
    return stage is Stage.SILENT and instance.site.recipe.plan.may_be_empty


def _shows_that_nothing_moves(plan: Plan) -> bool:
    is_whole = plan.complete and not plan.unplanned and not plan.errors
    return is_whole and plan.shows_moves and not any(change.previous_address for change in plan.changes)


def _is_empty(layout: Layout) -> bool:
    inside = (entry for instance in layout.instances for entry in instance.entries)
    return all(entry.is_ignored and not entry.change.destroys for entry in (*layout.outside, *inside))


def _is_of_another_state(plan: Plan, stages: Mapping[Instance, Stage]) -> bool:
    """Whether the plan lists the state, and a call that should be in it is not."""
    listed = any(instance.unchanged or instance.entries for instance in stages)
    expected = any(
        stage is Stage.SILENT and instance.site.is_surely_on(instance.modules) for instance, stage in stages.items()
    )
    return bool(plan.unchanged) and expected and not listed


# The finding's action, what the plan shows of the instance, and why.
_NOT_THIS_MIGRATION = {
    Stage.OLD_CODE: (
        "old-code",
        "This is a plan of the old code: {} is still the old one in it.",
        "Plan the commit that has the new module, after `terraform init -upgrade`.",
    ),
    Stage.OTHER_ROOT: (
        "other-root",
        "The planned code does not call {}.",
        "This is a plan of another root module, or of another commit.",
    ),
    Stage.EMPTY_STATE: (
        "empty-state",
        "The plan creates {} from nothing, although it existed before this change.",
        "It was probably made against an empty state or the wrong workspace.",
    ),
    Stage.SILENT: (
        "no-trace",
        "The plan shows no trace of the migration of {}.",
        "It may be of the old code, or of another root module. If this workspace has migrated already or has the call "
        "switched off, the output of `terraform show -json` proves it.",
    ),
}


def not_this_migration(instance: Instance, stage: Stage, name: str) -> Finding:
    action, message, cause = _NOT_THIS_MIGRATION[stage]
    return Finding("incomplete", message.format(name), instance.address or None, action, cause=cause)


def undone(instance: Instance, name: str) -> Finding:
    return Finding(
        "unexpected",
        f"The plan takes {name} back to the old module, although its state has migrated.",
        instance.address or None,
        "undo",
        cause="The planned code lacks the migration. Merge the base branch into it, or rebase.",
    )


def rebuilt(instance: Instance, moved_block: str) -> Finding:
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

    def __init__(self, instances: Iterable[Instance]) -> None:
        self._by_site: dict[Site, dict[tuple[Key, ...], Instance]] = {}
        for instance in filter(is_abandoned, instances):
            self._by_site.setdefault(instance.site, {})[keys_of(instance.modules)] = instance

    def __contains__(self, site: Site) -> bool:
        return site in self._by_site

    def block_for(self, instance: Instance) -> str:
        """The `moved` block from the only one of its call, or the one with its keys. Empty if there is neither."""
        by_keys = self._by_site[instance.site]
        old = next(iter(by_keys.values())) if len(by_keys) == 1 else by_keys.get(keys_of(instance.modules))
        return rename_of_instance(old.modules, instance.modules).block if old else ""


def is_abandoned(instance: Instance) -> bool:
    """Whether all that the plan shows of it is destroyed."""
    return (
        bool(instance.entries)
        and not instance.unchanged
        and all(entry.change.actions == ("delete",) for entry in instance.entries)
    )
