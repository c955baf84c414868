"""Adds the replacements that depend on values which the samples may not hit."""

import fnmatch
from collections.abc import Mapping
from pathlib import Path

import yaml
from msgspec.structs import replace

from bot.terraform.providers.resource_types import ResourceType
from scripts.providers.plugin import Plugin
from scripts.providers.schema import walk


def with_conditional(plugin: Plugin, types: Mapping[str, ResourceType]) -> dict[str, ResourceType]:
    listed = yaml.safe_load(Path(__file__).with_suffix(".yml").read_text())
    completed = dict(types)
    for name in types.keys() & listed.keys():
        arguments = [field.path for field in walk(plugin.schema(name)) if field.is_argument]
        matches = {pattern: fnmatch.filter(arguments, pattern) for pattern in listed[name]}
        for pattern in (pattern for pattern, paths in matches.items() if not paths):
            print(f"conditional.yml: {name} has no argument {pattern}")
        paths = frozenset().union(*matches.values())
        measured = types[name]
        completed[name] = replace(
            measured,
            forces=measured.forces - paths,
            may_force=measured.may_force | paths,
            likely=measured.likely | (measured.forces & paths),
        )
    return completed
