"""The edits that change a value where it stands. Merging and splitting come first, so the others see their result."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import count

from msgspec import UNSET

from bot.recipes.conditions import same_value
from bot.recipes.syntax import steps_of
from bot.terraform.address import quote
from bot.terraform.hcl.editing import EditableValue, from_plain
from bot.terraform.hcl.tokens import is_enclosed, tokenize, without_needless_quotes
from bot.translation.bridges import PLAIN_KEY, Bridge
from bot.translation.matching import InputOperation, Translation
from bot.translation.paths import Match, find, has_computed_key, path_of
from bot.translation.placeholders import UnfilledError

_NOT_WRITTEN_OUT = "it is built by an expression"
_REFERENCE = re.compile(r"[\w.-]+")
_OPPOSITES = {"true": "false", "false": "true"}


class Reshaper:
    def __init__(self, translation: Translation, chosen_keys: Mapping[str, str]) -> None:
        self._translation = translation
        self._chosen_keys = chosen_keys
        self.verbs: dict[str, tuple[Callable[[InputOperation, EditableValue], None], str]] = {
            "to_map": (self._to_map, "must become a map"),
            "to_list": (self._to_list, "must become a list"),
            "key_of": (self._key_of, "must name a key and no longer a position"),
            "replace": (self._replace, "has a value whose meaning changes"),
            "invert": (self._invert, "now means the opposite"),
            "trim": (self._trim, "must lose its ending"),
            "append": (self._append, "must gain an ending"),
            "wrap": (self._wrap, "must become a list"),
            "unwrap": (self._unwrap, "must become a single value"),
        }
        """Each with what it asks of an input."""

    def apply(self, operation: InputOperation) -> None:
        old = operation.match.entry
        entry = self._translation.counterparts[old]
        reshape, need = self.verbs[operation.edit.verb]
        if entry.text == "null" and operation.edit.verb != "replace":
            return
        try:
            reshape(operation, entry)
        except UnfilledError as error:
            self._translation.unseen += [old] * (operation.edit.verb in ("to_map", "to_list", "unwrap"))
            if self._translation.bridge(old, Bridge(reshapes=[(operation.edit, operation.subject)])):
                return
            why = f" ({operation.edit.why})" if operation.edit.why else ""
            self._translation.stuck.add(entry)
            self._translation.report(path_of(old), f"`{path_of(old)}` {need}{why}, but {error}. Change it by hand.")

    def _to_map(self, operation: InputOperation, entry: EditableValue) -> None:
        if entry.kind == "object" or self._resolves_to(entry, "object"):
            return
        if entry.kind == "expression":
            raise UnfilledError(_NOT_WRITTEN_OUT)
        items = operation.match.entry.children
        for item, key in zip(items, self._keys(operation), strict=True):
            self._translation.give_key(item, key, self._chosen_keys)
            self._translation.counterparts[item].comma = False
        entry.assign(EditableValue("object", children=entry.children, opening=entry.opening, closing=entry.closing))

    def _keys(self, operation: InputOperation) -> list[str]:
        match = operation.match
        for template in operation.edit.keys:
            try:
                keys = [
                    self._translation.templates.fill(template, Match(item, (*match.elements, item)))
                    for item in match.entry.children
                ]
            except UnfilledError:
                continue
            if len(set(keys)) == len(keys) and all(map(PLAIN_KEY.fullmatch, keys)):
                return keys
        raise UnfilledError("nothing gives each item a key of its own")

    def _to_list(self, _: InputOperation, entry: EditableValue) -> None:
        if entry.kind == "list" or self._resolves_to(entry, "list"):
            return
        if entry.kind == "expression" or any(child.key is None for child in entry.children):
            raise UnfilledError(_NOT_WRITTEN_OUT)
        # Terraform goes through a map in the order of its keys.
        children = sorted(entry.children, key=lambda child: child.key or "")
        for child in children:
            child.set_key(None)
        entry.assign(EditableValue("list", children=children, opening=entry.opening, closing=entry.closing))

    def _key_of(self, operation: InputOperation, entry: EditableValue) -> None:
        templates = self._translation.templates
        position = templates.text_of(operation.match.entry)
        entry.assign(from_plain(templates.key_at(operation.edit.key_of[operation.subject], position)))

    def _replace(self, operation: InputOperation, entry: EditableValue) -> None:
        edit, old = operation.edit, operation.match.entry
        value = self._translation.old.values.reading(old).value
        if value is UNSET and (old.kind == "expression" or _could_equal(old, edit.old_value)):
            change = f"{from_plain(edit.old_value).render()}` must become `{from_plain(edit.new_value).render()}"
            raise UnfilledError(f"its value cannot be known here, and `{' '.join(change.split())}`")
        if value is not UNSET and same_value(value, edit.old_value):
            entry.assign(from_plain(edit.new_value))

    def _invert(self, _: InputOperation, entry: EditableValue) -> None:
        if self._translation.old.values.reading(entry).is_set is not True:
            raise UnfilledError("it may be null")
        text = entry.render()
        if text.startswith("!") and _REFERENCE.fullmatch(text[1:]):
            opposite = text[1:]
        else:
            opposite = _OPPOSITES.get(text) or (f"!{text}" if _REFERENCE.fullmatch(text) else f"!({text})")
        entry.assign(EditableValue("expression", opposite))

    def _trim(self, operation: InputOperation, entry: EditableValue) -> None:
        ending, text = quote(operation.edit.trim[operation.subject]), entry.render()
        last = _last_text(text)
        value = self._translation.old.values.reading(entry).value
        if isinstance(value, str) and last is not None and not value.endswith(operation.edit.trim[operation.subject]):
            return
        last = None if last and "\\" in last else last
        if last is not None and last.endswith(ending[1:-1]):
            trimmed = without_needless_quotes(text.removesuffix(ending[1:]) + '"')
        elif last is not None and len(last) >= len(ending) - 2:
            return
        elif self._translation.old.values.reading(entry).is_set is True:
            trimmed = f"trimsuffix({text}, {ending})"
        else:
            raise UnfilledError("it may be null")
        entry.assign(EditableValue("expression", trimmed))

    def _append(self, operation: InputOperation, entry: EditableValue) -> None:
        if self._translation.old.values.reading(entry).is_set is not True:
            raise UnfilledError("it may be null")
        ending, text = quote(operation.edit.append[operation.subject]), entry.render()
        is_plain = _last_text(text) is not None and text[-2] not in "$%"
        start = text[:-1] if is_plain else f'"${{{text}}}'
        entry.assign(EditableValue("expression", start + ending[1:]))

    def _wrap(self, operation: InputOperation, entry: EditableValue) -> None:
        if entry.kind == "list" or self._resolves_to(entry, "list"):
            return
        if self._translation.old.values.reading(entry).is_set is not True:
            raise UnfilledError("it may be null")
        item = EditableValue("expression", origin=entry.origin if entry.kind == "expression" else None)
        item.assign(entry)
        wrapper = EditableValue("list", inline=item.kind == "expression" and not item.text.startswith("<<"))
        wrapper.children = [item]
        entry.assign(wrapper)
        self._translation.holders[operation.match.entry] = item

    def _unwrap(self, operation: InputOperation, entry: EditableValue) -> None:
        if entry.kind != "list":
            raise UnfilledError(_NOT_WRITTEN_OUT)
        if len(entry.children) > 1:
            raise UnfilledError("it has several items")
        item = entry.children[0] if entry.children else from_plain(None)
        entry.above += [line for line in (entry.opening, *item.above, item.beside, *entry.closing) if line]
        entry.assign(item)
        self._translation.holders.update(dict.fromkeys(operation.match.entry.children, entry))

    def _resolves_to(self, entry: EditableValue, kind: str) -> bool:
        return entry.kind == "expression" and self._translation.old.values.resolved(entry).kind == kind


def _last_text(expression: str) -> str | None:
    """What a quoted string has after its last interpolation, as written. None for any other expression."""
    tokens = tokenize(expression)
    if tokens[0].kind != "open-string" or not is_enclosed(tokens):
        return None
    return tokens[-2].text if tokens[-2].kind == "text" else ""


def _could_equal(entry: EditableValue, literal: object) -> bool:
    return isinstance(literal, dict | list) and len(literal) == len(entry.children)


def merge_defaults(operations: Iterable[InputOperation]) -> dict[InputOperation, list[EditableValue]]:
    """Changes the matched entries in place. Gives the merges that fail, each with the values that are in the way."""
    return {one: opaque for one in operations if one.edit.merge and one.applies and (opaque := _merge(one))}


def _merge(operation: InputOperation) -> list[EditableValue]:
    defaults = operation.match.entry
    found = find(operation.scope, steps_of(operation.edit.into or ""))
    elements = [match.entry for match in found.matches]
    if defaults.text == "null" or (defaults.kind == "object" and not defaults.children):
        return []
    shared = defaults.children
    if operation.edit.merge_as:
        shared = [defaults.copy()]
        shared[0].set_key(operation.edit.merge_as)
    elif elements:
        found.hidden += [defaults] * _is_opaque(defaults)
    if opaque := [*found.hidden, *filter(_is_opaque, elements)]:
        return opaque
    for element in elements:
        missing = [default.copy() for default in shared if element.get(default.key or "") is None]
        if missing and element.children and any(element.children[0].above):
            element.children[0].above.insert(0, "")
        for position, default in enumerate(missing):
            element.add(default, position)
    return []


def _is_opaque(entry: EditableValue) -> bool:
    return entry.kind != "object" or any(map(has_computed_key, entry.children))


def split_elements(operations: Iterable[InputOperation]) -> list[EditableValue]:
    """Changes the matched maps in place, and gives the elements that it made."""
    made = []
    for operation in operations:
        element = operation.match.entry
        if operation.edit.split and operation.applies and element.key is not None and element.parent:
            made += _split(element, element.parent, operation.edit.by)
    return made


def _split(element: EditableValue, parent: EditableValue, names: tuple[str, ...]) -> list[EditableValue]:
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


def _items(element: EditableValue, names: tuple[str, ...]) -> Iterator[tuple[str, int | None]]:
    """Each list's name with each position in it. A list that is not written out stays whole."""
    for name in names:
        value = element.get(name)
        if value and value.kind == "list":
            yield from ((name, position) for position in range(len(value.children)))
        elif value and value.text != "null":
            yield name, None


def _with_one_item(element: EditableValue, names: tuple[str, ...], kept: str, position: int | None) -> EditableValue:
    copy = element.copy()
    for value in [child for child in copy.children if child.key in names]:
        if value.key != kept:
            value.detach()
        elif position is not None:
            value.assign(EditableValue("list", children=[value.children[position]], inline=True))
    return copy
