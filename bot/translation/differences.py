"""How a call differs, by meaning, from the translation of the old one, and putting back what it lost.

A value that a person changed or added is theirs, and stays.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec import UNSET

from bot.basics.suggestions import closest
from bot.recipes.conditions import Truth, all_of, same_value
from bot.recipes.syntax import WILDCARD, steps_of
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.module import ModuleCall
from bot.translation.expected_call import ExpectedCall
from bot.translation.inputs import Inputs
from bot.translation.overrides import is_own
from bot.translation.paths import BlockedError, has_computed_key, path_of, place, steps_to

DifferenceKind = Literal["lost", "changed", "misspelt", "replaced", "unbridged", "left-over", "added", "unclear"]
_MOST_COMPARED = 40
"""Of the keys that may be misspellings. Each is compared with every missing key."""


@dataclass(frozen=True)
class Difference:
    kind: DifferenceKind
    path: str
    """In the new call, with dots. For a misspelt input, where it should be."""
    old_path: str | None = None
    """None for what the recipe adds to keep the old behaviour."""
    expected: EditableValue | None = None
    actual: EditableValue | None = None


def differences(expected_call: ExpectedCall, actual: Inputs) -> list[Difference]:
    return list(_Comparison(expected_call, actual).objects(expected_call.inputs.root, actual.root))


class _Comparison:
    def __init__(self, expected_call: ExpectedCall, actual: Inputs) -> None:
        self._expected_call = expected_call
        self._old_values = expected_call.inputs.values
        self._new_values = actual.values
        old = [(path_of(entry), entry) for entry in expected_call.links[0].old.root.walk()]
        self._old_paths = {path for path, _ in old}
        self._given_paths = {path for path, entry in old if entry.text != "null"}
        self._old_texts = {path: entry for path, entry in old if entry.kind == "expression"}
        self._unsettled = {tuple(steps_of(pattern)) for pattern in expected_call.unsettled if pattern}
        self._unsettled_shapes = {tuple(step == WILDCARD for step in steps) for steps in self._unsettled}

    def objects(self, expected: EditableValue, actual: EditableValue) -> Iterator[Difference]:
        extra = {c.key: c for c in actual.children if c.key is not None and expected.get(c.key) is None}
        spare = [key for key, unmatched in extra.items() if not self._is_left_over(unmatched)][:_MOST_COMPARED]
        for wanted in expected.children:
            if wanted.key is None:
                continue
            found = actual.get(wanted.key)
            if self._is_unsettled(wanted) and (found or path_of(wanted) not in self._expected_call.needed):
                continue
            if found is not None:
                yield from self._values(wanted, found)
            elif key := closest(wanted.key, spare, cutoff=0.8):
                spare.remove(key)
                yield from self._under_another_name(wanted, extra.pop(key))
            elif path_of(wanted) in self._expected_call.guessed:
                yield self._difference("unclear", wanted)
            else:
                yield from self._lost(wanted)
        for unmatched in extra.values():
            yield from self._extra(unmatched)
        if not self._same_computed_keys(expected, actual):
            yield self._difference("unclear", expected, actual)

    def _under_another_name(self, wanted: EditableValue, found: EditableValue) -> Iterator[Difference]:
        """A name with a word more or less is no slip. The person may know of a change that the recipe does not."""
        ours, theirs = ({*(entry.key or "").split("_")} for entry in (wanted, found))
        is_carried_over = self._expected_call.origins.get(path := path_of(wanted)) == path
        is_meant = is_carried_over and (ours < theirs or theirs < ours)
        yield self._difference("replaced" if is_meant else "misspelt", wanted, found)

    def _values(self, expected: EditableValue, actual: EditableValue) -> Iterator[Difference]:
        if expected.kind == actual.kind == "object":
            yield from self.objects(expected, actual)
        elif expected.kind == actual.kind == "list" and _are_objects(expected, actual):
            for wanted, found in zip(expected.children, actual.children, strict=True):
                yield from self._values(wanted, found)
        elif (same := self._same(expected, actual)) is not True:
            kind: DifferenceKind = "unclear" if same is None else "changed"
            yield self._difference("unbridged" if self._lacks_its_bridge(expected, actual) else kind, expected, actual)

    def _lacks_its_bridge(self, expected: EditableValue, actual: EditableValue) -> bool:
        old = self._old_texts.get(self._expected_call.origins.get(path_of(expected), ""))
        is_bridged = any(expected in link.bridged for link in self._expected_call.links)
        return bool(old and is_bridged and self._are_one(old, actual))

    def _are_one(self, old: EditableValue, new: EditableValue) -> bool:
        sides = self._old_values.shape(old), self._new_values.shape(new)
        return len({value.digest for shape in sides for value in shape.values}) == 1

    def _same(self, expected: EditableValue, actual: EditableValue) -> Truth:
        if expected.kind == actual.kind == "list":
            if len(expected.children) != len(actual.children):
                return False
            return all_of(map(self._same, expected.children, actual.children))
        old, new = self._old_values.reading(expected), self._new_values.reading(actual)
        if old.value is not UNSET and new.value is not UNSET:
            return same_value(old.value, new.value)
        if self._old_values.meaning(expected) == self._new_values.meaning(actual):
            return True
        if any(expected in link.bridged for link in self._expected_call.links) and self._are_one(expected, actual):
            return True
        return False if {old.is_set, new.is_set} == {True, False} else None

    def _same_computed_keys(self, expected: EditableValue, actual: EditableValue) -> bool:
        wanted, found = (
            {"".join(child.written_key[:-1].split()): child for child in entry.children if has_computed_key(child)}
            for entry in (expected, actual)
        )
        if wanted.keys() != found.keys():
            return False
        return not any(True for key in wanted for _ in self._values(wanted[key], found[key]))

    def _lost(self, expected: EditableValue) -> Iterator[Difference]:
        path = path_of(expected)
        is_only_a_group = path not in self._expected_call.origins and path not in self._expected_call.pinned
        if is_only_a_group and expected.kind == "object" and expected.children:
            for child in expected.children:
                if not self._is_unsettled(child):
                    yield from self._lost(child)
        elif expected.text != "null" or self._expected_call.origins.get(path) is None or self._was_replaced(path):
            yield self._difference("lost", expected)

    def _was_replaced(self, path: str) -> bool:
        """A `null` that the recipe wrote means something; one that the caller wrote is as good as absent."""
        return self._expected_call.origins[path] in self._given_paths

    def _extra(self, actual: EditableValue) -> Iterator[Difference]:
        path = path_of(actual)
        if self._is_unsettled(actual):
            return
        if self._is_left_over(actual):
            yield Difference("left-over", path, path, actual=actual)
        elif actual.kind == "object" and actual.children and not any(map(has_computed_key, actual.children)):
            for child in actual.children:
                yield from self._extra(child)
        elif actual.text != "null":
            yield Difference("added", path, actual=actual)

    def _is_left_over(self, actual: EditableValue) -> bool:
        parent = path_of(actual.parent) if actual.parent else ""
        old_parent = self._expected_call.origins.get(parent)
        return old_parent is not None and f"{old_parent}.{actual.key}".lstrip(".") in self._old_paths

    def _is_unsettled(self, entry: EditableValue) -> bool:
        """There may be a pattern for every entry, but they have their wildcards in only a few ways."""
        steps = path_of(entry).split(".")
        return any(
            tuple(WILDCARD if is_wild else step for is_wild, step in zip(shape, steps, strict=False)) in self._unsettled
            for shape in self._unsettled_shapes
            if len(shape) <= len(steps)
        )

    def _difference(
        self, kind: DifferenceKind, expected: EditableValue, actual: EditableValue | None = None
    ) -> Difference:
        path = path_of(expected)
        return Difference(kind, path, self._expected_call.origins.get(path), expected, actual)


def _are_objects(one: EditableValue, other: EditableValue) -> bool:
    return len(one.children) == len(other.children) and any(child.kind == "object" for child in one.children)


def restore(expected_call: ExpectedCall, actual: Inputs, old: ModuleCall, whole: Inputs) -> list[str]:
    """Changes `actual` in place, and gives what it could not put back. `whole` has what a unit inherits too."""
    inherited = {entry.key for entry in whole.root.children if actual.root.get(entry.key or "") is None}
    before = {entry: entry.render() for entry in actual.root.children}
    problems = []
    for difference in differences(expected_call, actual):
        # What an included file says may depend on that file's own locals.
        if old.is_unit and difference.old_path and not is_own(old, difference.old_path.partition(".")[0]):
            continue
        if difference.path.partition(".")[0] in inherited:
            continue
        try:
            _put_back(difference, expected_call, actual)
        except BlockedError as error:
            problems.append(f"`{difference.path}` was lost and cannot be put back, because {error}.")
    for entry in (entry for entry in actual.root.children if entry.render() != before.get(entry)):
        if stale := whole.root.get(entry.key or ""):
            stale.detach()
        whole.root.add(entry.copy())
    return problems


def _put_back(difference: Difference, expected_call: ExpectedCall, actual: Inputs) -> None:
    expected, found = difference.expected, difference.actual
    if expected is None or difference.kind not in ("lost", "misspelt"):
        return
    if found and expected_call.inputs.values.meaning(expected) == actual.values.meaning(found):
        found.set_key(expected.key)
        return
    entry = expected.copy()
    entry.above = [line for line in entry.above if line]
    place(entry, actual.root, steps_to(expected))
