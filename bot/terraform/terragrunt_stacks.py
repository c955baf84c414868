"""The units that a `terragrunt.stack.hcl` declares, each in the directory that Terragrunt would generate for it."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.terraform.evaluator.lenient import LenientScope
from bot.terraform.evaluator.plain import UNKNOWN, as_text, plain
from bot.terraform.evaluator.values import Value, known
from bot.terraform.files import Files
from bot.terraform.hcl.syntax import Block
from bot.terraform.module import ModuleCall
from bot.terraform.paths import STACK_FILE, UNIT_FILES, directory_of, join, name_of
from bot.terraform.sources import parse_source
from bot.terraform.terragrunt import InputLayer, Unit, input_parts

_VERSION_VALUES = ("version", "module_version", "ref", "module_ref")
"""By custom, the value that a unit from a catalog puts in its own source."""
_MOST_UNITS = 10_000


class _FromTemplate(Unit):
    """A unit, or a stack, whose files are in this repository."""

    def __init__(self, stack: Unit, file: str, directory: str, values: Value | None) -> None:
        super().__init__(stack.files, file, directory, values)
        self.stack = stack

    def all_read_paths(self) -> set[str]:
        return super().all_read_paths() | self.stack.all_read_paths()

    def call(self) -> ModuleCall | None:
        beside = parse_source(f"./{posixpath.relpath(directory_of(self.file), self.directory)}")
        return super().call() or ModuleCall(self.directory, self.file, 1, "", beside, is_unit=True)


class _FromCatalog(Unit):
    """One whose files cannot be read. Its own source stands for the module's, and its `values` for the inputs."""

    def __init__(self, stack: Unit, block: Block, directory: str) -> None:
        super().__init__(stack.files, stack.file, directory)
        self.stack = stack
        self._block = block

    def scope(self, path: str) -> LenientScope:
        return self.stack.scope(path)

    def all_read_paths(self) -> set[str]:
        return self.stack.all_read_paths()

    @cached_property
    def input_layers(self) -> list[InputLayer]:
        return [InputLayer(self.file, [*input_parts(self._block.body.get("values"))])]

    def call(self) -> ModuleCall | None:
        call = self._call(self.file, self._block.body.attribute("source"))
        values, scope = self._block.body.get("values"), self.scope(self.file)
        given = scope.evaluate(values).data if values else None
        name = next(
            (each for each in _VERSION_VALUES if each in (given if isinstance(given, dict) else call.inputs)), ""
        )
        if not values or not name:
            return call
        chosen = given[name] if isinstance(given, dict) else scope.evaluate(call.inputs[name].value)
        version = as_text(plain(chosen))
        if version is not UNKNOWN and not call.computed:
            return replace(call, version=version)
        return replace(call, computed=known([call.computed or call.source.safe, chosen]).digest.hex())


def stack_units(files: Files) -> tuple[dict[str, Unit], set[str]]:
    """The units by directory, and the files that serve them as templates. A broken stack file has none."""
    by_stack: dict[str, list[Unit]] = {}
    for path in files.paths:
        if name_of(path) == STACK_FILE:
            with suppress(InputError):
                by_stack[path] = list(islice(_units(Unit(files, path), (path,)), _MOST_UNITS))
    every = [unit for units in by_stack.values() for unit in units]
    templates = {unit.file for unit in every if isinstance(unit, _FromTemplate)}
    live = (unit for path, units in by_stack.items() if path not in templates for unit in units)
    is_stack = {unit for unit in every if isinstance(unit, _FromTemplate) and name_of(unit.file) == STACK_FILE}
    return {unit.directory: unit for unit in live if unit not in is_stack}, templates


def _units(stack: Unit, passed: tuple[str, ...]) -> Iterator[Unit]:
    for block in stack.body(stack.file).blocks:
        if block.type not in ("unit", "stack") or not block.labels:
            continue
        source, path, is_beside = (
            stack.value(stack.file, written).data if (written := block.body.get(name)) else None
            for name in ("source", "path", "no_dot_terragrunt_stack")
        )
        home = stack.directory if is_beside is True else join(stack.directory, ".terragrunt-stack")
        directory = join(home, path.lstrip("/") if isinstance(path, str) else block.labels[0])
        name = UNIT_FILES[0] if block.type == "unit" else STACK_FILE
        template = stack.locate(f"{source}/{name}", directory_of(stack.file)) if isinstance(source, str) else None
        if directory.split("/")[0] == ".." or template in passed:
            continue
        if template is None:
            yield _FromCatalog(stack, block, directory)
            continue
        values = stack.value(stack.file, given) if (given := block.body.get("values")) else None
        yield (unit := _FromTemplate(stack, template, directory, values))
        if block.type == "stack":
            yield from _units(unit, (*passed, template))
