"""Dotted paths into a call's inputs. `*` stands for every key of a map, or every item of a list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.terraform.hcl.editing import Entry

WILDCARD = "*"
APPEND = "+"

_STEP = re.compile(r"(?:\{[^{}]*\}|[^.{}])+")


@dataclass(frozen=True)
class Match:
    entry: Entry
    elements: tuple[Entry, ...] = ()
    """What each wildcard on the way stood for."""


@dataclass
class Found:
    matches: list[Match] = field(default_factory=list)
    hidden: list[Entry] = field(default_factory=list)
    """Values that the path leads into, but whose keys are not written out."""


def steps_of(path: str) -> list[str]:
    return _STEP.findall(path)


def is_path(path: str) -> bool:
    return bool(path) and ".".join(steps_of(path)) == path


def find(start: Match, steps: Sequence[str]) -> Found:
    found = Found([start])
    for step in steps:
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
        found.matches = reached
    return found


def child_at(entry: Entry, step: str) -> Entry | None:
    if entry.kind == "list" and step.isdecimal() and len(step) < 9:
        return entry.children[int(step)] if int(step) < len(entry.children) else None
    return entry.get(step)


def name_of(entry: Entry) -> str:
    """The entry's key, or its position where it has none."""
    if entry.key is not None or entry.parent is None:
        return entry.key or ""
    return str(entry.parent.children.index(entry))


def steps_to(entry: Entry) -> list[str]:
    return [*steps_to(entry.parent), name_of(entry)] if entry.parent else []


def path_of(entry: Entry) -> str:
    return ".".join(steps_to(entry))


def covers(pattern: str, path: str) -> bool:
    """Whether `path` is what `pattern` names, or lies inside it."""
    wanted, steps = steps_of(pattern), path.split(".")
    return len(wanted) <= len(steps) and all(a in (WILDCARD, b) for a, b in zip(wanted, steps, strict=False))


def has_computed_key(entry: Entry) -> bool:
    return entry.key is None and bool(entry.written_key)


def _hides(entry: Entry, step: str) -> bool:
    if entry.kind == "expression":
        return entry.text != "null"
    return step != WILDCARD and any(map(has_computed_key, entry.children))
