"""One element for each item of an element's lists. Like merging, it comes before the edits that see its result."""

from collections.abc import Iterable, Iterator
from itertools import count

from bot.migration.translation.operations import Operation
from bot.terraform.hcl.editing import Entry


def split_elements(operations: Iterable[Operation]) -> list[Entry]:
    """Changes the matched maps in place, and gives the elements that it made."""
    made = []
    for operation in operations:
        element = operation.match.entry
        if operation.edit.split and operation.applies and element.key is not None and element.parent:
            made += _split(element, element.parent, operation.edit.by)
    return made


def _split(element: Entry, parent: Entry, names: tuple[str, ...]) -> list[Entry]:
    items = list(_items(element, names))
    if len(items) < 2:
        return []
    numbered = (f"{element.key}-{number}" for number in count(1))
    free_keys = (key for key in numbered if parent.get(key) is None)
    position = parent.children.index(element)
    copies = [_with_one_item(element, names, name, item) for name, item in items]
    for offset, copy in enumerate(copies, start=1):
        copy.above = []
        copy.set_key(next(free_keys))
        parent.add(copy, position + offset)
    element.detach(leave_comments=True)
    return copies


def _items(element: Entry, names: tuple[str, ...]) -> Iterator[tuple[str, int | None]]:
    """Each list's name with each position in it. A list that is not written out stays whole."""
    for name in names:
        value = element.get(name)
        if value and value.kind == "list":
            yield from ((name, position) for position in range(len(value.children)))
        elif value and value.text != "null":
            yield name, None


def _with_one_item(element: Entry, names: tuple[str, ...], kept: str, position: int | None) -> Entry:
    copy = element.copy()
    for value in [child for child in copy.children if child.key in names]:
        if value.key != kept:
            value.detach()
        elif position is not None:
            value.assign(Entry("list", children=[value.children[position]], inline=True))
    return copy
