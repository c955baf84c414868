"""The recipes that an offline command works with."""

from collections.abc import Iterable
from pathlib import Path

from bot.basics.errors import InputError
from bot.basics.suggestions import suggestion
from bot.recipes.book import RecipeBook
from bot.recipes.loading import built_in, from_file, from_folder, from_tree
from bot.recipes.recipe import Recipe
from bot.terraform.tree import Tree

RecipeChoice = Recipe | Path | str
"""A recipe, its id, its file, or a folder of recipes."""


def recipe_book(choices: Iterable[RecipeChoice], tree: Tree, *, with_built_in: bool = True) -> RecipeBook:
    """The built-in recipes, then the repository's own, then the chosen ones. A later one wins where both fit."""
    book = built_in() if with_built_in else RecipeBook([built_in().no_recipe])
    book = book.with_recipes(from_tree(tree))
    for choice in choices:
        is_folder = not isinstance(choice, Recipe) and not book.get(str(choice)) and Path(choice).is_dir()
        book = book.with_recipes(from_folder(str(choice)) if is_folder else [chosen_recipe(choice, book)])
    return book


def chosen_recipe(choice: RecipeChoice, book: RecipeBook) -> Recipe:
    if isinstance(choice, Recipe):
        return choice
    if isinstance(choice, str) and (recipe := book.get(choice)):
        return recipe
    if isinstance(choice, Path) or Path(choice).exists():
        return from_file(Path(choice))
    hint = suggestion(choice, [recipe.id for recipe in book])
    raise InputError(f"`{choice}` is neither a recipe's id nor a file. {hint}")
