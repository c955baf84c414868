"""Calls that a change does not bump, but that take an input from a file which it edits for a bumped call."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct

from bot.basics.errors import InputError
from bot.changes.detect import Migration
from bot.recipes.recipe import Recipe
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.workspaces.edits import changed_files, directories_edited
from bot.workspaces.instances import directories_reached, directories_reaching
from bot.workspaces.reads import read_among
from bot.workspaces.workspace import Workspace


class Sharing(Struct, frozen=True):
    files: frozenset[str]
    calls: tuple[Migration, ...]
    """Each is judged like a bump with no recipe."""


def sharing_roots(
    before: Configuration, after: Configuration, bumps: Sequence[Migration], bumped: Sequence[Workspace], recipe: Recipe
) -> dict[str, Sharing]:
    """By directory: those that call a bumped module too, and may read a file that is edited for one of `bumped`."""
    if not bumps:
        return {}
    edited = changed_files(before, after)
    shared = frozenset(path for workspace in bumped for path in read_among(after, workspace, edited))
    modules = {call.source.identity for bump in bumps for call in (bump.old, bump.new)}
    own = {each for bump in bumps for each in directories_reaching(after, bump.new.directory)}
    readers = (one for one in directories_edited(before, after, shared) if one not in own)
    found = {}
    for root in sorted({each for one in readers for each in directories_reaching(after, one)} - own):
        with suppress(InputError):  # Code that the change leaves alone cannot fail it.
            calls = [Migration(recipe, *pair) for pair in _kept_calls(before, after, root)]
            if calls := [one for one in calls if one.new.source.identity in modules]:
                found[root] = Sharing(shared, tuple(calls))
    return found


def _kept_calls(before: Configuration, after: Configuration, root: str) -> Iterator[tuple[ModuleCall, ModuleCall]]:
    for directory in sorted(directories_reached(after, root)):
        for new in after.module(directory).calls:
            if old := before.module(directory).call(new.label):
                yield old, new
