"""Finds the migrations in a change, by comparing module calls and never the diff's text."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from bot.basics.errors import InputError
from bot.basics.pairing import one_to_one
from bot.changes.bumps import is_major, module_and_version, recipe_for, recipe_reverted
from bot.changes.pairing import Pairing
from bot.changes.passed_versions import as_passed
from bot.changes.refactors import Refactor as Refactor
from bot.changes.refactors import Refactors
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import Recipe
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.meaning import meaning
from bot.terraform.module import Module, ModuleCall, StateBlock
from bot.terraform.paths import VARIABLE_SUFFIXES, directory_of, is_automatic_variable_file, name_of
from bot.workspaces.edits import changed_files
from bot.workspaces.instances import directories_reached
from bot.workspaces.workspace import Workspace

# A feature that this many new directories share tells them apart too poorly to be worth counting.
_TOO_COMMON = 50
_ENCRYPTED = re.compile(r"ENC\[AES256_GCM|\A\$ANSIBLE_VAULT|\A-----BEGIN (PGP|AGE)")


class Migration(Struct, frozen=True):
    """`old` is the call before the change and `new` the call after it, in a revert too."""

    recipe: Recipe
    old: ModuleCall
    new: ModuleCall

    @property
    def is_major(self) -> bool:
        return is_major(self.old, self.new)


class Detection(Struct, frozen=True):
    migrations: tuple[Migration, ...] = ()
    without_recipe: tuple[Migration, ...] = ()
    """The source or version changed, and no recipe fits."""
    reverts: tuple[Migration, ...] = ()
    refactors: tuple[Refactor, ...] = ()
    added_blocks: tuple[StateBlock, ...] = ()
    removed_blocks: tuple[StateBlock, ...] = ()
    deleted_resources: frozenset[tuple[str, str]] = frozenset()
    """The directory and the `type.name` of each `resource` block that is deleted and has no twin."""
    unresolved: tuple[ModuleCall, ...] = ()
    """Calls in the changed directories whose source cannot be worked out, and is written as it was."""
    unread: tuple[str, ...] = ()
    """Changed files of code that are encrypted, or were broken past reading before the change."""
    published: tuple[ModuleCall, ...] = ()
    """The new calls whose modules publish recipes."""
    unfetched: tuple[ModuleCall, ...] = ()
    """Those whose modules may, but could not be fetched this time."""
    refused_recipes: tuple[str, ...] = ()
    """Why a module's published recipes are passed over, as sentences."""

    @property
    def added_moves(self) -> tuple[StateBlock, ...]:
        return tuple(block for block in self.added_blocks if block.kind == "moved")

    @property
    def removed_moves(self) -> tuple[StateBlock, ...]:
        return tuple(block for block in self.removed_blocks if block.kind == "moved")


def detect(before: Configuration, after: Configuration, book: RecipeBook) -> Detection:
    """Parses only the directories that changed. Raises `InputError` if one of them is broken after the change."""
    before = before.leniently
    changed = changed_files(before, after)
    _refuse_broken_variables(before, after, changed)
    directories = sorted(before.directories_reading(changed) | after.directories_reading(changed))
    existed, exists = set(before.directories), set(after.directories)
    gone, added = (existed - exists).intersection(directories), (exists - existed).intersection(directories)
    moves = _moved_directories(before, after, gone, added) if gone and added else {}
    arrivals = set(moves.values())
    modules = [
        (before.module(each), after.module(moves.get(each, each))) for each in directories if each not in arrivals
    ]

    variable_files = [path for path in sorted(changed) if _is_passed_by_name(path) and path in before.tree.files]
    refactors = Refactors(before, after, modules, moves, variable_files)
    pairs = Pairing(before, after, book.without_published, refactors.calls).pairs(modules)
    passed = {
        (new.directory, new.label): (old, new)
        for old, new in as_passed(before, after, directories, variable_files)
        if _may_differ(old, new, moves)
    }
    bumps = [
        (old, new) for old, new in pairs if (new.directory, new.label) not in passed and _may_differ(old, new, moves)
    ]
    bumps += passed.values()

    migrations, without_recipe, reverts = [], [], []
    for old, new in bumps:
        if recipe := recipe_for(book, old, new):
            migrations.append(Migration(recipe, old, new))
        elif recipe := recipe_reverted(book.without_published, old, new):
            reverts.append(Migration(recipe, old, new))
        else:
            without_recipe.append(Migration(book.no_recipe, old, new))
    # A recipe has its own `moved` blocks, under whatever labels.
    with_recipe = {one.old for one in (*migrations, *reverts) if one.recipe.is_trusted}
    return Detection(
        _in_order(migrations),
        _in_order(without_recipe),
        _in_order(reverts),
        refactors=tuple(
            refactor
            for refactor, (old, _) in refactors.found.items()
            if not (isinstance(old, ModuleCall) and old in with_recipe)
        ),
        unresolved=tuple(new for old, new in pairs if new.computed and new.computed == old.computed),
        unread=tuple(sorted(changed & (before.files.unread | after.files.unread))),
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


def _is_passed_by_name(path: str) -> bool:
    return path.endswith(VARIABLE_SUFFIXES) and not is_automatic_variable_file(path)


def _refuse_broken_variables(before: Configuration, after: Configuration, changed: Iterable[str]) -> None:
    """Terraform would not plan. One that was never readable is taken to be encrypted, or filled in by a pipeline."""
    for path in sorted(changed):
        if not path.endswith(VARIABLE_SUFFIXES) or path not in after.tree.files or after.files.is_encrypted(path):
            continue
        is_read = is_automatic_variable_file(path) and directory_of(path) in after.directories
        was_sound = _is_readable(before, path) if path in before.tree.files else is_read
        if was_sound and not _ENCRYPTED.search(after.files.text(path)):
            after.document(path)


def _is_readable(config: Configuration, path: str) -> bool:
    try:
        config.document(path)
    except InputError:
        return False
    return True


def _may_differ(old: ModuleCall, new: ModuleCall, moves: Mapping[str, str]) -> bool:
    if old.local_directory and old.local_directory in moves:
        return moves[old.local_directory] != new.local_directory
    return module_and_version(old) != module_and_version(new)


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
    yield from (("file", config.tree.files[path]) for path in config.files.by_directory.get(directory, ()))
    for call in config.module(directory).calls:
        if call.is_unit:
            name = meaning(call.input("name"))
            yield from (("unit", name, each) for each in (name_of(directory), call.source.identity))
        else:
            yield "label", call.label


def _hints(config: Configuration, directory: str) -> Iterator[Hashable]:
    parts = tuple(directory.split("/"))
    yield from (("path", parts[start:]) for start in range(len(parts)))
    yield from (("part", part) for part in parts)
    for call in config.module(directory).calls:
        yield from (("value", meaning(attribute.value)) for attribute in call.inputs.values())
