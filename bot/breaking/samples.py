"""Calls that suit the old module, as code before and after a bump: its own examples, and calls made of its inputs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from bot.basics.errors import InputError
from bot.breaking.model import Versions
from bot.drafting.dependencies import DECIDING
from bot.drafting.fields import Field
from bot.drafting.flow import INSTANCES
from bot.editing.files import PendingFiles
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.plain import Plain
from bot.terraform.hcl.syntax import Literal, Span
from bot.terraform.packages import Fetch, ModuleRequest, Package, Unread
from bot.terraform.tree import MemoryTree

_SOURCE = "git::https://release.invalid/module.git?ref="
"""It is never fetched. The forecast looks closest at the calls of modules that are not local."""


@dataclass(frozen=True)
class Sample:
    name: str
    """As it stands in a sentence."""
    before: Configuration
    after: Configuration
    directory: str
    is_written: bool
    """A person chose its values, so a validation that refuses them means something."""


def serving(versions: Versions, others: Fetch) -> Fetch:
    def fetch(request: ModuleRequest) -> Package | Unread:
        own = {f"{_SOURCE}old": versions.old, f"{_SOURCE}new": versions.new}
        return own.get(request.source.text) or others(request)

    return fetch


def is_of_the_release(source: str) -> bool:
    return source.startswith(_SOURCE)


def samples(versions: Versions, examples: list[str]) -> Iterator[Sample]:
    inputs = versions.comparison.old.inputs.keys
    required = {str(one): _made_up(one) for one in inputs if one.required}
    yield _call(versions, "a call with only the required inputs", required)
    for directory in examples:
        with suppress(InputError):  # An example that cannot be read is no caller.
            yield from _example(versions, directory)
    if switches := {str(one): _made_up(one) for one in inputs if _is_off(one)}:
        yield _call(versions, "a call that switches every resource on", required | switches)
    if blanks := {str(one): _made_up(one) for one in inputs if one.default in (None, "", [], {})}:
        yield _call(versions, "a call that fills every empty input", required | blanks)


def _is_off(field: Field) -> bool:
    decides = any(use.argument == INSTANCES and use.role in DECIDING for one in field.walk() for use in one.uses)
    return decides and (field.default is False or (field.default in (None, [], {}) and field.declared != "any"))


def _made_up(field: Field) -> Plain:
    match field.shape:
        case "bool":
            return True
        case "number":
            return 1
        case "list":
            return [_made_up(field.element) if field.element else str(field)]
        case "map":
            return {"key": _made_up(field.element) if field.element else str(field)}
        case "object":
            return {key.path[-1]: _made_up(key) for key in field.keys if key.required or field.declared != "object"}
    return {"key": _made_up(field.element)} if field.element else "-".join(field.path).replace("*", "each")


def _renamed(versions: Versions, age: str) -> dict[str, str]:
    """A caller follows a renamed input, so what is lost by not doing so is no second break."""
    moves = [one for one in versions.comparison.mappings if age == "new" and not one.doubt and len(one.old.path) == 1]
    known = versions.comparison.old.inputs.children
    heirs = {str(one.new): str(one.old) for one in moves if one.new and len(one.new.path) == 1}
    return {old: new for new, old in heirs.items() if new not in known}


def _call(versions: Versions, name: str, inputs: Mapping[str, Plain]) -> Sample:
    def code(age: str) -> Configuration:
        renamed = _renamed(versions, age)
        call = {renamed.get(name, name): value for name, value in inputs.items()} | {"source": _SOURCE + age}
        return Configuration(MemoryTree({"main.tf.json": json.dumps({"module": {"this": call}})}))

    return Sample(name, code("old"), code("new"), ".", is_written=False)


def _example(versions: Versions, directory: str) -> Iterator[Sample]:
    code = versions.old.code
    calls = [one for one in code.module(directory).calls if one.local_directory == versions.old.directory and one.block]
    sides = []
    for age in ("old", "new"):
        pending = PendingFiles(code)
        for call in calls:
            if isinstance(source := call.meta["source"].value, Literal) and "source" not in call.meta_written_in:
                pending.replace(call.file, source.span, f'"{_SOURCE}{age}"')
            for old, new in _renamed(versions, age).items():
                if (written := call.inputs.get(old)) and old not in call.written_in:
                    pending.replace(call.file, Span(written.span.start, written.span.start + len(old)), new)
        sides.append(code.with_files(pending.files()))
    if calls:
        yield Sample(f"the old `{versions.relative('old', directory)}`", sides[0], sides[1], directory, is_written=True)
