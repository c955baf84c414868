"""Dotted paths into a call's inputs. `*` stands for every key of a map, or every item of a list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from bot.recipes.syntax import APPEND, WILDCARD, steps_of
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.module import META_ARGUMENTS

ANY_KEY = "\0"
"""Starts the key of an element that stands in for all those that a `for` expression makes."""


@dataclass(frozen=True)
class Match:
    entry: EditableValue
    elements: tuple[EditableValue, ...] = ()
    """What each wildcard on the way stood for."""


@dataclass
class Found:
    matches: list[Match] = field(default_factory=list)
    hidden: list[EditableValue] = field(default_factory=list)
    """Values that the path leads into, but whose keys are not written out."""
    rest: dict[EditableValue, Sequence[str]] = field(default_factory=dict)
    """The steps that were left at each of them."""


def find(start: Match, steps: Sequence[str]) -> Found:
    found = Found([start])
    for at, step in enumerate(steps):
        reached: list[Match] = []
        for match in found.matches:
            entry = match.entry
            if step == WILDCARD:
                reached += [Match(child, (*match.elements, child)) for child in entry.children]
            elif child := child_at(entry, step):
                reached.append(Match(child, match.elements))
                continue
            if _hides(entry, step):
                found.hidden.append(entry)
                found.rest[entry] = steps[at:]
        found.matches = reached
    return found


def child_at(entry: EditableValue, step: str) -> EditableValue | None:
    if entry.kind == "list" and step.isdecimal() and len(step) < 9:
        return entry.children[int(step)] if int(step) < len(entry.children) else None
    return entry.get(step)


def name_of(entry: EditableValue) -> str:
    """The entry's key, or its position where it has none."""
    if entry.key is not None or entry.parent is None:
        return entry.key or ""
    return str(entry.position())


def steps_to(entry: EditableValue) -> list[str]:
    return [*steps_to(entry.parent), name_of(entry)] if entry.parent else []


def path_of(entry: EditableValue) -> str:
    return ".".join(steps_to(entry))


def dotted(*steps: str) -> str:
    return ".".join(step for step in steps if step)


def shown(text: str) -> str:
    """With `*` for each element that stands in for many."""
    return re.sub(rf"{ANY_KEY}[\d-]+", WILDCARD, text)


def covers(pattern: str, path: str) -> bool:
    """Whether `path` is what `pattern` names, or lies inside it."""
    wanted, steps = steps_of(pattern), path.split(".")
    return len(wanted) <= len(steps) and all(a in (WILDCARD, b) for a, b in zip(wanted, steps, strict=False))


def has_computed_key(entry: EditableValue) -> bool:
    return entry.key is None and bool(entry.written_key)


def _hides(entry: EditableValue, step: str) -> bool:
    if entry.kind == "expression":
        return entry.text != "null"
    return step != WILDCARD and any(has_computed_key(one) or ANY_KEY in (one.key or "") for one in entry.children)


class BlockedError(Exception):
    """Something else is where the entry has to go."""


def place(entry: EditableValue, start: EditableValue, steps: Sequence[str]) -> None:
    """An entry that stays in its object keeps its position. Nothing changes if the way is blocked."""
    parent, missing = _deepest(start, steps)
    for step, following in pairwise(missing):
        group = EditableValue("list" if following == APPEND else "object")
        _append(parent, group, step)
        parent = group
    if parent is entry.parent and missing[-1] != APPEND:
        entry.set_key(missing[-1])
    else:
        entry.detach()
        _append(parent, entry, missing[-1])


def _deepest(start: EditableValue, steps: Sequence[str]) -> tuple[EditableValue, Sequence[str]]:
    parent = start
    for at, step in enumerate(steps):
        child = child_at(parent, step)
        if child is None and parent.kind != ("list" if step == APPEND else "object"):
            raise BlockedError(
                f"`{path_of(parent)}` is not written out as {'a list' if step == APPEND else 'an object'}"
            )
        if child is None:
            return parent, steps[at:]
        parent = child
    raise BlockedError(f"`{path_of(parent)}` is already set")


def _append(parent: EditableValue, entry: EditableValue, step: str) -> None:
    entry.set_key(None if step == APPEND else step)
    position = len(parent.children)
    if parent.parent is None:
        while position > 1 and parent.children[position - 1].key in ("depends_on", "providers"):
            position -= 1
        previous = parent.children[position - 1] if position else None
        if entry.kind == "object" or (previous and (previous.kind == "object" or previous.key in META_ARGUMENTS)):
            entry.above.insert(0, "")
        if position < len(parent.children):
            parent.children[position].above.insert(0, "")
    parent.add(entry, position)
