"""Defaults that changed, and whether a recipe can pin the old one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from bot.drafting.fields import Field
from bot.drafting.inputs import EditScope
from bot.drafting.protections import protects
from bot.drafting.scoring import is_reshaped
from bot.recipes.syntax import PLACEHOLDER
from bot.terraform.evaluator.plain import Plain, as_text, equal, is_known

PROTECTION = "that would switch a new protection off"

_LONGEST_VALUE = 2_000
_RELEASE = re.compile(r"(?<=\w[:@/-])v?\d+\.\d+\.\d+")
"""The version in an image's tag or an artifact's name."""


@dataclass(frozen=True)
class ChangedDefault:
    old: Field
    new: Field
    obstacle: str
    """Why it is not pinned. Empty if it is."""


def changed_defaults(scope: EditScope) -> Iterator[ChangedDefault]:
    """Of several old names for one new input, that with a default speaks for all, or else the one that stays."""
    olds = defaultdict(list)
    for mapping in scope.mappings:
        if mapping.new and not mapping.doubt:
            olds[mapping.new].append(mapping)
    for new, mappings in olds.items():
        old = min(mappings, key=lambda one: (one.old.default is None, one.moves)).old
        if _has_changed(old, new):
            yield ChangedDefault(old, new, _obstacle(scope, old, new))


def can_be_pinned(value: Plain) -> bool:
    """A recipe would read a word in braces as a placeholder."""
    return is_known(value) and len(repr(value)) <= _LONGEST_VALUE and not any(map(PLACEHOLDER.search, _texts(value)))


def _has_changed(old: Field, new: Field) -> bool:
    if old.required or not is_known(old.default):
        return False
    if new.required:
        return not _is_empty(old.default)
    if not is_known(new.default) or _is_same(old.default, new.default):
        return False
    # Keys often leave their default to a sub-module or the provider, where it cannot be seen.
    return len(old.path) == 1 or not _is_empty(new.default)


def _obstacle(scope: EditScope, old: Field, new: Field) -> str:
    value = old.default
    if old.sensitive or new.sensitive:
        return "it is sensitive"
    has_keys = any(isinstance(one, dict | list) for one in (value if isinstance(value, list) else [value]))
    if is_reshaped(old, new) or has_keys or not can_be_pinned(value):
        return "the old value may not suit the new input"
    if isinstance(value, str) and isinstance(new.default, str) and _is_other_release(value, new.default):
        return "it names a release, which is likely meant to move with the module"
    if value is None and not new.keeps_null:
        return "null would get the new default too"
    if value is False and new.default is None:
        return "it is most likely off either way"
    holders = (each for each in scope.new.nested_keys() if each is not new and new.path[: len(each.path)] == each.path)
    if len(old.path) - len(scope.old.path) > 1 or any(each.default is None for each in holders):
        return "setting it would switch on the object that holds it"
    return PROTECTION if not new.required and protects(str(new), value, new.default) else ""


def _is_other_release(old: str, new: str) -> bool:
    return _RELEASE.sub("", old) == _RELEASE.sub("", new)


def _is_same(old: Plain, new: Plain) -> bool:
    if isinstance(old, str | int | float) and isinstance(new, str | int | float):
        return old == new or as_text(old) == as_text(new)
    return equal(old, new) or (_is_empty(old) and _is_empty(new))


def _is_empty(value: Plain) -> bool:
    return value is None or value in ("", [], {})


def _texts(value: Plain) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif isinstance(value, str):
        yield value
