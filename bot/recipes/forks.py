"""A module's recipe, for a repository of the same name under another owner."""

import glob
import re
from typing import TypeVar

from msgspec.structs import replace

from bot.recipes.book import RecipeBook
from bot.recipes.chains import with_own_text
from bot.recipes.patterns import names, new_pattern, spelling_for
from bot.recipes.recipe import Recipe, Rules
from bot.terraform.sources import Source, parse_source

_R = TypeVar("_R", bound=Rules)

_PARTS = {"git": 2, "registry": 3}
"""How many parts of a path name a module. The first is its owner."""
_LOSSES = ("destroy", "replace")


def recipes_for_fork(book: RecipeBook, source: Source, *, by_name_alone: bool = False) -> list[Recipe]:
    """They name the fork on both sides, so its source is kept. None is for a migration to another module."""
    path = "/".join(source.path.split("/")[-_PARTS.get(source.kind, 0) :]).lower()
    name = path.partition("/")[2]
    may_hold_a_token = not parse_source(source.safe).path.lower().endswith(path)
    if source.kind not in _PARTS or not name or may_hold_a_token:
        return []

    def is_namesake(outline: Recipe) -> bool:
        upstream = spelling_for(outline.old, source) or ""
        stays = upstream == spelling_for(new_pattern(outline), source)
        return (
            stays
            and upstream.lower().endswith(f"/{name}")
            and not names(replace(outline.old, subdir=source.subdirectory), source)
        )

    return [_for_fork(recipe, source, path, by_name_alone) for recipe in book.whole_recipes(is_namesake)]


def chosen_book(book: RecipeBook, chosen: Recipe, source: Source) -> RecipeBook:
    """A recipe that a person names also fits its sub-modules and, on their word, a fork."""
    alone = book.with_only([chosen])
    return alone.with_last_resorts(recipes_for_fork(alone, source))


def _for_fork(recipe: Recipe, source: Source, path: str, by_name_alone: bool) -> Recipe:
    basis = " by its name alone, since it was not read" if by_name_alone else ""
    note = (
        f"`{path}` is taken for a fork of `{spelling_for(recipe.old, source)}`{basis}. The recipe `{recipe.id}` does "
        "not know what the fork changed, so it excuses no loss here."
    )
    spelt = glob.escape(path)
    registry, git = (spelt, None) if source.kind == "registry" else (None, spelt)
    fork = replace(
        _excusing_no_loss(recipe, note),
        id=f"{recipe.id}-for-{re.sub(r'[^a-z0-9]+', '-', path.partition('/')[0])[:40]}-{source.kind}",
        old=replace(recipe.old, registry=registry, git=git, archive=None, local=None),
        new=replace(new_pattern(recipe), registry=registry, git=git, archive=None, local=None),
        submodules={folder: _excusing_no_loss(rules, note) for folder, rules in recipe.submodules.items()},
    )
    return with_own_text(fork)


def _excusing_no_loss(rules: _R, note: str) -> _R:
    rows = ((row, tuple(action for action in row.actions if action not in _LOSSES)) for row in rules.plan.expected)
    expected = tuple(replace(row, action=actions) for row, actions in rows if actions)
    plan = replace(rules.plan, expected=expected, exceptions=(), costs=(), stop_on_data_loss=True)
    return replace(rules, plan=plan, unknowns=(note, *rules.unknowns))
