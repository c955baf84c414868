"""`stopbox recipe`: lists, shows, checks and drafts recipes."""

import sys
from contextlib import suppress
from pathlib import Path

import click
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.wording import listed
from bot.cli.options import offline_option
from bot.cli.output import say, say_json
from bot.drafting.check import example_failures, module_mistakes
from bot.drafting.draft import DraftedRecipe, draft_recipe
from bot.drafting.identity import ModuleVersion
from bot.modules.local import local_fetch
from bot.offline.module_arguments import module_named
from bot.offline.plan_files import load_argument, plans_in
from bot.offline.recipes import chosen_recipe, recipe_book
from bot.recipes.book import RecipeBook
from bot.recipes.distrust import distrusted, needing_trust
from bot.recipes.loading import (
    REPOSITORY_FOLDER,
    built_in,
    from_file,
    from_files,
    is_only_published,
    parse_recipe,
    read_folder,
    recipe_schema,
)
from bot.recipes.patterns import new_pattern, short_name
from bot.recipes.published import as_published
from bot.recipes.recipe import NO_RECIPE, Recipe
from bot.terraform.configuration import Configuration
from bot.terraform.plans.model import Plan
from bot.terraform.sources import parse_source
from bot.terraform.tree import MemoryTree, repository_top

_more_recipes = click.option("--recipes", "folders", metavar="DIR", multiple=True, help="A folder of more recipes.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")


@click.group("recipe")
def command() -> None:
    """List, show, check and draft recipes."""


@command.command("list")
@_more_recipes
@_json
def list_recipes(folders: tuple[str, ...], as_json: bool) -> None:
    """List the built-in recipes and this repository's own."""
    entries = [
        {
            "id": recipe.id,
            "title": recipe.title,
            "old": short_name(recipe.old, recipe.old.versions),
            "new": short_name(new_pattern(recipe), recipe.new.version),
        }
        for recipe in _book(folders)
    ]
    if as_json:
        say_json({"recipes": entries}, indent=2)
        return
    width = max(len(entry["id"]) for entry in entries)
    for entry in entries:
        say(f"{entry['id']:{width}}  {entry['title'] or entry['old'] + ' to ' + entry['new']}")


@command.command("show")
@click.argument("name", metavar="ID|FILE")
@_more_recipes
def show(name: str, folders: tuple[str, ...]) -> None:
    """Print a recipe's file. A copy of it is a good start for a new one."""
    book = _book(folders)
    whole = book.get(name.partition("//")[0]) if book.get(name) else None
    say(*(whole or chosen_recipe(name, book)).text.rstrip().split("\n"))


@command.command("check")
@click.argument("names", metavar="[ID|FILE|DIR]...", nargs=-1)
@click.option("--old", metavar="MODULE", help="The old module: a folder, an archive or SOURCE@VERSION.")
@click.option("--new", metavar="MODULE", help="The new module: a folder, an archive or SOURCE@VERSION.")
@offline_option
@_json
def check(names: tuple[str, ...], old: str | None, new: str | None, offline: bool, as_json: bool) -> None:
    """Run each recipe's examples and, given both modules, hold its names against them. By default, check all."""
    if (old is None) != (new is None):
        raise click.UsageError("give both --old and --new, or neither")
    recipes = [recipe for name in names for recipe in _named(name)] if names else _every_recipe()
    if old and len(recipes) != 1:
        raise click.UsageError("--old and --new go with exactly one recipe")
    needs_trust = {recipe.id: _for_trusted_callers(recipe) for recipe in recipes}
    recipes = [_as_callers_get_it(recipe) for recipe in recipes]
    results = [(recipe, example_failures(recipe) + _against_modules(recipe, old, new, offline)) for recipe in recipes]
    if as_json:
        say_json({"recipes": [{"id": recipe.id, "problems": problems} for recipe, problems in results]}, indent=2)
    for recipe, problems in () if as_json else results:
        checked = f"examples: {len(recipe.examples)}; names: {'checked' if old else 'give --old and --new to check'}"
        say(f"{recipe.id}: {'FAILED' if problems else 'ok'} ({checked})")
        if keys := needs_trust[recipe.id]:
            say(f"  Only callers that trust this module get all of {listed(keys)}.")
        for problem in problems:
            say(*("  " + problem.replace("\n", "\n    ")).split("\n"))
    sys.exit(1 if any(problems for _, problems in results) else 0)


@command.command("draft")
@click.argument("old")
@click.argument("new")
@click.option("--plan", metavar="PLAN", help="A reviewed plan of this migration.")
@click.option("--source", help="The `source` that callers write. By default, it is guessed from OLD's name.")
@click.option("--new-source", help="The `source` after the migration, if it is another module.")
@click.option("--old-version", help="OLD's version, if its name does not say.")
@click.option("--new-version", help="NEW's version, if its name does not say.")
@offline_option
@_json
def draft(
    old: str,
    new: str,
    plan: str | None,
    source: str | None,
    new_source: str | None,
    old_version: str | None,
    new_version: str | None,
    offline: bool,
    as_json: bool,
) -> None:
    """Draft a recipe from two versions of a module, each a folder, an archive or SOURCE@VERSION."""
    reviewed = _only_plan(plan) if plan else None
    fetch = local_fetch(Path(), offline=offline)
    before, after = module_named(old, fetch, source, old_version), module_named(new, fetch, new_source, new_version)
    if not new_source and _is_the_same_module(before, after, is_named=source is not None):
        after = ModuleVersion(after.package, after.release.named_as(before.release))
    draft = draft_recipe(before, after, built_in(), reviewed, plan or "")
    if as_json:
        say_json({**draft.findings, "recipe": draft.text}, indent=2)
    else:
        say(*draft.text.removesuffix("\n").split("\n"))
        say(*_advice(draft), err=True)
    sys.exit(1 if draft.losses else 0)


@command.command("schema")
def schema() -> None:
    """Print the JSON Schema of a recipe's file."""
    say_json(recipe_schema(), indent=2)


def _book(folders: tuple[str, ...]) -> RecipeBook:
    return recipe_book([*(one for one in _own() if not is_only_published(one)), *folders], MemoryTree({}))


def _own() -> tuple[Recipe, ...]:
    folder = (repository_top(".") or Path()) / REPOSITORY_FOLDER
    return _named(str(folder)) if folder.is_dir() else ()


def _named(name: str) -> tuple[Recipe, ...]:
    if name == "-":
        return (parse_recipe(sys.stdin.buffer.read(), "<stdin>", may_be_published=True),)
    if Path(name).is_dir():
        return from_files(read_folder(name), may_be_published=True)
    if Path(name).is_file():
        return (from_file(Path(name), may_be_published=True),)
    return tuple(one for one in _own() if one.id == name) or (chosen_recipe(name, _book(())),)


def _as_callers_get_it(recipe: Recipe) -> Recipe:
    """One that names no module fits the first call of its examples."""
    if not is_only_published(recipe):
        return recipe
    sources = []
    for example in recipe.examples:
        with suppress(InputError):
            sources += [
                call.source for call in Configuration(MemoryTree({"main.tf": example.before})).module(".").calls
            ]
    fetched = (source for source in sources if source.kind in ("registry", "git", "archive"))
    bound = as_published(recipe, next(fetched, parse_source("any/module/aws")))
    return replace(bound, id=recipe.id, examples=recipe.examples)


def _for_trusted_callers(recipe: Recipe) -> list[str]:
    """Raises `InputError` for what would make other callers pass over all of the module's recipes."""
    if not is_only_published(recipe):
        return []
    distrusted(recipe, built_in().no_recipe, f"the recipe {recipe.id}")
    return sorted({key for rules in (recipe, *recipe.submodules.values()) for key in needing_trust(rules)})


def _every_recipe() -> list[Recipe]:
    in_force = [recipe for recipe in _book(()) if "//" not in recipe.id and recipe.id != NO_RECIPE]
    return [*in_force, *filter(is_only_published, _own())]


def _against_modules(recipe: Recipe, old: str | None, new: str | None, offline: bool) -> list[str]:
    if old is None or new is None:
        return []
    fetch = local_fetch(Path(), offline=offline)
    return module_mistakes(recipe, module_named(old, fetch), module_named(new, fetch))


def _is_the_same_module(old: ModuleVersion, new: ModuleVersion, *, is_named: bool) -> bool:
    """A folder is taken for the next version of a module whose source is known, such as one not yet released."""
    if new.release.is_guess:
        return not old.release.is_guess
    return is_named and old.package.directory == new.package.directory


def _only_plan(name: str) -> Plan:
    plans = [file.plan for file in plans_in([load_argument(name)])]
    if any(plan.changes != plans[0].changes for plan in plans):
        raise InputError(f"holds {len(plans)} plans; give the plan of one workspace", file=name)
    return plans[0]


def _advice(draft: DraftedRecipe) -> list[str]:
    return [
        *(f"Not expected: the plan destroys or replaces `{each}`, which is in the stop box." for each in draft.losses),
        *(f"Not known: {text}" for text in draft.unknowns),
        f"Guesses marked UNSURE: {draft.text.count('# UNSURE:')}. "
        f"Review the draft, and save it as {REPOSITORY_FOLDER}/{draft.id}.yml.",
    ]
