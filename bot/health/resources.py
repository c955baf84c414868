"""The resources that a workspace really has, from `terraform show -json` of its state or of a plan."""

import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from bot.basics.compression import unpacked
from bot.basics.errors import InputError
from bot.terraform.address import Address, parse_address
from bot.terraform.plans.cleaning import clean, text_of
from bot.terraform.plans.refusals import MAX_BYTES, binary_kind

_SEND = "pass the output of `terraform show -json`, after the apply"
# Wrappers such as setup-terraform's print lines of their own around the document.
_OPENING = re.compile(r'^[ \t]*(\{)\s*"', re.MULTILINE)


class AwsResource(Struct, frozen=True):
    """Of its values, only those that say where it is in AWS and what it should run."""

    address: Address
    name: str | None
    cluster: str | None
    region: str | None
    task_definition: str | None


class _Values(Struct):
    name: Any = None
    cluster: Any = None
    cluster_name: Any = None
    region: Any = None
    task_definition: Any = None
    arn: Any = None
    id: Any = None


class _Resource(Struct):
    address: str
    deposed_key: str | None = None
    values: _Values | None = None


class _Module(Struct):
    resources: list[_Resource] = []
    child_modules: list["_Module"] = []


class _Root(Struct):
    root_module: _Module | None = None


class _Shown(Struct):
    format_version: str
    values: _Root | None = None
    planned_values: _Root | None = None


def read_resources(data: bytes, file: str) -> list[AwsResource]:
    data = unpacked(data, MAX_BYTES, file)
    if len(data) > MAX_BYTES:
        raise InputError(f"this is larger than the limit of {MAX_BYTES >> 20} MB", file=file)
    if kind := binary_kind(data):
        raise InputError(f"this is {kind}; {_SEND}", file=file)
    try:
        shown = _decode(data)
        root = shown.planned_values or shown.values
        return list(_resources(root.root_module)) if root and root.root_module else []
    except (ValueError, RecursionError, InputError):
        raise InputError(f"this is not a whole state or plan as `show -json` writes it; {_SEND}", file=file) from None


def _decode(data: bytes) -> _Shown:
    try:
        return msgspec.json.decode(data, type=_Shown)
    except ValueError:
        text = clean(text_of(data))
    opening = _OPENING.search(text)
    document, _ = json.JSONDecoder().raw_decode(text, opening.start(1) if opening else 0)
    return msgspec.convert(document, _Shown)


def _resources(module: _Module) -> Iterator[AwsResource]:
    for resource in module.resources:
        address = parse_address(resource.address)
        if address.mode == "managed" and not resource.deposed_key:
            values = resource.values or _Values()
            yield AwsResource(
                address,
                name=_text(values.name),
                cluster=_text(values.cluster or values.cluster_name),
                region=_text(values.region) or _region_in(values.arn) or _region_in(values.id),
                task_definition=_text(values.task_definition),
            )
    for child in module.child_modules:
        yield from _resources(child)


def _text(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def _region_in(arn: object) -> str | None:
    found = re.match(r"arn:[^:]+:[^:]+:([^:]+):", _text(arn) or "")
    return found[1] if found else None
