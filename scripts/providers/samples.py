"""Values to try for each argument: valid ones, where the provider's validation gives them away."""

import re
from collections.abc import Callable
from typing import Any

from scripts.providers.schema import Field, Values, ancestors

_TIME = ("2030-01-01T00:00:00Z", "2031-01-01T00:00:00Z")
# Each pair rises, so that one direction is a downgrade or a shrinking.
_STRINGS = [
    ("sample1", "sample2"),
    ("arn:aws:iam::123456789012:role/sample1", "arn:aws:iam::123456789012:role/sample2"),
    ('{"Id":"1"}', '{"Id":"2"}'),
    ("10.0.0.0/24", "10.0.0.0/16"),
    ("123456789012", "123456789013"),
    _TIME,
    ("1h", "2h"),
    ('[{"name":"sample1"}]', '[{"name":"sample2"}]'),
    ("0644", "0755"),
    ("7.1", "7.2"),
    ("https://127.0.0.1/1", "https://127.0.0.1/2"),
    ("s3://sample/1", "s3://sample/2"),
]
_VERSIONS = ("7.1", "7.2")
# These types refuse every plan without such values, and their validation does not name them.
_KNOWN: dict[str, dict[str, tuple[str, ...]]] = {
    "aws_elasticache_cluster": {"engine": ("memcached", "redis"), "engine_version": ("1.6.6", "1.6.17")},
    "tls_locally_signed_cert": {"validity_end_time": _TIME},
    "tls_self_signed_cert": {"validity_end_time": _TIME},
}
_CHOICES = re.compile(r"(?:one of:?|Valid Values:) \[(.*?)\]")
_NOT_ABOUT_THE_VALUE = re.compile(r"(?i)conflict|combination|missing required|read-only|unconfigurable")

Validate = Callable[[Values], list[tuple[str, str]]]


def samples(name: str, fields: list[Field], validate: Validate) -> dict[str, list[Any]]:
    """At least two values for each attribute. A block has the one value True."""
    strings = _strings(fields, validate) | _KNOWN.get(name, {})
    return {field.path: _values(field, strings.get(field.path, _STRINGS[0])) for field in fields}


def _strings(fields: list[Field], validate: Validate) -> dict[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    pending = [field for field in fields if "string" in (field.kind, field.element)]
    blocks = {field.path: True for field in fields if field.is_block and field.is_argument}
    for pair in _STRINGS:
        if not pending:
            break
        errors = validate(blocks | {field.path: _values(field, pair)[0] for field in pending})
        errors = [(path, text) for path, text in errors if not _NOT_ABOUT_THE_VALUE.search(text)]
        for field in pending:
            complaints = " ".join(_about(field, errors))
            if listed := _CHOICES.search(complaints):
                choices = re.findall(r'"([^"]+)"', listed[1]) or listed[1].split()
                found[field.path] = (*choices, *pair)[: max(2, len(choices))]
            elif not complaints:
                found[field.path] = _VERSIONS if "version" in field.name and pair == _STRINGS[0] else pair
        pending = [field for field in pending if field.path not in found]
    return found


def _about(field: Field, errors: list[tuple[str, str]]) -> list[str]:
    # An error's path ends at a set, and its text names the rest.
    above = ancestors(field.path)
    name = re.compile(rf"\.{field.name}\s")
    return [text for path, text in errors if path == field.path or (path in above and name.search(text))]


def _values(field: Field, strings: tuple[str, ...]) -> list[Any]:
    if field.is_block:
        return [True]
    return _of_type(field.kind if field.element is None else [field.kind, field.element], strings)


def _of_type(type_: Any, strings: tuple[str, ...]) -> list[Any]:
    match type_:
        case "string":
            return list(strings)
        case "number":
            return [10, 20]
        case "bool":
            return [False, True]
        case ["map", element]:
            return [{"key": value} for value in _of_type(element, strings)]
        case ["list" | "set", element]:
            return [[value] for value in _of_type(element, strings)]
        case ["object", attributes]:
            return [{name: _of_type(inner, strings)[index] for name, inner in attributes.items()} for index in (0, 1)]
    return [[b'"string"', f"{value}"] for value in strings]  # A dynamic value carries its type.
