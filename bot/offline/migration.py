"""Migrating the calls in a folder on this machine."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from bot.changes.detect import Migration, detect
from bot.changes.recognising import with_tags
from bot.editing.choose import CallToMigrate, calls_to_migrate, calls_under
from bot.editing.moved_blocks import keys_from_plans
from bot.editing.rewrite import CallRewrite, Rewrite
from bot.fixing.bumping import bumps_to, fix_bumps, named, of_one_module, repointed
from bot.fixing.model import Fix
from bot.fixing.standing import standing_problems
from bot.modules.local import local_fetch
from bot.offline.checkout import Checkout, open_history
from bot.offline.fixes import Fixes, Place, place_of
from bot.offline.forecasting import Forecasts, by_call
from bot.offline.recipes import RecipeChoice, chosen_recipe, recipe_book
from bot.offline.saving import save
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import Recipe
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Fetch
from bot.terraform.paths import is_within
from bot.terraform.plans.model import Plan
from bot.workspaces.find import find_workspaces
from bot.workspaces.instances import directories_reached


class Migrated(Rewrite, frozen=True, kw_only=True):
    unproved: tuple[str, ...]
    """Why an edit could not be forecast, as sentences."""
    state_mv: dict[str, str]
    """The commands of each workspace that no `moved` block can serve."""
    left: Forecasts
    """The plan to expect once the files are written and the commands are run."""


@dataclass(frozen=True)
class FolderMigration:
    fix: Fix
    """Its paths start at the top of the checkout."""
    checkout: Checkout
    book: RecipeBook

    @property
    def result(self) -> Migrated:
        """Its paths start at the folder that was named."""
        done, relative = self.fix.rewrite, self.relative
        return Migrated(
            {relative(path): content for path, content in done.files.items()},
            tuple(
                replace(call, file=relative(call.file), moved_file=call.moved_file and relative(call.moved_file))
                for call in done.calls
            ),
            done.problems,
            unproved=self.fix.unproved,
            state_mv=self.fix.moves.commands,
            left=by_call(self.checkout, self.fix.left),
        )

    def commands(self, *, with_blocks: bool) -> dict[str, str]:
        """By workspace. `with_blocks` takes in the moves that the derived blocks would make."""
        moves = self.fix.moves
        return moves.commands | moves.instead_of_blocks if with_blocks else moves.commands

    def calls_outside(self) -> list[str]:
        """The local modules with an old or a bumped call that the folder uses and does not hold."""
        config = self.checkout.after
        inside = {directory for directory in config.directories if is_within(directory, self.checkout.here)}
        outside = {each for directory in inside for each in directories_reached(config, directory)} - inside
        if not outside:
            return []
        found = detect(self.checkout.before, config.leniently, self.book)
        bumped = {one.new.directory for one in (*found.migrations, *found.without_recipe)}
        old = {each for each in outside if any(map(self.book.for_call, config.module(each).calls))}
        return sorted(map(self.relative, old | (outside & bumped)))

    def relative(self, path: str) -> str:
        """One of the fix's paths, from the folder that was named."""
        return Path(os.path.relpath(self.checkout.top / path, self.checkout.top / self.checkout.here)).as_posix()


def migrate_folder(
    folder: Path,
    *,
    before: Path | None = None,
    base: str | None = None,
    to: str | None = None,
    labels: Sequence[str] = (),
    module: str | None = None,
    recipe: RecipeChoice | None = None,
    recipes: Sequence[RecipeChoice] = (),
    recipes_only: bool = False,
    built_in: bool = True,
    plans: Sequence[Plan] = (),
    offline: bool = False,
    write: bool = False,
) -> FolderMigration:
    """`recipe` is the only one to use; `recipes` are more to choose from. `labels` and `module` name calls."""
    checkout, history = open_history(folder, before, base)
    config = checkout.after
    book = recipe_book(recipes, config.tree, with_built_in=built_in)
    only = chosen_recipe(recipe, book) if recipe else None
    if only and not only.chain:
        book = book.with_recipes([only])
    calls = named(list(calls_under(config, checkout.here)), labels, module)
    offline = offline or recipes_only
    book = with_tags(book, calls, local_fetch(checkout.top / checkout.here, offline=offline))
    job = _Job(
        Fixes(checkout, history, book, offline, plans, reads_published=only is None),
        only,
        plans,
        derives=not (only or recipes_only),
    )
    if to is None:
        done = job.finished(calls, with_refactors=not labels and module is None)
    else:
        done = job.bumped(of_one_module(calls, is_named=module is not None), to)
    in_order = tuple(sorted(done.rewrite.calls, key=lambda call: (call.directory, call.file, call.line)))
    done = replace(done, rewrite=replace(done.rewrite, calls=in_order))
    if write:
        save(checkout.top, done.rewrite.files, first={*(call.moved_file for call in in_order), *done.moves.files})
    return FolderMigration(done, checkout, book)


@dataclass(frozen=True)
class _Job:
    fixes: Fixes
    only: Recipe | None
    plans: Sequence[Plan]
    derives: bool

    def finished(self, calls: Sequence[ModuleCall], *, with_refactors: bool) -> Fix:
        config, places = self.fixes.checkout.after, set(map(place_of, calls))
        return self._fix(config, self._written(config, places), places, with_refactors=with_refactors)

    def bumped(self, calls: Sequence[ModuleCall], to: str) -> Fix:
        checkout = self.fixes.checkout
        config, fetch = checkout.after, local_fetch(checkout.top / checkout.here, offline=self.fixes.offline)
        bumps = bumps_to(to, config, calls, self.fixes.book, self.only, fetch, derives=self.derives)
        by_recipe = [
            CallToMigrate(one, recipe, "old", bump=True, keys=tuple(keys_from_plans(config, one, self.plans)))
            for one, recipe in bumps.by_recipe
        ]

        def fixed(after: Configuration, refused: Sequence[CallRewrite]) -> Fix:
            places = set(map(place_of, calls)) - {(one.directory, one.label) for one in refused}
            rest = places - {place_of(one.call) for one in by_recipe}
            written = [*by_recipe, *(one for one in self._written(after, rest) if not one.bump)]
            return self._fix(after, written, places, with_refactors=False)

        done = fix_bumps(config, bumps, lambda plain: repointed(config, plain, to), fixed)
        if done.rewrite.calls or done.left:
            return done
        return replace(done, rewrite=replace(done.rewrite, problems=self._standing(calls, fetch)))

    def _standing(self, calls: Sequence[ModuleCall], fetch: Fetch) -> tuple[str, ...]:
        """The calls have the version already, perhaps from a first run whose old code is gone."""
        policy, _, config = self.fixes.checkout.with_policy()
        own = [call for call in calls if self.derives and not self.fixes.book.leading_to(call)]
        workspaces = find_workspaces(config, sorted({call.directory for call in own}), policy=policy)
        return tuple(dict.fromkeys(standing_problems(config, own, workspaces, fetch)))

    def _written(self, after: Configuration, places: set[Place]) -> list[CallToMigrate]:
        fixes = self.fixes
        history, under = fixes.history[::-1], fixes.checkout.here
        found = calls_to_migrate(after, fixes.book, under=under, only=self.only, plans=self.plans, history=history)
        return [one for one in found if place_of(one.call) in places]

    def _fix(
        self, after: Configuration, written: Sequence[CallToMigrate], places: set[Place], *, with_refactors: bool
    ) -> Fix:
        def is_wanted(bump: Migration) -> bool:
            return self.derives and place_of(bump.new) in places

        def holds_refactors(directory: str) -> bool:
            return self.derives and with_refactors and is_within(directory, self.fixes.checkout.here)

        done = self.fixes.of(after, written, is_wanted, holds_refactors)
        return replace(done, rewrite=replace(done.rewrite, calls=(*done.rewrite.calls, *done.underived)))
