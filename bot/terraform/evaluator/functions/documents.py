"""JSON, YAML and CSV."""

import csv
import io
import json
import re
from fractions import Fraction
from functools import lru_cache
from typing import NoReturn

from bot.basics.errors import InputError
from bot.basics.yaml_nodes import Items, Node, Pairs, Scalar, read_nodes
from bot.terraform.evaluator.arithmetic import number_text
from bot.terraform.evaluator.conversion import convert, read_number
from bot.terraform.evaluator.functions.function import LIST, Function, UnsureError, check_length, of_text
from bot.terraform.evaluator.values import ANY, STRING, EvaluationError, Type, Value, known

_JSON_ESCAPES = {ord(one): f"\\u{ord(one):04x}" for one in "<>&\u2028\u2029"}
_YAML_WORDS = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("~ null", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_YAML_NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,99})?)")
_YAML_NUMBER_OR_TIME = re.compile(
    r"[-+]?(?:[0-9_]*+\.?[0-9_]*+(?:[eE][-+]?[0-9]+)?|0[xXoObB][-+0-9a-fA-F_]*|\.(?i:inf|nan))|[0-9]{4}-[0-9]{1,2}-.*"
)
_YAML_RARITY = re.compile(r"(?:^|[\s\[{,])(?:!|<<)|^%|\n(?:---|\.\.\.)", re.MULTILINE)
"""Tags, merges and further documents."""


def json_text(value: Value) -> str:
    data = value.data
    if isinstance(data, dict):
        return "{" + ",".join(f"{json_text(known(key))}:{json_text(data[key])}" for key in sorted(data)) + "}"
    if isinstance(data, tuple):
        return "[" + ",".join(map(json_text, data)) + "]"
    if isinstance(data, int | Fraction) and not isinstance(data, bool):
        return number_text(data)
    return json.dumps(data, ensure_ascii=False).translate(_JSON_ESCAPES)


def _jsonencode(value: Value) -> Value | None:
    return known(json_text(value)).made_of(value) if value.is_known else None


def _refuse(_: str) -> NoReturn:
    raise EvaluationError("a string is not valid JSON")


def _object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) != len(pairs):
        raise UnsureError("a key is there twice")
    return found


@lru_cache(maxsize=16)
def _jsondecode(text: str) -> Value:
    try:
        data = json.loads(
            text, parse_int=read_number, parse_float=read_number, parse_constant=_refuse, object_pairs_hook=_object
        )
        json.dumps(data, ensure_ascii=False, default=repr).encode()
    except UnicodeError:
        raise UnsureError("a string has half of a character") from None
    except ValueError:
        _refuse(text)
    return known(data)


@lru_cache(maxsize=16)
def _yamldecode(text: str) -> Value:
    try:
        node = read_nodes(text, "")
    except InputError:
        node = None
    # What precedes the first document is no second one.
    body = re.sub(r"\A(?:[ \t]*+(?:#.*+)?\r?\n)*+---", "", text)
    if node is None or _YAML_RARITY.search(body):
        raise UnsureError("Terraform may read this YAML in another way")
    return known(_from_yaml(node))


def _from_yaml(node: Node) -> object:
    if isinstance(node, Items):
        return [*map(_from_yaml, node.items)]
    if isinstance(node, Pairs):
        # Whether a key was quoted is not kept, and an unquoted `on` becomes "true".
        if any(convert(known(_from_yaml(Scalar(0, key))), STRING).data != key for key in node.values):
            raise UnsureError("a key may not be a string")
        return {key: _from_yaml(inner) for key, inner in node.values.items()}
    if node.quoted or node.text in ("-", "+", "."):
        return node.text
    if node.text in _YAML_WORDS:
        return _YAML_WORDS[node.text]
    if _YAML_NUMBER.fullmatch(node.text):
        return read_number(node.text)
    if node.text[0] in "+-.0123456789" and _YAML_NUMBER_OR_TIME.fullmatch(node.text):
        raise UnsureError("a number or a time is written in a rare way")
    return node.text


def _csvdecode(text: str) -> Value:
    try:
        lines = [row for row in csv.reader(io.StringIO(text.replace("\r\n", "\n")), strict=True) if row]
    except csv.Error:
        raise UnsureError("Terraform may read this CSV in another way") from None
    if '"' in re.sub(r'(?<![^,\n])"(?:[^"]++|"")*+"', "", text) or "\r" in text.replace("\r\n", ""):
        raise UnsureError("Terraform may read this CSV in another way")
    if not lines or len(set(lines[0])) < len(lines[0]) or any(len(row) != len(lines[0]) for row in lines):
        raise EvaluationError("CSV needs a header, and as many fields in each line")
    names, *rows = lines
    check_length(len(rows) * sum(map(len, names)))
    type = Type("list", Type("object", attributes=dict.fromkeys(names, STRING)))
    return convert(known([dict(zip(names, row, strict=True)) for row in rows]), type)


FUNCTIONS = {
    "csvdecode": of_text(_csvdecode, returns=LIST),
    "jsondecode": of_text(_jsondecode, returns=ANY),
    "jsonencode": Function(_jsonencode, (ANY,), returns=STRING, takes_values=True, is_set=True),
    "yamldecode": of_text(_yamldecode, returns=ANY),
    # Its layout is that of one library, which folds and quotes in its own way.
    "yamlencode": Function(lambda _: None, (ANY,), returns=STRING, takes_values=True, is_set=True),
}
