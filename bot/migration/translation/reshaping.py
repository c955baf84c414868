"""The edits that change a value where it stands."""

import re
from collections.abc import Callable, Mapping

from msgspec import UNSET

from bot.migration.conditions import same_value
from bot.migration.translation.operations import Operation
from bot.migration.translation.outcome import Translation
from bot.migration.translation.paths import Match, path_of
from bot.migration.translation.templates import UnfilledError
from bot.terraform.hcl.editing import Entry, from_plain

_NOT_WRITTEN_OUT = "it is built by an expression"
_PLAIN_KEY = re.compile(r"[\w./:@ -]{1,128}")


class Reshaper:
    def __init__(self, translation: Translation, chosen_keys: Mapping[str, str]) -> None:
        self._translation = translation
        self._chosen_keys = chosen_keys
        self.verbs: dict[str, tuple[Callable[[Operation, Entry], None], str]] = {
            "to_map": (self._to_map, "must become a map"),
            "to_list": (self._to_list, "must become a list"),
            "key_of": (self._key_of, "must name a key and no longer a position"),
            "replace": (self._replace, "has a value whose meaning changes"),
            "wrap": (self._wrap, "must become a list"),
            "unwrap": (self._unwrap, "must become a single value"),
        }
        """In the order that they run, each with what it asks of an input."""

    def apply(self, operation: Operation) -> None:
        old = operation.match.entry
        entry = self._translation.counterparts[old]
        reshape, need = self.verbs[operation.edit.verb]
        if entry.text == "null" and operation.edit.verb != "replace":
            return
        try:
            reshape(operation, entry)
        except UnfilledError as error:
            why = f" ({operation.edit.why})" if operation.edit.why else ""
            self._translation.stuck.add(entry)
            self._translation.report(path_of(old), f"`{path_of(old)}` {need}{why}, but {error}. Change it by hand.")

    def _to_map(self, operation: Operation, entry: Entry) -> None:
        if entry.kind == "object" or self._resolves_to(entry, "object"):
            return
        if entry.kind == "expression":
            raise UnfilledError(_NOT_WRITTEN_OUT)
        items = operation.match.entry.children
        for item, key in zip(items, self._keys(operation), strict=True):
            self._translation.give_key(item, key, self._chosen_keys)
            self._translation.counterparts[item].comma = False
        entry.assign(Entry("object", children=entry.children, opening=entry.opening, closing=entry.closing))

    def _keys(self, operation: Operation) -> list[str]:
        match = operation.match
        for template in operation.edit.keys:
            try:
                keys = [
                    self._translation.templates.fill(template, Match(item, (*match.elements, item)))
                    for item in match.entry.children
                ]
            except UnfilledError:
                continue
            if len(set(keys)) == len(keys) and all(map(_PLAIN_KEY.fullmatch, keys)):
                return keys
        raise UnfilledError("nothing gives each item a key of its own")

    def _to_list(self, _: Operation, entry: Entry) -> None:
        if entry.kind == "list" or self._resolves_to(entry, "list"):
            return
        if entry.kind == "expression" or any(child.key is None for child in entry.children):
            raise UnfilledError(_NOT_WRITTEN_OUT)
        # Terraform goes through a map in the order of its keys.
        children = sorted(entry.children, key=lambda child: child.key or "")
        for child in children:
            child.set_key(None)
        entry.assign(Entry("list", children=children, opening=entry.opening, closing=entry.closing))

    def _key_of(self, operation: Operation, entry: Entry) -> None:
        templates = self._translation.templates
        position = templates.text_of(operation.match.entry)
        entry.assign(from_plain(templates.key_at(operation.edit.key_of[operation.subject], position)))

    def _replace(self, operation: Operation, entry: Entry) -> None:
        edit, old = operation.edit, operation.match.entry
        value = self._translation.old.values.reading(old).value
        if value is UNSET and (old.kind == "expression" or _could_equal(old, edit.old_value)):
            change = f"{from_plain(edit.old_value).render()}` must become `{from_plain(edit.new_value).render()}"
            raise UnfilledError(f"its value cannot be known here, and `{' '.join(change.split())}`")
        if value is not UNSET and same_value(value, edit.old_value):
            entry.assign(from_plain(edit.new_value))

    def _wrap(self, _: Operation, entry: Entry) -> None:
        if entry.kind == "list" or self._resolves_to(entry, "list"):
            return
        if self._translation.old.values.reading(entry).is_set is not True:
            raise UnfilledError("it may be null")
        item = Entry("expression")
        item.assign(entry)
        wrapper = Entry("list", inline=item.kind == "expression" and not item.text.startswith("<<"))
        wrapper.children = [item]
        entry.assign(wrapper)

    def _unwrap(self, _: Operation, entry: Entry) -> None:
        if entry.kind != "list":
            raise UnfilledError(_NOT_WRITTEN_OUT)
        if len(entry.children) > 1:
            raise UnfilledError("it has several items")
        item = entry.children[0] if entry.children else from_plain(None)
        entry.above += [line for line in (entry.opening, *item.above, item.beside, *entry.closing) if line]
        entry.assign(item)

    def _resolves_to(self, entry: Entry, kind: str) -> bool:
        return entry.kind == "expression" and self._translation.old.values.resolved(entry).kind == kind


def _could_equal(entry: Entry, literal: object) -> bool:
    return isinstance(literal, dict | list) and len(literal) == len(entry.children)
