"""An input that has its place in the new module may mean something else there: by its unit, its words or its keys."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

from bot.basics.wording import listed
from bot.drafting.dependencies import EACH
from bot.drafting.deriving.given import Given
from bot.drafting.deriving.leftovers import Leftover
from bot.drafting.deriving.placements import Attempt, Placement
from bot.drafting.deriving.trial import Trial
from bot.drafting.deriving.trials import Trials
from bot.drafting.deriving.written import words_by_input
from bot.drafting.fields import Field
from bot.terraform.evaluator.values import Value
from bot.terraform.packages import Package

_MOST_WORDS = 12


class Meanings:
    def __init__(self, trials: Trials, old: Package, new: Package, keys_behind: Callable[[str], set[str]]) -> None:
        self._trials = trials
        self._keys_behind = keys_behind
        self._old_words, self._new_words = (
            cache(partial(words_by_input, one.code, one.directory)) for one in (old, new)
        )

    def words_for(self, target: Field) -> list[str]:
        return self._new_words().get(str(target), [])[:_MOST_WORDS]

    def other_values(self, trial: Trial, one: Placement) -> Iterator[Attempt]:
        """Only for what is written out in the call, and was written for the old module."""
        if not (one.old and one.target) or one.reshape or not self._trials.literals.issuperset(one.given.leaves):
            return
        values = {value.data for value in one.given.values if isinstance(value.data, str | int)}
        if len(values) != 1:
            return
        others: list[str | int] = [*self.words_for(one.target)] if self._is_a_lost_word(one) else []
        for each in self._rescaled(trial, one):
            scaled = _number(one.given.values[0]) * _number(each.was) / (_number(each.now) or 1)
            others += [int(scaled)] if scaled.denominator == 1 else []
        for other in dict.fromkeys(others):
            yield trial.attempt.with_placements(replace(one, reshape="replace", detail=json.dumps(other)))

    def doubt(self, trial: Trial, one: Placement) -> str:
        if one.target is None or one.old is None or one.reshape == "replace":
            return ""
        name = f"`{one.given}`" + (f", which is now `{one.target}`," if one.target is not one.namesake else "")
        if self._is_a_lost_word(one):
            return f"{name} takes other words now: {listed(self.words_for(one.target), 6, conjunction='or')}."
        is_zero = any(_is_a_number(value) and not value.data for value in one.given.values)
        if is_zero and one.is_an_edit and not self._trials.literals.issuperset(one.given.leaves):
            trial = self._trials.with_another_value(one.given.path).of(trial.attempt)
        if rescaled := self._rescaled(trial, one):
            where = f"`{rescaled[0].argument[0]}` of `{rescaled[0].block}`"
            return f"{name} may have another unit: the same number gives another {where}."
        if keys := self._unseen_keys(trial, one, one.old, one.target):
            return f"{name} may hold {listed(keys, 3, conjunction='or')}, which the new module no longer reads."
        return ""

    def _is_a_lost_word(self, one: Placement) -> bool:
        """The old module knew the value, and the new one knows only others."""
        if not (one.given.texts and one.old and one.target and (now := self._new_words().get(str(one.target)))):
            return False
        known = set(self._old_words().get(str(one.old), ()))
        only_chooses = all(spot.chooses for leaf in one.given.leaves for spot in self._trials.old_spots.get(leaf, ()))
        return (
            only_chooses
            and not known.issuperset(now)
            and bool(one.given.texts & known - {*now, str(one.target.default)})
        )

    def _rescaled(self, trial: Trial, one: Placement) -> list[Leftover]:
        """Empty unless every argument that the number sets is another number now."""
        if not one.given.values or not all(map(_is_a_number, one.given.values)):
            return []
        own = (each for each in trial.leftovers if not each.is_meant and each.comes_from(one.given.leaves))
        found = [each for each in own if _is_a_number(each.was) and _is_a_number(each.now)]
        spots = (spot for leaf in one.given.leaves for spot in trial.spots.get(leaf, ()) if not spot.chooses)
        return found if all(any(each.is_at(spot) for each in found) for spot in spots) else []

    def _unseen_keys(self, trial: Trial, one: Placement, old: Field, new: Field) -> list[str]:
        """Those that are gone, and that another value of the caller's variables could bring."""
        is_written_out = self._trials.literals.issuperset(leaf for leaf, _ in one.given.every_leaf)
        if len(one.given.path) > 1 or is_written_out or not (read := _keys_of(new)):
            return []
        seen = {step for (_, path), _ in one.given.every_leaf for step in path}
        gone = _keys_of(old) - read - seen
        is_felt = any(each.comes_from(one.given.leaves, choices=True) for each in trial.leftovers)
        return sorted(gone if is_felt and _hides_keys(one.given, old) else gone & self._keys_behind(one.given.path[0]))


def _is_a_number(value: Value) -> bool:
    return isinstance(value.data, int | Fraction) and not isinstance(value.data, bool)


def _number(value: Value) -> Fraction:
    return Fraction(value.data if isinstance(value.data, int | Fraction) else 0)


def _keys_of(field: Field) -> set[str]:
    return {key.path[-1] for part in field.walk() for key in part.keys}


def _hides_keys(given: Given, old: Field) -> bool:
    """Whether only a pipeline or an apply knows an object in it, and no type says what that has."""
    if _keys_of(old) and any(one.term and one.type.kind == "any" and not one.term.element for one in given.values):
        return True
    parts = ((given.element if name == EACH else given.keys.get(name), inner) for name, inner in old.children.items())
    return any(part and _hides_keys(part, inner) for part, inner in parts)
