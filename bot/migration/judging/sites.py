"""One migration in one workspace: what the code before and after it says, with no plan at hand."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.migration import compare
from bot.migration.conditions import Condition, Truth
from bot.migration.detect import Migration
from bot.migration.findings import Finding
from bot.migration.judging.case import Case
from bot.migration.judging.reached import Modules, Reached, labels_of
from bot.migration.judging.rulebook import Rulebook
from bot.migration.recipe import NO_RECIPE
from bot.terraform.address import Address, ModuleStep, parse_address
from bot.terraform.module import ModuleCall
from bot.terraform.paths import join
from bot.terraform.plans.model import Plan
from bot.terraform.sources import parse_source

ShownSource = Literal["old", "new", "absent"]


class Site:
    def __init__(self, migration: Migration, case: Case) -> None:
        self.migration = migration
        self.recipe = migration.recipe
        self.has_recipe = migration.recipe.id != NO_RECIPE
        self._case = case
        self._new = Reached(case.after, case.workspace, migration.new)
        self._old = Reached(case.before, case.workspace, migration.old)
        if not self._old.paths and case.workspace.directory == migration.new.directory:
            # The root module itself has moved to another folder, and its state with it.
            self._old = Reached(case.before, replace(case.workspace, directory=migration.old.directory), migration.old)
        self.paths = self._new.paths
        self.old_paths = self._old.paths

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.recipe)

    @cached_property
    def call_findings(self) -> tuple[Finding, ...]:
        """What is lost or changed between the two calls."""
        case = self._case
        if case.purpose != "migration" or not self.paths:
            return ()
        return compare.call_findings(self.migration, case.before, case.after, case.workspace, case.migrations)

    @property
    def in_new_workspace(self) -> bool:
        return not self.old_paths or self.has_new_values

    @cached_property
    def has_new_values(self) -> bool:
        """Whether the workspace itself looks new, in a root module that may be old."""
        case = self._case
        was_there, is_there = (
            any(path in side.tree.files for path in case.workspace.var_files) for side in (case.before, case.after)
        )
        return case.is_new or (is_there and not was_there)

    @cached_property
    def moves(self) -> dict[Address, Address]:
        """The recipe's moves for this caller, relative to the call."""
        case = self._case
        moves = {}
        for source, target in compare.expected_moves(self.migration, case.before, case.after, case.workspace):
            try:
                moves[parse_address(source)] = parse_address(target)
            except InputError:
                continue  # A move into or out of the call, which no address inside it matches.
        return moves

    @property
    def hides_module_moves(self) -> bool:
        call = self.migration.new
        return call.is_unit and join(call.directory, "moved.tf") in self._case.after.tree.files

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
            here = {modules for modules in seen if labels_of(modules) == path}
            foretold = [modules for modules in self._new.known if labels_of(modules) == path]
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
        path = labels_of(modules)
        is_added = modules in self._new.known and modules not in self._old.known
        return is_added and path in self.old_paths and path not in self._old.open_paths

    def is_off(self, modules: Modules) -> bool:
        """Whether it was switched off before the change, and still is."""
        path = labels_of(modules)
        was_on = path in self._old.live_paths if path in self.old_paths else bool(self._old.live_paths)
        is_on = path in self._new.live_paths
        return (not is_on and (self.in_new_workspace or not was_on)) or self._was_idle(modules)

    def is_surely_on(self, modules: Modules) -> bool:
        off_when = self.recipe.plan.off_when
        return modules in self._new.known and (off_when is None or self.holds(off_when, modules) is False)

    def has_lost_its_label(self, modules: Modules) -> bool:
        return labels_of(modules) not in self.paths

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
        return {block.parsed_source for block in self._case.after.module(self.migration.new.directory).moved}


def sites_of(case: Case) -> list[Site]:
    """The migrations that reach the workspace."""
    sites = [site for site in (Site(each, case) for each in case.migrations) if site.paths or site.old_paths]
    # One new call can stand for several old ones, as when wrappers are merged. Each address goes to one of them:
    # the one that had it or, failing that, the first that this workspace reached.
    owners = {(site.migration.new, path): site for site in sites for path in site.old_paths & site.paths}
    for site in sorted(sites, key=lambda site: not site.old_paths):
        site.paths = frozenset(
            path for path in site.paths if owners.setdefault((site.migration.new, path), site) is site
        )
    return [site for site in sites if site.paths or site.old_paths]


def _is_call(plan: Plan, name: str, call: ModuleCall) -> bool:
    source = parse_source(plan.sources[name])
    same_module = (source.identity, source.version, source.ref) == (
        call.source.identity,
        call.source.version,
        call.source.ref,
    )
    return same_module and (plan.versions.get(name) or "").replace(" ", "") == (call.version or "").replace(" ", "")
