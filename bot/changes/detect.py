"""Finds the migrations in a change, by comparing module calls and never the diff's text."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from bot.basics.errors import InputError
from bot.basics.pairing import one_to_one
from bot.changes.pairing import Pairing, module_and_version
from bot.changes.refactors import Refactor as Refactor
from bot.changes.refactors import Refactors
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import Recipe
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.meaning import meaning
from bot.terraform.module import Module, ModuleCall, StateBlock
from bot.terraform.versions import parse_version
from bot.workspaces.instances import directories_reached
from bot.workspaces.workspace import Workspace

# A feature that this many new directories share tells them apart too poorly to be worth counting.
_TOO_COMMON = 50


class Migration(Struct, frozen=True):
    """`old` is the call before the change and `new` the call after it, in a revert too."""

    recipe: Recipe
    old: ModuleCall
    new: ModuleCall

    @property
    def is_major(self) -> bool:
        """Anything but a minor or patch release of the same module. In `0.x`, a minor release is major too."""
        old, new = (parse_version(call.pinned or "") for call in (self.old, self.new))
        if old is None or new is None or self.old.source.identity != self.new.source.identity:
            return True
        return old.major != new.major or (old.major == 0 and old.minor != new.minor)


class Detection(Struct, frozen=True):
    migrations: tuple[Migration, ...] = ()
    without_recipe: tuple[Migration, ...] = ()
    """The source or version changed, or may have (see `new.doubts`), and no recipe fits."""
    reverts: tuple[Migration, ...] = ()
    refactors: tuple[Refactor, ...] = ()
    added_blocks: tuple[StateBlock, ...] = ()
    removed_blocks: tuple[StateBlock, ...] = ()
    deleted_resources: frozenset[tuple[str, str]] = frozenset()
    """The directory and the `type.name` of each `resource` block that is deleted and has no twin."""
    unresolved: tuple[ModuleCall, ...] = ()
    """Calls in the changed directories whose source cannot be worked out, and is written as it was."""

    @property
    def added_moves(self) -> tuple[StateBlock, ...]:
        return tuple(block for block in self.added_blocks if block.kind == "moved")

    @property
    def removed_moves(self) -> tuple[StateBlock, ...]:
        return tuple(block for block in self.removed_blocks if block.kind == "moved")


def detect(before: Configuration, after: Configuration, book: RecipeBook) -> Detection:
    """Parses only the directories that changed. Raises `InputError` if one of them is broken."""
    changed = _changed_files(before, after)
    directories = sorted(before.directories_reading(changed) | after.directories_reading(changed))
    readable = [directory for directory in directories if not _is_only_repaired(before, after, directory)]
    existed, exists = set(before.directories), set(after.directories)
    gone, added = (existed - exists).intersection(readable), (exists - existed).intersection(readable)
    moves = _moved_directories(before, after, gone, added) if gone and added else {}
    arrivals = set(moves.values())
    modules = [(before.module(each), after.module(moves.get(each, each))) for each in readable if each not in arrivals]

    refactors = Refactors(before, after, modules, moves)
    migrations, without_recipe, reverts = [], [], []
    for old, new in Pairing(before, after, book, refactors.calls).pairs(modules):
        if not _may_differ(old, new, moves):
            continue
        if recipe := book.for_change(old, new):
            migrations.append(Migration(recipe, old, new))
        elif recipe := book.for_change(new, old):
            reverts.append(Migration(recipe, old, new))
        else:
            without_recipe.append(Migration(book.no_recipe, old, new))
    # A recipe has its own `moved` blocks, under whatever labels.
    with_recipe = {one.old for one in (*migrations, *reverts)}
    return Detection(
        _in_order(migrations),
        _in_order(without_recipe),
        _in_order(reverts),
        refactors=tuple(
            refactor
            for refactor, (old, _) in refactors.found.items()
            if not (isinstance(old, ModuleCall) and old in with_recipe)
        ),
        deleted_resources=refactors.deleted_resources,
        added_blocks=tuple(block for old, new in modules for block in _only_in(new, old)),
        removed_blocks=tuple(block for old, new in modules for block in _only_in(old, new)),
    )


def reaching(migrations: Sequence[Migration], config: Configuration, workspace: Workspace) -> tuple[Migration, ...]:
    reached = directories_reached(config, workspace.directory) if migrations else ()
    return tuple(one for one in migrations if one.new.directory in reached)


def reaching_either_side(
    migrations: Sequence[Migration], before: Configuration, after: Configuration, workspace: Workspace
) -> tuple[Migration, ...]:
    """Also those whose old call the workspace has given up, since its state still holds that one."""
    if not migrations:
        return ()
    reached = directories_reached(after, workspace.directory)
    left = directories_reached(before, workspace.directory) - reached
    return tuple(one for one in migrations if one.new.directory in reached or one.old.directory in left)


def _changed_files(before: Configuration, after: Configuration) -> frozenset[str]:
    paths = {*before.files.paths, *after.files.paths}
    return frozenset(path for path in paths if before.tree.files.get(path) != after.tree.files.get(path))


def _is_only_repaired(before: Configuration, after: Configuration, directory: str) -> bool:
    """Whether broken code is repaired, with every source and version as it was. That must be able to merge."""
    calls = after.module(directory).calls
    try:
        before.module(directory)
    except InputError as error:
        paths = {*before.files.by_directory.get(directory, ()), *filter(None, [error.file])}
        old_text = "".join(before.files.text(path) for path in paths)
        written = (call.meta[name].value.text for call in calls for name in ("source", "version") if name in call.meta)
        if all(text in old_text for text in written):
            return True
        reason = f"{error.reason} (before this change). Mend it in a change of its own, then change the source"
        raise InputError(reason, file=error.file, line=error.line) from None
    return False


def _may_differ(old: ModuleCall, new: ModuleCall, moves: Mapping[str, str]) -> bool:
    if old.local_directory and old.local_directory in moves:
        return moves[old.local_directory] != new.local_directory
    return new.source.kind == "unknown" or module_and_version(old) != module_and_version(new)


def _only_in(module: Module, other: Module) -> list[StateBlock]:
    shared = {(block.source, block.target) for block in other.state_blocks}
    return [block for block in module.state_blocks if (block.source, block.target) not in shared]


def _in_order(migrations: Iterable[Migration]) -> tuple[Migration, ...]:
    return tuple(sorted(migrations, key=lambda each: (each.new.file, each.new.line, each.old.file, each.old.line)))


def renamed_since(then: Configuration, now: Configuration, directories: Iterable[str]) -> dict[str, str]:
    """Where those of the directories that have gone are now. Reads no file if all are still there."""
    existed, exists = set(then.directories), set(now.directories)
    if exists.issuperset(directories):
        return {}
    return _moved_directories(then, now, sorted(existed - exists), sorted(exists - existed))


def _moved_directories(
    before: Configuration, after: Configuration, gone: Iterable[str], added: Iterable[str]
) -> dict[str, str]:
    """Old path to new, one to one. Two directories must share a file, or a call's label, to be taken for one."""
    holders = defaultdict(list)
    contents = {directory: set(_contents(after, directory)) for directory in added}
    for directory, found in contents.items():
        for feature in {*found, *_hints(after, directory)}:
            holders[feature].append(directory)
    candidates = []
    for old in gone:
        own = set(_contents(before, old))
        shared = (holders.get(feature, ()) for feature in {*own, *_hints(before, old)})
        scores = Counter(new for directories in shared if len(directories) <= _TOO_COMMON for new in directories)
        candidates += [(-score, old, new) for new, score in scores.items() if own & contents[new]]
    return dict(one_to_one((old, new) for _, old, new in sorted(candidates)))


def _contents(config: Configuration, directory: str) -> Iterator[Hashable]:
    yield from (("file", config.tree.files[path]) for path in config.files.by_directory[directory])
    yield from (("label", call.label) for call in config.module(directory).calls)


def _hints(config: Configuration, directory: str) -> Iterator[Hashable]:
    parts = tuple(directory.split("/"))
    yield from (("path", parts[start:]) for start in range(len(parts)))
    yield from (("part", part) for part in parts)
    for call in config.module(directory).calls:
        yield from (("value", meaning(attribute.value)) for attribute in call.inputs.values())
