"""What the code shows of a value that is not written out: whether it is a list or a map, its keys, and its nulls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.recipes.syntax import WILDCARD
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import ANY, Value

_KINDS = {"list": "list", "tuple": "list", "set": "set", "map": "map", "object": "map"}


@dataclass(frozen=True)
class Shape:
    values: Sequence[Value]
    """It is one of these, whatever the variables are."""
    find_examples: Callable[[], Sequence[Value]] = tuple
    """What it is with the variable files at hand. Others may be passed, so these prove nothing but its kind."""

    @cached_property
    def examples(self) -> Sequence[Value]:
        return self.values if not any(one.term for one in self.values) else self.find_examples()

    @property
    def kind(self) -> str | None:
        """`list`, `set` or `map`."""
        for values in (self.values, self.examples):
            if kinds := {_KINDS[one.type.kind] for one in values if one.type.kind in _KINDS}:
                return kinds.pop() if len(kinds) == 1 else None
        return None

    @property
    def may_be_null(self) -> bool:
        return any(one.data is None or (one.term and not one.term.is_set) for one in self.values)

    @property
    def is_absent(self) -> bool:
        return all(one.data is None for one in self.values)

    def is_seen_to_have(self, key: str) -> bool:
        return any(_has(one, key) for one in (*self.values, *self.examples))

    def at(self, step: str) -> "Shape":
        return Shape(_inside(self.values, step), lambda: _inside(self.examples, step))


def _has(value: Value, key: str) -> bool:
    return key in (value.data if isinstance(value.data, dict) else value.type.attributes or ())


def _inside(values: Sequence[Value], step: str) -> list[Value]:
    return [inner for value in values for inner in _parts(value, step)]


def _parts(value: Value, step: str) -> Iterator[Value]:
    if value.term is None and step == WILDCARD:
        yield from value.children
    elif isinstance(value.data, dict):
        yield from [value.data[step]] if step in value.data else ()
    elif isinstance(value.data, tuple):
        yield from value.data[int(step) :][:1] if step.isdecimal() else ()
    elif value.term and (attributes := value.type.attributes) is not None:
        yield from (term("part", type=type) for name, type in attributes.items() if step in (WILDCARD, name))
    elif value.term:
        yield value.term.element or term("part", type=value.type.element or ANY)
