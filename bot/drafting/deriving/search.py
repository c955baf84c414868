"""Goes from the likeliest attempt to a better one, an edit at a time, until none is better."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from bot.drafting.deriving.leftovers import Leftover, spots_of_leaves
from bot.drafting.deriving.meanings import Meanings
from bot.drafting.deriving.pins import pins_for, with_required_keys
from bot.drafting.deriving.placements import Attempt, Pin, Placement, left_out
from bot.drafting.deriving.proposals import Proposer, is_named_in
from bot.drafting.deriving.refusals import overlaps
from bot.drafting.deriving.trial import Distance, Trial
from bot.drafting.deriving.trials import Trials
from bot.drafting.likeness import words
from bot.drafting.protections import protects
from bot.drafting.scoring import is_reshaped
from bot.terraform.evaluator.values import EvaluationError, Value

_MOST_PASSES = 5
_MOST_TRIALS = 400


class Search:
    def __init__(self, trials: Trials, proposer: Proposer, meanings: Meanings) -> None:
        self._meanings = meanings
        self._trials = trials
        self._proposer = proposer
        self._tried: dict[Hashable, Distance] = {}
        self._idle: set[Hashable] = set()
        """The pins that did not help, each with what it was tried against."""
        self.declined: dict[tuple[str, ...], tuple[Pin, list[Leftover]]] = {}
        """The pins that would switch a protection off, each with what it would spare. By the new path."""

    def best_from(self, best: Trial) -> Trial:
        for _ in range(_MOST_PASSES):
            start = best
            for path in list(best.attempt.placements):
                if (one := best.attempt.placements.get(path)) and self._is_doubtful(one, best):
                    attempts = self._proposer.alternatives(best.attempt, one, best.lost)
                    is_a_gone_flag = one.given.is_a_known_flag and not self._proposer.is_sure(one)
                    best = self._for_a_flag(best, one, attempts) if is_a_gone_flag else self._better(best, attempts)
                if one := best.attempt.placements.get(path):
                    others = (*_with_other_ending(best, one), *self._meanings.other_values(best, one))
                    best = self._with_another_value(best, others)
            best = self.with_pins(best)
            best = self._with_new_elements(best) if best is start else best
            if best is start or not any(best.distance):
                break
        return best

    def with_keys_that_still_work(self, best: Trial) -> Trial:
        """The code of a module does not show every key that it reads in an input whose type names no keys."""
        for one in list(best.attempt.placements.values()):
            holder = best.attempt.placements.get(one.given.path[:1])
            parts = holder.target.walk() if holder and holder is not one and holder.target else ()
            is_untyped = parts and all(part.declared != "object" for part in parts)
            if is_untyped and one.is_an_edit and one in best.attempt.placements.values():
                trial = self._try(best.attempt.without_placement(one), best)
                best = trial if trial and trial.makes_use_of(one.given.leaves) else best
        return best

    def _with_new_elements(self, best: Trial) -> Trial:
        """The last resort, since a new element takes the place of what a pin might have brought back."""
        for one in list(best.attempt.placements.values()):
            is_lost = not one.given.leaves.keys().isdisjoint(best.lost)
            may_join = one.target is None and any(each.element for each in best.attempt.placements.values())
            if (
                (is_lost or may_join)
                and one.target in (None, one.namesake)
                and one.inner is None
                and one.reshape != "spread"
            ):
                best = self._better(best, self._proposer.in_a_new_element(best.attempt, one))
        return best

    def with_pins(self, best: Trial, *, only_flags: bool = False) -> Trial:
        """Flags are worth trying before all else, since a value in its right place may do nothing until one is set."""
        start = best
        proposed = pins_for(start, self._proposer, self._trials.literals, self._meanings.words_for)
        wanted = (pair for pair in proposed if pair[0].target.shape == "bool" or not only_flags)
        useful = [(pin, trial) for pin, felt in wanted if (trial := self._with_a_pin(start, pin, felt))]
        # One flag often spares all that a dozen values would, so the pins that do the most go first.
        for pin, first in sorted(useful, key=lambda pair: (pair[1].distance[:-1], -_aptness(start, *pair))):
            if best is start:
                best = first
            elif _still_matters(start, first, best) and (trial := self._try(best.attempt.with_pin(pin), best)):
                best = trial if self._helps(pin, best, trial) else best
        return best

    def _with_a_pin(self, best: Trial, pin: Pin, felt: Iterable[Leftover]) -> Trial | None:
        key = (pin, repr(pin.value), best.distance[:2], frozenset((one.name, one.now.digest) for one in felt))
        if pin not in best.attempt.pins and key not in self._idle:
            trial = self._try(best.attempt.with_pin(pin), best)
            if trial and self._helps(pin, best, trial):
                return trial
            self._idle.add(key)
        return None

    def without_needless_reshaping(self, best: Trial) -> Trial:
        """An input of any type may take a list as well as the map that its default suggests."""
        for path in list(best.attempt.placements):
            one = best.attempt.placements.get(path)
            if one and one.reshape and one.target and one.target.declared == "any":
                best = self._try(self._proposer.in_its_own_shape(best.attempt, one), best) or best
        return best

    def without_needless_pins(self, best: Trial) -> tuple[Trial, dict[Pin, list[Leftover]]]:
        """With what each of the others spares."""
        spared: dict[Pin, list[Leftover]] = {}
        for pin in best.attempt.pins:
            without = self._trials.of(best.attempt.without_pin(pin))
            if pin in with_required_keys(without.attempt, self._proposer).pins:
                spared[pin] = []
            elif self._helps(pin, without, best):
                spared[pin] = [_as_felt(one, best) for one in _spared(without, best)]
            else:
                best = without
        return best, spared

    def _helps(self, pin: Pin, without: Trial, trial: Trial) -> bool:
        was, now = without.distance, trial.distance
        if now[:-1] >= was[:-1] or _is_worse(now, was):
            return False
        spared, brought = _spared(without, trial), _spared(trial, without)
        if any(one.action == "delete" for one in brought):
            return False  # What is switched off fails on nothing.
        if now.refused < was.refused:
            return True
        if now.lost >= was.lost and any(one.action == "create" for one in brought):
            return False  # Nobody asked for what it creates, which may grant access or cost money.
        if now.losses < was.losses and any(one.loss for one in spared):
            return True
        if protects(str(pin.target), pin.value, pin.target.default) or any(one.is_a_protection for one in spared):
            self.declined.setdefault(pin.target.path, (pin, spared))
            return False
        if pin.is_null and not any(one.is_sure for one in spared):
            return False
        return now.lost < was.lost or not brought

    def _is_doubtful(self, one: Placement, trial: Trial) -> bool:
        """One that stays where it is, is so only if its value is refused, or sets nothing that it did."""
        leaves = one.given.leaves
        if one.old is None and one.namesake and one.target is one.namesake and not trial.refused:
            return False  # A person wrote it for the new module.
        if one.target and (overlaps(one.target.path, trial.refused) or (trial.errors and _may_fail(one))):
            return True
        if one.is_an_edit:
            old_spots = self._trials.old_spots
            is_unlike = any(old_spots.get(leaf) != trial.spots.get(leaf) for leaf in leaves if old_spots.get(leaf))
            return is_unlike or any(each.comes_from(leaves, choices=True) for each in trial.leftovers)
        used = {leaf: spots for leaf in leaves if (spots := self._trials.old_spots.get(leaf))}
        still = (spot for leaf, spots in used.items() for spot in spots & trial.spots.get(leaf, set()))
        return bool(used) and used.keys() <= trial.lost.keys() and all(spot.chooses for spot in still)

    def _better(self, best: Trial, attempts: Iterable[Attempt]) -> Trial:
        for attempt in attempts:
            trial = self._try(attempt, best)
            best = trial if trial and trial.distance < best.distance else best
            if not any(best.distance):
                break
        return best

    def _with_another_value(self, best: Trial, attempts: Iterable[Attempt]) -> Trial:
        """A caller's value is not changed to suit one resource if another would feel that."""
        trials = filter(None, (self._try(attempt, best) for attempt in attempts))
        return min((best, *(one for one in trials if not _spared(one, best))), key=lambda one: one.distance[:-1])

    def _for_a_flag(self, best: Trial, one: Placement, attempts: Iterable[Attempt]) -> Trial:
        """Many places do for one of its two values, such as any whose default it equals."""
        if not self._follows_the_flag(best.attempt, one):
            best = self._trials.of(best.attempt.with_placements(left_out(one)))
        tried = filter(None, (self._try(attempt, best) for attempt in attempts))
        trials = [best, *(each for each in tried if self._follows_the_flag(each.attempt, one))]
        least = min(each.distance[:-1] for each in trials)
        even = [each for each in trials if each.distance[:-1] == least]
        if len(even) == 1:
            return even[0]
        turned = self._trials.with_another_value(one.given.path)
        return min(even, key=lambda each: (turned.of(each.attempt).distance[:-1], each.distance))

    def _follows_the_flag(self, attempt: Attempt, flag: Placement) -> bool:
        """A target that decides something else, or wants one value whatever the flag says, needs a pin instead."""
        one = attempt.placements[flag.given.path]
        if one.target is None or self._proposer.is_sure(one):
            return True
        constant = attempt.with_placements(replace(one, reshape="" if one.reshape else "invert"))
        turned = self._trials.with_another_value(one.given.path)
        following, staying = turned.of(attempt), turned.of(constant)
        if not (following.deleted <= staying.deleted and following.distance[:-1] <= staying.distance[:-1]):
            return False
        return _decides_the_same(one, turned, following) or _decides_the_same(
            one, self._trials, self._trials.of(attempt)
        )

    def _try(self, attempt: Attempt, best: Trial) -> Trial | None:
        """None if its plan is worse. Only distances are remembered, since a trial holds a whole forecast."""
        attempt = with_required_keys(attempt, self._proposer)
        key = (frozenset(attempt.placements.values()), frozenset(attempt.pins))
        if len(self._tried) >= _MOST_TRIALS or _is_worse(self._tried.get(key, best.distance), best.distance):
            return None
        try:
            trial = self._trials.of(attempt, best.distance.refused)
        except EvaluationError:
            return None
        self._tried[key] = trial.distance
        return None if _is_worse(trial.distance, best.distance) else trial


def _is_worse(now: Distance, was: Distance) -> bool:
    """No value is worth a loss: a person is told of the value instead."""
    return now[:-1] > was[:-1] or (now.losses > was.losses and now.refused == was.refused)


def _decides_the_same(flag: Placement, trials: Trials, trial: Trial) -> bool:
    was, now = (spots_of_leaves(flag.given.leaves, spots) for spots in (trials.old_spots, trial.spots))
    is_named_alike = flag.target is not None and is_named_in(flag.target, flag.given)
    return bool(was & now or (is_named_alike and {one.block for one in was} & {one.block for one in now}))


def _may_fail(one: Placement) -> bool:
    return one.is_an_edit or bool(one.old and one.target and is_reshaped(one.old, one.target))


def _spared(without: Trial, trial: Trial) -> list[Leftover]:
    left = {one.name for one in trial.leftovers}
    return [one for one in without.leftovers if one.name not in left and (one.size or one.loss or one.made_of)]


def _aptness(without: Trial, pin: Pin, trial: Trial) -> int:
    """Of two flags that switch a resource off, the one that is named for it is meant for that."""
    spared = (word for one in _spared(without, trial) for word in (one.block, *one.argument))
    return len(words(str(pin.target)) & words(" ".join(spared)))


def _as_felt(spared: Leftover, best: Trial) -> Leftover:
    """What is replaced for another reason too is spared only the change of this argument."""
    is_replaced = any(one.action == "replace" and one.name[0] == spared.name[0] for one in best.leftovers)
    return replace(spared, action="update", loss=0) if is_replaced else spared


def _still_matters(start: Trial, with_pin: Trial, best: Trial) -> bool:
    left = {one.name for one in best.leftovers}
    return any(best.distance[:2]) or any(one.name in left for one in _spared(start, with_pin))


def _with_other_ending(trial: Trial, one: Placement) -> Iterator[Attempt]:
    """The module may add the hyphen itself now, or no longer add a word. Only a loss is worth changing a value for."""
    for leftover in trial.leftovers if one.target and not one.reshape else ():
        for leaf, value in (
            one.given.leaves.items() if leftover.loss and one.given.form in ("single", "unknown") else ()
        ):
            own, was, now = map(_outline, (value, leftover.was, leftover.now))
            if own and own in now and leftover.comes_from([leaf]) and not leftover.is_meant:
                start, end = now[: now.index(own) + len(own)], now[now.index(own) + len(own) :]
                stem = was.removesuffix(end) if was.endswith(end) else ""
                if stem.startswith(start) and "\0" not in (ending := stem.removeprefix(start)) and ending:
                    yield trial.attempt.with_placements(replace(one, reshape="append", detail=ending))
                    return
                if stem and start.startswith(stem) and own.endswith(ending := start.removeprefix(stem)):
                    yield trial.attempt.with_placements(replace(one, reshape="trim", detail=ending))
                    return


def _outline(value: Value) -> str:
    """A string, with a mark for each part that is not known."""
    parts = (value.term and value.term.parts) or (value,)
    return "".join(part.data if isinstance(part.data, str) else f"\0{part.digest.hex()}\0" for part in parts)
