"""Findings about an instance as a whole, when its plan is not one of this migration."""

from collections.abc import Iterable

from bot.migration.findings import Finding
from bot.migration.judging.layout import Instance
from bot.migration.judging.reached import keys_of
from bot.migration.judging.renames import rename_of_instance
from bot.migration.judging.sites import Site
from bot.migration.judging.stages import Stage
from bot.terraform.address import Key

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
