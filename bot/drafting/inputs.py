"""What becomes of each old input, and of each key inside one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bot.drafting.dependencies import KeyPath
from bot.drafting.fields import SCALARS, Field
from bot.drafting.likeness import pair_off, words
from bot.drafting.scoring import InputLikeness, InputScorer, is_reshaped

_SAME_FLOW = 0.6
_RELATED_FLOW = 0.3


@dataclass(frozen=True)
class InputMapping:
    old: Field
    new: Field | None = None
    doubt: str = ""
    """Why `new`, or that there is none, is only a guess."""
    moves: bool = True
    """False when it keeps its name, even if what holds it does not."""
    possible_successor: Field | None = None
    """A new input that is not this one renamed, but may have taken over its work."""
    merged_into: Field | None = None
    """The old collection for whose elements it held the defaults."""


@dataclass
class EditScope:
    """A whole call, or one element of a collection. Edits stay inside their scope."""

    old: Field
    new: Field
    mappings: list[InputMapping] = field(default_factory=list)
    inner: list["EditScope"] = field(default_factory=list)

    def old_path(self, part: Field) -> str:
        return ".".join(part.path[len(self.old.path) :])

    def new_path(self, part: Field) -> str:
        return ".".join(part.path[len(self.new.path) :])

    def walk(self) -> list["EditScope"]:
        return [self, *(each for scope in self.inner for each in scope.walk())]


def match_inputs(old: Field, new: Field, scorer: InputScorer) -> EditScope:
    """Level by level, so that a key is looked for first where its object went."""
    scope = EditScope(old, new)
    matcher = _Matcher(scope, scorer)
    level = [(old, new)]
    while level:
        mappings = matcher.match_keys(level)
        scope.mappings += mappings
        level = [(mapping.old, mapping.new) for mapping in mappings if mapping.new and not mapping.doubt]
        scope.inner += [
            match_inputs(before.element, after.element, scorer)
            for before, after in level
            if before.element and after.element and (before.element.children or after.element.children)
        ]
    return scope


def settle_aliases(call: EditScope, successors: Mapping[str, str]) -> None:
    """A name that is gone may have been a deprecated one, for an input that both modules have."""
    kept = {mapping.new: mapping.old for mapping in call.mappings if not mapping.moves}
    for at, mapping in enumerate(call.mappings):
        old, new = mapping.old, mapping.possible_successor
        if new is None or new not in kept or is_reshaped(old, new):
            continue
        was, its_own, now = (_unchanged_in(one) for one in (old, kept[new], new))
        if was and was == its_own and all((successors.get(resource), argument) in now for resource, argument in was):
            deciding = (one for one in call.old.walk() if one not in (old, kept[new]) and _decides(one, was))
            chooser = next(deciding, None)
            call.mappings[at] = InputMapping(old, new, f"`{chooser}` chose between the two" if chooser else "")


def _unchanged_in(field: Field) -> set[tuple[str, KeyPath]]:
    return {(use.resource, use.argument) for use in field.uses if use.role == "whole"}


def _decides(field: Field, arguments: set[tuple[str, KeyPath]]) -> bool:
    deciding = {(use.resource, use.argument) for use in field.uses if use.role in ("switch", "negated")}
    return arguments <= deciding


class _Matcher:
    def __init__(self, scope: EditScope, scorer: InputScorer) -> None:
        self._scope = scope
        self._scorer = scorer
        known = {scope.old_path(each) for each in scope.old.nested_keys()}
        self._fresh = [each for each in scope.new.nested_keys() if scope.new_path(each) not in known]

    def match_keys(self, objects: Sequence[tuple[Field, Field]]) -> list[InputMapping]:
        namesakes = {key: new.children.get(key.path[-1]) for old, new in objects for key in old.keys}
        passed_on = {key for old, new in objects if new.is_open for key in old.keys}
        self._fresh = [each for each in self._fresh if each not in namesakes.values()]
        kept = {key: new for key, new in namesakes.items() if new and not self._is_reused(key, new)}
        reused = [new for key, new in namesakes.items() if new and key not in kept]
        gone = [key for key, new in namesakes.items() if key not in kept and (new or key not in passed_on)]
        merged = {key: mapping for key in gone if (mapping := self._merged(key, list(kept)))}
        found = self._renamed([key for key in gone if key not in merged], [*self._fresh, *reused]) | merged
        for key, mapping in found.items():
            is_reused = namesakes[key] or mapping.new in reused
            if mapping.new and is_reused and not mapping.doubt and not self._is_proved(key, mapping.new):
                found[key] = InputMapping(key, mapping.new, "the new module uses one of these names for something else")
        taken = {mapping.new for mapping in found.values() if not mapping.doubt}
        self._fresh = [each for each in self._fresh if each not in taken]
        found |= {key: InputMapping(key, new, moves=False) for key, new in kept.items()}
        return [found[key] for key in namesakes if key in found]

    def _is_reused(self, old: Field, namesake: Field) -> bool:
        """Whether the name now feeds something else, and a new name feeds what it did."""
        same = self._compare(old, namesake)
        if same.flow is None or (same.shares_argument and same.flow > _SAME_FLOW):
            return False
        others = (self._compare(old, each) for each in self._fresh if each not in namesake.walk())
        return any(not each.doubt and each.shares_argument and (each.flow or 0) > same.flow + 0.2 for each in others)

    def _is_proved(self, old: Field, new: Field) -> bool:
        """A call that is wrong about a reused name is still valid, so these need more than others."""
        likeness = self._compare(old, new)
        return likeness.shares_argument and (likeness.flow or 0) > _SAME_FLOW and (likeness.description or 0) >= 0.6

    def _compare(self, old: Field, new: Field) -> InputLikeness:
        return self._scorer.compare(old, new, self._scope.old_path(old), self._scope.new_path(new))

    def _renamed(self, gone: Sequence[Field], fresh: Sequence[Field]) -> dict[Field, InputMapping]:
        likenesses = {(old, new): self._compare(old, new) for old in gone for new in fresh}
        scores = {pair: each.score for pair, each in likenesses.items() if each.is_plausible}
        mappings = {}
        for pair in pair_off(scores):
            aliases = [each for each in gone if each is not pair.old and self._is_alias(each, pair.old, pair.new)]
            rivals = [each for each in (*pair.old_rivals, *pair.new_rivals) if each not in aliases]
            chosen = likenesses[pair.old, pair.new]
            rivals += [new for new in fresh if _is_better_named(likenesses[pair.old, new], chosen)]
            doubt = chosen.doubt or (f"`{rivals[0]}` fits about as well" if rivals else "")
            mappings[pair.old] = InputMapping(pair.old, pair.new, doubt)
            mappings |= {alias: InputMapping(alias, pair.new, doubt) for alias in aliases if alias not in mappings}
        sure = {mapping.new for mapping in mappings.values() if not mapping.doubt}
        for old in gone:
            if old not in mappings:
                guesses = {new: score for (each, new), score in scores.items() if each is old and new not in sure}
                mappings[old] = self._left_over(old, guesses) or self._still_fed(old, sure) or InputMapping(old)
        return mappings

    def _is_alias(self, one: Field, other: Field, new: Field) -> bool:
        """Two names for one value, such as a deprecated one and its successor."""
        named_alike = all(words(new.path[-1]) <= words(each.path[-1]) for each in (one, other))
        return one.declared in SCALARS and named_alike and self._scorer.feed_the_same(one, other)

    def _left_over(self, old: Field, guesses: dict[Field, float]) -> InputMapping | None:
        if guesses:
            return InputMapping(old, max(guesses, key=lambda new: guesses[new]), "another old input fits it better")
        known = {self._scope.old_path(each) for each in self._scope.old.walk()}
        fresh = [each for each in self._scope.new.walk() if self._scope.new_path(each) not in known]
        flows = {new: self._scorer.flow(old, new) or 0 for new in fresh}
        possible_successor = max(flows, key=lambda new: flows[new], default=None)
        # Dropping a whole structure loses much, so there a fainter likeness is worth a person's time.
        is_structure = any(part.keys for part in old.walk())
        if possible_successor and flows[possible_successor] >= _RELATED_FLOW / (3 if is_structure else 1):
            return InputMapping(
                old, None, f"`{possible_successor}` feeds some of what it fed", possible_successor=possible_successor
            )
        for new in fresh:
            if old.shape == "bool" and new.shape == "object" and self._scorer.decide_the_same(old, new):
                return InputMapping(
                    old, None, f"setting `{new}` at all now decides what it did", possible_successor=new
                )
        return None

    def _still_fed(self, old: Field, taken: set[Field | None]) -> InputMapping | None:
        """An input that was there all along may take over too, as when a deprecated name is removed.

        A collection that another old input has become is no successor of one entry beside it.
        """
        renamed = {part for new in taken if new for part in new.walk()}
        feeding = [
            new
            for new in self._scope.new.walk()
            if self._scorer.feeds_an_argument_of(old, new, or_its_holder=new not in renamed)
        ]
        if not feeding:
            return None
        new = max(feeding, key=lambda each: self._compare(old, each).score)
        return InputMapping(old, None, f"`{new}` feeds some of what it fed", possible_successor=new)

    def _merged(self, old: Field, kept: Sequence[Field]) -> InputMapping | None:
        """Defaults for a collection: each of its keys feeds what the same key of an element feeds."""
        for collection in kept if len(old.keys) > 1 else ():
            own = collection.element.children if collection.element else {}
            shared = [key for key in old.keys if key.path[-1] in own and self._feeds_as(key, own[key.path[-1]])]
            if len(shared) >= 0.8 * len(old.keys):
                return InputMapping(old, merged_into=collection)
        return None

    @staticmethod
    def _feeds_as(default: Field, own: Field) -> bool:
        uses = [{use for part in each.walk() for use in part.uses} for each in (default, own)]
        return not uses[0].isdisjoint(uses[1])


def _is_better_named(other: InputLikeness, chosen: InputLikeness) -> bool:
    """Where the names say one thing and the code another, the code may have a bug."""
    return other.fits and other.name >= max(0.9, chosen.name + 0.25)
