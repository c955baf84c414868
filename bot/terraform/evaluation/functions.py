"""Those of Terraform's functions that decide instance keys, sources and switches.

Each gives `UNKNOWN` for arguments that it does not recognise, so a gap here is never a wrong answer.
"""

import posixpath
import re
from collections.abc import Callable

from bot.terraform.evaluation.data_files import from_json, from_yaml
from bot.terraform.evaluation.values import (
    UNKNOWN,
    EvaluationError,
    Value,
    as_bool,
    as_list,
    as_number,
    as_set,
    as_text,
    equal,
    is_known,
)

_MAX_ELEMENTS = 1024
"""Terraform's own limit for `range`."""

_OF_ONE: dict[str, Callable[[Value], Value]] = {
    "toset": as_set,
    "tolist": as_list,
    "tostring": as_text,
    "tobool": as_bool,
    "tonumber": as_number,
    "tomap": lambda value: value if isinstance(value, dict) else UNKNOWN,
    "sensitive": lambda value: value,
    "nonsensitive": lambda value: value,
}
_OF_TEXT: dict[str, Callable[[str], Value]] = {
    "jsondecode": from_json,
    "yamldecode": from_yaml,
    "chomp": lambda text: text.rstrip("\r\n"),
    "lower": str.lower,
    "upper": str.upper,
    "trimspace": str.strip,
    "basename": lambda path: posixpath.basename(path.rstrip("/")),
    "dirname": lambda path: posixpath.normpath(posixpath.dirname(path)),
}
_OF_TWO_TEXTS: dict[str, Callable[[str, str], Value]] = {
    "trimprefix": str.removeprefix,
    "trimsuffix": str.removesuffix,
    "trim": str.strip,
    "startswith": str.startswith,
    "endswith": str.endswith,
    "strcontains": lambda text, part: part in text,
    "split": lambda separator, text: [*text.split(separator)] if separator else UNKNOWN,
}


def call_function(name: str, arguments: list[Value]) -> Value:
    match arguments:
        case [value] if name in _OF_ONE:
            return None if value is None else _OF_ONE[name](value)
        case [str(text)] if name in _OF_TEXT:
            return _OF_TEXT[name](text)
        case [str(first), str(second)] if name in _OF_TWO_TEXTS:
            return _OF_TWO_TEXTS[name](first, second)
    for family in (_of_maps, _of_lists, _of_elements, _of_texts):
        result = family(name, arguments)
        if result is not UNKNOWN:
            return result
    return UNKNOWN


def _of_maps(name: str, arguments: list[Value]) -> Value:
    match name, arguments:
        case "merge", _ if all(isinstance(each, dict | None) for each in arguments):
            return {key: value for each in arguments if isinstance(each, dict) for key, value in each.items()}
        case "keys", [dict(mapping)]:
            return [*sorted(mapping)]
        case "values", [dict(mapping)]:
            return [mapping[key] for key in sorted(mapping)]
        case "lookup", [dict(mapping), str(key), default]:
            return mapping.get(key, default)
        case "lookup", [dict(mapping), str(key)]:
            return mapping.get(key, UNKNOWN)
        case "zipmap", [list(keys), list(values)] if len(keys) == len(values) and as_set(keys) is not UNKNOWN:
            return dict(zip(map(str, keys), values, strict=True))
        case "length", [dict(sized) | list(sized) | frozenset(sized)]:
            return len(sized)
    return UNKNOWN


def _of_lists(name: str, arguments: list[Value]) -> Value:
    lists = [items for items in map(as_list, arguments) if items is not UNKNOWN]
    if len(lists) != len(arguments):
        return UNKNOWN
    joined = [item for items in lists for item in items]
    texts = [item for item in joined if isinstance(item, str)]
    match name:
        case "concat":
            return joined
        case "flatten":
            return _flatten(joined)
        case "setunion":
            return as_set(joined)
        case "distinct" if len(texts) == len(joined):
            return [*dict.fromkeys(texts)]
        case "sort" if len(texts) == len(joined):
            return [*sorted(texts)]
        case "compact" if len(texts) + joined.count(None) == len(joined):
            return [text for text in texts if text]
    return UNKNOWN


def _of_elements(name: str, arguments: list[Value]) -> Value:
    match name, arguments:
        case "contains", [list(items) | frozenset(items), wanted] if is_known(arguments):
            return any(equal(item, wanted) for item in items)
        case "element", [list(items), int(index)] if items and index >= 0:
            return items[index % len(items)]
        case "range", [int(stop)] if 0 <= stop <= _MAX_ELEMENTS:
            return [*range(stop)]
        case "range", [int(start), int(stop)] if 0 <= stop - start <= _MAX_ELEMENTS:
            return [*range(start, stop)]
        case "coalesce", _:
            for value in arguments:
                if value is not None and value != "":
                    return value
            raise EvaluationError
    return UNKNOWN


def _of_texts(name: str, arguments: list[Value]) -> Value:
    match name, arguments:
        case "length", [str(text)] if text.isascii():
            return len(text)
        case "join", [str(separator), items] if (listed := as_list(items)) is not UNKNOWN:
            return join_texts(listed, separator)
        case "replace", [str(text), str(old), str(new)] if old and not (len(old) > 1 and old[0] == old[-1] == "/"):
            return join_texts([*text.split(old)], new)
        case "format", [str(pattern), *values]:
            return _format(pattern, values)
    return UNKNOWN


def join_texts(values: list[Value], separator: str = "") -> Value:
    texts = [text for text in map(as_text, values) if text is not UNKNOWN]
    too_long = sum(map(len, texts)) + len(separator) * len(texts) > _MAX_ELEMENTS**2
    return UNKNOWN if too_long or len(texts) != len(values) else separator.join(texts)


def _format(pattern: str, values: list[Value]) -> Value:
    first, *pieces = re.split("%[sdv]", pattern)
    if len(pieces) != len(values) or "%" in "".join((first, *pieces)):
        return UNKNOWN
    return join_texts([first, *(part for pair in zip(values, pieces, strict=True) for part in pair)])


def _flatten(items: list[Value]) -> Value:
    flat: list[Value] = []
    for item in items:
        nested = as_list(item)
        inner = [item] if nested is UNKNOWN else _flatten(nested)
        # An unknown element may be a list, of any length.
        if item is UNKNOWN or not isinstance(inner, list):
            return UNKNOWN
        flat += inner
    return flat
