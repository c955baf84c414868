"""Finds the addresses that go while their twins appear."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.block_sources import BlockSources
from bot.changes.declarations import (
    MOST_MODULES,
    Comparison,
    Declared,
    Instance,
    Place,
    declarations,
    gone_and_added,
    written_name,
)
from bot.changes.elements import changed_elements, is_one_element, keyed_address, repetition
from bot.changes.twins import Twins, other_kind, same_kind
from bot.terraform.address import Address
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.meaning import same_meaning
from bot.terraform.hcl.syntax import ForExpr, unwrap
from bot.terraform.module import Module, ModuleCall
from bot.terraform.resources import Resource
from bot.workspaces.instances import directories_reaching

_LEAST_MODULES = 100


class Refactor(Struct, frozen=True):
    """A resource or a call that goes while its twin appears. The addresses start at `directory`.

    They are equal when only the keys change, as from `count` to `for_each`. One is a resource and the other a call
    when the resource moves into or out of a module that cannot be read.
    """

    directory: str
    source: Address
    target: Address
    has_block: bool
    """Whether a block in the new code says what becomes of `source`, or Terraform moves it unasked."""
    is_of_one_element: bool = False
    """Only then do the addresses have keys: the other elements of that `count` or `for_each` stay where they are."""
    variable_file: str | None = None
    """The file that gives the keys, if Terraform reads it only when asked."""


class Refactors:
    """`modules` holds each changed directory before and after, under its old and its new path."""

    def __init__(
        self,
        before: Configuration,
        after: Configuration,
        modules: Sequence[tuple[Module, Module]],
        moves: Mapping[str, str],
        variable_files: Iterable[str],
    ) -> None:
        self._before = before
        self._after = after
        self._moves = moves
        self._blocks = BlockSources(before, modules)
        self.found: dict[Refactor, tuple[Declared, Declared]] = {}
        self.calls: dict[tuple[ModuleCall, ModuleCall], None] = {}
        """Each call with its twin, or with the call of its successor."""
        self._twinned: set[tuple[str, str]] = set()
        self._gone: list[Instance] = []
        self._added: list[Instance] = []
        self._search([(old.directory, new.directory) for old, new in modules])
        starts: list[tuple[str, str, str | None]] = [(old.directory, new.directory, None) for old, new in modules]
        starts += [(owner, owner, path) for path in variable_files if (owner := after.owner(path))]
        for start in starts:
            # Code that the change leaves alone cannot fail it.
            with suppress(InputError):
                self._search_elements(*start)

    @property
    def deleted_resources(self) -> frozenset[tuple[str, str]]:
        """One that is taken to another root module has a twin, though no `moved` block could take it there."""
        gone = [
            old
            for old in self._gone
            if not old.call
            and _block_of(old) not in self._twinned
            and not self._blocks.moves(old.place.directory, old.address)
            and self._is_deleted(old)
        ]
        elsewhere = {_block_of(old) for old, _ in same_kind(gone, self._added, {})}
        return frozenset(map(_block_of, gone)) - elsewhere

    def _is_deleted(self, old: Instance) -> bool:
        directory, address = _block_of(old)
        left = self._after.resources(self._moves.get(directory, directory))
        return left.whole and address not in left.by_address

    def _search(self, directories: Sequence[tuple[str, str]]) -> None:
        swaps = set()
        for was, now in directories:
            old, new = Place(self._before, was), Place(self._after, now)
            gone, added, kept = _compared(old, new)
            self._gone += (instance for each in gone for instance in old.instances(each))
            self._added += (instance for each in added for instance in new.instances(each))
            for one, other in kept:
                self._note_other_keys(old, one, new, other)
                if _inner_directory(one) != _inner_directory(other):
                    swaps.add(now)
        losing = {self._moves.get(old.place.directory, old.place.directory) for old in self._gone} | swaps
        gaining = {new.place.directory for new in self._added} | swaps
        if not losing or not gaining:
            return
        # Where one directory loses something and another gains something, only their common callers see both.
        several = len(losing | gaining) > 1
        above = [self._reaching(each) if several else each for each in (losing, gaining)]
        origins = {new: old for old, new in self._moves.items()}
        tops = sorted(above[0] & above[1])
        for top in tops:
            places = Place(self._before, origins.get(top, top)), Place(self._after, top)
            limit = max(MOST_MODULES // len(tops), _LEAST_MODULES)
            self._match(*_differences(*places, above[0] | above[1], limit), self._note)

    def _search_elements(self, was: str, now: str, variable_file: str | None) -> None:
        """For twins of which one is an element of a block that stays."""
        top = Place(self._before, was, None, variable_file), Place(self._after, now, None, variable_file)
        lost, gained = changed_elements(*top)
        elements = {*lost, *gained}
        olds, news, _ = _compared(*top) if elements else ([], [], [])
        gone = [*lost, *(instance for each in olds for instance in top[0].instances(each))]
        added = [*gained, *(instance for each in news for instance in top[1].instances(each))]

        def note(old: Instance, new: Instance) -> None:
            source, target = keyed_address(old), keyed_address(new)
            is_element = not elements.isdisjoint((old, new, *old.callers(), *new.callers()))
            is_twin = bool(old.call) != bool(new.call) or is_one_element(old, new)
            if source and target and is_element and is_twin and not self._is_found(now, old, new):
                refactor = Refactor(now, source, target, self._blocks.name(was, old.address), True, variable_file)
                self.found[refactor] = old.declared, new.declared

        if gone and added:
            self._match(list(_with_contents(gone)), list(_with_contents(added)), note)

    def _is_found(self, directory: str, old: Instance, new: Instance) -> bool:
        """Whether a refactor of a whole block has this one in it."""
        source, target = (_from(one.place, one) for one in (old, new))
        wholes = ((directory, old.address, new.address), (new.place.directory, source, target))
        return any(Refactor(*whole, has_block) in self.found for whole in wholes for has_block in (True, False))

    def _reaching(self, directories: Iterable[str]) -> set[str]:
        return {each for directory in directories for each in directories_reaching(self._after, directory)}

    def _match(self, gone: list[Instance], added: list[Instance], note: Callable[[Instance, Instance], None]) -> None:
        """Calls come first, since all that is in one goes with it."""
        taken: set[Instance] = set()

        def free(instances: Sequence[Instance]) -> list[Instance]:
            return [one for one in instances if taken.isdisjoint((one, *one.callers()))]

        def take(pairs: Iterable[Twins]) -> None:
            for old, new in sorted(pairs, key=lambda pair: len(pair[0].address.modules)):
                if taken.isdisjoint((*old.callers(), *new.callers())):
                    taken.update((old, new))
                    note(old, new)

        take(same_kind([one for one in gone if one.call], [one for one in added if one.call], self._moves))
        olds, news = ([one for one in free(side) if not one.call] for side in (gone, added))
        take(same_kind(olds, news, self._moves))
        take(other_kind(*([one for one in free(side) if not one.inside] for side in (gone, added))))
        self._twinned.update(_block_of(old) for old in gone if not taken.isdisjoint((old, *old.callers())))

    def _note(self, old: Instance, new: Instance) -> None:
        if old.call and new.call:
            self.calls[old.call, new.call] = None
            if old.call.source.identity != new.call.source.identity and not old.call.local_directory:
                return  # A successor is a bump: it may have none of the old module's addresses.
        # The addresses start at the innermost module that holds both.
        olds, news = ([one.place, *(each.place for each in one.callers())][::-1] for one in (old, new))
        shared = [
            (one, other)
            for one, other in zip(olds, news, strict=False)
            if one.modules == other.modules and self._moves.get(one.directory, one.directory) == other.directory
        ]
        was, now = shared[-1]
        source, target = (_from(now, one) for one in (old, new))
        if source != target:
            # A call that is pointed at another folder keeps its address, so the block may be in that folder.
            inner = [other for one, other in zip(olds, news, strict=False) if one.modules == other.modules]
            has_block = self._blocks.name(was.directory, source) or any(
                self._blocks.name(place.directory, _from(place, old)) for place in inner[inner.index(now) + 1 :]
            )
            self.found[Refactor(now.directory, source, target, has_block)] = old.declared, new.declared

    def _note_other_keys(self, old: Place, one: Declared, new: Place, other: Declared) -> None:
        if _has_other_keys(old, one, new, other):
            address = Instance(new, other).address
            # Terraform moves a resource to and from `[0]` by itself, but not a module.
            is_implied = isinstance(one, Resource) and not one.for_each and not other.for_each
            has_block = is_implied or self._blocks.name(old.directory, address)
            self.found[Refactor(new.directory, address, address, has_block)] = one, other


def _from(place: Place, instance: Instance) -> Address:
    return replace(instance.address, modules=instance.address.modules[len(place.modules) :])


def _block_of(instance: Instance) -> tuple[str, str]:
    return instance.place.directory, f"{instance.address.type}.{instance.address.name}"


def _inner_directory(declared: Declared) -> str | None:
    return declared.local_directory if isinstance(declared, ModuleCall) else None


def _compared(old: Place, new: Place) -> tuple[list[Declared], list[Declared], list[tuple[Declared, Declared]]]:
    """What goes, what appears, and what keeps its address."""
    olds, news = declarations(old.config, old.directory), declarations(new.config, new.directory)
    kept = (olds.keys() & news.keys()) - _reused(olds, news)
    return (
        [each for address, each in olds.items() if address not in kept],
        [each for address, each in news.items() if address not in kept],
        [(each, news[address]) for address, each in olds.items() if address in kept],
    )


def _reused(olds: Mapping[str, Declared], news: Mapping[str, Declared]) -> set[str]:
    """Addresses that pass from one thing to another, as when two labels are swapped."""
    was, now = ({address: written_name(each) for address, each in side.items()} for side in (olds, news))
    changed = [address for address in was.keys() | now.keys() if was.get(address) != now.get(address)]
    passed_on = ({was.get(address) for address in changed} & {now.get(address) for address in changed}) - {None}
    return {address for address in changed if was.get(address) in passed_on or now.get(address) in passed_on}


def _differences(old: Place, new: Place, changed: set[str], limit: int) -> tuple[list[Instance], list[Instance]]:
    """All that goes and all that appears, here and in the local modules below."""
    gone, added = gone_and_added(old, new, partial(_compare_blocks, changed=changed), limit)
    return (list(_with_contents(gone)), list(_with_contents(added))) if gone and added else ([], [])


def _compare_blocks(old: Place, new: Place, changed: set[str]) -> Comparison:
    found = Comparison()
    olds, news, kept = _compared(old, new)
    for one, other in kept:
        was, now = _inner_directory(one), _inner_directory(other)
        if bool(was) != bool(now):
            olds.append(one)
            news.append(other)
        elif now and (was != now or now in changed):
            found.to_open += zip(old.instances(one), new.instances(other), strict=False)
    found.gone += (instance for each in olds for instance in old.instances(each))
    found.added += (instance for each in news for instance in new.instances(each))
    return found


def _with_contents(instances: Iterable[Instance]) -> Iterator[Instance]:
    waiting = deque(instances)
    opened = 0
    while waiting:
        yield (instance := waiting.popleft())
        if opened < MOST_MODULES and (place := instance.inside):
            opened += 1
            waiting += (
                one for each in declarations(place.config, place.directory).values() for one in place.instances(each)
            )


def _has_other_keys(old: Place, one: Declared, new: Place, other: Declared) -> bool:
    """To add or remove an element is ordinary work, and so is to swap one for an unrelated one."""
    if repetition(one) != repetition(other):
        return True
    if not one.for_each or not other.for_each:
        return False
    olds, news = old.instances(one), new.instances(other)
    if olds[0].is_many or news[0].is_many:
        return _is_keyed_otherwise(unwrap(one.for_each), unwrap(other.for_each))
    kept = {None, *({each.key for each in olds} & {each.key for each in news})}
    gone, added = ([each for each in side if each.key not in kept] for side in (olds, news))
    return any(is_one_element(*twins) for twins in same_kind(gone, added, {}))


def _is_keyed_otherwise(old: object, new: object) -> bool:
    return (
        isinstance(old, ForExpr)
        and isinstance(new, ForExpr)
        and old.names == new.names
        and same_meaning(old.collection, new.collection)
        and not same_meaning(old.key, new.key)
    )
