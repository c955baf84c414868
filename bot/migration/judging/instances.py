"""Findings about an instance as a whole, when its plan is not one of this migration."""

from collections.abc import Sequence

from bot.migration.findings import Finding
from bot.migration.judging.layout import Instance
from bot.migration.judging.renames import rename_of_instance
from bot.migration.judging.stages import Stage

# The finding's action, what the plan shows of the instance, and why.
_NOT_THIS_MIGRATION = {
    Stage.OLD_CODE: (
        "old-code",
        "This is a plan of the old code of {}.",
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


def rebuilt(instance: Instance, abandoned: Sequence[Instance]) -> Finding:
    """For an instance that is created while `abandoned` ones of the same call are destroyed."""
    keys = [step.key for step in instance.modules]
    likely = abandoned if len(abandoned) == 1 else [old for old in abandoned if [s.key for s in old.modules] == keys]
    return Finding(
        "unexpected",
        f"{instance.name} is created from nothing, while the call's old address is destroyed.",
        instance.address,
        "create",
        cause="The call's label or key changes. Keep the old one, or add a `moved` block for the whole module.",
        moved_block=rename_of_instance(likely[0].modules, instance.modules).block if len(likely) == 1 else "",
    )


def is_abandoned(instance: Instance) -> bool:
    """Whether all that the plan shows of it is destroyed."""
    return (
        bool(instance.entries)
        and not instance.unchanged
        and all(entry.change.actions == ("delete",) for entry in instance.entries)
    )
