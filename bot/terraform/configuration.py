"""All the Terraform code of one tree, read as it is asked for."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.terraform.evaluator.data_files import FILE_FUNCTIONS, paths_named
from bot.terraform.evaluator.scopes import DirectoryScope
from bot.terraform.files import Files, SavedDocuments
from bot.terraform.hcl.syntax import Document, FunctionCall, walk
from bot.terraform.module import Module, ModuleCall, Requirement
from bot.terraform.module_reading import read_lock_file, read_module
from bot.terraform.paths import (
    LOCK_FILE,
    STACK_FILE,
    TERRAGRUNT_SUFFIXES,
    UNIT_FILES,
    VARIABLE_SUFFIXES,
    ancestors,
    directory_of,
    is_automatic_variable_file,
    is_configuration_file,
    is_terraform_path,
    join,
    may_hold_a_version,
    name_of,
)
from bot.terraform.resources import Resources, read_resources
from bot.terraform.terragrunt import Unit
from bot.terraform.terragrunt_stacks import stack_units
from bot.terraform.tree import OverlaidTree, Tree

_RELATIVE_PATH = re.compile(r'"(\.\.?(?:[/\\][^"\n]*+)?)"')
_COMPUTED_SOURCE = re.compile(r'source"?\s*+[=:]\s*+(?:"[^"\n]*?(?:\$\{|\\u)|(?:local|var)\.|<<|\w*+\()')
_COMPUTED_VERSION = re.compile(r'\bversion"?\s*+[=:]\s*+(?:"[^"\n]*?\$\{|(?:local|var)\.|\w*+\()')
_READS_A_FILE = re.compile(r"\bfile(?:exists)?\(")
_MODULE_BLOCK = re.compile(r'module[ \t]++["\w]|"module"')


class Configuration:
    def __init__(
        self,
        tree: Tree,
        *,
        is_excluded: Callable[[str], bool] | None = None,
        lenient: bool = False,
        saved: SavedDocuments | None = None,
    ) -> None:
        self.tree = tree
        self.files = Files(tree, is_excluded, lenient=lenient, saved=saved)
        self.memo: dict[Hashable, Any] = {}
        """What higher layers have worked out from this code, and would otherwise work out for every plan."""
        self._modules: dict[str, Module] = {}
        self._resources: dict[str, Resources] = {}
        self._units: dict[str, Unit] = {}
        self._callers = _Callers(self.files, self.module, lambda: self._stacks[0])

    @cached_property
    def leniently(self) -> "Configuration":
        """As the code before a change is read: what is broken there must not hold up the change that mends it."""
        return (
            self if self.files.lenient else Configuration(self.tree, is_excluded=self.files.is_excluded, lenient=True)
        )

    def with_files(self, contents: Mapping[str, bytes]) -> "Configuration":
        """The code as it would be after an edit."""
        if not contents:
            return self
        return Configuration(OverlaidTree(self.tree, contents), is_excluded=self.files.is_excluded)

    @cached_property
    def directories(self) -> tuple[str, ...]:
        """Those with Terraform code or a unit. Listing them reads no file, unless there is a Terragrunt stack."""
        written = (
            directory
            for directory, paths in self.files.by_directory.items()
            if directory in self._unit_files or any(map(is_configuration_file, paths))
        )
        return tuple(dict.fromkeys((*written, *self._stacks[0])))

    @cached_property
    def directories_with_computed_sources(self) -> list[str]:
        """Terragrunt's units aside. Code that cannot be read is passed over."""
        found = []
        for directory in self._directories_where(_may_compute_version):
            with suppress(InputError):
                found += [directory] * any(call.has_computed_source for call in self.module(directory).calls)
        return found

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
            if (stack := join(directory, STACK_FILE)) in self.files.by_directory.get(directory, ()):
                self.document(stack)  # A broken one would only lose its units.
            unit = self.unit(directory)
            call = unit.call() if unit else None
            # With no source in sight, an include that cannot be followed most likely leaves the code beside it to run.
            calls = (call, *module.calls) if call and (call.meta or not module.files) else module.calls
            self._modules[directory] = replace(module, calls=tuple(map(self._through_links, calls)))
        return self._modules[directory]

    def resources(self, directory: str) -> Resources:
        if directory not in self._resources:
            self._resources[directory] = read_resources(self.files, directory)
        return self._resources[directory]

    def unit(self, directory: str) -> Unit | None:
        """None also for a `terragrunt.hcl` that is only there for units below to include, or for a stack to copy."""
        generated, templates = self._stacks
        if directory in generated:
            return generated[directory]
        if directory not in self._unit_files or self._unit_files[directory] in templates:
            return None
        unit = self._unit(directory)
        return None if directory in self._above_units and unit.file in self._included_files else unit

    def locked_providers(self, directory: str) -> tuple[Requirement, ...]:
        return read_lock_file(self.files, directory)

    def callers(self, directory: str) -> tuple[ModuleCall, ...]:
        """The calls whose local source is this directory."""
        return self._callers.of(directory)

    def directories_reading(self, paths: frozenset[str]) -> set[str]:
        """The directories whose calls can depend on these files: their own, those that link to them, and units."""
        code = {path for path in paths if is_terraform_path(path) and name_of(path) != LOCK_FILE}
        code |= {link for path in code for link in self.files.links_to(path)}
        data = set(filter(may_hold_a_version, paths))
        found = set(map(directory_of, code))
        in_units = any(path.endswith(TERRAGRUNT_SUFFIXES) for path in code) or (data and self._units_read_files)
        for unit in (*self._readable_units(), *self._stacks[0].values()) if in_units else ():
            if not code.isdisjoint(read := unit.all_read_paths()) or not data.isdisjoint(read | unit.named_paths):
                found.add(unit.directory)
        if (
            data
            and (readers := self._directories_where(_READS_A_FILE.search))
            and self.directories_with_computed_sources
        ):
            found.update(directory for directory in readers if not data.isdisjoint(self._paths_named_in(directory)))
        return found

    def _directories_where(self, holds: Callable[[str], object]) -> list[str]:
        paths = filter(is_configuration_file, self.files.paths)
        return sorted({directory_of(path) for path in paths if holds(self.files.text(path))})

    def _paths_named_in(self, directory: str) -> Iterator[str]:
        """Those that its locals and its calls give to `file()`. A name with a variable in it takes the default."""
        with suppress(InputError):
            module = self.module(directory)
            scope = DirectoryScope(module, self.files)
            arguments = (each.value for call in module.calls for each in (*call.meta.values(), *call.inputs.values()))
            for part in (part for expression in (*module.locals.values(), *arguments) for part in walk(expression)):
                if isinstance(part, FunctionCall) and part.name in FILE_FUNCTIONS and part.arguments:
                    yield from paths_named(scope.evaluate(part.arguments[0]).data, [directory])

    @cached_property
    def _units_read_files(self) -> bool:
        texts = (self.files.text(path) for path in self.files.paths if path.endswith(TERRAGRUNT_SUFFIXES))
        return any(map(_READS_A_FILE.search, texts))

    @cached_property
    def _stacks(self) -> tuple[dict[str, Unit], set[str]]:
        return stack_units(self.files)

    def _through_links(self, call: ModuleCall) -> ModuleCall:
        written = call.local_directory
        real = self.files.follow_directory(written) if written else None
        return call if real == written else replace(call, linked_directory=real)

    def _unit(self, directory: str) -> Unit:
        if directory not in self._units:
            self._units[directory] = Unit(self.files, self._unit_files[directory])
        return self._units[directory]

    def _readable_units(self) -> list[Unit]:
        found = []
        for directory in self._unit_files:
            try:
                found.append(self._unit(directory))
            except InputError:
                continue
        return found

    @cached_property
    def _directory_set(self) -> frozenset[str]:
        return frozenset(self.directories)

    @cached_property
    def _unit_files(self) -> dict[str, str]:
        return {directory_of(path): path for path in self.files.paths if name_of(path) in UNIT_FILES}

    @cached_property
    def _above_units(self) -> set[str]:
        return {above for directory in self._unit_files for above in ancestors(directory)}

    @cached_property
    def _included_files(self) -> set[str]:
        return {include.path for unit in self._readable_units() for include in unit.includes}


def _may_compute_version(text: str) -> bool:
    return bool(_MODULE_BLOCK.search(text) and (_COMPUTED_SOURCE.search(text) or _COMPUTED_VERSION.search(text)))


class _Callers:
    """Broken code raises its error only when it might call the directory that is asked about."""

    def __init__(self, files: Files, module: Callable[[str], Module], generated: Callable[[], Iterable[str]]) -> None:
        self._generated = generated
        self._files = files
        self._module = module
        self._broken: list[tuple[str, InputError]] = []

    def of(self, directory: str) -> tuple[ModuleCall, ...]:
        calls = [call for suspect in sorted(self._mentions.get(directory, ())) for call in self._module(suspect).calls]
        calls += self._computed_calls.get(directory, ())
        name = re.escape(".." if directory == "." else name_of(directory))
        for text, error in self._broken:
            if re.search(rf'source\b[^\n]{{0,500}}?[/"]{name}[/"]', text):
                raise error
        return tuple(dict.fromkeys(call for call in calls if call.local_directory == directory))

    @cached_property
    def _mentions(self) -> dict[str, set[str]]:
        """For each directory, those whose code has a relative path to it in quotes."""
        found = defaultdict(set)
        for path in filter(is_configuration_file, self._files.paths):
            directory = directory_of(path)
            for written in _RELATIVE_PATH.findall(self._files.text(path)):
                found[self._files.follow_directory(join(directory, written))].add(directory)
        return found

    @cached_property
    def _computed_calls(self) -> dict[str, list[ModuleCall]]:
        """The calls of units, and of code that may work a source out from other values, by what they call."""
        found = defaultdict(list)
        suspects = {directory_of(path) for path in self._files.paths if self._may_compute(path)}
        for directory in sorted(suspects.union(self._generated())):
            try:
                calls = self._module(directory).calls
            except InputError as error:
                self._broken.append((self._texts([*self._files.by_directory.get(directory, ()), error.file]), error))
                continue
            for call in calls:
                if call.local_directory:
                    found[call.local_directory].append(call)
        return found

    def _may_compute(self, path: str) -> bool:
        if not is_configuration_file(path):
            return name_of(path) in UNIT_FILES
        text = self._files.text(path)
        return bool(_COMPUTED_SOURCE.search(text) and _MODULE_BLOCK.search(text))

    def _texts(self, paths: Iterable[str | None]) -> str:
        return "\n".join(self._files.text(path) for path in paths if path)
