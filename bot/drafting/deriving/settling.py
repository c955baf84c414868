"""Which edits of the best attempt are proved, and what is left to a person."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bot.drafting.deriving.given import Leaf
from bot.drafting.deriving.leftovers import Leftover, Spot
from bot.drafting.deriving.placements import Attempt, Placement, left_out
from bot.drafting.deriving.proposals import Proposer
from bot.drafting.deriving.reasons import edit_reason, what_it_does
from bot.drafting.deriving.trials import Trial, Trials
from bot.drafting.likeness import words


class Settling:
    def __init__(self, trials: Trials, proposer: Proposer) -> None:
        self._old_spots = trials.old_spots
        self._proposer = proposer
        self._literals = trials.literals
        self.unsettled: dict[Placement, str] = {}
        """Those that stay as they are written, each with a sentence for a person."""

    def proved(self, best: Trial) -> Attempt:
        """An input that moves is left whole if any key of it is in doubt, since half of it may mean something else."""
        attempt = best.attempt
        for one in list(attempt.placements.values()):
            if one.given.path in attempt.placements and one.is_an_edit and (doubt := self._doubt(one, best)):
                top = attempt.placements[one.given.path[:1]]
                whole = top if top.is_an_edit and top.reshape != "spread" else one
                self.unsettled[whole] = doubt + f" So `{top.given}` is left as it is." * (whole is not one)
                attempt = attempt.with_placements(replace(left_out(whole), target=whole.namesake))
        return attempt

    def to_write(self, attempt: Attempt) -> Attempt:
        """What is unsettled was only supposed to be left out. So is the object that holds it, which then stays."""
        kept = (
            one
            for one in attempt.placements.values()
            if not any(each.holds(one) or (one.target is None and one.holds(each)) for each in self.unsettled)
        )
        return replace(attempt, placements={one.given.path: one for one in kept if not _is_idle(one)})

    def reason(self, one: Placement, best: Trial) -> str:
        return edit_reason(one, self._shared(one, best))

    def _doubt(self, one: Placement, best: Trial) -> str:
        """Empty if the edit is proved, or the call says nothing there."""
        if not one.given.leaves or one.reshape == "spread":
            return ""
        return self._doubt_of_moving(one, best) if one.target else self._doubt_of_leaving_out(one, best)

    def _doubt_of_moving(self, one: Placement, best: Trial) -> str:
        """A value that did nothing cannot be followed, so there the code alone has to be sure."""
        mapping = self._proposer.mapping(one.scope, one.old)
        was, now = _spots(one, self._old_spots), _spots(one, best.spots)
        is_lost = not best.lost.keys().isdisjoint(one.given.leaves)
        is_sure = one.target is one.namesake or bool(mapping and mapping.new is one.target and not mapping.doubt)
        if (is_sure and not is_lost) or (was and one.inner) or self._shared(one, best):
            return ""
        if one.target is not self._proposer.guess(one):
            return _nothing_like(one, was)
        if not is_lost and _are_alike(was, now):
            return ""
        return f"`{one.given}` may be `{one.target}` now, but the forecast does not show that it does the same there."

    def _doubt_of_leaving_out(self, one: Placement, best: Trial) -> str:
        """What is not written out in the call may have another value tomorrow, when its loss would be felt."""
        leaves, was = one.given.leaves, _spots(one, self._old_spots)
        if not was and not (one.old and any(part.uses for part in one.old.walk())):
            return ""
        mapping = self._proposer.mapping(one.scope, one.old)
        guess = mapping and (mapping.new or mapping.possible_successor)
        is_said_twice = bool(guess and any(each.target is guess for each in best.attempt.placements.values()))
        is_felt = not best.lost.keys().isdisjoint(leaves) or any(self._chose(leaves, each) for each in best.leftovers)
        if not is_felt and (is_said_twice or (self._literals.issuperset(leaves) and (was or not guess))):
            return ""
        return _nothing_like(one, was) + (f" It may be `{guess}` now." if guess and not is_said_twice else "")

    def _chose(self, leaves: Iterable[Leaf], leftover: Leftover) -> bool:
        spots = (spot for leaf in leaves for spot in self._old_spots.get(leaf, ()) if spot.chooses)
        is_planned = bool(leftover.size or leftover.loss > 1)
        return is_planned and any(
            spot.block == leftover.block and spot.argument[:1] == leftover.argument[:1] for spot in spots
        )

    def _shared(self, one: Placement, best: Trial) -> set[Spot]:
        """Where its values do the same work as before."""
        kept = (leaf for leaf in one.given.leaves if best.lost.get(leaf, 0) < 2 or not one.reshape)
        shared = {spot for leaf in kept for spot in self._old_spots.get(leaf, ()) if spot in best.spots.get(leaf, ())}
        sets_one = any(not spot.chooses for spot in _spots(one, self._old_spots))
        return {spot for spot in shared if not (spot.chooses and sets_one)}


def _nothing_like(one: Placement, was: set[Spot]) -> str:
    did = f" It {what_it_does(was, past=True)}." if was else ""
    return f"`{one.given}` is gone, and Stopbox found nothing that does the same.{did}"


def _is_idle(one: Placement) -> bool:
    """A key that neither module reads is the caller's own business."""
    return one.target is None and one.old is None and len(one.given.path) > 1


def _spots(one: Placement, spots: Mapping[Leaf, set[Spot]]) -> set[Spot]:
    return {spot for leaf in one.given.leaves for spot in spots.get(leaf, ())}


def _are_alike(was: set[Spot], now: set[Spot]) -> bool:
    """For a resource that has another type now."""
    old, new = (words(" ".join(step for spot in side for step in spot.argument)) for side in (was, now))
    return not old.isdisjoint(new)
