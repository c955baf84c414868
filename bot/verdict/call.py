"""A migrated call in one workspace: what the code before and after the change says, with no plan at hand."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Migration, Refactor
from bot.forecast.model import Forecast
from bot.policy.model import Policy
from bot.recipes.conditions import Condition, Truth
from bot.recipes.recipe import NO_RECIPE, Recipe
from bot.records.findings import Finding
from bot.terraform.address import Address, Key, ModuleStep, parse_address
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall, StateBlock
from bot.terraform.paths import join
from bot.terraform.plans.model import Change, Plan
from bot.terraform.sources import parse_source, without_credentials
from bot.verdict.inputs import call_findings, condition_holds, expected_moves
from bot.verdict.rules import Rulebook
from bot.workspaces.instances import Instance, instances, label_paths
from bot.workspaces.workspace import Workspace

Purpose = Literal["migration", "other pull request", "cleanup"]
"""Whose plan it is: the migration's own pull request, another one during its rollout, or its clean-up."""

Modules = tuple[ModuleStep, ...]
"""The address of an instance of a call. Empty for a Terragrunt unit."""

ShownSource = Literal["old", "new", "absent"]


class PlanContext(Struct, frozen=True):
    migrations: tuple[Migration, ...]
    """Those that do not reach the workspace are passed over."""
    before: Configuration
    after: Configuration
    workspace: Workspace
    purpose: Purpose = "migration"
    migrated: bool = False
    """There is evidence that this workspace has applied."""
    policy: Policy = Policy()
    reverts: tuple[Migration, ...] = ()
    removed_moves: tuple[StateBlock, ...] = ()
    """The blocks that the planned change deletes."""
    is_new: bool = False
    """The workspace is added by this pull request in a way that the code does not show, such as in `atlantis.yaml`."""
    refactors: tuple[Refactor, ...] = ()
    added_blocks: tuple[StateBlock, ...] = ()
    deleted_resources: frozenset[tuple[str, str]] = frozenset()
    """Those of the pull request that was planned, which for another pull request are not the migration's."""
    earlier_losses: frozenset[Change] = frozenset()
    """Those of the workspace's last plan before this change, each as `Change.loss` gives it."""
    forecast: Forecast | None = None
    is_sharing: bool = False
    """Its `migrations` are not bumped, but take an input from a file that is edited for a bumped call."""

    @property
    def has_recipe(self) -> bool:
        return any(migration.recipe.id != NO_RECIPE for migration in self.migrations)

    @property
    def without_untrusted(self) -> "PlanContext | None":
        """As it would be with no recipe in place of each that is not trusted. None if all are."""
        if all(one.recipe.is_trusted for one in self.migrations):
            return None
        bare = (
            replace(one, recipe=Recipe(id=NO_RECIPE, plan=rules)) if (rules := one.recipe.no_recipe_plan) else one
            for one in self.migrations
        )
        return replace(self, migrations=tuple(bare))

    @property
    def has_new_values(self) -> bool:
        """Whether the workspace itself looks new, in a root module that may be old."""
        was_there, is_there = (
            any(path in side.tree.files for path in self.workspace.var_files) for side in (self.before, self.after)
        )
        return self.is_new or (is_there and not was_there)

    @property
    def had_state(self) -> bool:
        """Whether the workspace was there before the change."""
        return not self.has_new_values and self.workspace.directory in self.before.directories


class MigratedCall:
    def __init__(self, migration: Migration, context: PlanContext) -> None:
        self.migration = migration
        self.recipe = migration.recipe
        self.has_recipe = migration.recipe.id != NO_RECIPE
        self._context = context
        self._new = CallInstances(context.after, context.workspace, migration.new)
        self._old = CallInstances(context.before, context.workspace, migration.old)
        if not self._old.paths and context.workspace.directory == migration.new.directory:
            # The root module itself has moved to another folder, and its state with it.
            self._old = CallInstances(
                context.before, replace(context.workspace, directory=migration.old.directory), migration.old
            )
        self.paths = self._new.paths
        self.old_paths = self._old.paths

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.recipe)

    @cached_property
    def call_findings(self) -> tuple[Finding, ...]:
        """What is lost or changed between the two calls."""
        context = self._context
        if context.purpose != "migration" or not self.paths:
            return ()
        return call_findings(self.migration, context.before, context.after, context.workspace, context.migrations)

    @property
    def in_new_workspace(self) -> bool:
        return not self.old_paths or self._context.has_new_values

    @cached_property
    def moves(self) -> dict[Address, Address]:
        """The recipe's moves for this caller, relative to the call."""
        context = self._context
        moves = {}
        for source, target in expected_moves(self.migration, context.before, context.after, context.workspace):
            try:
                moves[parse_address(source)] = parse_address(target)
            except InputError:
                continue  # A move into or out of the call, which no address inside it matches.
        return moves

    @property
    def hides_module_moves(self) -> bool:
        call = self.migration.new
        return call.is_unit and join(call.directory, "moved.tf") in self._context.after.tree.files

    def holds(self, condition: Condition | None, modules: Modules | None) -> Truth:
        """Of the old call, by the values that it had before the change."""
        return self._old.holds(condition, modules)

    def truths(self, condition: Condition | None) -> set[Truth]:
        """Over every instance."""
        return {self.holds(condition, instance.modules) for instance in self._old.instances} or {
            self.holds(condition, None)
        }

    def unseen_instances(self, seen: Sequence[Modules]) -> list[Modules]:
        """Those that the code has and a plan does not show. For keys that are not known, one with none stands in."""
        missing = []
        for path in sorted(self.paths or self.old_paths):
            here = {modules for modules in seen if _labels_of(modules) == path}
            foretold = [modules for modules in self._new.known if _labels_of(modules) == path]
            # A key that the code does not foretell means that the workspace sets variables out of our sight.
            if foretold and here.issubset((*foretold, *self._old.known)):
                missing += [modules for modules in foretold if modules not in here]
            elif not here:
                missing.append(tuple(ModuleStep(label) for label in path))
        return missing

    def is_new(self, modules: Modules) -> bool:
        """Whether the code shows that the instance had nothing in the state before this change."""
        if self.in_new_workspace or self._was_idle(modules):
            return True
        path = _labels_of(modules)
        is_added = modules in self._new.known and modules not in self._old.known
        return is_added and path in self.old_paths and path not in self._old.open_paths

    def migrating_instances(self) -> list[tuple[Modules, bool]]:
        """Those that had something in the state, each with whether the code shows its own key."""
        return [
            (instance.modules, len(instance.modules) - 1 not in instance.unknown_keys)
            for instance in self._new.instances
            if not self.is_new(instance.modules)
        ]

    def is_off(self, modules: Modules) -> bool:
        """Whether it was switched off before the change, and still is."""
        path = _labels_of(modules)
        was_on = path in self._old.live_paths if path in self.old_paths else bool(self._old.live_paths)
        is_on = path in self._new.live_paths
        return (not is_on and (self.in_new_workspace or not was_on)) or self._was_idle(modules)

    def is_surely_on(self, modules: Modules) -> bool:
        off_when = self.recipe.plan.off_when
        return modules in self._new.known and (off_when is None or self.holds(off_when, modules) is False)

    def has_lost_its_label(self, modules: Modules) -> bool:
        return _labels_of(modules) not in self.paths

    def lacks_moved_blocks(self, modules: Modules) -> bool:
        """Whether one of the recipe's moves has no block next to the call, for this instance."""
        prefix = modules[-1:]
        return any(
            self._moved_sources.isdisjoint(
                replace(source, modules=prefix + source.modules, key=key) for key in (source.key, None)
            )
            for source in self.moves
        )

    def source_in(self, plan: Plan) -> ShownSource | None:
        """Which side's call a JSON plan was made from. None when the plan does not tell."""
        names = [".".join(path) for path in self.paths if path]
        if not plan.sources or not names:
            return None
        shown = [name for name in names if name in plan.sources]
        if not shown:
            return "old" if any(".".join(path) in plan.sources for path in self.old_paths) else "absent"
        if all(_is_call(plan, name, self.migration.new) for name in shown):
            return "new"
        return "old" if any(_is_call(plan, name, self.migration.old) for name in shown) else None

    def _was_idle(self, modules: Modules) -> bool:
        off_when = self.recipe.plan.off_when
        return off_when is not None and self.holds(off_when, modules) is True

    @cached_property
    def _moved_sources(self) -> set[Address | None]:
        return {block.parsed_source for block in self._context.after.module(self.migration.new.directory).moved}


def migrated_calls(context: PlanContext) -> list[MigratedCall]:
    """The migrations that reach the workspace."""
    calls = [
        call for call in (MigratedCall(each, context) for each in context.migrations) if call.paths or call.old_paths
    ]
    # One new call can stand for several old ones, as when wrappers are merged. Each address goes to one of them:
    # the one that had it or, failing that, the first that this workspace reached.
    owners = {(call.migration.new, path): call for call in calls for path in call.old_paths & call.paths}
    for call in sorted(calls, key=lambda call: not call.old_paths):
        call.paths = frozenset(
            path for path in call.paths if owners.setdefault((call.migration.new, path), call) is call
        )
    return [call for call in calls if call.paths or call.old_paths]


def _labels_of(modules: Modules) -> tuple[str, ...]:
    return tuple(step.label for step in modules)


def keys_of(modules: Modules) -> tuple[Key, ...]:
    return tuple(step.key for step in modules)


class CallInstances:
    def __init__(self, config: Configuration, workspace: Workspace, call: ModuleCall) -> None:
        self.call = call
        self.paths = frozenset(label_paths(config, workspace.directory, call))
        """Empty when the workspace does not reach the call."""
        self._config = config
        self._workspace = workspace
        self._truths: dict[tuple[str, Modules | None], Truth] = {}

    @cached_property
    def instances(self) -> tuple[Instance, ...]:
        return instances(self._config, self._workspace, self.call)

    @cached_property
    def known(self) -> dict[Modules, Instance]:
        """The instances whose keys the code shows."""
        return {instance.modules: instance for instance in self.instances if not instance.unknown_keys}

    @cached_property
    def live_paths(self) -> frozenset[tuple[str, ...]]:
        """The paths at which the call is not known to be switched off."""
        return frozenset(_labels_of(instance.modules) for instance in self.instances)

    @cached_property
    def open_paths(self) -> frozenset[tuple[str, ...]]:
        """The paths at which the code does not show how many instances there are."""
        return frozenset(_labels_of(instance.modules) for instance in self.instances if instance.unknown_keys)

    def holds(self, condition: Condition | None, modules: Modules | None) -> Truth:
        """In one instance or, if the code shows no such instance, alike in all of them."""
        if condition is None:
            return True
        key = (condition.cache_key, modules if modules in self.known else None)
        if key not in self._truths:
            instances = self.instances if key[1] is None else [self.known[key[1]]]
            truths = {condition_holds(condition, self._config, instance) for instance in instances}
            self._truths[key] = truths.pop() if len(truths) == 1 else None
        return self._truths[key]


def _is_call(plan: Plan, name: str, call: ModuleCall) -> bool:
    planned, written = (parse_source(without_credentials(text)) for text in (plan.sources[name], call.source.text))
    same_module = (planned.identity, planned.version, planned.ref) == (written.identity, written.version, written.ref)
    return same_module and (plan.versions.get(name) or "").replace(" ", "") == (call.version or "").replace(" ", "")
