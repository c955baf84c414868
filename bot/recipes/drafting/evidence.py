"""The evidence that a new input is an old one under another name."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from bot.recipes.drafting.fields import SCALARS, Field
from bot.recipes.drafting.flow import INSTANCES
from bot.recipes.drafting.likeness import Traits, text_likeness, trait_likeness, words
from bot.recipes.drafting.strands import EACH, Path
from bot.terraform.values import UNKNOWN, equal

PLAUSIBLE = 0.3


@dataclass(frozen=True)
class Evidence:
    """Each number is a likeness from 0 to 1. None means that one side has nothing to compare."""

    flow: float | None
    name: float
    description: float | None
    same_default: bool
    fits: bool
    """Whether the old value can be passed to the new input as it is, or in a list."""
    inverted: bool
    verbatim: bool
    """Whether both reach the very same arguments unchanged."""
    widened: bool
    """Whether the new one feeds all that the old one did, if not more."""
    other_keys: bool

    @property
    def score(self) -> float:
        parts = [(self.flow, 0.5), (self.name, 0.35), (self.description, 0.15)]
        known = [(likeness, weight) for likeness, weight in parts if likeness is not None]
        mean = sum(likeness * weight for likeness, weight in known) / sum(weight for _, weight in known)
        return (mean + 0.02 * self.same_default) * (1 if self.fits else 0.7)

    @property
    def doubt(self) -> str:
        """Empty when two kinds of evidence agree, and none speaks against them."""
        flow, description = self.flow or 0, self.description or 0
        if not self.fits:
            return "their types differ"
        if self.inverted:
            return "one may be the opposite of the other"
        if self.other_keys:
            return "their keys differ"
        if (flow >= 0.9 and self.verbatim) or (self.widened and self.name >= 0.6 and self.same_default):
            return ""
        if flow >= 0.6 and (self.name >= 0.4 or description >= 0.6):
            return ""
        if flow >= 0.3 and self.name >= 0.5 and description >= 0.8:
            return ""
        if self.name >= 0.95 and (self.flow is None or flow >= 0.15):
            return ""
        if self.flow is None and self.name >= 0.6 and description >= 0.9:
            return ""
        return "only the arguments that they feed are alike" if flow >= 0.6 else "they are used differently"


class Witness:
    """Compares fields. `successors` says which new resource each old one became."""

    def __init__(self, successors: Mapping[str, str]) -> None:
        self._successors = successors
        self._traits: dict[tuple[Field, bool], Traits] = {}

    def compare(self, old: Field, new: Field, old_name: str, new_name: str) -> Evidence:
        described = old.description and new.description
        before, after = self._traits_of(old, is_old=True), self._traits_of(new, is_old=False)
        return Evidence(
            self.flow(old, new),
            max(text_likeness(old_name, new_name), 0.9 * text_likeness(old_name, new.path[-1])),
            text_likeness(old.description, new.description) if described else None,
            old.default is not UNKNOWN and equal(old.default, new.default),
            not is_reshaped(old, new) or needs_wrapping(old, new),
            _is_inverted(old, new),
            _reached_unchanged(old, self._successors) == _reached_unchanged(new, {}) != set(),
            bool(before) and before.keys() <= after.keys(),
            _has_other_keys(old, new),
        )

    def flow(self, old: Field, new: Field) -> float | None:
        before, after = self._traits_of(old, is_old=True), self._traits_of(new, is_old=False)
        return trait_likeness(before, after) if before and after else None

    def feed_the_same(self, one: Field, other: Field) -> bool:
        """Of two old fields."""
        return trait_likeness(self._traits_of(one, is_old=True), self._traits_of(other, is_old=True)) >= 0.95

    def _traits_of(self, field: Field, *, is_old: bool) -> Traits:
        if (field, is_old) not in self._traits:
            self._traits[field, is_old] = _traits(field, self._successors if is_old else {})
        return self._traits[field, is_old]


def is_reshaped(old: Field, new: Field) -> bool:
    shapes = {old.shape, new.shape}
    if "any" in shapes:
        return False
    if shapes == {"map", "object"}:
        element = old.element if old.shape == "map" else new.element
        return bool(element and element.keys)
    if shapes in ({"list"}, {"map"}) and old.element and new.element:
        return is_reshaped(old.element, new.element)
    return len(shapes) > 1 and shapes != {"string", "number"}


def needs_wrapping(old: Field, new: Field) -> bool:
    is_single = old.declared in SCALARS and new.declared == "list"
    return is_single and new.element is not None and new.element.declared == old.declared


def _traits(field: Field, successors: Mapping[str, str]) -> Traits:
    """The very argument counts most. The looser traits survive a resource that is split, or changes its type."""
    traits: dict[Hashable, float] = {}
    for part in field.walk():
        is_own = set(part.path[len(field.path) :]) <= {EACH}
        for resource, kind, argument, how in part.uses:
            role = "value" if how == "whole" else how
            weight = 1 if role in ("value", "computed") else 0.4
            traits[successors.get(resource, resource), argument, role, is_own] = weight
            traits[kind, argument, role] = 0.6 * weight
            if argument != INSTANCES:
                traits[words(argument[-1]), role] = 0.5 * weight
    return traits


def _reached_unchanged(field: Field, successors: Mapping[str, str]) -> set[tuple[str, Path]]:
    return {(successors.get(use.resource, use.resource), use.argument) for use in field.uses if use.role == "whole"}


def _has_other_keys(old: Field, new: Field) -> bool:
    before, after = (
        {words(key.path[-1]) for part in (side, side.element) if part for key in part.keys} for side in (old, new)
    )
    return bool(before and after) and before.isdisjoint(after)


def _is_inverted(old: Field, new: Field) -> bool:
    if "bool" not in (old.shape, new.shape):
        return False
    before, after = ({use.role == "negated" for use in side.uses} for side in (old, new))
    return bool(before and after) and before.isdisjoint(after)
