"""Placeholders such as `{key}` and `{field.port}`, filled from the element that a wildcard stands for."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bot.recipes.syntax import PLACEHOLDER, steps_of
from bot.terraform.address import quote
from bot.terraform.hcl.editing import EditableValue
from bot.translation.paths import Match, child_at, find, has_computed_key, name_of, path_of
from bot.translation.values import Values

_NAME_IN = re.compile(r'".*[/:]([\w.@-]+)"|(?:data\.)?\w+\.([\w-]+)(?:\.[\w-]+|\[[^][]*\])*')
"""The last part of an ARN or a path, or the label of what a reference points to."""


class UnfilledError(Exception):
    """A placeholder has no value in this call. The message says which, and holds no value."""


@dataclass(frozen=True)
class Templates:
    old: EditableValue
    counterpart: Callable[[EditableValue], EditableValue]
    """What an entry of the old call has become."""
    values: Values

    def fill(self, template: str, match: Match) -> str:
        return PLACEHOLDER.sub(lambda found: self._placeholder(found[1], match), template)

    def fill_code(self, template: str, match: Match) -> str:
        """For an address or an expression, where text lands between quotes."""
        return PLACEHOLDER.sub(lambda found: quote(self._placeholder(found[1], match))[1:-1], template)

    def key_at(self, list_path: str, position: str) -> str:
        """The new key of the item that was at a position of an old list."""
        lists = find(Match(self.old), steps_of(list_path)).matches
        item = child_at(lists[0].entry, position) if lists else None
        if item is None:
            raise UnfilledError(f"it points to an item of `{list_path}` that is not written out")
        return self._name(self.counterpart(item))

    def text_of(self, entry: EditableValue) -> str:
        value = self.values.reading(entry).value
        if not isinstance(value, str | int | float):
            raise UnfilledError(f"`{path_of(entry)}` is not a literal")
        return str(value).lower() if isinstance(value, bool) else str(value)

    def _placeholder(self, placeholder: str, match: Match) -> str:
        choices, _, list_path = placeholder.partition("@")
        for reference in choices.split("|"):
            text = self._reference(reference, match)
            if text is not None:
                return self.key_at(list_path, text) if list_path else text
        raise UnfilledError(f"`{path_of(match.entry)}` has nothing for `{{{placeholder}}}`")

    def _reference(self, reference: str, match: Match) -> str | None:
        elements = list(match.elements) or [self.old]
        while reference.startswith("parent.") and elements:
            reference = reference.removeprefix("parent.")
            elements.pop()
        if not elements:
            return None
        match reference:
            case "key":
                return self._name(self.counterpart(elements[-1]))
            case "index":
                return self._name(elements[-1])
            case "position":
                entry = self.counterpart(match.entry)
                return str(entry.position()) if entry.parent else None
            case "name":
                named = _NAME_IN.fullmatch(match.entry.text)
                return named and (named[1] or named[2])
            case "value":
                return self.text_of(match.entry)
        found = find(Match(elements[-1]), steps_of(reference)[1:])
        if found.hidden:
            raise UnfilledError(f"`{path_of(found.hidden[0])}` is built by an expression")
        return self.text_of(found.matches[0].entry) if found.matches else None

    @staticmethod
    def _name(entry: EditableValue) -> str:
        if has_computed_key(entry) or entry.parent is None:
            raise UnfilledError("one of the keys is computed")
        return name_of(entry)
