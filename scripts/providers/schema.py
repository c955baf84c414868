"""A resource type's schema, and objects that conform to it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.msgpack import Ext

from scripts.providers.wire import Message

UNKNOWN = Ext(0, b"\0")
# WAF's and QuickSight's blocks nest into hundreds of thousands of paths.
_MOST_PATHS = 1500
_NESTING = {1: "single", 2: "list", 3: "set", 4: "map", 5: "single"}

Values = Mapping[str, Any]
"""By path. A block is there, with one element, if its path has the value True."""


@dataclass
class Field:
    path: str
    kind: str
    """A primitive type's name, `dynamic`, `list`, `set`, `map` or `single`."""
    element: Any = None
    children: list["Field"] = field(default_factory=list)
    is_block: bool = False
    """Also true of an attribute that holds objects."""
    absent: Any = None
    is_cut: bool = False
    """The block lies so deep that its fields were left out."""
    most: int = 0
    required: bool = False
    optional: bool = True
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def is_argument(self) -> bool:
        return self.required or self.optional


def read_block(block: Message) -> list[Field]:
    """The block's fields, to the greatest depth that keeps their number within bounds."""
    fields = _fields(block, "", 1)
    for depth in range(2, 16):
        deeper = _fields(block, "", depth)
        count = len(list(walk(deeper)))
        if count > _MOST_PATHS or count == len(list(walk(fields))):
            break
        fields = deeper
    return fields


def _fields(block: Message, prefix: str, depth: int) -> list[Field]:
    fields = []
    for attribute in block.messages(2):
        found = _typed(prefix + attribute.text(1), json.loads(attribute.data(2)))
        found.required, found.optional, found.computed, found.sensitive, found.write_only = (
            bool(attribute.integer(number)) for number in (4, 5, 6, 7, 10)
        )
        fields.append(found)
    for nested in block.messages(3):
        path, kind = prefix + nested.text(1), _NESTING[nested.integer(3)]
        children = _fields(nested.message(2), f"{path}.", depth - 1) if depth > 1 else []
        absent: list[Any] | None = None if kind == "single" else []
        is_cut = depth == 1 and (2 in nested.message(2) or 3 in nested.message(2))
        fields.append(Field(path, kind, None, children, True, absent, is_cut, nested.integer(5), nested.integer(4) > 0))
    return fields


def _typed(path: str, type_: Any) -> Field:
    if isinstance(type_, str):
        return Field(path, type_)
    kind, element = ("single", type_) if type_[0] == "object" else type_
    if kind != "map" and element[0] == "object":
        return Field(path, kind, None, [_typed(f"{path}.{name}", inner) for name, inner in element[1].items()], True)
    return Field(path, kind, element)


def walk(fields: list[Field]) -> Iterator[Field]:
    for found in fields:
        yield found
        if found.is_argument:
            yield from walk(found.children)


def build(fields: list[Field], values: Values) -> dict[str, Any]:
    built = {}
    for found in fields:
        value = values.get(found.path)
        if value is None:
            value = found.absent
        elif found.is_block and value is True:
            value = build(found.children, values)
            value = value if found.kind == "single" else [value]
        built[found.name] = value
    return built


def value_at(value: Any, path: str) -> Any:
    """Looks into the first element of each block on the way."""
    for name in path.split("."):
        if isinstance(value, list):
            value = value[0] if value else None
        if not isinstance(value, dict):
            return value
        value = value.get(name)
    return value


def ancestors(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "."]
