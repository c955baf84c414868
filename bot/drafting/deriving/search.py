"""Goes from the likeliest attempt to a better one, an edit at a time, until none is better."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from bot.drafting.deriving.given import Leaf
from bot.drafting.deriving.leftovers import Leftover
from bot.drafting.deriving.pins import pins_for
from bot.drafting.deriving.placements import Attempt, Pin, Placement
from bot.drafting.deriving.proposals import Proposer
from bot.drafting.deriving.trials import Trial, Trials
from bot.drafting.protections import protects
from bot.terraform.evaluator.values import EvaluationError, Value

_MOST_PASSES = 4
_MOST_TRIALS = 400


class Search:
    def __init__(self, trials: Trials, proposer: Proposer) -> None:
        self._trials = trials
        self._proposer = proposer
        self._tried: dict[Hashable, Trial | None] = {}
        self.declined: dict[tuple[str, ...], tuple[Pin, list[Leftover]]] = {}
        """The pins that would switch a protection off, each with what it would spare. By the new path."""

    def best_from(self, best: Trial) -> Trial:
        for _ in range(_MOST_PASSES):
            start = best
            for path in list(best.attempt.placements):
                if (one := best.attempt.placements.get(path)) and self._is_doubtful(one, best):
                    best = self._better(best, self._proposer.alternatives(best.attempt, one, best.lost))
                if one := best.attempt.placements.get(path):
                    best = self._better(best, _with_other_ending(best, one))
            best = self.with_pins(best)
            if best is start or not any(best.distance):
                break
        return best

    def with_pins(self, best: Trial, *, only_flags: bool = False) -> Trial:
        """Flags are worth trying before all else, since a value in its right place may do nothing until one is set."""
        proposed = (
            pin for pin in pins_for(best, self._proposer, self._trials.literals) if pin not in best.attempt.pins
        )
        wanted = (pin for pin in proposed if pin.target.shape == "bool" or not only_flags)
        trials = [(pin, self._try(best.attempt.with_pin(pin))) for pin in wanted]
        # One flag often spares all that a dozen values would, so the pins that do the most go first.
        start = best
        useful = [(pin, trial) for pin, trial in trials if trial and self._helps(pin, start, trial)]
        for pin, first in sorted(useful, key=lambda pair: pair[1].distance[:-1]):
            if best is start:
                best = first
            elif _still_matters(start, first, best) and (trial := self._try(best.attempt.with_pin(pin))):
                best = trial if self._helps(pin, best, trial) else best
        return best

    def without_needless_pins(self, best: Trial) -> tuple[Trial, dict[Pin, list[Leftover]]]:
        """With what each of the others spares."""
        spared = {}
        for pin in best.attempt.pins:
            without = self._trials.of(best.attempt.without_pin(pin))
            if self._helps(pin, without, best):
                spared[pin] = _spared(without, best)
            else:
                best = without
        return best, spared

    def _helps(self, pin: Pin, without: Trial, trial: Trial) -> bool:
        was, now = without.distance, trial.distance
        if now[:-1] >= was[:-1] or (now.losses > was.losses and now.refused == was.refused):
            return False
        spared = _spared(without, trial)
        if now.losses < was.losses or now.refused < was.refused:
            return True
        if protects(str(pin.target), pin.value, pin.target.default) or any(one.is_a_protection for one in spared):
            self.declined.setdefault(pin.target.path, (pin, spared))
            return False
        return not _spared(trial, without)

    def _is_doubtful(self, one: Placement, trial: Trial) -> bool:
        """One that stays where it is, is so only if its value is lost or refused."""
        leaves = one.given.leaves
        if one.old is None and one.namesake and one.target is one.namesake and not trial.refused:
            return False  # A person wrote it for the new module.
        if one.target and one.target.path[0] in trial.refused:
            return True
        if one.is_an_edit:
            old_spots = self._trials.old_spots
            is_unlike = any(old_spots.get(leaf) != trial.spots.get(leaf) for leaf in leaves if old_spots.get(leaf))
            return is_unlike or any(_reaches(leaves, each, choices=True) for each in trial.leftovers)
        is_lost = [leaf in trial.lost for leaf in leaves if self._trials.old_spots.get(leaf)]
        return bool(is_lost) and all(is_lost)

    def _better(self, best: Trial, attempts: Iterable[Attempt]) -> Trial:
        for trial in filter(None, map(self._try, attempts)):
            best = trial if trial.distance < best.distance else best
            if not any(best.distance):
                break
        return best

    def _try(self, attempt: Attempt) -> Trial | None:
        key = (frozenset(attempt.placements.values()), frozenset(attempt.pins))
        if key not in self._tried and len(self._tried) < _MOST_TRIALS:
            self._tried[key] = None
            with suppress(EvaluationError):
                self._tried[key] = self._trials.of(attempt)
        return self._tried.get(key)


def _spared(without: Trial, trial: Trial) -> list[Leftover]:
    left = {one.name for one in trial.leftovers}
    return [one for one in without.leftovers if one.name not in left and (one.size or one.loss or one.made_of)]


def _still_matters(start: Trial, with_pin: Trial, best: Trial) -> bool:
    left = {one.name for one in best.leftovers}
    return any(best.distance[:2]) or any(one.name in left for one in _spared(start, with_pin))


def _reaches(leaves: Iterable[Leaf], leftover: Leftover, *, choices: bool = False) -> bool:
    now = leftover.now.summary
    origins = now.origins | now.choices if choices else now.origins
    return not {(one.call, one.path) for one in origins}.isdisjoint(leaves)


def _with_other_ending(trial: Trial, one: Placement) -> Iterator[Attempt]:
    """The module may add the hyphen itself now, or no longer add a word. Only a loss is worth changing a value for."""
    for leftover in trial.leftovers if one.target and not one.reshape else ():
        for leaf, value in (
            one.given.leaves.items() if leftover.loss and one.given.form in ("single", "unknown") else ()
        ):
            own, was, now = map(_outline, (value, leftover.was, leftover.now))
            if own and own in now and _reaches([leaf], leftover) and not leftover.is_meant:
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
