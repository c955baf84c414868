"""Pushing shared defaults into each element. It comes first, so that the other edits see the merged elements."""

from collections.abc import Iterable

from bot.migration.translation.operations import Operation
from bot.migration.translation.paths import find, has_computed_key, path_of, steps_of
from bot.terraform.hcl.editing import Entry


def merge_defaults(operations: Iterable[Operation]) -> dict[Entry, str]:
    """Changes the matched entries in place. Gives the defaults that could not be merged, each with what to do."""
    unmerged = {}
    for operation in operations:
        if operation.edit.merge and operation.applies and (obstacle := _merge(operation)):
            advice = f"Merge it into each of `{operation.edit.into}` by hand, and pin the changed defaults there"
            unmerged[operation.match.entry] = f"{obstacle}. {advice}"
    return unmerged


def _merge(operation: Operation) -> str | None:
    defaults = operation.match.entry
    found = find(operation.scope, steps_of(operation.edit.into or ""))
    elements = [match.entry for match in found.matches]
    if defaults.text == "null" or (defaults.kind == "object" and not defaults.children):
        return None
    shared = defaults.children
    if operation.edit.merge_as:
        shared = [defaults.copy()]
        shared[0].set_key(operation.edit.merge_as)
    elif elements:
        found.hidden += [defaults] * _is_opaque(defaults)
    if opaque := [*found.hidden, *filter(_is_opaque, elements)]:
        return f"`{path_of(opaque[0])}` is built by an expression"
    for element in elements:
        missing = [default.copy() for default in shared if element.get(default.key or "") is None]
        if missing and element.children and any(element.children[0].above):
            element.children[0].above.insert(0, "")
        for position, default in enumerate(missing):
            element.add(default, position)
    return None


def _is_opaque(entry: Entry) -> bool:
    return entry.kind != "object" or any(map(has_computed_key, entry.children))
