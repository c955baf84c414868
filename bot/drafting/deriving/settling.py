"""Which edits of the best attempt are proved, and what is left to a person."""

from collections.abc import Iterable
from dataclasses import replace

from bot.drafting.dependencies import KeyPath
from bot.drafting.deriving.given import Leaf
from bot.drafting.deriving.leftovers import Leftover, Spot, spots_of_leaves
from bot.drafting.deriving.meanings import Meanings
from bot.drafting.deriving.placements import Attempt, Placement, left_out
from bot.drafting.deriving.proposals import Proposer
from bot.drafting.deriving.reasons import edit_reason, what_it_does
from bot.drafting.deriving.trial import Trial
from bot.drafting.deriving.trials import Trials
from bot.drafting.likeness import words
from bot.drafting.scoring import is_reshaped
from bot.forecast.showing import path_text


class Settling:
    def __init__(self, trials: Trials, proposer: Proposer, meanings: Meanings) -> None:
        self._meanings = meanings
        self._trials = trials
        self._old_spots = trials.old_spots
        self._proposer = proposer
        self._literals = trials.literals
        self.unsettled: dict[Placement, str] = {}
        """Those that stay as they are written, each with a sentence for a person."""
        self.remarks: dict[KeyPath, str] = {}
        """The same for those that have no edit to give up, though keys inside them may."""

    def proved(self, best: Trial) -> Trial:
        """An input that moves is left whole if any key of it is in doubt, since half of it may mean something else."""
        for path in list(best.attempt.placements):
            one = best.attempt.placements.get(path)
            if one is None or self._is_unsettled(one):
                continue
            if doubt := self._meanings.doubt(best, one):
                best = self._left_to_a_person(one, best, doubt)
            elif one.is_an_edit and (doubt := self._doubt(one, best)):
                best = (
                    self._as_written(one, best) or self._left_out(one, best) or self._left_to_a_person(one, best, doubt)
                )
        # What is read off the plan may be a part of what is unsettled.
        sound = tuple(pin for pin in best.attempt.pins if pin.is_a_default or not self.unsettled)
        return best if sound == best.attempt.pins else self.proved(self._trials.of(replace(best.attempt, pins=sound)))

    def _as_written(self, one: Placement, best: Trial) -> Trial | None:
        """If the new module takes it as it is, the forecast says what is wrong with that."""
        if one.namesake is None and len(one.given.path) == 1:
            return None
        trial = self._trials.of(best.attempt.without_placement(one))
        if one.namesake and one.target and one.target is not one.namesake:
            return trial if trial.distance.refused <= best.distance.refused else None
        return trial if trial.makes_use_of(one.given.leaves) and trial.distance[:-1] <= best.distance[:-1] else None

    def _left_out(self, one: Placement, best: Trial) -> Trial | None:
        without = self._trials.of(best.attempt.with_placements(left_out(one))) if one.target else best
        is_as_good = without.distance[:-1] <= best.distance[:-1]
        return without if is_as_good and not self._doubt(left_out(one), without) else None

    def _left_to_a_person(self, one: Placement, best: Trial, doubt: str) -> Trial:
        top = best.attempt.placements[one.given.path[:1]]
        if not top.is_an_edit and not one.is_an_edit:
            self.remarks[one.given.path] = doubt
            return best
        whole = top if top.is_an_edit else one
        self.unsettled[whole] = doubt + f" So `{top.given}` is left as it is." * (whole is not one)
        return self._trials.of(best.attempt.with_placements(replace(left_out(whole), target=whole.namesake)))

    def _is_unsettled(self, one: Placement) -> bool:
        return any(each.holds(one) for each in self.unsettled)

    def to_write(self, attempt: Attempt) -> Attempt:
        """What is unsettled was only supposed to be left out. So is the object that holds it, which then stays."""
        kept = (
            one
            for one in attempt.placements.values()
            if not self._is_unsettled(one) and not (one.target is None and any(map(one.holds, self.unsettled)))
        )
        pins = tuple(pin for pin in attempt.pins if not pin.is_a_secret)
        return Attempt(attempt.call, {one.given.path: one for one in kept if not _is_idle(one)}, pins)

    def reason(self, one: Placement, best: Trial) -> str:
        if _is_the_key(one, best.attempt):
            return f"`{one.given}` is the key of each element now."
        return edit_reason(one, self._shared(one, best))

    def _doubt(self, one: Placement, best: Trial) -> str:
        """Empty if the edit is proved, or the call says nothing there."""
        if one.reshape == "spread" or (
            _is_the_key(one, best.attempt) and best.lost.keys().isdisjoint(one.given.leaves)
        ):
            return ""
        if not one.given.leaves:
            return self._doubt_of_a_blank(one)
        return self._doubt_of_moving(one, best) if one.target else self._doubt_of_leaving_out(one, best)

    def _doubt_of_a_blank(self, one: Placement) -> str:
        """No forecast shows where it belongs, and a variable that is empty here may not be so elsewhere."""
        is_written_out = self._literals.issuperset(leaf for leaf, _ in one.given.every_leaf)
        if is_written_out or len(one.given.path) > 1 or not _is_used(one) or self._proposer.is_sure(one):
            return ""
        return _unproved(one) if one.target else _nothing_like(one, set())

    def _doubt_of_moving(self, one: Placement, best: Trial) -> str:
        """The surest proof is an argument that the value reaches as before, and that the plan leaves alone."""
        was, now = spots_of_leaves(one.given.leaves, self._old_spots), spots_of_leaves(one.given.leaves, best.spots)
        is_sure = self._proposer.is_sure(one)
        shared = self._shared(one, best)
        kept = (spot for spot in shared if spot.block not in best.deleted)
        is_clean = any(not any(each.is_at(spot) for each in best.leftovers) for spot in kept)
        if best.errors and self._trials.of(best.attempt.with_placements(left_out(one))).errors < best.errors:
            return _unproved(one)
        if not is_sure and any(_spills(one, each, was) for each in best.leftovers):
            return _unproved(one)
        if one.namesake and not is_sure:  # The call is valid either way, so a wrong guess would go unnoticed.
            return "" if is_clean and {spot for spot in was if not spot.chooses} <= now else _unproved(one)
        if one.element and any(
            each.loss for each in best.leftovers if each.block in {spot.block for spot in was | now}
        ):
            return _unproved(one)  # An element that lacks other keys would pass for the resource that goes.
        if lost := self._lost_inside(one, best):
            return _nothing_like(one, self._old_spots[lost], path_text(lost[1])) if shared else _nothing_like(one, was)
        if (
            not is_clean
            and one.target is not one.namesake
            and any(_is_worded_otherwise(one, each) for each in best.leftovers)
        ):
            return _unproved(one)
        if one.given.is_a_known_flag and not is_sure:
            return "" if self._matters_as_a_flag(one, best) else _unproved(one)
        if is_sure or is_clean or (one.inner and was and now):
            return ""
        if one.target is not self._proposer.guess(one):
            return _nothing_like(one, was)
        is_shown = all(value.is_known for value in one.given.values) or not _has_another_type(one)
        sets_one = any(not spot.chooses for spot in shared)
        heirs = {each.block for each in best.leftovers if each.takes_over}
        is_inherited = not shared and _are_alike(was, {spot for spot in now if spot.block in heirs})
        return "" if is_shown and (sets_one or is_inherited) else _unproved(one)

    def _matters_as_a_flag(self, one: Placement, best: Trial) -> bool:
        """Whether it does better there than left out, with one of its two values, and no worse with the other."""
        attempts = best.attempt, best.attempt.with_placements(left_out(one))
        both = self._trials, self._trials.with_another_value(one.given.path)
        pairs = [[trials.of(attempt).distance[:-1] for attempt in attempts] for trials in both]
        return all(there <= out for there, out in pairs) and any(there < out for there, out in pairs)

    def _lost_inside(self, one: Placement, best: Trial) -> Leaf | None:
        """A value that goes along with it, and then does nothing. Keys with an edit of their own answer for that."""
        edited = (each for each in best.attempt.under(one) if each is not one and each.is_an_edit)
        others = {leaf for each in edited for leaf in each.given.leaves}
        lost = [leaf for leaf in one.given.leaves if leaf in best.lost and leaf not in others]
        goes = all(
            spot.block in best.deleted and not spot.chooses
            for spot in spots_of_leaves(one.given.leaves, self._old_spots)
        )
        if goes and one.given.form == "single" and not one.reshape and self._proposer.is_sure(one):
            return None  # Its resource goes for another reason, which is said.
        idle = (leaf for leaf in lost if not self._old_spots.get(leaf, set()) & best.spots.get(leaf, set()))
        return next(idle, None)

    def _doubt_of_leaving_out(self, one: Placement, best: Trial) -> str:
        """What is not written out in the call may have another value tomorrow, when its loss would be felt."""
        leaves, was = one.given.leaves, spots_of_leaves(one.given.leaves, self._old_spots)
        if not was and not _is_used(one):
            return ""
        mapping = self._proposer.mapping(one.scope, one.old)
        guess = mapping and (mapping.new or mapping.possible_successor)
        holder = next((each for each in best.attempt.placements.values() if guess and each.target is guess), None)
        is_said_twice = bool(holder and not holder.is_an_edit)
        is_felt = not best.lost.keys().isdisjoint(leaves) or any(self._chose(leaves, each) for each in best.leftovers)
        if not is_felt and (is_said_twice or (self._literals.issuperset(leaves) and (was or holder or not guess))):
            return ""
        if is_said_twice:
            return f"`{one.given}` is now `{guess}`, which the call gives another value. Keep one of the two."
        may_be = f" It may be `{guess}` now." if guess and not holder and guess is not one.namesake else ""
        return _nothing_like(one, was) + may_be

    def _chose(self, leaves: Iterable[Leaf], leftover: Leftover) -> bool:
        spots = (spot for leaf in leaves for spot in self._old_spots.get(leaf, ()) if spot.chooses)
        return bool(leftover.size or leftover.loss > 1) and any(map(leftover.is_at, spots))

    def _shared(self, one: Placement, best: Trial) -> set[Spot]:
        """Where its values do the same work as before."""
        kept = (leaf for leaf in one.given.leaves if best.lost.get(leaf, 0) < 2 or not one.reshape)
        shared = {spot for leaf in kept for spot in self._old_spots.get(leaf, ()) if spot in best.spots.get(leaf, ())}
        sets_one = any(not spot.chooses for spot in spots_of_leaves(one.given.leaves, self._old_spots))
        return {spot for spot in shared if not (spot.chooses and sets_one)}


def _spills(one: Placement, leftover: Leftover, was: set[Spot]) -> bool:
    """Whether its value now changes a resource that it had nothing to do with."""
    is_new_there = all(spot.block != leftover.block for spot in was)
    return bool(leftover.argument) and is_new_there and leftover.comes_from(one.given.leaves)


def _is_worded_otherwise(one: Placement, leftover: Leftover) -> bool:
    """The old module built something around the value, as an id around a name, and the new one takes it as it is."""
    is_as_it_is = one.given.form != "keys" and any(leftover.now.digest == value.digest for value in one.given.values)
    is_built = bool(leftover.was.term and leftover.was.term.parts) or isinstance(leftover.was.data, str)
    return is_as_it_is and is_built and not one.reshape and not one.given.leaves.keys().isdisjoint(leftover.made_of)


def _unproved(one: Placement) -> str:
    return f"`{one.given}` may be `{one.target}` now, but the forecast does not show that it does the same there."


def _has_another_type(one: Placement) -> bool:
    return bool(one.old and one.target and not one.reshape and is_reshaped(one.old, one.target))


def _nothing_like(one: Placement, was: set[Spot], inside: str = "") -> str:
    """`inside` is the part of it that is lost."""
    did = f" It {what_it_does(one.given, was, past=True)}." if was else ""
    if one.namesake and inside in ("", str(one.given)):
        return f"`{one.given}` has another shape now, and Stopbox found none that does the same.{did}"
    return f"`{inside or one.given}` is gone, and Stopbox found nothing that does the same.{did}"


def _is_the_key(one: Placement, attempt: Attempt) -> bool:
    holder = attempt.placements.get(one.given.path[:-2])
    return bool(holder and one.target is None and holder.detail == f"{{field.{one.given.path[-1]}}}")


def _is_used(one: Placement) -> bool:
    return bool(one.old and any(part.uses for part in one.old.walk()))


def _is_idle(one: Placement) -> bool:
    """A key that neither module reads is the caller's own business."""
    return one.target is None and one.old is None and len(one.given.path) > 1


def _are_alike(was: set[Spot], now: set[Spot]) -> bool:
    """For a resource that has another type now."""
    old, new = (words(" ".join(step for spot in side for step in spot.argument)) for side in (was, now))
    return not old.isdisjoint(new)
