"""Which side of a migration a commit is on."""

from collections.abc import Mapping, Sequence

from bot.migration.blocks import present, relocated
from bot.migration.detect import Migration
from bot.migration.moved_directories import renamed_since
from bot.migration.pairing import module_and_version
from bot.migration.recipe import NO_RECIPE
from bot.migration.recipe_book import RecipeBook
from bot.migration.rollout import OwnedBlock, Side
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall


def side_of(
    config: Configuration,
    migrations: Sequence[Migration],
    blocks: Sequence[OwnedBlock],
    since: Configuration | None = None,
) -> Side:
    """`since` is the code that has the new calls. With it, they are followed into directories renamed afterwards."""
    renamed = renamed_since(since, config, [each.new.directory for each in migrations]) if since else {}
    if any(_still_old(config, migration, renamed) for migration in migrations):
        return "old"
    if not migrations or not all(_same_call(config, migration.new, renamed) for migration in migrations):
        return "unknown"
    blocks = relocated(blocks, since, config) if since else blocks
    return "migrated" if len(present(config, blocks)) == len(blocks) else "bare"


def _still_old(config: Configuration, migration: Migration, renamed: Mapping[str, str]) -> bool:
    for call in (_same_call(config, migration.old, renamed), _same_call(config, migration.new, renamed)):
        if call is None:
            continue
        if module_and_version(call) == module_and_version(migration.old):
            return True
        # A branch can be older still than the pull request's merge base.
        if migration.recipe.id != NO_RECIPE and RecipeBook(migration.recipe.links).for_change(call, migration.new):
            return True
    return False


def _same_call(config: Configuration, call: ModuleCall, renamed: Mapping[str, str]) -> ModuleCall | None:
    calls = config.module(renamed.get(call.directory, call.directory)).calls
    return next((one for one in calls if one.label == call.label), None)
