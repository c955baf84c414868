"""Chooses the fewest `moved` blocks that are right in every workspace, and the module that each is written in."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from bot.fixing.moves.state import State
from bot.fixing.moves.widening import from_depth, of_calls, of_resources
from bot.forecast.arguments import ANY_KEY
from bot.forecast.moves import Move
from bot.forecast.twins import given_keys
from bot.terraform.address import Address


class Blocks:
    """`takes_blocks` says whether a local module may be edited. No block in `closed` could be checked."""

    def __init__(self, states: Sequence[State], takes_blocks: Callable[[str], bool], closed: Collection[str]) -> None:
        self._closed = closed
        self._states = states
        self._takes_blocks = takes_blocks
        self._reaching: dict[str, list[State]] = {}
        self._tried: set[tuple[str, Move]] = set()
        self.chosen: dict[str, list[Move]] = defaultdict(list)
        """By directory, with addresses that start there."""
        while self._one_pass():
            self._tried.clear()

    def _one_pass(self) -> bool:
        """Calls come first: what moves inside one then starts from its new address."""
        done = []
        for widened in (of_calls, of_resources):
            for state in self._states:
                for old in state.unsettled():
                    if state.position[old] != state.wanted[old]:
                        done.append(self._first_of(state, widened(state.position[old], state.wanted[old])))
        for state in self._states:
            done += [self._first_of(state, [move]) for move in state.unseen]
        return any(done)

    def _first_of(self, state: State, moves: Iterable[Move]) -> bool:
        for wanted in moves:
            move = Move(wanted.source, state.entrance_of(wanted.target))
            if move.source != move.target and any(self._write(*place) for place in self._homes(state, move)):
                return True
        return False

    def _homes(self, state: State, move: Move) -> Iterator[tuple[str, Move]]:
        """The modules that hold both ends, the innermost first. One further out can tell their instances apart."""
        olds, news = (end.modules if end.type else end.modules[:-1] for end in (move.source, move.target))
        for module in reversed(state.head.along(Address(olds))[0]):
            depth, directory = len(module.steps), module.module.directory
            if not module.is_own or directory in self._closed or news[:depth] != module.steps:
                continue
            if module.called_by:
                is_open = self._takes_blocks(directory)
            else:
                is_open = not (module.module.unit and module.module.unit.is_generated)
            relative = from_depth(depth, move)
            if is_open and ANY_KEY not in (*given_keys(relative.source), *given_keys(relative.target)):
                yield directory, relative

    def _write(self, directory: str, relative: Move) -> bool:
        if (directory, relative) in self._tried:
            return False
        self._tried.add((directory, relative))
        if directory not in self._reaching:
            self._reaching[directory] = [state for state in self._states if state.places_of(directory)]
        if not all(state.allows(directory, relative) for state in self._reaching[directory]):
            return False
        for state in self._reaching[directory]:
            state.add(directory, relative)
        self.chosen[directory].append(relative)
        return True
