"""Which address each instance in one workspace's state should have after the change."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property

from msgspec.structs import replace

from bot.basics.pairing import one_to_one
from bot.fixing.moves.sameness import call_likeness, may_be_one, may_be_one_call
from bot.fixing.moves.widening import of_calls
from bot.forecast.modules import CallInstance, Expansion
from bot.forecast.moves import Move
from bot.forecast.resources import ResourceInstance
from bot.forecast.rows import Comparison
from bot.forecast.sides import Sides
from bot.forecast.supposed import Supposed
from bot.forecast.twins import Pair, gap, given_keys, pairs
from bot.terraform.address import Address

_MOST_ROUNDS = 20
"""One move can make twins of the resources that refer to what it moves."""

_Found = list[tuple[Address, Address]]


class Matching:
    """A call that is not looked into counts as one instance. `hints` are the refactors that the code's text shows."""

    def __init__(self, sides: Sides, unmoved: Comparison, hints: Sequence[Move]) -> None:
        self.twins: dict[Address, Address] = {}
        """The new address of each instance that the code as it is would lose."""
        self.ambiguous: dict[Address, list[Address]] = {}
        """Each instance that has no single twin, with all those of both sides that are equal to it."""
        comparison = unmoved
        for _ in range(_MOST_ROUNDS):
            found = _Round(comparison, self.twins, hints)
            more = found.twins()
            self.ambiguous = {old: equal for old, equal in found.ambiguous.items() if old not in dict(more)}
            self.twins.update(more)
            if not more or found.is_all_in(more):
                break
            comparison = sides.compared(Supposed(state_moves=dict(self.twins)))


class _Round:
    def __init__(self, comparison: Comparison, known: dict[Address, Address], hints: Sequence[Move]) -> None:
        self._comparison = comparison
        self._known = known
        self._hints = hints
        self._taken = set(known.values())
        self.ambiguous: dict[Address, list[Address]] = {}
        head, rows = comparison.head, comparison.planned
        olds = (one.old for one in rows if one.old and one.row.action == "delete" and one.old.address not in known)
        self._gone = {one.address: one for one in olds if _has_no_place(head, one.address)}
        news = (one.new for one in rows if one.new and one.row.action == "create")
        self._added = {one.address: one for one in news if _is_new(comparison, one.address)}
        # What is replaced where it stands may have given its address to another, as in a list that shifts.
        self._replaced = [one.new for one in rows if one.new and one.row.action == "replace"]

    def twins(self) -> _Found:
        """Weaker evidence waits until the stronger has been followed up."""
        sure = [*self._equal(), *self._equal_calls()]
        ways = (lambda: [*sure, *self._beside(sure)], self._alike, self._hinted)
        return next(filter(None, (list(one_to_one(way())) for way in ways)), [])

    def is_all_in(self, found: _Found) -> bool:
        return not self._replaced and {*self._gone, *self._closed[0]} <= dict(found).keys()

    @cached_property
    def _pairs(self) -> list[Pair]:
        found = [pair for pair in pairs(self._gone.values(), self._added.values()) if self._fits(pair)]
        for pair in (pair for pair in found if pair.rivals):
            equal = [one.address for one in (pair.old, pair.new, *pair.rivals)]
            self.ambiguous |= {one: equal for one in equal if one in self._gone}
        return [pair for pair in found if not pair.rivals]

    def _fits(self, pair: Pair) -> bool:
        """Those that have no argument are not alike, but two of them are as ambiguous as any."""
        is_blank = bool(pair.rivals) and not (pair.gap.forcing or pair.gap.changed)
        if pair.old.unknowns != pair.new.unknowns and pair.gap.has_other_keys:
            return False
        return (pair.are_alike or is_blank) and may_be_one(pair.old, pair.new)

    def _equal(self) -> Iterator[tuple[Address, Address]]:
        yield from ((pair.old.address, pair.new.address) for pair in self._pairs if not pair.gap.changed)
        replaced = [one for one in self._replaced if one.address not in self._taken]
        olds = [*self._gone.values(), *(one.previous for one in replaced if one.previous)]
        for pair in pairs(olds, [*self._added.values(), *replaced]) if replaced else ():
            if pair.are_twins and not pair.gap.changed and pair.new.previous is not pair.old and self._fits(pair):
                yield pair.old.address, pair.new.address

    def _alike(self) -> _Found:
        return [(pair.old.address, pair.new.address) for pair in self._pairs]

    def _beside(self, more: _Found) -> Iterator[tuple[Address, Address]]:
        """What shares a module instance or a key with a twin goes the same way."""
        calls: dict[Address, set[Move]] = defaultdict(set)
        keys: dict[Hashable, set[Address]] = defaultdict(set)
        for old, new in (*self._known.items(), *more):
            for move in of_calls(Address(old.modules), Address(new.modules)):
                calls[move.source].add(move)
            if old.key != new.key:
                keys[old.modules, old.key].add(Address(new.modules, key=new.key))
        for old in self._gone:
            above = (calls.get(Address(old.modules[: depth + 1]), ()) for depth in range(len(old.modules)))
            places = {move.applied(old) for moves in above for move in moves}
            places |= {replace(old, modules=one.modules, key=one.key) for one in keys.get((old.modules, old.key), ())}
            if len(fitting := [new for new in places if new and self._would_keep(old, new)]) == 1:
                yield old, fitting[0]

    def _hinted(self) -> Iterator[tuple[Address, Address]]:
        gone_calls, added_calls = self._closed
        for old in (old for old in (*self._gone, *gone_calls) if old not in self.ambiguous):
            for new in filter(None, (hint.applied(old) for hint in self._hints)):
                if old in gone_calls and new in added_calls:
                    yield old, new
                # The resource may have gained or lost `count` on the way.
                for one in [replace(new, key=key) for key in (None, 0)] if new.key in (None, 0) else [new]:
                    if self._would_keep(old, one) and may_be_one(self._gone[old], self._added[one]):
                        yield old, one

    def _would_keep(self, old: Address, new: Address) -> bool:
        return old in self._gone and new in self._added and not gap(self._gone[old], self._added[new]).forcing

    @cached_property
    def _closed(self) -> tuple[dict[Address, CallInstance], dict[Address, CallInstance]]:
        """The calls that go and those that appear, of modules that could not be read."""
        base, head = self._comparison.base, self._comparison.head
        olds, news = ({Address(one.steps): one for one in closed_calls(side)} for side in (base, head))
        return (
            {at: one for at, one in olds.items() if at not in self._known and _has_no_place(head, at)},
            {at: one for at, one in news.items() if _is_new(self._comparison, at)},
        )

    def _equal_calls(self) -> Iterator[tuple[Address, Address]]:
        olds, news = self._closed
        for some, others in _grouped(olds, news, lambda at, side: call_likeness(side[at])):
            by_keys = list(_grouped(some, others, lambda at, _: given_keys(at)))
            for was, now in [(some, others)] if len(some) == len(others) == 1 or not by_keys else by_keys:
                if len(was) > 1 or len(now) > 1:
                    self.ambiguous |= {one: [*was, *now] for one in was}
                elif may_be_one_call(*was.values(), *now.values()):
                    yield next(iter(was)), next(iter(now))


_Calls = dict[Address, CallInstance]


def _grouped(
    olds: _Calls, news: _Calls, feature: Callable[[Address, _Calls], Hashable]
) -> Iterable[tuple[_Calls, _Calls]]:
    """Only the groups that have some of each side."""
    groups: dict[Hashable, tuple[_Calls, _Calls]] = defaultdict(lambda: ({}, {}))
    for position, side in enumerate((olds, news)):
        for at, call in side.items():
            groups[feature(at, side)][position][at] = call
    return filter(all, groups.values())


def closed_calls(side: Expansion) -> list[CallInstance]:
    return [call for call in side.calls() if call.inside is None and call.steps]


def presence(side: Expansion, address: Address) -> str:
    """`present`, `absent`, `unknown` or `unread`, of an instance of a resource or of a call."""
    if address.type:
        found = side.find(address)
        return "present" if isinstance(found, ResourceInstance) else found
    modules, missing = side.along(address)
    is_the_call = missing == "unread" and len(modules[-1].steps) == len(address.modules) - 1
    return "present" if is_the_call else missing or "present"


def _has_no_place(head: Expansion, address: Address) -> bool:
    """Or another has taken it. What a `removed` block names is meant to go."""
    end = head.destination(address)
    found = presence(head, end)
    is_lost = found == "absent" or (found == "present" and bool(address.type))
    return is_lost and not is_removed(head, end)


def is_removed(head: Expansion, address: Address) -> bool:
    for module in head.along(address)[0]:
        labels = address.labels[len(module.steps) :]
        for one in (block.parsed_source for block in module.module.state_blocks if block.kind == "removed"):
            if one and one.type and (one.labels, one.type, one.name) == (labels, address.type, address.name):
                return True
            if one and not one.type and labels[: len(one.labels)] == one.labels:
                return True
    return False


def _is_new(comparison: Comparison, address: Address) -> bool:
    """A resource's row has said so already, but it may rest on keys that the base does not show."""
    found = {presence(comparison.base, one) for one in comparison.head.earlier_addresses(address)}
    return "unknown" not in found if address.type else found == {"absent"}
