"""`stopbox recipe`: lists, shows and checks recipes."""

import sys
from pathlib import Path

import click
import msgspec

from bot.cli import recipe_draft
from bot.migration.module_patterns import new_pattern, short_name
from bot.migration.recipe import NO_RECIPE, Recipe
from bot.migration.recipe_book import RecipeBook
from bot.offline.recipes import chosen_recipe, recipe_book
from bot.recipes.examples import example_failures
from bot.recipes.loading import REPOSITORY_FOLDER, from_folder, parse_recipe
from bot.recipes.module_files import open_module
from bot.recipes.names import name_mistakes
from bot.recipes.schema import recipe_schema
from bot.terraform.local_trees import repository_top
from bot.terraform.tree import MemoryTree

_MODULE = click.Path(exists=True, path_type=Path)
_more_recipes = click.option("--recipes", "folders", metavar="DIR", multiple=True, help="A folder of more recipes.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")


@click.group("recipe")
def command() -> None:
    """List, show, check and draft recipes."""


command.add_command(recipe_draft.command)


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
        _print_json({"recipes": entries})
        return
    width = max(len(entry["id"]) for entry in entries)
    for entry in entries:
        click.echo(f"{entry['id']:{width}}  {entry['title'] or entry['old'] + ' to ' + entry['new']}")


@command.command("show")
@click.argument("name", metavar="ID|FILE")
@_more_recipes
def show(name: str, folders: tuple[str, ...]) -> None:
    """Print a recipe's file. A copy of it is a good start for a new one."""
    book = _book(folders)
    whole = book.get(name.partition("//")[0]) if book.get(name) else None
    click.echo((whole or chosen_recipe(name, book)).text.rstrip())


@command.command("check")
@click.argument("names", metavar="[ID|FILE|DIR]...", nargs=-1)
@click.option("--old", type=_MODULE, help="The old module, as a folder or an archive.")
@click.option("--new", type=_MODULE, help="The new module, as a folder or an archive.")
@_json
def check(names: tuple[str, ...], old: Path | None, new: Path | None, as_json: bool) -> None:
    """Run each recipe's examples and, given both modules, hold its names against them. By default, check all."""
    if (old is None) != (new is None):
        raise click.UsageError("give both --old and --new, or neither")
    recipes = [recipe for name in names for recipe in _named(name)] if names else _whole_recipes(_book(()))
    if old and len(recipes) != 1:
        raise click.UsageError("--old and --new go with exactly one recipe")
    results = [(recipe, example_failures(recipe) + _against_modules(recipe, old, new)) for recipe in recipes]
    if as_json:
        _print_json({"recipes": [{"id": recipe.id, "problems": problems} for recipe, problems in results]})
    for recipe, problems in () if as_json else results:
        checked = f"examples: {len(recipe.examples)}; names: {'checked' if old else 'give --old and --new to check'}"
        click.echo(f"{recipe.id}: {'FAILED' if problems else 'ok'} ({checked})")
        for problem in problems:
            click.echo("  " + problem.replace("\n", "\n    "))
    sys.exit(1 if any(problems for _, problems in results) else 0)


@command.command("schema")
def schema() -> None:
    """Print the JSON Schema of a recipe's file."""
    _print_json(recipe_schema())


def _book(folders: tuple[str, ...]) -> RecipeBook:
    own = (repository_top(".") or Path()) / REPOSITORY_FOLDER
    return recipe_book([*([own] if own.is_dir() else []), *folders], MemoryTree({}))


def _named(name: str) -> tuple[Recipe, ...]:
    if name == "-":
        return (parse_recipe(sys.stdin.buffer.read(), "<stdin>"),)
    if Path(name).is_dir():
        return from_folder(name)
    return (chosen_recipe(Path(name), RecipeBook([])) if Path(name).is_file() else chosen_recipe(name, _book(())),)


def _whole_recipes(book: RecipeBook) -> list[Recipe]:
    return [recipe for recipe in book if "//" not in recipe.id and recipe.id != NO_RECIPE]


def _against_modules(recipe: Recipe, old: Path | None, new: Path | None) -> list[str]:
    if old is None or new is None:
        return []
    modules = open_module(old), open_module(new)
    return [
        (f"{part.old.subdir}: " if part.old.subdir else "") + mistake
        for part in RecipeBook([recipe])
        for mistake in name_mistakes(part, *modules)
    ]


def _print_json(entry: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(entry)))
