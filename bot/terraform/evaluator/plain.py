"""Python's own values, for code that has no use for types, terms and origins."""

from collections.abc import Iterable
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from typing import Final, TypeAlias

from bot.terraform.evaluator.expressions import Names
from bot.terraform.evaluator.lenient import LenientScope
from bot.terraform.evaluator.values import Term, Value
from bot.terraform.hcl.syntax import Expression


class Unknown(Enum):
    UNKNOWN = "unknown"

    def __bool__(self) -> bool:
        raise TypeError("an unknown value is neither true nor false")


UNKNOWN: Final = Unknown.UNKNOWN

Plain: TypeAlias = "str | int | float | bool | list[Plain] | dict[str, Plain] | Unknown | None"
"""A set is a list. A list or a map may have unknown elements."""

_LARGE = 256


def value_of(expression: Expression, scope: LenientScope | None = None, names: Names | None = None) -> Plain:
    return plain((scope or LenientScope()).evaluate(expression, names))


def plain(value: Value) -> Plain:
    try:
        return _of_large(value) if value.size > _LARGE else _plain(value)
    except (RecursionError, OverflowError):
        return UNKNOWN


def _plain(value: Value) -> Plain:
    data = value.data
    if isinstance(data, dict):
        return {key: plain(element) for key, element in data.items()}
    if isinstance(data, tuple):
        # Any two of a set's unknown elements may be one.
        return UNKNOWN if value.type.kind == "set" and not value.is_known else [*map(plain, data)]
    return UNKNOWN if isinstance(data, Term) else float(data) if isinstance(data, Fraction) else data


_of_large = lru_cache(maxsize=16)(_plain)
"""Every instance of a call may ask for the same large local."""


def is_known(value: Plain) -> bool:
    if isinstance(value, list | dict):
        return all(map(is_known, value.values() if isinstance(value, dict) else value))
    return value is not UNKNOWN


def equal(one: Plain, other: Plain) -> bool:
    """Unlike `==`, holds that `true` is not 1."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(equal, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(equal(one[key], other[key]) for key in one)
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def agreed(values: Iterable[Plain]) -> Plain:
    """What is the same in all of them. Unknown if there are none."""
    first, *others = list(values) or [UNKNOWN]
    if isinstance(first, dict):
        maps = [other for other in others if isinstance(other, dict) and other.keys() == first.keys()]
        if len(maps) == len(others):
            return {key: agreed(each[key] for each in (first, *maps)) for key in first}
    return first if all(equal(first, other) for other in others) else UNKNOWN


def as_text(value: Plain) -> str | Unknown:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else UNKNOWN
    return str(value) if isinstance(value, str | int) else UNKNOWN
