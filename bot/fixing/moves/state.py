"""One workspace's state as the blocks chosen so far would leave it, and what one more block would do to it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from bot.changes.refactors import Refactor
from bot.fixing.moves.matching import Matching, closed_calls, is_removed, presence
from bot.fixing.moves.ordering import Order, Statement
from bot.fixing.moves.widening import brings, is_whole, keeps_keys, takes, under
from bot.forecast.arguments import ANY_KEY
from bot.forecast.modules import Expansion, ModuleInstance
from bot.forecast.moves import Move, chain, entrance
from bot.forecast.sides import Sides
from bot.forecast.supposed import Supposed
from bot.forecast.twins import gap, given_keys
from bot.terraform.address import Address, ModuleStep
from bot.workspaces.workspace import Workspace

Steps = tuple[ModuleStep, ...]


class State:
    """An instance goes by the address that it has at the base. `planned` is None if there is no plan to go by."""

    def __init__(
        self, workspace: Workspace, sides: Sides, refactors: Sequence[Refactor], planned: Sequence[Move] | None
    ) -> None:
        self.workspace = workspace
        self.has_plan = planned is not None
        comparison = sides.compared(Supposed())
        self.base, self.head = comparison.base, comparison.head
        hints = [
            under(module.steps, Move(one.source, one.target))
            for one in refactors
            for module in self._modules[one.directory]
        ]
        matching = Matching(sides, comparison, hints)
        self.wanted, self.ambiguous = matching.twins, matching.ambiguous
        olds = (*(one.address for one in self.base.resources()), *(Address(c.steps) for c in closed_calls(self.base)))
        self.position = {old: self.end_of(old) for old in olds}
        """Where the blocks take each instance, before any move that Terraform makes by itself."""
        self._implied: dict[Address, Address] = {}
        for old, end in self.position.items():
            if old not in self.wanted and (goal := self.head.destination(old)) != end:
                self._implied[old] = goal
        for move in planned or ():
            self._take_from_plan(move)
        self.unseen = [one for one in hints if self._is_switched_off(one)]
        """Refactors of what has no instance here, as far as the code shows."""
        self._holders = {end: old for old, end in self.position.items()}
        self._claimed = set(self.wanted.values())

    @cached_property
    def _modules(self) -> dict[str, list[ModuleInstance]]:
        """The head's instances of the repository's own modules, by directory."""
        found = defaultdict(list)
        for module in (self.head.root, *(call.inside for call in self.head.calls())):
            if module and module.is_own:
                found[module.module.directory].append(module)
        return found

    def _is_switched_off(self, hint: Move) -> bool:
        """A hint has no keys, so it is no address at all below a call that has some."""
        is_real = _declares_whole(self.base, hint.source) and _declares_whole(self.head, hint.target)
        return is_real and not any(takes(hint, old) for old in self.position)

    def _take_from_plan(self, move: Move) -> None:
        """A plan pairs addresses by their names, so it counts only where the code does not show the arguments."""
        source, target = move.source, self.end_of(move.target)
        if source in self.wanted or source in self.ambiguous or target in self.wanted.values():
            return
        is_renamed = source.type and (source.labels, source.name) != (move.target.labels, move.target.name)
        if is_renamed and presence(self.head, target) == "unread":
            return  # Nothing but their type may say that the two are one.
        old, new = self.base.find(source), self.head.find(target)
        if not isinstance(old, str) and not isinstance(new, str):
            is_known = all(value.is_known for one in (old, new) for value in one.arguments.values())
            if is_known or not gap(old, new).changed:
                return
        elif source not in self.position and any(takes(move, one) for one in self.position):
            return
        whole = is_whole(move)
        has_target = presence(self.head, target) != "absent" or self.declares(target, whole=whole)
        if has_target and not self.declares(source, whole=whole):  # Or else the plan is of other code.
            self.position.pop(target, None)  # The state lacks it, whatever the base says.
            self.position[source], self.wanted[source] = self.end_of(source), target

    def keep_for_itself(self, directory: str, relative: Move) -> None:
        """A recipe's move that can be no block still holds wherever it fits."""
        for at in self.places_of(directory):
            move = under(at, relative)
            for old, moved in self._taken_by(move):
                end = self.end_of(moved)
                is_free = end not in self._claimed and end not in self._holders and self.declares(end, whole=False)
                if is_free and old not in self.wanted and not self.declares(self.position[old], whole=False):
                    self.wanted[old] = end
                    self._claimed.add(end)

    def objects_to(self, written: Move) -> bool:
        """Whether a block of the code is one that Terraform refuses, or takes an instance away from its twin."""
        if presence(self.head, written.target) == "unread":
            return False
        others = (one for blocks in self.head.blocks_along(written.source) for one in blocks.written if one != written)
        if any(written.source == one.source or written.target == one.target for one in others):
            return True
        astray = (old for old in self.unsettled() if takes(written, old) and old.type and written.source.type)
        return self.declares(written.source, whole=is_whole(written)) or (not is_whole(written) and any(astray))

    def end_of(self, address: Address) -> Address:
        return chain(address, self.head.blocks_along, backwards=False)[-1]

    def entrance_of(self, target: Address) -> Address:
        return entrance(target, self.head.blocks_along)

    def unsettled(self) -> list[Address]:
        return [old for old, new in self.wanted.items() if self.position[old] != new]

    def declares(self, address: Address, *, whole: bool) -> bool:
        """`whole` asks for the resource or the call, with or without instances."""
        return _declares_whole(self.head, address) if whole else presence(self.head, address) == "present"

    def places_of(self, directory: str) -> set[Steps]:
        """The instances of a module, with those that only a plan shows."""
        found = {module.steps for module in self._modules.get(directory, ())}
        unknown = {Address(steps).labels for steps in found if ANY_KEY in given_keys(Address(steps))}
        for labels in unknown:
            found |= {one.modules[: len(labels)] for one in self._holders if one.labels[: len(labels)] == labels}
        return found

    def allows(self, directory: str, relative: Move) -> bool:
        """Whether Terraform would take the block, and it would send nothing the wrong way."""
        moves = (under(at, relative) for at in self.places_of(directory))
        if not all(not self._is_refused(move) and self._is_harmless(move) for move in moves):
            return False
        return not any(map(self._order.would_cycle, self._statements(directory, relative)))

    def _statements(self, directory: str, relative: Move) -> set[Statement]:
        return {Statement.of(Address(at).labels, relative) for at in self.places_of(directory)}

    @cached_property
    def _order(self) -> Order:
        modules = (self.head.root, *filter(None, (call.inside for call in self.head.calls())))
        return Order(
            Statement.of(labels, Move(source, target))
            for (labels, _), module in {(Address(one.steps).labels, one.labels): one for one in modules}.items()
            for block in module.module.moved
            if (source := block.parsed_source) and (target := block.parsed_target) and source.type == target.type
        )

    def _is_refused(self, move: Move) -> bool:
        source, target = move.source, move.target
        if self.declares(source, whole=is_whole(move)):
            return True
        is_ambiguous = self.end_of(source) != source or self.entrance_of(target) != target
        return is_ambiguous or (not keeps_keys(move) and not self.has_plan and self._may_hold(source))

    def _may_hold(self, address: Address) -> bool:
        """Whether the keys that it has here are not known, so that the address may be some other thing's."""
        return "unknown" in (presence(self.base, address), presence(self.head, address))

    def _is_harmless(self, move: Move) -> bool:
        taken = list(self._taken_by(move))
        if taken and self._is_occupied(move):
            return False
        landings = {old: self.end_of(moved) for old, moved in taken}
        has_witness = any(self.wanted.get(old) == end for old, end in landings.items())
        return all(self._may_land(old, end, move, has_witness) for old, end in landings.items())

    def _may_land(self, old: Address, end: Address, move: Move, has_witness: bool) -> bool:
        """`has_witness` says that the block takes some instance to its twin."""
        is_declared = self.declares(end, whole=False)
        if old in self.wanted:
            # A call's block may leave a move inside the call to a second block.
            is_on_the_way = not move.source.type and not is_declared and brings(move, self.wanted[old])
            return end == self.wanted[old] or is_on_the_way
        if is_removed(self.head, self.position[old]):
            return False
        is_free = end not in self._claimed and old not in self.ambiguous
        return not is_declared or (is_free and (has_witness or keeps_keys(move)))

    def _taken_by(self, move: Move) -> Iterator[tuple[Address, Address]]:
        is_one = bool(move.source.type) and not is_whole(move)
        for at in [move.source] if is_one else list(self._holders):
            if at in self._holders and (moved := move.applied(at)):
                yield self._holders[at], moved

    def _is_occupied(self, move: Move) -> bool:
        """Terraform leaves a move undone, with a warning, if the state has anything at its `to`."""
        if move.source.type and not is_whole(move):
            return any(one in self._holders or one in self.position for one in (move.target, self.end_of(move.target)))
        return any(brings(move, one) and not takes(move, one) for one in (*self._holders, *self.position))

    def add(self, directory: str, relative: Move) -> None:
        for statement in self._statements(directory, relative):
            self._order.add(statement)
        for at in self.places_of(directory):
            self._add(under(at, relative))

    def _add(self, move: Move) -> None:
        taken = list(self._taken_by(move))
        next(self.head.blocks_along(Address())).add(move)
        for old, _ in taken:
            del self._holders[self.position[old]]
        for old, moved in taken:
            self.position[old] = self.end_of(moved)
            self._holders[self.position[old]] = old
        # Terraform no longer adds or drops `[0]` by itself once a block names the resource.
        named = {replace(end, key=None) for end in (move.source, move.target)}
        for old in [old for old, goal in self._implied.items() if replace(goal, key=None) in named]:
            self.wanted[old] = self._implied.pop(old)


def _declares_whole(side: Expansion, address: Address) -> bool:
    modules, missing = side.along(Address(address.modules if address.type else address.modules[:-1]))
    if missing:
        return False
    if address.type:
        return f"{address.type}.{address.name}" in modules[-1].resources.by_address
    return modules[-1].module.call(address.modules[-1].label) is not None
