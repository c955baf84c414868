"""Terraform's JSON syntax, rewritten as HCL so that one reader serves both. Only what Stopbox reads is kept."""

import json
import re
from collections.abc import Iterator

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
_NESTED_LABEL_COUNTS = {"required_providers": 0, "cloud": 0, "workspaces": 0, "backend": 1}
_BARE = {("moved", "from"), ("moved", "to"), ("removed", "from"), ("import", "to"), ("variable", "type")}
_NAME = re.compile(r"[^\W\d][\w-]*")
_TEMPLATE_TOKEN = re.compile(r"\$\$\{|%%\{|[$%]\{|\\.|.", re.DOTALL)


class _Object(list[tuple[str, object]]):
    """JSON allows a key twice, and Terraform reads both."""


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
        loaded = json.loads(decode(data, file), object_pairs_hook=_Object, parse_int=float)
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
    if kind in ("terraform", "cloud", "backend") and name in _NESTED_LABEL_COUNTS:
        yield from _blocks(name, name, _NESTED_LABEL_COUNTS[name], value)
    elif (kind, name) in _BARE and isinstance(value, str):
        yield f"{name} = {value}"
    elif _NAME.fullmatch(name):
        yield f"{name} = {_value(value, templates=kind != 'variable')}"


def _value(value: object, *, templates: bool) -> str:
    match value:
        case _Object():
            pairs = (f"{_value(k, templates=templates)} = {_value(v, templates=templates)}" for k, v in value)
            return "{ " + ", ".join(pairs) + " }"
        case list():
            return "[" + ", ".join(_value(item, templates=templates) for item in value) + "]"
        case str():
            return _template(value) if templates else quote(value)
        case float() if value.is_integer():
            return str(int(value))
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
