"""JSON from a forge, as typed values. Forges send null for what is deleted, hidden or not yet known."""

from typing import TypeVar

import msgspec

T = TypeVar("T")


def decode(document: bytes | str | msgspec.Raw, shape: type[T]) -> T:
    """A null where `shape` has no room for one counts as absent. Raises msgspec's errors."""
    try:
        return msgspec.json.decode(document, type=shape)
    except msgspec.ValidationError:
        return msgspec.json.decode(msgspec.json.encode(_without_nulls(msgspec.json.decode(document))), type=shape)


def _without_nulls(value: object) -> object:
    if isinstance(value, dict):
        return {name: _without_nulls(inner) for name, inner in value.items() if inner is not None}
    if isinstance(value, list):
        return [_without_nulls(inner) for inner in value if inner is not None]
    return value
