"""YAML into typed values, with errors that give the file, the line and a suggestion.

The wanted type decides what a bare word is, so `mode: off` is text, `enabled: off` is false, and `version: 6.10`
keeps its zero.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from bot.basics.errors import InputError
from bot.basics.masking import quotable
from bot.basics.suggestions import suggestion
from bot.basics.yaml_nodes import Items, Node, Pairs, Scalar, read_nodes

T = TypeVar("T")
YamlPath = tuple[str | int, ...]

_NULLS = {"", "~", "null", "Null", "NULL"}
_BOOLEANS = {"true": True, "false": False}
_BOOLEAN_WORDS = _BOOLEANS | {"yes": True, "on": True, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?[0-9]{0,30}\.[0-9]{1,30}([eE][-+]?[0-9]{1,2})?")
_ERROR_STEP = re.compile(r"\.([\w-]+)|\[(\d+)\]|\[\.\.\.\]")
_TYPE_NAMES = {
    "object": "a mapping",
    "array": "a list",
    "str": "text",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "null": "nothing",
}
_ANY = inspect.AnyType()
_FITS: dict[type, set[type]] = {
    bool: {inspect.BoolType},
    int: {inspect.IntType, inspect.FloatType},
    float: {inspect.FloatType},
}
_type_info: Callable[[Any], inspect.Type] = cache(inspect.type_info)
_SEQUENCES = (inspect.VarTupleType, inspect.ListType, inspect.FrozenSetType, inspect.SetType)


def load_yaml(data: bytes | str, kind: type[T], file: str) -> T:
    return YamlDocument(data, file).convert(kind)


class YamlDocument:
    """A parsed file. An empty one is an empty mapping."""

    def __init__(self, data: bytes | str, file: str) -> None:
        self.file = file
        self._root = read_nodes(data, file) or Pairs(1, {}, {})

    def plain(self) -> Any:
        """Dicts, lists and scalars, by the rules of YAML 1.2."""
        return self._value(self._root, _ANY)

    def convert(self, kind: type[T]) -> T:
        try:
            return msgspec.convert(self._value(self._root, _type_info(kind)), kind)
        except msgspec.ValidationError as error:
            raise self._explain(str(error)) from None

    def line(self, *place: str | int) -> int:
        """The line of a key or list item, or of the nearest thing around it that exists."""
        node, line = self._root, self._root.line
        for step in place:
            if isinstance(node, Pairs) and isinstance(step, str) and step in node.values:
                line = node.key_lines[step]
                node = node.values[step]
            elif isinstance(node, Items) and isinstance(step, int) and step < len(node.items):
                node = node.items[step]
                line = node.line
            else:
                break
        return line

    def error(self, reason: str, *place: str | int) -> InputError:
        return InputError(reason, file=self.file, line=self.line(*place))

    def _value(self, node: Node, wanted: inspect.Type) -> Any:
        options = _options(wanted)
        if isinstance(node, Scalar):
            return self._scalar(node, options)
        if isinstance(node, Items):
            item_type = next((option.item_type for option in options if isinstance(option, _SEQUENCES)), _ANY)
            return [self._value(item, item_type) for item in node.items]
        for option in options:
            if isinstance(option, inspect.StructType):
                return self._fields(node, option)
        value_type = next((option.value_type for option in options if isinstance(option, inspect.DictType)), _ANY)
        return {key: self._value(value, value_type) for key, value in node.values.items()}

    def _fields(self, node: Pairs, struct: inspect.StructType) -> dict[str, Any]:
        fields = {field.encode_name: field for field in struct.fields}
        values = {}
        for key, child in node.values.items():
            field = fields.get(key)
            if field is None and struct.forbid_unknown_fields:
                reason = f"`{quotable(key)}` is not a known key. {suggestion(key, fields)}"
                raise InputError(reason, file=self.file, line=node.key_lines[key])
            # A key whose entries are all commented out is as good as absent.
            if field is not None and (child != Scalar(child.line, "") or field.required):
                values[key] = self._value(child, field.type)
        return values

    def _scalar(self, node: Scalar, options: list[inspect.Type]) -> Any:
        kinds = {type(option) for option in options}
        value = node.text if node.quoted else _resolve(node.text)
        if inspect.BoolType in kinds and inspect.StrType not in kinds:
            return _BOOLEAN_WORDS.get(node.text.lower(), value)
        if value is None:
            return None
        choices = [choice for option in options if isinstance(option, inspect.LiteralType) for choice in option.values]
        if choices and kinds <= {inspect.LiteralType, inspect.NoneType}:
            return self._choice(node, {str(choice): choice for choice in choices})
        return node.text if inspect.StrType in kinds and not kinds & _FITS.get(type(value), set()) else value

    def _choice(self, node: Scalar, choices: dict[str, Any]) -> Any:
        if node.text not in choices:
            reason = f"`{quotable(node.text)}` is not allowed here. {suggestion(node.text, choices)}"
            raise InputError(reason, file=self.file, line=node.line)
        return choices[node.text]

    def _explain(self, message: str) -> InputError:
        reason, _, where = message.partition(" - at `$")
        place: list[str | int] = []
        for name, index in _ERROR_STEP.findall(where):
            if not name and not index:
                break
            place.append(name or int(index))
        reason = re.sub(r"`([a-z |]+)`", _name_types, reason) if reason.startswith("Expected") else reason
        reason = reason.replace("Object missing required field", "Needs the key")
        key = next((step for step in reversed(place) if isinstance(step, str)), None)
        return self.error((f"`{key}`: " if key else "") + reason[0].lower() + reason[1:], *place)


def _options(wanted: inspect.Type) -> list[inspect.Type]:
    if isinstance(wanted, inspect.Metadata):
        return _options(wanted.type)
    if isinstance(wanted, inspect.UnionType):
        return [option for member in wanted.types for option in _options(member)]
    return [wanted]


def _resolve(text: str) -> str | int | float | bool | None:
    if text in _NULLS:
        return None
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return _BOOLEANS.get(text.lower(), text)


def _name_types(names: re.Match[str]) -> str:
    return " or ".join(_TYPE_NAMES.get(name, name) for name in names[1].split(" | "))
