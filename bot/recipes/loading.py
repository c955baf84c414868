"""Recipes from the package, from the operator's folder and from a repository."""

import re
from functools import cache, partial
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.basics.yaml_document import YamlDocument
from bot.migration.recipe import Recipe
from bot.migration.recipe_book import RecipeBook, Unread
from bot.recipes.costs import with_built_in_costs
from bot.recipes.mistakes import mistakes
from bot.terraform.tree import Tree

REPOSITORY_FOLDER = ".stopbox/recipes"
MAX_BYTES = 500_000

_BUILT_IN_FOLDER = Path(__file__).parent / "data"
_SUFFIXES = (".yml", ".yaml")
_OUTLINE = re.compile(r"^(?:id|old|new):.*\n(?: .*\n)*", re.MULTILINE)


@cache
def built_in() -> RecipeBook:
    return RecipeBook(map(_unread, sorted(_BUILT_IN_FOLDER.glob("*.yml"))))


def parse_recipe(data: bytes | str, file: str) -> Recipe:
    if len(data) > MAX_BYTES:
        raise InputError(f"is larger than {MAX_BYTES // 1000} kB, the limit for a recipe", file=file)
    text = decode(data, file) if isinstance(data, bytes) else data
    document = YamlDocument(text, file)
    recipe = document.convert(Recipe)
    for reason, place in mistakes(recipe):
        raise document.error(reason, *place)
    return replace(_with_costs(recipe), text=text)


def from_file(path: Path) -> Recipe:
    try:
        return parse_recipe(path.read_bytes(), str(path))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path)) from None


def from_folder(path: Path | str) -> tuple[Recipe, ...]:
    try:
        files = sorted(file for file in Path(path).iterdir() if _is_recipe_name(file.name))
    except OSError as error:
        raise InputError(f"cannot be read as a folder of recipes: {error.strerror}", file=str(path)) from None
    return _distinct({str(file): from_file(file) for file in files})


def is_recipe_path(path: str) -> bool:
    place = PurePosixPath(path)
    return str(place.parent) == REPOSITORY_FOLDER and _is_recipe_name(place.name)


def from_tree(tree: Tree) -> tuple[Recipe, ...]:
    paths = sorted(path for path in tree.files if path.startswith(REPOSITORY_FOLDER) and is_recipe_path(path))
    if paths:
        tree.prefetch(paths)
    return _distinct({path: parse_recipe(tree.read(path), path) for path in paths})


def _unread(path: Path) -> Unread:
    """Parsing every built-in recipe would slow each command's start, and most need one at most."""
    outline = "".join(_OUTLINE.findall(path.read_text(encoding="utf-8")))
    return Unread(YamlDocument(outline, str(path)).convert(Recipe), partial(from_file, path))


def _with_costs(recipe: Recipe) -> Recipe:
    if recipe.chain:  # A kept jump has them already.
        return recipe
    submodules = {
        name: replace(rules, plan=with_built_in_costs(rules.plan)) for name, rules in recipe.submodules.items()
    }
    return replace(recipe, plan=with_built_in_costs(recipe.plan), submodules=submodules)


def _is_recipe_name(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".")


def _distinct(recipes: dict[str, Recipe]) -> tuple[Recipe, ...]:
    files: dict[str, str] = {}
    for file, recipe in recipes.items():
        if files.setdefault(recipe.id, file) != file:
            raise InputError(f"has the id `{recipe.id}`, as {files[recipe.id]} does; give each its own", file=file)
    return tuple(recipes.values())
