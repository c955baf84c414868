"""Which of the instances that a plan would create is one that it would destroy, under another address."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from bot.basics.pairing import one_to_one
from bot.forecast.differences import differences
from bot.forecast.inputs import is_blank
from bot.forecast.moves import Move, chain
from bot.forecast.resources import ResourceInstance
from bot.terraform.address import Address

_MOST_COMPARED = 10_000


class Pair(Struct, frozen=True):
    old: ResourceInstance
    new: ResourceInstance
    are_twins: bool
    """A move would keep it, its arguments say that it is the same thing, and no other fits as well."""

    @property
    def move(self) -> Move:
        """It joins on to the module's own blocks, since Terraform refuses two with one `from` or one `to`."""
        head = self.new.module.expansion
        source = chain(self.old.address, head.blocks_along, backwards=False)[-1]
        targets: list[Address] = [self.new.address]
        for target in targets:
            entrances = (blocks.entrance(target) for blocks in head.blocks_along(target))
            targets += [one for one in entrances if one and one not in targets][:1]
        return Move(source, targets[-1])


class _Gap(Struct, frozen=True, order=True):
    forcing: int
    changed: int
    is_renamed: bool


def pairs(gone: Iterable[ResourceInstance], added: Iterable[ResourceInstance]) -> Iterator[Pair]:
    """One to one within each type, the most alike first."""
    by_type: dict[str, tuple[list[ResourceInstance], list[ResourceInstance]]] = defaultdict(lambda: ([], []))
    for side, instances in enumerate((gone, added)):
        for one in instances:
            by_type[one.resource.type][side].append(one)
    for olds, news in by_type.values():
        if len(olds) * len(news) > _MOST_COMPARED:
            continue
        gaps = {(old, new): _gap(old, new) for old in olds for new in news}
        for old, new in one_to_one(sorted(gaps, key=gaps.__getitem__)):
            gap = gaps[old, new]
            rivals = [*(gaps[one, new] for one in olds), *(gaps[old, one] for one in news)]
            given = sum(not is_blank(value) for value in old.arguments.values())
            is_alike = gap.changed * 2 < given or not (gap.changed or gap.is_renamed)
            yield Pair(old, new, not gap.forcing and is_alike and sum(one <= gap for one in rivals) == 2)


def _gap(old: ResourceInstance, new: ResourceInstance) -> _Gap:
    changed = [one for one in differences(old.resource.type, old.arguments, new.arguments) if one.is_planned]
    is_renamed = (old.address.labels, old.address.name) != (new.address.labels, new.address.name)
    return _Gap(sum(one.forces == "yes" for one in changed), len(changed), is_renamed)
