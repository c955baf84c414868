"""Values that may be unknown, in whole or in part."""

from collections.abc import Iterable
from enum import Enum
from typing import Final, TypeAlias


class Unknown(Enum):
    UNKNOWN = "unknown"

    def __bool__(self) -> bool:
        raise TypeError("an unknown value is neither true nor false")


UNKNOWN: Final = Unknown.UNKNOWN

Value: TypeAlias = "str | int | float | bool | list[Value] | dict[str, Value] | frozenset[str] | Unknown | None"
"""A set is a set of strings, as `for_each` needs. A list or a map may have unknown elements."""


class EvaluationError(Exception):
    """Terraform would certainly fail here, so `try` goes on to its next argument."""


def is_known(value: Value) -> bool:
    if isinstance(value, list | dict):
        return all(map(is_known, value.values() if isinstance(value, dict) else value))
    return value is not UNKNOWN


def equal(one: Value, other: Value) -> bool:
    """Unlike `==`, holds that `true` is not 1."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(equal, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(equal(one[key], other[key]) for key in one)
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def agreed(values: Iterable[Value]) -> Value:
    """What is the same in all of them. Unknown if there are none."""
    first, *others = list(values) or [UNKNOWN]
    if isinstance(first, dict):
        maps = [other for other in others if isinstance(other, dict) and other.keys() == first.keys()]
        if len(maps) == len(others):
            return {key: agreed(each[key] for each in (first, *maps)) for key in first}
    return first if all(equal(first, other) for other in others) else UNKNOWN


def as_text(value: Value) -> str | Unknown:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() and abs(value) < 2**53 else UNKNOWN
    return str(value) if isinstance(value, str | int) else UNKNOWN


def as_bool(value: Value) -> bool | Unknown:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value, UNKNOWN)
    return value if isinstance(value, bool) else UNKNOWN


def as_number(value: Value) -> int | float | Unknown:
    if isinstance(value, str) and value.isascii() and value.removeprefix("-").isdigit() and len(value) < 19:
        return int(value)
    return value if isinstance(value, int | float) and not isinstance(value, bool) else UNKNOWN


def as_list(value: Value) -> list[Value] | Unknown:
    if isinstance(value, frozenset):
        return [*sorted(value)]
    return value if isinstance(value, list) else UNKNOWN


def as_set(value: Value) -> frozenset[str] | Unknown:
    items = as_list(value)
    if items is UNKNOWN:
        return UNKNOWN
    texts = [item for item in items if isinstance(item, str)]
    return frozenset(texts) if len(texts) == len(items) else UNKNOWN
