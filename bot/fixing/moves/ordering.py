"""Terraform orders all `moved` blocks before it looks at any state, and refuses them if it finds a cycle."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from msgspec import Struct

from bot.fixing.moves.widening import is_whole
from bot.forecast.arguments import ANY_KEY
from bot.forecast.moves import Move
from bot.terraform.address import Address, ModuleStep


class Statement(Struct, frozen=True):
    """A block for all the instances of the module that it is written in, whose keys are `ANY_KEY` in its addresses."""

    source: Address
    target: Address
    depth: int
    is_whole: bool

    @classmethod
    def of(cls, labels: tuple[str, ...], relative: Move) -> "Statement":
        whole = is_whole(relative)

        def end(address: Address) -> Address:
            steps = [*(ModuleStep(label, ANY_KEY) for label in labels), *address.modules]
            if whole and not address.type:
                steps[-1] = ModuleStep(steps[-1].label, ANY_KEY)
            return Address(tuple(steps), address.type, address.name, address.key)

        return cls(end(relative.source), end(relative.target), len(labels), whole)

    @property
    def is_of_one_resource_instance(self) -> bool:
        return bool(self.source.type) and not self.is_whole

    def holds(self, end: Address, other: "Statement", inner: Address) -> bool:
        """Whether an end of the other lies inside this end of its own."""
        if end.type:
            is_its_instance = self.is_whole and not other.is_whole and (end.type, end.name) == (inner.type, inner.name)
            return is_its_instance and _may_match(end.modules, inner.modules)
        is_deeper = len(inner.modules) > len(end.modules) or bool(inner.type) or (self.is_whole and not other.is_whole)
        return is_deeper and _may_match(end.modules, inner.modules[: len(end.modules)])

    def comes_after(self, other: "Statement") -> bool:
        if self._goes_on_from(other):
            return True
        own, others = (self.source, self.target), (other.source, other.target)
        is_nested = any(other.holds(other.target, self, end) for end in own) or any(
            self.holds(self.source, other, end) for end in others
        )
        only_rekeys_a_call = not self.source.type and self.source.labels == self.target.labels
        return is_nested and not (only_rekeys_a_call and self.depth < other.depth)

    def _goes_on_from(self, other: "Statement") -> bool:
        is_same_kind = not self.source.type or self.is_whole == other.is_whole
        is_same = is_same_kind and _resource(self.source) == _resource(other.target)
        return is_same and _may_match(self.source.modules, other.target.modules)


class Order:
    """The statements of one configuration."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._all: list[Statement] = []
        self._wide: list[Statement] = []
        self._by_target: dict[Hashable, list[Statement]] = defaultdict(list)
        for statement in statements:
            self.add(statement)

    def add(self, statement: Statement) -> None:
        self._all.append(statement)
        own = self._by_target[_resource(statement.target)] if statement.is_of_one_resource_instance else self._wide
        own.append(statement)

    def would_cycle(self, new: Statement) -> bool:
        reached, seen = [new], {new}
        for one in reached:
            if one is not new and one.comes_after(new):
                return True
            is_narrow = one.is_of_one_resource_instance
            others = [*self._wide, *self._by_target[_resource(one.source)]] if is_narrow else self._all
            earlier = [other for other in others if other not in seen and one.comes_after(other)]
            seen.update(earlier)
            reached += earlier
        return False


def _resource(address: Address) -> Hashable:
    return address.type, address.name, address.key


def _may_match(some: tuple[ModuleStep, ...], others: tuple[ModuleStep, ...]) -> bool:
    return len(some) == len(others) and all(
        one.label == other.label and (one.key == other.key or ANY_KEY in (one.key, other.key))
        for one, other in zip(some, others, strict=True)
    )
