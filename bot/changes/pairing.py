"""Which call after a change is which call before it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

from bot.basics.pairing import one_to_one
from bot.changes.bumps import module_and_version, recipe_for, recipe_reverted
from bot.recipes.book import RecipeBook
from bot.terraform.address import Address
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.meaning import meaning
from bot.terraform.hcl.syntax import ListExpr, ObjectExpr, walk
from bot.terraform.module import Module, ModuleCall
from bot.workspaces.instances import directories_reached, directories_reaching

_Pair = tuple[ModuleCall, ModuleCall]


class Pairing:
    """Surest first: the same label, then a `moved` block's word, then twins, then what a recipe leads from and to."""

    def __init__(self, before: Configuration, after: Configuration, book: RecipeBook, twins: Iterable[_Pair]) -> None:
        self._twins: dict[ModuleCall, list[ModuleCall]] = defaultdict(list)
        for old, new in twins:
            self._twins[old].append(new)
        self._before = before
        self._after = after
        self._book = book
        self._pairs: dict[_Pair, None] = {}
        self._compared: set[tuple[str, str]] = set()
        self._paired_olds: set[ModuleCall] = set()
        self._paired_news: set[ModuleCall] = set()
        self._gone: list[ModuleCall] = []
        self._added: list[ModuleCall] = []
        self._with_recipe: dict[tuple[Hashable, Hashable], bool] = {}

    def pairs(self, modules: Iterable[tuple[Module, Module]]) -> list[_Pair]:
        """`modules` holds each changed directory before and after, under its old and its new path."""
        for old, new in modules:
            self._compare(old, new)
        self._pair_across_directories()
        for one in [each for each in self._twins if each not in self._paired_olds]:
            for twin in self._twins[one]:
                self._record(one, twin)
        return list(self._pairs)

    def _compare(self, old: Module, new: Module) -> None:
        if (old.directory, new.directory) in self._compared:
            return
        self._compared.add((old.directory, new.directory))
        for pair in _by_label(old, new):
            self._add(*pair)
        gone = [call for call in old.calls if not new.call(call.label)]
        added = [call for call in new.calls if not old.call(call.label)]
        changing = {*gone, *added}
        for pair in self._by_moved_blocks(old, new):
            if pair[0] in changing or pair[1] in changing:
                self._add(*pair)
        for one in self._unpaired(gone, ())[0]:
            for twin in self._unpaired((), self._twins.get(one, ()))[1]:
                if one.source.identity == twin.source.identity and not self._has_recipe(one, twin):
                    self._add(one, twin)
        for pair in _likeliest(*_having_any(*self._unpaired(gone, added), self._related), self._related):
            self._add(*pair)
        self._gone += gone
        self._added += added

    def _unpaired(
        self, gone: Iterable[ModuleCall], added: Iterable[ModuleCall]
    ) -> tuple[list[ModuleCall], list[ModuleCall]]:
        olds = [call for call in gone if call not in self._paired_olds]
        return olds, [call for call in added if call not in self._paired_news]

    def _record(self, old: ModuleCall, new: ModuleCall) -> None:
        self._pairs[old, new] = None
        self._paired_olds.add(old)
        self._paired_news.add(new)

    def _add(self, old: ModuleCall, new: ModuleCall) -> None:
        self._record(old, new)
        old_directory, new_directory = old.local_directory, new.local_directory
        if old_directory == new_directory:
            return
        if old_directory and new_directory:
            # Swapping one wrapper for another changes the calls inside, though no file of either has changed.
            self._compare(self._before.module(old_directory), self._after.module(new_directory))
            return
        for pair in _likeliest(_calls_behind(self._before, old), _calls_behind(self._after, new), self._has_recipe):
            self._record(*pair)

    def _by_moved_blocks(self, old: Module, new: Module) -> Iterator[_Pair]:
        for block in new.moved:
            was = _follow(self._before, old, block.parsed_source)
            now = _follow(self._after, new, block.parsed_target)
            # A block that takes one resource to another module does not make the two calls one.
            whole = all(address and not address.type for address in (block.parsed_source, block.parsed_target))
            if was and now and (whole or was.source.identity == now.source.identity or self._related(was, now)):
                yield was, now

    def _pair_across_directories(self) -> None:
        """A call that went into or came out of a wrapper. Only a recipe makes that likely enough."""
        gone, added = _having_any(*self._unpaired(self._gone, self._added), self._has_recipe)
        callers: dict[ModuleCall, set[str]] = {}

        def share_a_root(old: ModuleCall, new: ModuleCall) -> bool:
            if not self._has_recipe(old, new):
                return False
            for config, call in ((self._before, old), (self._after, new)):
                if call not in callers:
                    callers[call] = directories_reaching(config, call.directory)
            return not callers[old].isdisjoint(callers[new])

        # Many root modules may each give up their own call for one new wrapper.
        for old in gone:
            for pair in _likeliest([old], added, share_a_root):
                self._record(*pair)

    def _related(self, old: ModuleCall, new: ModuleCall) -> bool:
        if old.local_directory or new.local_directory:
            if old.local_directory == new.local_directory:
                return False
            olds, news = _calls_behind(self._before, old), _calls_behind(self._after, new)
            return any(self._has_recipe(one, other) for one in olds for other in news)
        return self._has_recipe(old, new)

    def _has_recipe(self, old: ModuleCall, new: ModuleCall) -> bool:
        key = ((old.source.text, old.pinned), (new.source.text, new.pinned))
        if key not in self._with_recipe:
            self._with_recipe[key] = bool(recipe_for(self._book, old, new) or recipe_reverted(self._book, old, new))
        return self._with_recipe[key]


def _by_label(old: Module, new: Module) -> Iterator[_Pair]:
    """Where `x.tf` and `x.tofu` share a label, a call goes with the one in its own file if there is one."""
    by_label: dict[str, tuple[list[ModuleCall], list[ModuleCall]]] = defaultdict(lambda: ([], []))
    for side, module in ((1, new), (0, old)):
        for call in module.calls:
            by_label[call.label][side].append(call)
    for olds, news in by_label.values():
        old_files, new_files = {call.file for call in olds}, {call.file for call in news}
        for one in olds:
            for other in news:
                if one.file == other.file or one.file not in new_files or other.file not in old_files:
                    yield one, other


def _follow(config: Configuration, module: Module, address: Address | None) -> ModuleCall | None:
    """The innermost call of an address that the code shows."""
    call = None
    for label in address.labels if address else ():
        call = module.call(label)
        if call is None or call.local_directory is None:
            break
        module = config.module(call.local_directory)
    return call


def _calls_behind(config: Configuration, call: ModuleCall) -> list[ModuleCall]:
    """The calls of other people's modules that a call comes down to."""
    if call.local_directory is None:
        return [call]
    directories = sorted(directories_reached(config, call.local_directory))
    return [inner for each in directories for inner in config.module(each).calls if inner.local_directory is None]


def _having_any(
    olds: list[ModuleCall], news: list[ModuleCall], related: Callable[[ModuleCall, ModuleCall], bool]
) -> tuple[list[ModuleCall], list[ModuleCall]]:
    """Those that are related to any. One call speaks for all of its module and version, which spares each with each."""
    kinds = [{module_and_version(call): call for call in calls} for calls in (olds, news)]
    found = [(one, other) for one in kinds[0] for other in kinds[1] if related(kinds[0][one], kinds[1][other])]
    old_kinds, new_kinds = ({pair[side] for pair in found} for side in (0, 1))
    return (
        [call for call in olds if module_and_version(call) in old_kinds],
        [call for call in news if module_and_version(call) in new_kinds],
    )


def _likeliest(
    olds: list[ModuleCall], news: list[ModuleCall], related: Callable[[ModuleCall, ModuleCall], bool]
) -> list[_Pair]:
    """One to one. A tie goes by the order written: to leave related calls unpaired would leave a plan unjudged."""
    candidates = [(old, new) for old in olds for new in news if related(old, new)]
    values = {call: _values(call) for call in {call for pair in candidates for call in pair}}

    def likeness(pair: _Pair) -> tuple[int, bool, bool]:
        old, new = pair
        return (
            len(values[old] & values[new]),
            module_and_version(old) == module_and_version(new),
            old.label == new.label,
        )

    return list(one_to_one(sorted(candidates, key=likeness, reverse=True)))


def _values(call: ModuleCall) -> set[Hashable]:
    """A translation renames and nests inputs, but keeps their values."""
    parts = (part for attribute in call.inputs.values() for part in walk(attribute.value))
    return {meaning(part) for part in parts if not isinstance(part, ObjectExpr | ListExpr)}
