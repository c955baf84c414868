"""Where an input or a key may belong in the new module, the likeliest first, as drafting reads the two modules."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

from bot.drafting.dependencies import EACH, step_for
from bot.drafting.deriving.given import FORMS, Given, Leaf
from bot.drafting.deriving.placements import Attempt, Placement, Reshape, Scope, left_out
from bot.drafting.deriving.supposing import keys_by
from bot.drafting.fields import SCALARS, Field
from bot.drafting.inputs import InputMapping, match_inputs
from bot.drafting.likeness import words
from bot.drafting.scoring import InputScorer
from bot.recipes.syntax import APPEND

_MOST_TARGETS = 5
_MOST_NESTED = 3
_LEAST_SCORE = 0.1
_ONLY_KEY = "default"
_NAMING_KEYS = ("name", "sid", "key", "id")
_Shape = tuple[Reshape, str]


class Proposer:
    def __init__(self, call: Scope, scorer: InputScorer) -> None:
        self._call = call
        self._scorer = scorer
        self._scope = cache(Scope)
        self._mappings = cache(self._match)
        self._targets = cache(self._rank)

    def first_attempt(self, ignored: frozenset[str]) -> Attempt:
        """The `ignored` inputs stay as they are."""
        call = self._call
        placed = self._keys(call.given, call, call.old, call.new, set(), ignored)
        return Attempt(call, {one.given.path: one for one in placed})

    def mapping(self, scope: Scope, old: Field | None) -> InputMapping | None:
        """What the code alone says became of it."""
        return self._mappings(scope).get(old) if old else None

    def is_sure(self, one: Placement) -> bool:
        """Whether the code alone shows that it belongs where it is."""
        mapping = self.mapping(one.scope, one.old)
        is_mapped = bool(mapping and mapping.new is one.target and not mapping.doubt)
        return one.target is not None and (one.target is one.namesake or is_mapped)

    def guess(self, one: Placement) -> Field | None:
        """The likeliest target that no other of the old module's names fits better."""
        scope, old = one.scope, one.old
        mapping = self.mapping(scope, old)
        if mapping and mapping.new:
            return mapping.new
        gone = [each.old for each in self._mappings(scope).values() if each.moves and each.old is not old]
        for new in self._targets(left_out(one)) if old else ():
            own = self._score(scope, old or Field(()), new)
            if not self._is_kept(scope, new) and all(self._score(scope, other, new) < own for other in gone):
                return new
        return None

    def predecessor(self, scope: Scope, new: Field) -> Field | None:
        return next((old for old, mapping in self._mappings(scope).items() if mapping.new is new), None)

    def alternatives(self, attempt: Attempt, current: Placement, lost: Collection[Leaf]) -> Iterator[Attempt]:
        """A name that the call has already is taken only in a swap, and only if its own value is lost too."""
        bare = left_out(current)
        others = (one for one in attempt.placements.values() if not current.holds(one))
        written = {one.target: one for one in others if one.target and one.target is one.namesake}
        targets = dict.fromkeys((*self._targets(bare), *self._beside_others(attempt, bare)))
        if bare.namesake and self._does_as_it_did(bare):
            targets = {bare.namesake: None}
        options = (one for target in targets for one in self._options(bare, target))
        for option in (*options, *_spreading(bare), bare):
            placed = self._with_keys(option, set(written))
            owner = written.get(option.target) if option.target else None
            if owner is None and placed != list(attempt.under(current)):
                yield attempt.with_placements(*placed)
            elif owner and bare.namesake and not owner.given.leaves.keys().isdisjoint(lost):
                swapped = self._with_keys(replace(left_out(owner), target=bare.namesake), set(written))
                yield attempt.with_placements(*placed).with_placements(*swapped)

    def in_its_own_shape(self, attempt: Attempt, one: Placement) -> Attempt:
        return attempt.with_placements(*self._with_keys(replace(left_out(one), target=one.target), set()))

    def in_a_new_element(self, attempt: Attempt, bare: Placement) -> Iterator[Attempt]:
        """What had an input of its own may be one of many now, as one rule is in a map of rules."""
        old, bare = bare.old, left_out(bare)
        if old is None or bare.given.form == "keys":
            return
        holders = [bare.namesake] if bare.namesake else bare.scope.new.nested_keys()
        keys = {key: one for one in holders if one.element and one.shape != "object" for key in one.element.keys}
        scores = {key: self._scorer.compare(old, key, old.path[-1], key.path[-1]) for key in keys}
        likely = (key for key in keys if scores[key].flow or is_named_in(key, bare.given))
        for target in sorted(likely, key=lambda key: -scores[key].score)[:_MOST_NESTED]:
            name, is_a_map = bare.given.path[-1], keys[target].shape == "map"
            fellows = (one for one in attempt.placements.values() if one.element and one.given is not bare.given)
            begun = (one.element for one in fellows if one.target and one.target.path[:-1] == target.path[:-1])
            for element in dict.fromkeys((*begun, name)) if is_a_map else [APPEND]:
                options = (replace(one, element=element) for one in self._options(bare, target))
                yield from map(attempt.with_placements, options)
            if bare.given.form == "list" and bare.given.element.form != "keys" and target.shape != "list":
                element = f"{name}-{{index}}" if is_a_map else APPEND
                yield attempt.with_placements(replace(bare, target=target, reshape="each", element=element))

    def _beside_others(self, attempt: Attempt, bare: Placement) -> list[Field]:
        """The free keys of an object that other inputs have moved into, whose names may be too short to score."""
        placed = {one.target for one in attempt.placements.values() if one.scope is bare.scope and one.is_an_edit}
        holders = (one for one in bare.scope.new.nested_keys() if not placed.isdisjoint(one.keys))
        free = (key for holder in holders for key in holder.keys if key not in placed)
        return [] if bare.namesake else [key for key in free if is_named_in(key, bare.given)]

    def _keys(
        self,
        holder: Given,
        scope: Scope,
        old: Field | None,
        new: Field | None,
        taken: set[Field],
        ignored: frozenset[str] = frozenset(),
    ) -> Iterator[Placement]:
        """`new` is None for an object that is given up."""
        named = new.children if new else {}
        taken.update(named[key] for key in holder.keys if key in named)
        for key, given in holder.keys.items():
            if key in ignored or step_for(key) == EACH or (key not in named and new and new.is_open):
                continue
            bare = Placement(given, scope, old.children.get(key) if old else None, named.get(key))
            chosen = next(self._likely(bare, taken), bare)
            taken.update(filter(None, [chosen.target]))
            yield from self._with_keys(chosen, taken)

    def _likely(self, bare: Placement, taken: set[Field]) -> Iterator[Placement]:
        if bare.namesake:
            yield from self._options(bare, bare.namesake)
            yield replace(bare, target=bare.namesake)
        guess = self.guess(bare)
        if guess and guess not in taken:
            yield from self._options(bare, guess)
        yield from _spreading(bare)

    def _with_keys(self, one: Placement, taken: set[Field]) -> list[Placement]:
        """With the likeliest placement of each key inside it."""
        given, old, target = one.given, one.old, one.target
        old_element = old and (old.element or old)
        if one.reshape == "spread":
            holder, old = (given.element, old_element) if one.detail == EACH else (given, old)
            return [one, *self._keys(holder, one.scope, old, None, taken)]
        if target is None:
            return [one]
        if one.reshape == "" and given.form == "keys" and target.keys:
            return [replace(one, inner=one.scope), *self._keys(given, one.scope, old, target, taken)]
        holder, old = (given, old) if one.reshape in ("wrap", "enclose") else (given.element, old_element)
        new = target if one.reshape == "unwrap" else target.element
        if not (new and new.keys and holder.form == "keys"):
            return [one]
        inner = self._scope(holder, old, new)
        return [replace(one, inner=inner), *self._keys(holder, inner, old, new, set())]

    def _options(self, bare: Placement, target: Field) -> Iterator[Placement]:
        if bare.given.is_a_known_flag and self._is_another_flag(bare, target):
            return
        for reshape, detail in _shapes(bare, target):
            option = replace(bare, target=target, reshape=reshape, detail=detail)
            if not reshape and target is not bare.namesake:
                yield from _sorted(option, target)
            yield option

    def _does_as_it_did(self, bare: Placement) -> bool:
        """Then what keeps its value from working is a flag or its shape, and no other input should have it."""
        old, new = bare.old, bare.namesake
        return bool(old and new and self._scorer.feeds_an_argument_of(old, new, or_its_holder=False))

    def _is_another_flag(self, bare: Placement, target: Field) -> bool:
        """Two flags of the old module often decide one thing together, and do not mean the same for that."""
        mapping = self.mapping(bare.scope, bare.old)
        is_its_own = target is bare.namesake or bool(mapping and mapping.new is target and not mapping.doubt)
        return not is_its_own and bare.namesake is None and self._is_kept(bare.scope, target)

    def _match(self, scope: Scope) -> dict[Field, InputMapping]:
        mappings = match_inputs(scope.old, scope.new, self._scorer).mappings if scope.old else ()
        return {mapping.old: mapping for mapping in mappings}

    def _is_kept(self, scope: Scope, new: Field) -> bool:
        return any(each.new is new and not each.doubt for each in self._mappings(scope).values())

    def _score(self, scope: Scope, old: Field, new: Field) -> float:
        name = ".".join(step for step in old.path[len(scope.old.path if scope.old else ()) :] if step != EACH)
        return self._scorer.compare(old, new, name, ".".join(scope.steps_to(new))).score

    def _rank(self, bare: Placement) -> list[Field]:
        old, scope = bare.old, bare.scope
        mapping = self.mapping(scope, old)
        first = [bare.namesake, *((mapping.new, mapping.possible_successor) if mapping else ())]
        is_new_already = old is None and bare.namesake is not None
        candidates = () if is_new_already else scope.new.nested_keys()
        scores = {new: self._score(scope, old or Field(bare.given.path), new) for new in candidates}
        ranked = sorted((new for new in scores if scores[new] >= _LEAST_SCORE), key=lambda new: -scores[new])
        inside = set(scope.new.nested_keys())
        return [one for one in dict.fromkeys((*first, *ranked)) if one in inside][:_MOST_TARGETS]


def _shapes(bare: Placement, target: Field) -> Iterator[_Shape]:
    """The ways in which the value could fit the target."""
    given, shape = bare.given, target.shape
    form = FORMS.get(bare.old.shape, "unknown") if bare.old and given.form == "unknown" else given.form
    fits = [one for one in FORMS if FORMS[one] == form] or [shape]
    is_a_flag = bool(bare.old and bare.old.declared == "bool")
    if is_a_flag and shape not in ("bool", "any") and not is_named_in(target, given):
        return
    if given.form == "unknown" and target is not bare.namesake and _has_keys(target) and not _has_keys(bare.old):
        return  # Nothing shows that the value has them, and a forecast would take it on trust.
    is_an_element = target.element and not given.keys.keys().isdisjoint(target.element.children)
    if is_an_element and shape != "list" and not _is_a_map(bare):
        yield "enclose", _ONLY_KEY
    if shape in (*fits, "any"):
        yield "", ""
        if shape == "bool" and given.values and given.values[0].type.kind == "bool":
            yield "invert", ""
    elif form == "list":
        yield from _shapes_of_a_list(bare, target)
    elif shape == "list" and (form == "single" or not _is_a_map(bare)):
        yield "wrap", ""
    elif shape == "list" and given.most_elements is not None:
        yield "to_list", ""


def _has_keys(field: Field | None) -> bool:
    return any(part.keys for part in field.walk()) if field else False


def is_named_in(target: Field, given: Given) -> bool:
    return f"_{target.path[-1]}_" in f"_{given.path[-1]}_"


def _shapes_of_a_list(bare: Placement, target: Field) -> Iterator[_Shape]:
    given, most, holder = bare.given, bare.given.most_elements, bare.scope.given.path
    if most is None:
        return
    holds_the_map = given.element.form == "keys" and target.element is not None and not target.element.keys
    if most <= 1 and (target.shape != "map" or holds_the_map):
        yield "unwrap", ""
    if target.shape == "map":
        yield from (("to_map", keys) for keys in _key_templates(given))
    elif most > 1 and target.shape in SCALARS and holder[-1:] == (EACH,) and given.path[:-1] == holder:
        yield "split", ""


def _is_a_map(bare: Placement) -> bool:
    """As against an object, whose keys the module names."""
    if bare.old and bare.old.shape != "any":
        return bare.old.shape == "map"
    return bare.given.element.form == "keys"


def _key_templates(given: Given) -> list[str]:
    names = sorted(given.element.keys, key=lambda key: (key not in _NAMING_KEYS, not key.endswith("name")))
    fields = (f"{{field.{key}}}" for key in names if key in _NAMING_KEYS or key.endswith(("name", "_id", "key")))
    fitting = (one for one in ("{value}", *fields) if all(keys_by(one, value) is not None for value in given.values))
    return [*fitting, "{index}"]


def _spreading(bare: Placement) -> Iterator[Placement]:
    given = bare.given
    if given.most_elements == 1 and given.element.form == "keys" and (given.form == "list" or _is_a_map(bare)):
        yield replace(bare, reshape="spread", detail=EACH)
    elif given.form == "keys" and bare.old and bare.old.keys:
        yield replace(bare, reshape="spread")


def _sorted(option: Placement, target: Field) -> Iterator[Placement]:
    """One map whose elements said their kind, as `type = "egress"` does, may be one map for each kind now."""
    own = words(target.path[-1])
    for key, given in option.given.element.keys.items() if option.given.form == "keys" else ():
        others = tuple(
            (text, other)
            for text in sorted(given.texts)
            for other in option.scope.new.keys
            if other.shape == "map" and words(other.path[-1]) - own == words(text) != frozenset()
            if len(own - words(other.path[-1])) == 1
        )
        if others:
            yield replace(option, detail=key, others=others)
