"""How likely it is that a new input is an old one under another name."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial

from bot.drafting.dependencies import DECIDING, EACH, KeyPath
from bot.drafting.fields import SCALARS, Field
from bot.drafting.flow import INSTANCES
from bot.drafting.likeness import Traits, text_likeness, trait_likeness, words
from bot.drafting.resources import ResourceMatch
from bot.terraform.evaluator.plain import UNKNOWN, equal

_SAME_WORDS = 0.95


@dataclass(frozen=True)
class InputLikeness:
    """Each number is a likeness from 0 to 1. None means that one side has nothing to compare."""

    flow: float | None
    name: float
    description: float | None
    same_default: bool
    same_stem: bool
    """Whether one name is the other with words added."""
    shares_argument: bool
    verbatim: bool
    """Whether both reach the very same arguments unchanged."""
    widened: bool
    """Whether the new one feeds all that the old one did, if not more."""
    on_a_guess: bool
    """Whether it is only a guess what became of the resources that the old one fed."""
    fits: bool
    """Whether the old value can be passed to the new input as it is, or in a list."""
    objection: str

    @property
    def score(self) -> float:
        parts = [(self.flow, 0.5), (self.name, 0.35), (self.description, 0.15)]
        known = [(likeness, weight) for likeness, weight in parts if likeness is not None]
        mean = sum(likeness * weight for likeness, weight in known) / sum(weight for _, weight in known)
        return (mean + 0.02 * self.same_default) * (1 if self.fits else 0.7)

    @property
    def is_plausible(self) -> bool:
        return self.score >= (0.22 if (self.description or 0) >= 0.4 else 0.33)

    @property
    def doubt(self) -> str:
        """Empty when the likeness is strong, and nothing speaks against it."""
        if not self.fits:
            return "their types differ"
        if self.objection or self._reads_the_same():
            return self.objection
        if self.on_a_guess and not (self.verbatim and self.same_stem):
            return "it is not clear what became of the resource that it fed"
        if self._works_the_same():
            return ""
        return "little is alike besides what they feed" if (self.flow or 0) >= 0.6 else "they are used differently"

    def _reads_the_same(self) -> bool:
        description = self.description or 0
        if self.name >= _SAME_WORDS:
            return self.flow is None or self.flow >= 0.15 or description >= 0.8
        return self.name >= 0.6 and description >= _SAME_WORDS and (self.flow is None or self.same_default)

    def _works_the_same(self) -> bool:
        flow, description = self.flow or 0, self.description or 0
        return (
            (flow >= 0.4 and self.verbatim)
            or (flow >= 0.9 and self.name >= 0.4)
            or (flow >= 0.6 and description >= 0.6)
            or (flow >= 0.25 and self.same_stem and self.shares_argument)
            or (flow >= 0.3 and self.name >= 0.5 and description >= 0.8)
            or (self.widened and self.name >= 0.6 and self.same_default)
        )


class _Work:
    """What one field feeds. It is worked out once, since each old field is compared with each new one."""

    def __init__(self, field: Field, successors: Mapping[str, str]) -> None:
        self.traits = _traits(field, successors)
        self.resources = {use.resource for part in field.walk() for use in part.uses}
        self.unchanged = _reached([field], successors, "whole")
        self.arguments = {role: _reached(field.walk(), successors, role) for role in ("", "whole")}
        self.is_computed = {use.role for use in field.uses}.difference(DECIDING) == {"computed"}
        self.keys = {words(key.path[-1]) for part in (field, field.element) if part for key in part.keys}


class InputScorer:
    """Compares fields, knowing which new resource each old one became."""

    def __init__(self, resources: ResourceMatch) -> None:
        self._successors = resources.successors
        self._guessed = resources.guessed
        self._surviving = resources.successors.keys() - resources.guessed
        self._old = cache(partial(_Work, successors=resources.successors))
        self._new = cache(partial(_Work, successors={}))
        self.compare = cache(self._compare)

    def _compare(self, old: Field, new: Field, old_name: str, new_name: str) -> InputLikeness:
        before, after = self._old(old), self._new(new)
        verbatim = bool(before.unchanged) and before.unchanged == after.unchanged
        role = "whole" if before.unchanged else ""
        is_converted = verbatim and old.shape in SCALARS and new.shape == "string"
        return InputLikeness(
            flow=self.flow(old, new),
            name=max(text_likeness(old_name, new_name), 0.9 * text_likeness(old_name, new.path[-1])),
            description=text_likeness(old.description, new.description)
            if old.description and new.description
            else None,
            same_default=old.default is not UNKNOWN and equal(old.default, new.default),
            same_stem=words(old_name) <= words(new_name) or words(new.path[-1]) <= words(old_name),
            shares_argument=not before.arguments[role].isdisjoint(after.arguments[role]),
            verbatim=verbatim,
            widened=bool(before.traits) and before.traits.keys() <= after.traits.keys(),
            on_a_guess=bool(before.resources) and before.resources <= self._guessed,
            fits=not is_reshaped(old, new) or needs_wrapping(old, new) or is_converted,
            objection=self._objection(old, new),
        )

    def _objection(self, old: Field, new: Field) -> str:
        before, after = self._old(old), self._new(new)
        if _is_inverted(old, new):
            return "one may be the opposite of the other"
        if before.is_computed != after.is_computed:
            return "their units may differ"
        if before.keys and after.keys and 2 * len(before.keys & after.keys) <= min(len(before.keys), len(after.keys)):
            return "their keys differ"
        fed, now_fed = before.resources, after.resources
        if fed and now_fed and fed <= self._surviving and now_fed.isdisjoint(self._successors[each] for each in fed):
            return "they feed different resources"
        return ""

    def flow(self, old: Field, new: Field) -> float | None:
        before, after = self._old(old).traits, self._new(new).traits
        return trait_likeness(before, after) if before and after else None

    def decide_the_same(self, old: Field, new: Field) -> bool:
        """Whether some resource that depended on `old` for its existence now depends on `new`."""
        return any(argument == INSTANCES for _, argument in _reached([old], self._successors) & _reached([new], {}))

    def feeds_an_argument_of(self, old: Field, new: Field, *, or_its_holder: bool) -> bool:
        """Whether the value of `new` itself reaches an argument that the value of `old` did, or a part of one."""
        fed = (use for part in old.walk() for use in part.uses if use.role not in DECIDING)
        return any(
            now.argument[: len(use.argument)] == use.argument
            or (or_its_holder and use.argument[: len(now.argument)] == now.argument)
            for use in fed
            for now in new.uses
            if now.role not in DECIDING and now.resource == self._successors.get(use.resource, use.resource)
        )

    def feed_the_same(self, one: Field, other: Field) -> bool:
        """Of two old fields."""
        return trait_likeness(self._old(one).traits, self._old(other).traits) >= 0.95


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
    """The very argument counts most. The looser traits survive a change of resource, type or argument name."""
    traits: dict[Hashable, float] = {}
    for part in field.walk():
        is_own = set(part.path[len(field.path) :]) <= {EACH}
        for resource, kind, argument, how in part.uses:
            # A flag that is turned round, or a number in another unit, must still be found, and then doubted.
            role = "switch" if how in DECIDING and part.shape != "bool" else "value"
            weight = 1 if role == "value" else 0.4
            traits[successors.get(resource, resource), argument, role, is_own] = weight
            traits[kind, argument, role] = 0.6 * weight
            if argument != INSTANCES:
                traits[words(argument[-1]), role] = 0.5 * weight
                traits.update({(kind, word): 0.25 * weight for word in words(" ".join(argument))})
    return traits


def _reached(fields: Iterable[Field], successors: Mapping[str, str], role: str = "") -> set[tuple[str, KeyPath]]:
    uses = (use for field in fields for use in field.uses if role in ("", use.role))
    return {(successors.get(use.resource, use.resource), use.argument) for use in uses}


def _is_inverted(old: Field, new: Field) -> bool:
    """Whether most of the arguments that both decide are decided the other way round."""
    if "bool" not in (old.shape, new.shape):
        return False
    before, after = ({(use.kind, use.argument, use.role == "negated") for use in side.uses} for side in (old, new))
    opposite = {(kind, argument, not negated) for kind, argument, negated in before}
    if after.isdisjoint(before | opposite):
        return bool(before and after) and {each[-1] for each in before}.isdisjoint(each[-1] for each in after)
    return len(after & opposite) > len(after & before)
