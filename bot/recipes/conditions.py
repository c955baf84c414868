"""Conditions over the old and the new call. They are plain data, and have three values: true, false and unknown."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal

from msgspec import UNSET, Struct, field

Truth = bool | None
"""`None` is unknown."""

Side = Literal["old", "new"]


class RecipePart(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of everything that a recipe's file holds."""


class Condition(RecipePart, frozen=True, dict=True):
    """A test of one input (`old` or `new`, with `is` or `set`), or a combination (`all`, `any` or `not`)."""

    old: str | None = None
    new: str | None = None
    equals: Any = field(name="is", default=UNSET)
    set: bool | None = None
    default: Any = UNSET
    """What `is` compares when the call leaves the input out. Without it, an absent input equals only `null`."""
    all: tuple["Condition", ...] = ()
    any: tuple["Condition", ...] = ()
    negated: "Condition | None" = field(name="not", default=None)
    if_unknown: bool | None = None
    """What it counts as when the code does not tell. For where a wrong guess is harmless."""

    def __post_init__(self) -> None:
        tests_input = self.old is not None or self.new is not None
        forms = (self.old is not None, self.new is not None, bool(self.all), bool(self.any), self.negated is not None)
        if sum(forms) != 1:
            raise ValueError("A condition takes exactly one of `old`, `new`, `all`, `any` and `not`")
        if (self.equals is not UNSET) + (self.set is not None) != tests_input:
            raise ValueError("`old` and `new` take exactly one of `is` and `set`; `all`, `any` and `not` take neither")

    @cached_property
    def cache_key(self) -> str:
        """A condition cannot be its own key: it may hold a list, and Python takes `true` for `1`."""
        return repr(self)

    def inputs(self) -> Iterator[tuple[Side, str]]:
        """Every path that the condition reads."""
        if self.old is not None:
            yield "old", self.old
        if self.new is not None:
            yield "new", self.new
        for part in (*self.all, *self.any, *([self.negated] if self.negated else [])):
            yield from part.inputs()


class InputReading(Struct, frozen=True):
    """What is known of one input."""

    is_set: Truth
    value: Any = UNSET
    """Plain data, or `UNSET` when it cannot be known."""


InputReader = Callable[[Side, str], Iterable[InputReading]]
"""Gives one reading for each input that a path matches, and none when the call leaves it out."""


def holds(condition: Condition | None, read: InputReader) -> Truth:
    """No condition always holds. A path with a wildcard holds if it does for any match."""
    if condition is None:
        return True
    truth = _as_written(condition, read)
    return condition.if_unknown if truth is None else truth


def _as_written(condition: Condition, read: InputReader) -> Truth:
    if condition.all:
        return all_of(holds(part, read) for part in condition.all)
    if condition.any:
        return _any_of(holds(part, read) for part in condition.any)
    if condition.negated:
        return _negate(holds(condition.negated, read))
    readings = list(read(*next(condition.inputs())))
    if condition.set is not None:
        is_set = _any_of(reading.is_set for reading in readings)
        return is_set if condition.set else _negate(is_set)
    return _any_of(_equals(condition, reading) for reading in readings or [InputReading(is_set=False)])


def all_of(truths: Iterable[Truth]) -> Truth:
    return _negate(_any_of(_negate(truth) for truth in truths))


def _any_of(truths: Iterable[Truth]) -> Truth:
    seen = set(truths)
    return True if True in seen else None if None in seen else False


def _negate(truth: Truth) -> Truth:
    return None if truth is None else not truth


def same_value(left: Any, right: Any) -> bool:
    """Equality after Terraform's conversions, by which `"2"` is `2` and `"true"` is `true`."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_value(left[key], right[key]) for key in left)
    if isinstance(left, list | tuple) and isinstance(right, list | tuple):
        return len(left) == len(right) and all(map(same_value, left, right))
    return bool(_as_text(left) == _as_text(right))


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, int | float) else value


def _equals(condition: Condition, reading: InputReading) -> Truth:
    if reading.is_set is False:
        return same_value(None if condition.default is UNSET else condition.default, condition.equals)
    return None if reading.value is UNSET else same_value(reading.value, condition.equals)
