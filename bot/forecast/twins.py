"""Which of the instances that a plan would create is one that it would destroy, under another address."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from msgspec import Struct

from bot.basics.pairing import one_to_one
from bot.changes.identity import name_among
from bot.forecast.differences import differences
from bot.forecast.inputs import is_blank
from bot.forecast.moves import Move, chain, entrance
from bot.forecast.resources import ResourceInstance
from bot.forecast.surroundings import is_elsewhere
from bot.terraform.address import Address, Key

_MOST_COMPARED = 10_000


class Gap(Struct, frozen=True, order=True):
    """How far apart two instances are. Their addresses only break a tie."""

    forcing: int
    changed: int
    has_another_name: bool
    has_other_labels: bool
    has_other_keys: bool


class Pair(Struct, frozen=True):
    old: ResourceInstance
    new: ResourceInstance
    gap: Gap
    are_alike: bool
    """A move would keep it, and its arguments say that it is the same thing."""
    rivals: tuple[ResourceInstance, ...]
    """Those of either side that fit as well."""

    @property
    def are_twins(self) -> bool:
        return self.are_alike and not self.rivals

    @property
    def move(self) -> Move:
        """It joins on to the module's own blocks, since Terraform refuses two with one `from` or one `to`."""
        head = self.new.module.expansion
        source = chain(self.old.address, head.blocks_along, backwards=False)[-1]
        return Move(source, entrance(self.new.address, head.blocks_along))


def pairs(gone: Iterable[ResourceInstance], added: Iterable[ResourceInstance]) -> Iterator[Pair]:
    """One to one within each type, the most alike first."""
    for olds, news in _grouped(gone, added, lambda one: one.resource.type):
        yield from _best(olds, news) if len(olds) * len(news) <= _MOST_COMPARED else _among_many(olds, news)


def gap(old: ResourceInstance, new: ResourceInstance) -> Gap:
    changed = [one for one in differences(old.resource.type, old.arguments, new.arguments) if one.is_planned]
    forcing = sum(one.forces == "yes" for one in changed)
    was, now = old.address, new.address
    return Gap(
        forcing or is_elsewhere(old, new),
        len(changed),
        was.name != now.name,
        was.labels != now.labels,
        given_keys(was) != given_keys(now),
    )


def given_keys(address: Address) -> tuple[Key, ...]:
    return tuple(key for key in (*(step.key for step in address.modules), address.key) if key is not None)


def _best(olds: Sequence[ResourceInstance], news: Sequence[ResourceInstance]) -> Iterator[Pair]:
    gaps = {(old, new): gap(old, new) for old in olds for new in news}
    for old, new in one_to_one(sorted(gaps, key=gaps.__getitem__)):
        own = gaps[old, new]
        others = (
            *(one for one in olds if one is not old and gaps[one, new] <= own),
            *(one for one in news if one is not new and gaps[old, one] <= own),
        )
        given = sum(not is_blank(value) for value in old.arguments.values())
        is_alike = own.changed * 2 < given or not (own.changed or own.has_another_name or own.has_other_labels)
        yield Pair(old, new, own, is_alike and not own.forcing, others)


def _among_many(olds: Sequence[ResourceInstance], news: Sequence[ResourceInstance]) -> Iterator[Pair]:
    """To compare each with each would take too long, so only those that share their arguments, name or keys are."""
    taken: set[ResourceInstance] = set()
    for feature in (_digests, _name, lambda one: given_keys(one.address)):
        free = ([one for one in side if one not in taken] for side in (olds, news))
        for some, others in _grouped(next(free), next(free), feature):
            for pair in _best(some, others) if len(some) * len(others) <= _MOST_COMPARED else ():
                if pair.are_twins:
                    taken |= {pair.old, pair.new}
                    yield pair


def _digests(instance: ResourceInstance) -> Hashable:
    return frozenset((name, value.digest) for name, value in instance.arguments.items() if not is_blank(value))


def _name(instance: ResourceInstance) -> Hashable:
    name = name_among(instance.arguments, instance.resource.type)
    return instance.arguments[name].digest if name else instance


def _grouped(
    gone: Iterable[ResourceInstance], added: Iterable[ResourceInstance], feature: Callable[[ResourceInstance], Hashable]
) -> Iterable[tuple[list[ResourceInstance], list[ResourceInstance]]]:
    groups: dict[Hashable, tuple[list[ResourceInstance], list[ResourceInstance]]] = defaultdict(lambda: ([], []))
    for side, instances in enumerate((gone, added)):
        for one in instances:
            groups[feature(one)][side].append(one)
    return groups.values()
