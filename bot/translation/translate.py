"""Applies one recipe's edits to a call's inputs.

Every edit reads the old call, so a name may be both given up and taken over.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from bot.basics.suggestions import closest
from bot.basics.wording import listed
from bot.recipes.recipe import Recipe
from bot.recipes.syntax import APPEND, WILDCARD, steps_of
from bot.terraform.hcl.editing import EditableValue, from_plain
from bot.terraform.module import META_ARGUMENTS
from bot.translation.bridges import RESHAPING, is_keyed_by_a_field
from bot.translation.inputs import Inputs
from bot.translation.matching import (
    NAMES_SHOWN,
    InputOperation,
    InputOperations,
    Translation,
    as_pattern,
    match_edits,
    some_of,
)
from bot.translation.paths import BlockedError, Match, dotted, find, name_of, path_of, place
from bot.translation.pins import Pinner
from bot.translation.placeholders import UnfilledError
from bot.translation.verbs import Reshaper, merge_defaults, split_elements


def translate_inputs(
    old: Inputs, recipe: Recipe, *, partly: bool = False, chosen_keys: Mapping[str, str] | None = None
) -> Translation:
    """`partly` is for a call that a person has begun to translate: only what is surely old is touched.

    `chosen_keys` gives list items, by old path, the keys that the caller has picked for them.
    """
    merged = Inputs(old.root.copy(), old.values)
    first = match_edits(recipe.inputs, merged).found
    unmerged = merge_defaults(first)
    made = split_elements(first)
    new = merged.root.copy()
    translation = Translation(recipe, merged, new, dict(zip(merged.root.walk(), new.walk(), strict=True)))
    for element in made:
        translation.give_key(element, element.key or "", chosen_keys or {})
    _Translator(translation, unmerged, partly).run(chosen_keys or {})
    return translation


def _known_names(recipe: Recipe) -> set[str]:
    """The top-level inputs that the recipe names, of either module."""
    paths = [path for edit in recipe.inputs for path in (*edit.subjects, *edit.targets, edit.into or "")]
    return {steps_of(path)[0] for path in (*paths, *recipe.may_add) if path}


def left_to_steps(recipe: Recipe) -> Iterator[str]:
    """Inputs that no edit names, and that a step has a person replace with others. The new call need not have them."""
    for step in recipe.steps:
        if step.when and step.when.old and step.when.set and step.done and not step.each:
            named = {path for edit in recipe.inputs for path in edit.subjects} | {
                path for _, path in step.done.inputs()
            }
            yield from [step.when.old] if step.when.old not in named else ()


class _Translator:
    def __init__(
        self, translation: Translation, unmerged: Mapping[InputOperation, list[EditableValue]], partly: bool
    ) -> None:
        self._translation = translation
        self._new = translation.counterparts
        self._unmerged = unmerged
        self._partly = partly
        self._frozen: set[EditableValue] = set()
        """Old entries that stay as they are, so that a person sees the whole of the case."""
        self._unpinnable: set[EditableValue] = set()

    def run(self, chosen_keys: Mapping[str, str]) -> None:
        matched = match_edits(self._translation.recipe.inputs, self._translation.old)
        operations = self._decided(matched)
        copies = {one: self._new[one.match.entry].copy() for one in _with_verb(operations, "copy")}
        reshaper = Reshaper(self._translation, chosen_keys)
        for verb in RESHAPING:
            for operation in _with_verb(operations, verb):
                reshaper.apply(operation)
        drops = _with_verb(operations, "drop") + _with_verb(operations, "merge")
        dropped = {operation.match.entry for operation in drops}
        renames = [rename for rename in _with_verb(operations, "rename") if rename.match.entry not in dropped]
        self._rename_and_drop(renames, drops)
        self._remove_emptied(matched.emptied)
        for operation, copy in copies.items():
            self._copy(operation, copy)
        Pinner(self._translation, self._unpinnable).pin(_with_verb(operations, "set"))
        self._free_keys(chosen_keys)
        self._report_unknown_inputs()
        self._translation.open_paths.update(left_to_steps(self._translation.recipe))
        self._translation.leaving = {self._new[entry] for entry in (*self._frozen, *dropped, *matched.emptied)}

    def _decided(self, matched: InputOperations) -> list[InputOperation]:
        operations = [operation for operation in matched.found if self._is_wanted(operation)]
        for operation, opaque in self._unmerged.items():
            self._translation.unseen += opaque
            self._translation.stuck.update(self._new[entry] for entry in opaque)
            self._unpinnable.update(self._new[entry] for entry in opaque)
            self._freeze(
                operation.match.entry,
                f"`{path_of(operation.match.entry)}` is gone from the new module, and `{path_of(opaque[0])}` is built "
                f"by an expression. Merge it into each of `{operation.edit.into}` by hand, and pin the changed "
                "defaults there.",
            )
        for operation in operations:
            if operation.edit.by_hand:
                self._hand_over(operation, operations)
            elif operation.applies is None:
                self._freeze_undecided(operation)
            if operation.edit.into and operation.match.entry in self._frozen:
                self._await_defaults(operation)
        for entry, subjects in matched.hidden.items():
            self._translation.unseen.append(entry)
            bridge = matched.bridges[entry]
            keying = [one for one in operations if one.match.entry is entry and is_keyed_by_a_field(one.edit)]
            if keying and keying[0].applies and not self._partly and not bridge.reshapes:
                bridge.reshapes.append((keying[0].edit, keying[0].subject))
                operations.remove(keying[0])
            if self._partly:
                self._translation.bridge(entry, bridge.surely_old(self._translation.old.values.shape(entry)))
            elif self._new[entry] in self._unpinnable or not self._translation.bridge(entry, bridge):
                self._translation.report_hidden(entry, subjects)
        for operation in operations:
            if operation.match.entry in self._frozen and operation.edit.rename:
                self._leave_open(operation)
        return [op for op in operations if op.applies and (op.edit.set or op.match.entry not in self._frozen)]

    def _is_wanted(self, operation: InputOperation) -> bool:
        if self._partly and operation.name_is_reused and operation.takes_the_name_away:
            path = path_of(operation.match.entry)
            text = f"`{path}` is a name in both modules, for different things, and this call is partly translated."
            self._translation.report(path, f"{text} Check which one it means.")
        return operation.edit.verb != "keep" and (not self._partly or operation.shows_old_call)

    def _hand_over(self, operation: InputOperation, operations: list[InputOperation]) -> None:
        """The inputs of one edit share a sentence."""
        entries = [one.match.entry for one in operations if one.edit is operation.edit]
        names = listed([path_of(entry) for entry in entries], NAMES_SHOWN)
        verb = ("has" if len(entries) == 1 else "have") if operation.applies else "may have"
        self._freeze(entries[0], f"{names} {verb} no translation: {operation.edit.why}.")
        self._frozen.update(entries)
        self._translation.stuck.update(self._new[entry] for entry in entries)

    def _freeze_undecided(self, operation: InputOperation) -> None:
        is_set = operation.edit.verb == "set"
        path = operation.subject if is_set else path_of(operation.match.entry)
        reads = [path_of(entry) for entry in operation.reads]
        names = "its value" if reads == [path] else some_of(reads) or "a value"
        why = f" The recipe would {operation.edit.verb} it if {operation.edit.why}." if operation.edit.why else ""
        text = f"What becomes of `{path}` depends on {names}, which cannot be known here.{why} Translate it by hand."
        if is_set:
            self._translation.open_paths.add(dotted(path_of(operation.scope.entry), path))
            self._translation.report(path, text)
            return
        self._freeze(operation.match.entry, text)
        self._frozen.update(operation.reads)
        self._translation.stuck.update(self._new[entry] for entry in operation.reads)

    def _await_defaults(self, operation: InputOperation) -> None:
        """A pinned value would win over the defaults that a person has yet to merge."""
        for match in find(operation.scope, steps_of(operation.edit.into or "")).matches:
            self._unpinnable.update(self._new[match.entry].walk())
            self._translation.stuck.add(self._new[match.entry])

    def _freeze(self, entry: EditableValue, text: str) -> None:
        self._frozen.add(entry)
        self._translation.stuck.add(self._new[entry])
        self._translation.report(path_of(entry), text)

    def _leave_open(self, operation: InputOperation) -> None:
        target = as_pattern(operation.edit.rename[operation.subject])
        self._translation.open_paths.add(dotted(path_of(operation.scope.entry), *target))

    def _rename_and_drop(self, renames: list[InputOperation], drops: list[InputOperation]) -> None:
        targets = {
            operation: steps for operation in _first_for_each_entry(renames) if (steps := self._target(operation))
        }
        leaving = {self._new[operation.match.entry] for operation in (*targets, *drops)}
        keys = {entry: entry.key for entry in leaving}
        for entry in leaving:
            entry.answer_to(None)
        for operation, steps in sorted(targets.items(), key=lambda item: len(item[1])):
            entry = self._new[operation.match.entry]
            try:
                place(entry, self._translation.holder_of(operation.scope.entry), steps)
            except BlockedError as error:
                entry.answer_to(keys[entry])
                self._blocked(operation, steps, error)
            else:
                _add_beside(entry, steps, operation.edit.beside)
        for operation in drops:
            entry = self._new[operation.match.entry]
            entry.answer_to(keys[entry])
            if self._translation.stuck.isdisjoint(entry.walk()):
                entry.detach(leave_comments=True)
                if operation.edit.drop and not self._gave_all_away(operation.match.entry):
                    self._translation.dropped.setdefault(path_of(operation.match.entry), operation.edit.why)

    def _gave_all_away(self, old: EditableValue) -> bool:
        """Whether it held something, and renames have taken all of that out of it."""
        return bool(old.children) and not self._new[old].children

    def _blocked(self, operation: InputOperation, steps: list[str], error: BlockedError) -> None:
        old, meaning = operation.match.entry, self._translation.old.values.meaning
        there = find(Match(self._translation.holder_of(operation.scope.entry)), steps).matches
        if there and meaning(there[0].entry) == meaning(self._new[old]):
            self._new[old].detach(leave_comments=True)
        else:
            self._freeze(old, f"`{path_of(old)}` must become `{'.'.join(steps)}`, but {error}. Join the two by hand.")

    def _target(self, operation: InputOperation) -> list[str] | None:
        elements = iter(operation.match.elements[len(operation.scope.elements) :])
        try:
            return [
                self._step_for(next(elements))
                if step == WILDCARD
                else self._translation.templates.fill(step, operation.match)
                for step in steps_of(operation.edit.rename[operation.subject])
            ]
        except UnfilledError as error:
            path, target = (
                path_of(operation.match.entry),
                ".".join(as_pattern(operation.edit.rename[operation.subject])),
            )
            self._freeze(operation.match.entry, f"`{path}` must move to `{target}`, but {error}. Move it by hand.")
            self._leave_open(operation)
            return None

    def _step_for(self, element: EditableValue) -> str:
        entry = self._new[element]
        if entry.key is None and entry.written_key:
            raise UnfilledError("its key is computed")
        return name_of(entry)

    def _remove_emptied(self, containers: list[EditableValue]) -> None:
        for container in containers:
            entry = self._new[container]
            if entry.text == "null" or (entry.kind != "expression" and not entry.children):
                entry.detach(leave_comments=True)
            elif entry.parent and self._translation.stuck.isdisjoint(entry.walk()):
                path = path_of(container)
                self._freeze(container, f"`{path}` is gone from the new module. Move what is left in it by hand.")

    def _copy(self, operation: InputOperation, copy: EditableValue) -> None:
        copy.above, copy.beside = [], ""
        with suppress(BlockedError):
            holder = self._translation.holder_of(operation.scope.entry)
            place(copy, holder, steps_of(operation.edit.copy[operation.subject]))
            self._translation.pinned.add(copy)

    def _free_keys(self, chosen_keys: Mapping[str, str]) -> None:
        translation = self._translation
        for path in translation.recipe.free_keys:
            for match in find(Match(translation.new), [*steps_of(path), WILDCARD]).matches:
                if match.entry.key is not None and match.entry not in translation.keyed:
                    translation.keyed[match.entry] = name = f"/{path_of(match.entry)}"
                    match.entry.set_key(chosen_keys.get(name, match.entry.key))

    def _report_unknown_inputs(self) -> None:
        recipe = self._translation.recipe
        if recipe.other_inputs == "keep":
            return
        known = _known_names(recipe)
        for entry in self._translation.old.root.children:
            if entry.key is not None and entry.key not in known and entry.key not in META_ARGUMENTS:
                match = closest(entry.key, known, cutoff=0.8)
                hint = f"Did you mean `{match}`?" if match else "Look it up in the new module."
                text = f"The recipe does not know `{entry.key}`, so it stays as it is. {hint}"
                self._translation.report(entry.key, text, "unknown-input")


def _add_beside(entry: EditableValue, steps: list[str], keys: Mapping[str, Any]) -> None:
    """Into the item that the first `+` of the steps has made."""
    for _ in steps[steps.index(APPEND) + 1 :] if keys else ():
        entry = entry.parent or entry
    for position, (key, value) in enumerate(keys.items()):
        added = from_plain(value)
        added.set_key(key)
        entry.add(added, position)


def _with_verb(operations: list[InputOperation], verb: str) -> list[InputOperation]:
    return [operation for operation in operations if operation.edit.verb == verb]


def _first_for_each_entry(operations: list[InputOperation]) -> list[InputOperation]:
    first: dict[EditableValue, InputOperation] = {}
    for operation in operations:
        first.setdefault(operation.match.entry, operation)
    return list(first.values())
