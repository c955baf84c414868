"""Finds the migrations in a change, by comparing module calls and never the diff's text."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from bot.basics.errors import InputError
from bot.migration.moved_directories import moved_directories
from bot.migration.pairing import Pairing, module_and_version
from bot.migration.recipe import Recipe
from bot.migration.recipe_book import RecipeBook
from bot.terraform.configuration import Configuration
from bot.terraform.module import Module, ModuleCall, MovedBlock


class Migration(Struct, frozen=True):
    """`old` is the call before the change and `new` the call after it, in a revert too."""

    recipe: Recipe
    old: ModuleCall
    new: ModuleCall


class Detection(Struct, frozen=True):
    migrations: tuple[Migration, ...] = ()
    unguided: tuple[Migration, ...] = ()
    """The source or version changed, or may have (see `new.doubts`), and no recipe fits."""
    reverts: tuple[Migration, ...] = ()
    added_moves: tuple[MovedBlock, ...] = ()
    removed_moves: tuple[MovedBlock, ...] = ()


def detect(before: Configuration, after: Configuration, book: RecipeBook) -> Detection:
    """Parses only the directories that changed. Raises `InputError` if one of them is broken."""
    changed = _changed_files(before, after)
    directories = sorted(before.directories_reading(changed) | after.directories_reading(changed))
    readable = [directory for directory in directories if not _is_only_mended(before, after, directory)]
    existed, exists = set(before.directories), set(after.directories)
    gone, added = (existed - exists).intersection(readable), (exists - existed).intersection(readable)
    moves = moved_directories(before, after, gone, added) if gone and added else {}
    arrivals = set(moves.values())
    modules = [(before.module(each), after.module(moves.get(each, each))) for each in readable if each not in arrivals]

    migrations, unguided, reverts = [], [], []
    for old, new in Pairing(before, after, book).pairs(modules):
        if not _may_differ(old, new, moves):
            continue
        if recipe := book.for_change(old, new):
            migrations.append(Migration(recipe, old, new))
        elif recipe := book.for_change(new, old):
            reverts.append(Migration(recipe, old, new))
        else:
            unguided.append(Migration(book.no_recipe, old, new))
    return Detection(
        _in_order(migrations),
        _in_order(unguided),
        _in_order(reverts),
        added_moves=tuple(block for old, new in modules for block in _only_in(new, old)),
        removed_moves=tuple(block for old, new in modules for block in _only_in(old, new)),
    )


def _changed_files(before: Configuration, after: Configuration) -> frozenset[str]:
    paths = {*before.files.paths, *after.files.paths}
    return frozenset(path for path in paths if before.tree.files.get(path) != after.tree.files.get(path))


def _is_only_mended(before: Configuration, after: Configuration, directory: str) -> bool:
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


def _only_in(module: Module, other: Module) -> list[MovedBlock]:
    shared = {(block.source, block.target) for block in other.moved}
    return [block for block in module.moved if (block.source, block.target) not in shared]


def _in_order(migrations: Iterable[Migration]) -> tuple[Migration, ...]:
    return tuple(sorted(migrations, key=lambda each: (each.new.file, each.new.line, each.old.file, each.old.line)))
