"""The verb `set`: values that keep the old behaviour, written only where the call has none."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from bot.recipes.syntax import WILDCARD, steps_of
from bot.terraform.hcl.editing import EditableValue, from_plain
from bot.translation.bridges import Bridge
from bot.translation.matching import InputOperation, Translation
from bot.translation.paths import BlockedError, Match, covers, dotted, find, path_of, place
from bot.translation.placeholders import UnfilledError


class Pinner:
    def __init__(self, translation: Translation, unpinnable: Collection[EditableValue]) -> None:
        self._translation = translation
        self._unpinnable = unpinnable
        self._hidden_pins: dict[EditableValue, tuple[Bridge, list[str]]] = {}
        """For each new entry that is not written out, with what they are about."""

    def pin(self, operations: Iterable[InputOperation]) -> None:
        for operation in operations:
            self._set(operation)
        self._pin_hidden()

    def _set(self, operation: InputOperation) -> None:
        steps = steps_of(operation.subject)
        fixed = max((at + 1 for at, step in enumerate(steps) if step == WILDCARD), default=0)
        found = find(Match(self._translation.holder_of(operation.scope.entry)), steps[:fixed])
        for match in found.matches:
            inner = find(match, steps[fixed:])
            found.rest |= inner.rest
            if not inner.matches and not inner.hidden and match.entry.text != "null":
                self._pin(operation, match.entry, steps[fixed:])
        for entry, rest in found.rest.items():
            if not self._has_already(entry, rest):
                bridge, subjects = self._hidden_pins.setdefault(entry, (Bridge(), []))
                bridge.pin(rest, operation.edit.set[operation.subject])
                subjects.append(operation.subject)

    def _has_already(self, entry: EditableValue, steps: Sequence[str]) -> bool:
        found = find(Match(self._translation.old.values.resolved(entry)), steps[:-1])
        elements = [match.entry for match in found.matches]
        return bool(elements) and not found.hidden and all(element.get(steps[-1]) for element in elements)

    def _pin_hidden(self) -> None:
        translation = self._translation
        olds = {new: old for old, new in (*translation.counterparts.items(), *translation.holders.items())}
        for entry, (bridge, subjects) in self._hidden_pins.items():
            if old := olds.get(entry):
                translation.unseen.append(old)
                if entry in translation.stuck or not translation.bridge(old, bridge, entry):
                    translation.report_hidden(old, subjects)

    def _pin(self, operation: InputOperation, start: EditableValue, steps: list[str]) -> None:
        path = dotted(path_of(start), *steps)
        if start in self._unpinnable or any(covers(pattern, path) for pattern in self._translation.open_paths):
            return
        try:
            value = from_plain(self._filled(operation.edit.set[operation.subject], operation.scope))
            place(value, start, steps)
        except (UnfilledError, BlockedError) as error:
            self._translation.open_paths.add(path)
            self._translation.report(path, f"`{path}` must be set, but {error}. Set it by hand.")
        else:
            self._translation.pinned.add(value)

    def _filled(self, value: Any, match: Match) -> Any:
        if isinstance(value, dict):
            return {key: self._filled(item, match) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item, match) for item in value]
        return self._translation.templates.fill(value, match) if isinstance(value, str) else value
