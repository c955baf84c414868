"""The changes to files that carry out a migration. Nothing here writes them."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from bot.migration.detect import Migration
from bot.migration.recipe import NO_RECIPE, Recipe
from bot.migration.recipe_book import RecipeBook
from bot.migration.rewriting.draft import Draft
from bot.migration.rewriting.keys import keys_from_plans
from bot.migration.rewriting.one_call import CallRewrite, CallRewriter
from bot.migration.rewriting.tasks import Earlier, Task, age_since, calls_under, task_for
from bot.terraform.address import Key
from bot.terraform.configuration import Configuration
from bot.terraform.plans.model import Plan

__all__ = ["CallRewrite", "Rewrite", "mend", "rewrite"]


class Rewrite(Struct, frozen=True):
    files: dict[str, bytes]
    """Only those that change."""
    calls: tuple[CallRewrite, ...]

    @property
    def needs_a_person(self) -> bool:
        return any(call.problems for call in self.calls)


def rewrite(
    config: Configuration,
    book: RecipeBook,
    *,
    under: str = ".",
    only: Recipe | None = None,
    plans: Sequence[Plan] = (),
    history: Sequence[Configuration] = (),
) -> Rewrite:
    """Translates every old call under a directory, also one whose source is already bumped.

    `plans` give instance keys. `history` is earlier code, which tells what a bumped call used to be.
    """
    draft = Draft(config)
    calls = []
    for call in calls_under(config, under):
        keys = keys_from_plans(config, call, plans) if plans else []
        task = task_for(config, call, book, only=only, history=history, insist=bool(only or keys))
        if task and task.looks_finished:
            calls += CallRewriter(config, task, draft).unfinished()
        elif task:
            calls.append(CallRewriter(config, task, draft).run(keys))
    return Rewrite(draft.files(), tuple(calls))


def mend(
    migrations: Iterable[Migration],
    before: Configuration,
    after: Configuration,
    keys: Mapping[tuple[str, str], Sequence[Key]] | None = None,
) -> Rewrite:
    """Finishes the migrations that a pull request has begun, and puts back the inputs that it lost.

    `keys` are instance keys learnt from plans, by directory and label.
    """
    draft = Draft(after)
    calls = []
    for migration in migrations:
        old, new, recipe = migration.old, migration.new, migration.recipe
        if recipe.id != NO_RECIPE:
            task = Task(new, recipe, age_since(old, after, new, recipe), earlier=Earlier(before, old), restore=True)
            planned = [key for key in (keys or {}).get((new.directory, new.label), ()) if key is not None]
            calls.append(CallRewriter(after, task, draft).run(planned))
    return Rewrite(draft.files(), tuple(calls))
