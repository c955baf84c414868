"""Calls that a plan gives up whole at one address, and creates from nothing at another."""

from collections.abc import Iterable

from bot.records.findings import Finding
from bot.terraform.address import Key
from bot.verdict.call import MigratedCall, keys_of
from bot.verdict.changes import PlannedInstance
from bot.verdict.renames import rename_of_instance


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
    """The instances that a plan destroys or forgets whole."""

    def __init__(self, instances: Iterable[PlannedInstance]) -> None:
        self._by_call: dict[MigratedCall, dict[tuple[Key, ...], PlannedInstance]] = {}
        for instance in (one for one in instances if is_abandoned(one) or is_forgotten(one)):
            self._by_call.setdefault(instance.call, {})[keys_of(instance.modules)] = instance

    def __contains__(self, call: MigratedCall) -> bool:
        return call in self._by_call

    def predecessor(self, instance: PlannedInstance) -> PlannedInstance | None:
        """The only one of its call, or the one with its keys."""
        by_keys = self._by_call[instance.call]
        return next(iter(by_keys.values())) if len(by_keys) == 1 else by_keys.get(keys_of(instance.modules))

    def block_for(self, instance: PlannedInstance) -> str:
        """The `moved` block from its predecessor. Empty if it has none."""
        old = self.predecessor(instance)
        return rename_of_instance(old.modules, instance.modules).block if old else ""


def is_abandoned(instance: PlannedInstance) -> bool:
    """Whether all that the plan shows of it is destroyed."""
    return _has_only(instance, "delete")


def is_forgotten(instance: PlannedInstance) -> bool:
    return _has_only(instance, "forget")


def _has_only(instance: PlannedInstance, action: str) -> bool:
    changes = instance.changes
    return bool(changes) and not instance.unchanged and all(located.change.actions == (action,) for located in changes)
