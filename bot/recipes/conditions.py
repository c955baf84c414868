"""Conditions over the old and the new call. They are plain data, and have three values: true, false and unknown."""

from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal

from msgspec import UNSET, Struct, field

Truth = bool | None
"""`None` is unknown."""

Side = Literal["old", "new"]


class RecipePart(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The base of everything that a recipe's file holds."""


class Condition(RecipePart, frozen=True, dict=True):
    """A test of one input (`old` or `new`, with `is`, `set`, `like` or `counts`), or a combination of others."""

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
    like: str | None = None
    """A pattern for a string: `*` is any text, `?` any character, and `[ab]` one of those."""
    counts: str | None = None
    """The path of a list, whose length the input equals."""

    def __post_init__(self) -> None:
        tests_input = self.old is not None or self.new is not None
        forms = (self.old is not None, self.new is not None, bool(self.all), bool(self.any), self.negated is not None)
        if sum(forms) != 1:
            raise ValueError("A condition takes exactly one of `old`, `new`, `all`, `any` and `not`")
        tests = [self.equals is not UNSET, *(test is not None for test in (self.set, self.like, self.counts))]
        if sum(tests) != tests_input:
            raise ValueError(
                "`old` and `new` take exactly one of `is`, `set`, `like` and `counts`; `all`, `any` and `not` take none"
            )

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
    side, path = next(condition.inputs())
    readings = list(read(side, path))
    if condition.like is not None:
        return _any_of(_is_like(reading, condition.like) for reading in readings)
    if condition.counts is not None:
        items = list(read(side, f"{condition.counts}.*"))
        return _any_of(_is_count(reading, items) for reading in readings)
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


def _is_like(reading: InputReading, pattern: str) -> Truth:
    return None if reading.value is UNSET else isinstance(reading.value, str) and fnmatchcase(reading.value, pattern)


def _is_count(reading: InputReading, items: list[InputReading]) -> Truth:
    """A list that is not written out reads as one item that may not be there."""
    is_unknown = reading.value is UNSET or any(item.is_set is None for item in items)
    return None if is_unknown else same_value(reading.value, len(items))


def _equals(condition: Condition, reading: InputReading) -> Truth:
    if reading.is_set is False:
        return same_value(None if condition.default is UNSET else condition.default, condition.equals)
    return None if reading.value is UNSET else same_value(reading.value, condition.equals)
