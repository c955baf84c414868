"""Who reads a local, a variable, an element or an included file, and which part of it."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from bot.basics.errors import InputError
from bot.editing.elsewhere.places import Place, Steps, Symbol
from bot.recipes.syntax import WILDCARD
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.syntax import Body, Expression, Literal, Span, Traversal, walk
from bot.terraform.paths import TERRAGRUNT_SUFFIXES
from bot.terraform.terragrunt import Unit

WHOLE_FILE = Span(0, 0)
"""Stands for a reader that has no reference of its own, as a unit that includes a file."""
_BY_A_FUNCTION = Span(0, 1)


class Reader(NamedTuple):
    place: Place
    steps: Steps = ()
    line: int = 0

    def __str__(self) -> str:
        return f"`{self.place.file}:{self.line}`" if self.line else f"`{self.place.file}`"


class Readers:
    def __init__(self, config: Configuration) -> None:
        self._config = config
        self._references: dict[str, list[Reader]] = {}

    def of(self, symbol: Symbol) -> Iterator[Reader]:
        if symbol.within:
            start = (symbol.name, "value") if symbol.name == "each" else (symbol.name,)
            yield from (one for one in self.in_file(symbol.home, start) if symbol.within.holds(one.place.span))
        elif symbol.kind == "included":
            yield from (Reader(Place(unit.file, WHOLE_FILE)) for unit in self.including(symbol.home))
            yield from self._from_other_files(symbol.home, ("inputs",))
        elif symbol.home.endswith(TERRAGRUNT_SUFFIXES):
            yield from self.in_file(symbol.home, ("local", symbol.name))
            yield from self._from_other_files(symbol.home, ("locals", symbol.name))
        else:
            for path in self._config.module(symbol.home).files:
                if not path.endswith(".json"):
                    yield from self.in_file(path, (symbol.kind, symbol.name))
                elif f"{symbol.kind}.{symbol.name}" in self._config.files.text(path):
                    yield Reader(Place(path, WHOLE_FILE))

    def including(self, path: str) -> list[Unit]:
        return [unit for unit in self._units_reading.get(path, ()) if any(one.path == path for one in unit.includes)]

    def in_file(self, path: str, start: Steps) -> Iterator[Reader]:
        """The references that start in this way, or stop short of it, with the steps after that."""
        if path not in self._references:
            self._references[path] = [
                Reader(Place(path, one.span), (one.root, *map(step_of, one.steps)), one.line)
                for expression in _expressions(self._config.document(path).body)
                for one in walk(expression)
                if isinstance(one, Traversal) and isinstance(one.root, str)
            ]
        found = (one for one in self._references[path] if overlap(one.steps, start))
        return (one._replace(steps=one.steps[len(start) :]) for one in found)

    def _from_other_files(self, path: str, start: Steps) -> Iterator[Reader]:
        """Through an exposed include, or `read_terragrunt_config`."""
        name = path.rpartition("/")[2]
        for unit in self._units_reading.get(path, ()):
            own = [one for one in unit.includes if one.path == path]
            for include in own:
                yield from self.in_file(unit.file, ("include", *filter(None, [include.label]), *start))
            if unit.file != path:
                texts = (self._config.files.text(one) for one in unit.read_paths if one != path)
                lines = (line for text in texts for line in text.splitlines() if "read_terragrunt_config" in line)
                if not own or any(name in line for line in lines):
                    yield Reader(Place(unit.file, _BY_A_FUNCTION))

    @cached_property
    def _units_reading(self) -> dict[str, list[Unit]]:
        found: dict[str, list[Unit]] = {}
        for directory in self._config.directories:
            with suppress(InputError):
                if unit := self._config.unit(directory):
                    for path in unit.all_read_paths():
                        found.setdefault(path, []).append(unit)
        return found


def overlap(one: Steps, other: Steps) -> bool:
    """Whether either leads to the other, or into it."""
    return all(WILDCARD in pair or pair[0] == pair[1] for pair in zip(one, other, strict=False))


def step_of(step: str | Expression) -> str:
    """A position, and a key that is computed, may be any."""
    name = step.value if isinstance(step, Literal) else step
    return name if isinstance(name, str) and not name.isdecimal() else WILDCARD


def _expressions(body: Body) -> Iterator[Expression]:
    yield from (attribute.value for attribute in body.attributes)
    yield from (expression for block in body.blocks for expression in _expressions(block.body))
