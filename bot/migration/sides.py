"""Which side of a migration a commit is on."""

from collections.abc import Sequence

from bot.migration.blocks import present
from bot.migration.detect import Migration
from bot.migration.pairing import module_and_version
from bot.migration.recipe import NO_RECIPE
from bot.migration.recipe_book import RecipeBook
from bot.migration.rollout import OwnedBlock, Side
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall


def side_of(config: Configuration, migrations: Sequence[Migration], blocks: Sequence[OwnedBlock]) -> Side:
    if any(_still_old(config, migration) for migration in migrations):
        return "old"
    if not migrations or not all(_same_call(config, migration.new) for migration in migrations):
        return "unknown"
    return "migrated" if len(present(config, blocks)) == len(blocks) else "bare"


def _still_old(config: Configuration, migration: Migration) -> bool:
    for call in (_same_call(config, migration.old), _same_call(config, migration.new)):
        if call is None:
            continue
        if module_and_version(call) == module_and_version(migration.old):
            return True
        # A branch can be older still than the pull request's merge base.
        if migration.recipe.id != NO_RECIPE and RecipeBook(migration.recipe.links).for_change(call, migration.new):
            return True
    return False


def _same_call(config: Configuration, call: ModuleCall) -> ModuleCall | None:
    return next((one for one in config.module(call.directory).calls if one.label == call.label), None)
