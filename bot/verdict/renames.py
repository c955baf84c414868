"""`moved` blocks that a plan lacks, for one resource under two names."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from difflib import SequenceMatcher

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.pairing import one_to_one
from bot.terraform.address import Address, moved_block
from bot.verdict.call import Modules
from bot.verdict.changes import LocatedChange, PlannedInstance

_MOST_COMPARED = 12
"""Comparing names takes quadratic time, and among many resources of a type it says little anyway."""
_LEAST_LIKENESS = 0.6

_Pair = tuple[LocatedChange, LocatedChange]


class Rename(Struct, frozen=True):
    source: Address
    target: Address
    by_recipe: bool = False
    """Whether the recipe has this move, so that it is no guess."""

    @property
    def block(self) -> str:
        return moved_block(self.source, self.target) + "\n"


def renames_in(instance: PlannedInstance, changes: Iterable[LocatedChange]) -> dict[str, Rename]:
    """By the address that is destroyed. The blocks belong next to the call."""
    if instance.call.has_lost_its_label(instance.modules):
        return {}
    prefix = instance.modules[-1:]
    moves = instance.call.moves
    renames = {}
    unexplained = []
    for located in changes:
        relative = located.location.relative
        if _is_plain(located, "delete") and (target := _target_of(relative, moves)):
            renames[located.change.address] = Rename(_under(prefix, relative), _under(prefix, target), by_recipe=True)
        elif not is_recipe_target(located):
            unexplained.append(located)
    for destroyed, created in _likely_pairs(unexplained):
        source = destroyed.location.relative
        source, target = _avoiding_wrong_targets(instance, source, created.location.relative)
        if source != target:
            renames[destroyed.change.address] = Rename(_under(prefix, source), _under(prefix, target))
    return renames


def renames_outside(changes: Iterable[LocatedChange]) -> dict[str, Rename]:
    """The blocks belong in the root module."""
    return {
        destroyed.change.address: Rename(destroyed.address, created.address)
        for destroyed, created in _likely_pairs(changes)
    }


def rename_of_instance(old: Modules, new: Modules) -> Rename:
    """The block belongs in the innermost module that holds both."""
    shared = next((at for at, (left, right) in enumerate(zip(old, new, strict=False)) if left != right), 0)
    return Rename(Address(old[shared:]), Address(new[shared:]))


def is_recipe_target(located: LocatedChange) -> bool:
    """Whether it creates what the recipe would have moved there."""
    return _is_plain(located, "create") and located.location.relative in located.location.call.rulebook.new_only


def _target_of(source: Address, moves: dict[Address, Address]) -> Address | None:
    if source in moves:
        return moves[source]
    whole = moves.get(replace(source, key=None))
    return replace(whole, key=source.key) if whole is not None and whole.key is None else whole


def _avoiding_wrong_targets(instance: PlannedInstance, source: Address, target: Address) -> tuple[Address, Address]:
    """Where the module moves resources on by itself, a caller's block ends at the module's top level."""
    closed = {wrong.address for wrong in instance.call.recipe.never_move_to}
    if target.modules and f"module.{target.modules[0].label}" in closed:
        return replace(source, key=None), replace(target, modules=(), key=None)
    return source, target


def _likely_pairs(changes: Iterable[LocatedChange]) -> Iterator[_Pair]:
    """Each test pairs only what it singles out, and passes the rest to a weaker one."""
    left = [located for located in changes if _is_plain(located, "delete") or _is_plain(located, "create")]
    tests: tuple[Callable[[Address], Hashable], ...] = (
        lambda address: (address.type, address.name, address.key),
        lambda address: (address.type, address.modules, address.name),
        lambda address: (address.type, address.name),
        lambda address: (address.type, address.modules, address.key),
        lambda address: (address.type, address.key),
        lambda address: address.type,
    )
    for test in tests:
        groups = _grouped(left, test)
        left = []
        for destroyed, created in groups:
            if len(destroyed) == len(created) == 1:
                yield destroyed[0], created[0]
            else:
                left += destroyed + created
    for destroyed, created in _grouped(left, lambda address: address.type):
        if len(destroyed) + len(created) <= _MOST_COMPARED:
            yield from _alike(destroyed, created)


def _grouped(
    changes: list[LocatedChange], key: Callable[[Address], Hashable]
) -> Iterable[tuple[list[LocatedChange], list[LocatedChange]]]:
    groups: dict[Hashable, tuple[list[LocatedChange], list[LocatedChange]]] = defaultdict(lambda: ([], []))
    for located in changes:
        destroyed, created = groups[key(located.address)]
        (destroyed if _is_plain(located, "delete") else created).append(located)
    return groups.values()


def _alike(destroyed: list[LocatedChange], created: list[LocatedChange]) -> Iterator[_Pair]:
    scored = [(_likeness(old, new), old, new) for old in destroyed for new in created]
    ranked = sorted(scored, key=lambda each: -each[0])
    return one_to_one((old, new) for likeness, old, new in ranked if likeness >= _LEAST_LIKENESS)


def _likeness(old: LocatedChange, new: LocatedChange) -> float:
    left, right = old.address, new.address
    if left.name == right.name:
        # Several keys of one resource: which became which is anyone's guess.
        return 0
    return SequenceMatcher(None, left.name[:100], right.name[:100]).ratio()


def _is_plain(located: LocatedChange, action: str) -> bool:
    change = located.change
    return change.actions == (action,) and not change.deposed and not change.previous_address


def _under(prefix: Modules, relative: Address) -> Address:
    return replace(relative, modules=prefix + relative.modules)
