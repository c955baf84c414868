"""Putting an entry at a path, making the objects on the way."""

from collections.abc import Sequence
from itertools import pairwise

from bot.migration.translation.paths import APPEND, child_at, path_of
from bot.terraform.hcl.editing import Entry

META_ARGUMENTS = frozenset({"source", "version", "count", "for_each", "providers", "depends_on"})


class BlockedError(Exception):
    """Something else is where the entry has to go."""


def place(entry: Entry, start: Entry, steps: Sequence[str]) -> None:
    """An entry that stays in its object keeps its position. Nothing changes if the way is blocked."""
    parent, missing = _deepest(start, steps)
    for step, following in pairwise(missing):
        group = Entry("list" if following == APPEND else "object")
        _append(parent, group, step)
        parent = group
    if parent is entry.parent and missing[-1] != APPEND:
        entry.set_key(missing[-1])
    else:
        entry.detach()
        _append(parent, entry, missing[-1])


def _deepest(start: Entry, steps: Sequence[str]) -> tuple[Entry, Sequence[str]]:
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


def _append(parent: Entry, entry: Entry, step: str) -> None:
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
