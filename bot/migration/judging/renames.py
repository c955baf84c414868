"""Destroys and creates that look like one resource under two names, and the `moved` block that would say so."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from difflib import SequenceMatcher

from msgspec import Struct
from msgspec.structs import replace

from bot.migration.judging.layout import Entry, Instance
from bot.migration.judging.reached import Modules
from bot.terraform.address import Address

_MOST_COMPARED = 12
"""Comparing names takes quadratic time, and among many resources of a type it says little anyway."""
_LEAST_LIKENESS = 0.6

Pair = tuple[Entry, Entry]


class Rename(Struct, frozen=True):
    source: Address
    target: Address
    by_recipe: bool = False
    """Whether the recipe has this move, so that it is no guess."""

    @property
    def block(self) -> str:
        return f"moved {{\n  from = {self.source}\n  to   = {self.target}\n}}\n"


def renames_in(instance: Instance, entries: Iterable[Entry]) -> dict[str, Rename]:
    """By the address that is destroyed. The blocks belong next to the call."""
    if instance.site.has_lost_its_label(instance.modules):
        return {}
    prefix = instance.modules[-1:]
    moves = instance.site.moves
    renames = {}
    unexplained = []
    for entry in entries:
        relative = entry.place.relative
        if _is_plain(entry, "delete") and (target := _target_of(relative, moves)):
            renames[entry.change.address] = Rename(_under(prefix, relative), _under(prefix, target), by_recipe=True)
        elif not is_recipe_target(entry):
            unexplained.append(entry)
    for destroyed, created in _likely_pairs(unexplained):
        source = destroyed.place.relative
        source, target = _avoiding_wrong_targets(instance, source, created.place.relative)
        if source != target:
            renames[destroyed.change.address] = Rename(_under(prefix, source), _under(prefix, target))
    return renames


def renames_outside(entries: Iterable[Entry]) -> dict[str, Rename]:
    """The blocks belong in the root module."""
    return {
        destroyed.change.address: Rename(destroyed.address, created.address)
        for destroyed, created in _likely_pairs(entries)
    }


def rename_of_instance(old: Modules, new: Modules) -> Rename:
    """The block belongs in the innermost module that holds both."""
    shared = next((at for at, (left, right) in enumerate(zip(old, new, strict=False)) if left != right), 0)
    return Rename(Address(old[shared:]), Address(new[shared:]))


def is_recipe_target(entry: Entry) -> bool:
    """Whether it creates what the recipe would have moved there."""
    return _is_plain(entry, "create") and entry.place.relative in entry.place.site.rulebook.new_only


def _target_of(source: Address, moves: dict[Address, Address]) -> Address | None:
    if source in moves:
        return moves[source]
    whole = moves.get(replace(source, key=None))
    return replace(whole, key=source.key) if whole is not None and whole.key is None else whole


def _avoiding_wrong_targets(instance: Instance, source: Address, target: Address) -> tuple[Address, Address]:
    """Where the module moves resources on by itself, a caller's block ends at the module's top level."""
    closed = {wrong.address for wrong in instance.site.recipe.never_move_to}
    if target.modules and f"module.{target.modules[0].label}" in closed:
        return replace(source, key=None), replace(target, modules=(), key=None)
    return source, target


def _likely_pairs(entries: Iterable[Entry]) -> Iterator[Pair]:
    """Each test pairs only what it singles out, and passes the rest to a weaker one."""
    left = [entry for entry in entries if _is_plain(entry, "delete") or _is_plain(entry, "create")]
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


def _grouped(entries: list[Entry], key: Callable[[Address], Hashable]) -> Iterable[tuple[list[Entry], list[Entry]]]:
    groups: dict[Hashable, tuple[list[Entry], list[Entry]]] = defaultdict(lambda: ([], []))
    for entry in entries:
        destroyed, created = groups[key(entry.address)]
        (destroyed if _is_plain(entry, "delete") else created).append(entry)
    return groups.values()


def _alike(destroyed: list[Entry], created: list[Entry]) -> Iterator[Pair]:
    scored = [(_likeness(old, new), old, new) for old in destroyed for new in created]
    taken: set[str] = set()
    for likeness, old, new in sorted(scored, key=lambda each: -each[0]):
        addresses = (old.change.address, new.change.address)
        if likeness >= _LEAST_LIKENESS and taken.isdisjoint(addresses):
            taken.update(addresses)
            yield old, new


def _likeness(old: Entry, new: Entry) -> float:
    left, right = old.address, new.address
    if left.name == right.name:
        # Several keys of one resource: which became which is anyone's guess.
        return 0
    return SequenceMatcher(None, left.name[:100], right.name[:100]).ratio()


def _is_plain(entry: Entry, action: str) -> bool:
    change = entry.change
    return change.actions == (action,) and not change.deposed and not change.previous_address


def _under(prefix: Modules, relative: Address) -> Address:
    return replace(relative, modules=prefix + relative.modules)
