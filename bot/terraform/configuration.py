"""All the Terraform code of one tree, read as it is asked for."""

import re
from collections import defaultdict
from functools import cached_property

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.terraform.files import Files
from bot.terraform.hcl.syntax import Document
from bot.terraform.module import Module, ModuleCall, Requirement
from bot.terraform.module_reading import read_lock_file, read_module
from bot.terraform.paths import (
    LOCK_FILE,
    TERRAGRUNT_SUFFIXES,
    UNIT_FILES,
    VARIABLE_SUFFIXES,
    ancestors,
    directory_of,
    is_automatic_variable_file,
    is_configuration_file,
    is_terraform_path,
    join,
    name_of,
)
from bot.terraform.terragrunt import Unit
from bot.terraform.tree import Tree

__all__ = ["Configuration", "is_terraform_path"]

_RELATIVE_PATH = re.compile(r'"(\.\.?(?:[/\\][^"\n]*)?)"')
_COMPUTED_SOURCE = re.compile(r'\bsource"?\s*[=:]\s*(?:"[^"\n]*\$\{|(?:local|var)\.|<<|\(|\w+\()')
_MODULE_BLOCK = re.compile(r'(?m)^\s*module\b|"module"')


class Configuration:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.files = Files(tree)
        self._modules: dict[str, Module] = {}
        self._units: dict[str, Unit | None] = {}

    @cached_property
    def directories(self) -> tuple[str, ...]:
        """Those with Terraform code or a `terragrunt.hcl`. Listing them reads no file."""
        return tuple(
            directory
            for directory, paths in self.files.by_directory.items()
            if any(is_configuration_file(path) or name_of(path) in UNIT_FILES for path in paths)
        )

    @cached_property
    def loose_variable_files(self) -> dict[str | None, list[str]]:
        """The variable files that are read only when they are passed, by their `owner`."""
        found = defaultdict(list)
        for path in self.files.paths:
            if path.endswith(VARIABLE_SUFFIXES):
                owner = self.owner(path)
                if owner != directory_of(path) or not is_automatic_variable_file(path):
                    found[owner].append(path)
        return found

    def owner(self, path: str) -> str | None:
        """The nearest of `directories` in or under which a file lies."""
        return next((directory for directory in ancestors(path) if directory in self._directory_set), None)

    def document(self, path: str) -> Document:
        return self.files.document(path)

    def module(self, directory: str) -> Module:
        """Empty for a directory with no code. Raises `InputError` for broken code."""
        if directory not in self._modules:
            module = read_module(self.files, directory)
            unit = self.unit(directory)
            call = unit.call() if unit else None
            # A unit that only has an include that cannot be followed most likely runs the code beside it.
            if call and (call.meta or not module.files):
                module = replace(module, calls=(call, *module.calls))
            self._modules[directory] = module
        return self._modules[directory]

    def unit(self, directory: str) -> Unit | None:
        """None also for a `terragrunt.hcl` that is only there for the units below it to include."""
        unit = self._any_unit(directory)
        return None if unit is None or self._is_included_from_below(unit) else unit

    def locked_providers(self, directory: str) -> tuple[Requirement, ...]:
        return read_lock_file(self.files, directory)

    def callers(self, directory: str) -> tuple[ModuleCall, ...]:
        """The calls whose local source is this directory. Only code that might hold one is parsed."""
        suspects = {*self._mentions.get(directory, ()), *self._computed_sources}
        calls = [call for suspect in sorted(suspects) for call in self.module(suspect).calls]
        calls += self._unit_callers.get(directory, ())
        self._refuse_broken_units(directory)
        return tuple(dict.fromkeys(call for call in calls if call.local_directory == directory))

    def directories_reading(self, paths: frozenset[str]) -> set[str]:
        """The directories whose calls can depend on these files: their own, those that link to them, and units."""
        relevant = {path for path in paths if is_terraform_path(path) and name_of(path) != LOCK_FILE}
        if not relevant:
            return set()
        found = {directory_of(path) for path in relevant}
        found.update(directory_of(link) for path in relevant for link in self.files.links_to(path))
        if any(path.endswith(TERRAGRUNT_SUFFIXES) for path in relevant):
            found.update(directory for directory in self._unit_directories if self._unit_reads(directory, relevant))
        return found

    def _any_unit(self, directory: str) -> Unit | None:
        if directory not in self._units:
            paths = (join(directory, name) for name in UNIT_FILES)
            file = next((path for path in paths if path in self.tree.files), None)
            self._units[directory] = Unit(self.files, file) if file else None
        return self._units[directory]

    def _is_included_from_below(self, unit: Unit) -> bool:
        if unit.includes:
            return False
        prefix = "" if unit.directory == "." else f"{unit.directory}/"
        for directory in self._unit_directories:
            if directory.startswith(prefix) and directory != unit.directory:
                try:
                    below = self._any_unit(directory)
                except InputError:
                    continue
                if below and any(include.path == unit.file for include in below.includes):
                    return True
        return False

    def _unit_reads(self, directory: str, paths: set[str]) -> bool:
        try:
            unit = self._any_unit(directory)
        except InputError:
            return False
        return unit is not None and not paths.isdisjoint(unit.all_read_paths())

    def _refuse_broken_units(self, directory: str) -> None:
        """A unit that cannot be read matters only if it might name this directory."""
        for path, error in self._broken_units:
            if name_of(directory) in self.files.text(path):
                raise error

    @cached_property
    def _directory_set(self) -> frozenset[str]:
        return frozenset(self.directories)

    @cached_property
    def _unit_directories(self) -> list[str]:
        return sorted({directory_of(path) for path in self.files.paths if name_of(path) in UNIT_FILES})

    @cached_property
    def _unit_callers(self) -> dict[str, list[ModuleCall]]:
        found = defaultdict(list)
        for call in self._unit_calls[0]:
            if call.local_directory:
                found[call.local_directory].append(call)
        return found

    @property
    def _broken_units(self) -> list[tuple[str, InputError]]:
        return self._unit_calls[1]

    @cached_property
    def _unit_calls(self) -> tuple[list[ModuleCall], list[tuple[str, InputError]]]:
        calls, broken = [], []
        for directory in self._unit_directories:
            try:
                if call := self.module(directory).unit:
                    calls.append(call)
            except InputError as error:
                broken += [(path, error) for path in self.files.by_directory[directory]]
        return calls, broken

    @cached_property
    def _mentions(self) -> dict[str, set[str]]:
        """For each directory, those whose code has a relative path to it in quotes."""
        found = defaultdict(set)
        for path in filter(is_configuration_file, self.files.paths):
            directory = directory_of(path)
            for written in _RELATIVE_PATH.findall(self.files.text(path)):
                found[join(directory, written)].add(directory)
        return found

    @cached_property
    def _computed_sources(self) -> set[str]:
        """The directories that can be read and may work a module's source out from other values."""
        found = set()
        for path in filter(is_configuration_file, self.files.paths):
            text = self.files.text(path)
            if _COMPUTED_SOURCE.search(text) and _MODULE_BLOCK.search(text):
                try:
                    found.add(self.module(directory_of(path)).directory)
                except InputError:
                    continue
        return found
