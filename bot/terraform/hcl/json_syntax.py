"""Terraform's JSON syntax, rewritten as HCL so that one reader serves both. Only what Stopbox reads is kept."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.terraform.address import quote
from bot.terraform.hcl.limits import check_size, nested_too_deeply

LABELS_OF_BLOCKS = {"resource": 2, "data": 2, "output": 1}
"""Those that are read apart from the rest of a module."""
_LABEL_COUNTS = {
    "module": 1,
    "variable": 1,
    "provider": 1,
    "include": 0,
    "locals": 0,
    "moved": 0,
    "removed": 0,
    "import": 0,
    "terraform": 0,
}
_SETTINGS = {"required_providers": 0, "cloud": 0, "workspaces": 0, "backend": 1}
_NESTED_LABEL_COUNTS = {
    **dict.fromkeys(("terraform", "cloud", "backend"), _SETTINGS),
    "resource": {"lifecycle": 0, "connection": 0, "provisioner": 1},
    "data": {"lifecycle": 0},
    "removed": {"lifecycle": 0},
    "lifecycle": {"precondition": 0, "postcondition": 0},
    "output": {"precondition": 0},
    "dynamic": {"content": 0},
}
"""By the block that they are in. Without a provider's schema, any other block looks like an attribute."""
_MAY_HOLD_DYNAMIC = ("resource", "data", "content", "nested")
_REFERENCES = {
    *((kind, "depends_on") for kind in ("resource", "data", "module", "output")),
    *((kind, "provider") for kind in ("resource", "data")),
    ("lifecycle", "ignore_changes"),
    ("lifecycle", "replace_triggered_by"),
    ("dynamic", "iterator"),
}
_REFERENCE = re.compile(r'[A-Za-z_][\w-]*+(?:\.[\w-]++|\[(?:[\w.]++|"[^"\\\n$%]*+")\])*+', re.ASCII)
_BARE = {("moved", "from"), ("moved", "to"), ("removed", "from"), ("import", "to"), ("variable", "type")}
_NAME = re.compile(r"[^\W\d][\w-]*")
_TEMPLATE_TOKEN = re.compile(r"\$\$\{|%%\{|[$%]\{|\\.|.", re.DOTALL)


class _Object(list[tuple[str, object]]):
    """JSON allows a key twice, and Terraform reads both."""


class _Number(NamedTuple):
    text: str


def configuration_as_hcl(data: bytes, file: str) -> str:
    lines: list[str] = []
    try:
        for kind, content in _members(_load(data, file)):
            if kind in _LABEL_COUNTS:
                lines += _blocks(kind, kind, _LABEL_COUNTS[kind], content)
            elif kind == "inputs":
                lines.append(f"inputs = {_value(content, templates=True)}")
    except RecursionError:
        raise nested_too_deeply(file) from None
    return "\n".join(lines) + "\n"


def resources_as_hcl(data: bytes, file: str) -> str:
    """Apart from the rest, since they are most of a generated file and are seldom needed."""
    try:
        members = ((kind, content) for kind, content in _members(_load(data, file)) if kind in LABELS_OF_BLOCKS)
        lines = (line for kind, content in members for line in _blocks(kind, kind, LABELS_OF_BLOCKS[kind], content))
        return "".join(f"{line}\n" for line in lines)
    except RecursionError:
        raise nested_too_deeply(file) from None


def variables_as_hcl(data: bytes, file: str) -> str:
    try:
        values = dict(_members(_load(data, file)))
        return "".join(
            f"{name} = {_value(values[name], templates=False)}\n" for name in values if _NAME.fullmatch(name)
        )
    except RecursionError:
        raise nested_too_deeply(file) from None


def _load(data: bytes, file: str) -> _Object:
    check_size(data, file)
    try:
        loaded = json.loads(decode(data, file), object_pairs_hook=_Object, parse_int=_Number, parse_float=_Number)
    except json.JSONDecodeError as error:
        raise InputError(f"is not valid JSON: {error.msg.lower()}", file=file, line=error.lineno) from None
    if not isinstance(loaded, _Object):
        raise InputError("must hold one JSON object", file=file, line=1)
    return loaded


def _members(content: object) -> Iterator[tuple[str, object]]:
    if isinstance(content, _Object):
        yield from ((name, value) for name, value in content if name != "//")
    elif isinstance(content, list):
        for item in content:
            yield from _members(item)


def _blocks(kind: str, header: str, labels: int, content: object) -> Iterator[str]:
    if labels:
        for label, inner in _members(content):
            yield from _blocks(kind, f"{header} {quote(label)}", labels - 1, inner)
    elif isinstance(content, _Object):
        yield f"{header} {{"
        for name, value in _members(content):
            yield from _member(kind, name, value)
        yield "}"
    elif isinstance(content, list):
        for item in content:
            yield from _blocks(kind, header, 0, item)


def _member(kind: str, name: str, value: object) -> Iterator[str]:
    if name in _NESTED_LABEL_COUNTS.get(kind, ()):
        yield from _blocks(name, name, _NESTED_LABEL_COUNTS[kind][name], value)
    elif kind in _MAY_HOLD_DYNAMIC and _is_dynamic(name, value):
        yield from _blocks(name, name, 1, value)
    elif kind in _MAY_HOLD_DYNAMIC and _NAME.fullmatch(name) and _holds_dynamic(value):
        yield from _blocks("nested", name, 0, value)
    elif (kind, name) in _REFERENCES:
        yield f"{name} = {_references(value)}"
    elif (kind, name) in _BARE and isinstance(value, str):
        yield f"{name} = {value}"
    elif _NAME.fullmatch(name):
        yield f"{name} = {_value(value, templates=kind != 'variable')}"


def _is_dynamic(name: str, value: object) -> bool:
    return name == "dynamic" and any(
        {"for_each", "content"} <= dict(_members(one)).keys() for _, one in _members(value)
    )


def _holds_dynamic(value: object) -> bool:
    """Then it is a block."""
    return any(_is_dynamic(name, inner) or _holds_dynamic(inner) for name, inner in _members(value))


def _references(value: object) -> str:
    if isinstance(value, list) and not isinstance(value, _Object):
        return "[" + ", ".join(map(_references, value)) + "]"
    return value if isinstance(value, str) and _REFERENCE.fullmatch(value) else _value(value, templates=True)


def _value(value: object, *, templates: bool) -> str:
    match value:
        case _Object():
            pairs = (f"{_value(k, templates=templates)} = {_value(v, templates=templates)}" for k, v in value)
            return "{ " + ", ".join(pairs) + " }"
        case list():
            return "[" + ", ".join(_value(item, templates=templates) for item in value) + "]"
        case str():
            return _template(value) if templates else quote(value)
        case _Number(text=text):
            return text.removesuffix(".0")
    return json.dumps(value)


def _template(text: str) -> str:
    """Quotes the literal parts, and leaves what is inside `${}` as it is."""
    pieces = []
    inside: list[str] = []
    for token in _TEMPLATE_TOKEN.findall(text):
        in_string = bool(inside) and inside[-1] == '"'
        pieces.append(token if inside or (token.endswith("{") and token[0] in "$%") else quote(token)[1:-1])
        if token in ("${", "%{") or (inside and not in_string and token in '{"'):
            inside.append(token[-1])
        elif inside and token == ('"' if in_string else "}"):
            inside.pop()
    return '"' + "".join(pieces) + '"'
