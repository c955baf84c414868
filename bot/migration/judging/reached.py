"""One call as a workspace reaches it: its addresses, and what holds of its inputs at each."""

from functools import cached_property

from bot.migration.compare import condition_holds
from bot.migration.conditions import Condition, Truth
from bot.terraform.address import Key, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.workspaces import reach
from bot.workspaces.model import Workspace

Modules = tuple[ModuleStep, ...]
"""The address of an instance of a call. Empty for a Terragrunt unit."""


def labels_of(modules: Modules) -> tuple[str, ...]:
    return tuple(step.label for step in modules)


def keys_of(modules: Modules) -> tuple[Key, ...]:
    return tuple(step.key for step in modules)


class Reached:
    def __init__(self, config: Configuration, workspace: Workspace, call: ModuleCall) -> None:
        self.call = call
        self.paths = frozenset(reach.label_paths(config, workspace.directory, call))
        """Empty when the workspace does not reach the call."""
        self._config = config
        self._workspace = workspace
        self._truths: dict[tuple[int, Modules | None], Truth] = {}

    @cached_property
    def instances(self) -> tuple[reach.Instance, ...]:
        return reach.instances(self._config, self._workspace, self.call)

    @cached_property
    def known(self) -> dict[Modules, reach.Instance]:
        """The instances whose keys the code shows."""
        return {instance.modules: instance for instance in self.instances if not instance.unknown_keys}

    @cached_property
    def live_paths(self) -> frozenset[tuple[str, ...]]:
        """The paths at which the call is not known to be switched off."""
        return frozenset(labels_of(instance.modules) for instance in self.instances)

    @cached_property
    def open_paths(self) -> frozenset[tuple[str, ...]]:
        """The paths at which the code does not show how many instances there are."""
        return frozenset(labels_of(instance.modules) for instance in self.instances if instance.unknown_keys)

    def holds(self, condition: Condition | None, modules: Modules | None) -> Truth:
        """In one instance or, if the code shows no such instance, alike in all of them."""
        if condition is None:
            return True
        key = (id(condition), modules if modules in self.known else None)
        if key not in self._truths:
            instances = self.instances if key[1] is None else [self.known[key[1]]]
            truths = {condition_holds(condition, self._config, instance) for instance in instances}
            self._truths[key] = truths.pop() if len(truths) == 1 else None
        return self._truths[key]
