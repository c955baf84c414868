"""The recipes that fit only once a module has been read: its own, and those for a tagged commit or a fork."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.bumps import is_major, recipe_for, recipe_reverted
from bot.changes.detect import Detection, Migration, detect
from bot.recipes.book import RecipeBook
from bot.recipes.chains import covers_the_jump
from bot.recipes.forks import recipes_for_fork
from bot.recipes.patterns import mended_subdirectory
from bot.recipes.published import published_recipes
from bot.recipes.recipe import Recipe
from bot.recipes.syntax import steps_of
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Fetch, ModuleRequest, Package, Side

_DECLARED = 2 / 3
"""The share of a recipe's inputs that a fork has. An early release of the module itself lacks some."""


def detect_reading(
    before: Configuration, after: Configuration, book: RecipeBook, fetch: Fetch, *, published: bool = True
) -> tuple[RecipeBook, Detection]:
    """Fetches only a module that has the name of one with a recipe and, for its `published` ones, a major release."""
    found = detect(before, after, book)
    wider = book
    for bump in found.without_recipe:
        wider = _with_fork(with_tags(wider, (bump.old, bump.new), fetch), bump, fetch)
    found = found if wider is book else detect(before, after, wider)
    return _with_published(before, after, wider, found, fetch) if published else (wider, found)


def _with_published(
    before: Configuration, after: Configuration, book: RecipeBook, found: Detection, fetch: Fetch
) -> tuple[RecipeBook, Detection]:
    wider, published, unfetched, refused = book, [], [], []
    for bump in (*found.without_recipe, *found.migrations):
        old, new = bump.old, bump.new
        if not may_have_published(book, old, new):
            continue
        package = fetch(ModuleRequest(new.source, new.version, "head"))
        if not isinstance(package, Package):
            unfetched += [new] * package.is_passing
            continue
        try:
            recipes = published_recipes(package, new.source, book.no_recipe)
        except InputError as error:
            refused.append(_refusal(new, error))
            continue
        if recipes:
            published.append(new)
            wider = with_tags(wider.with_published(new.source, recipes), (old, new), fetch)
    found = found if wider is book else detect(before, after, wider)
    return wider, replace(
        found, published=tuple(published), unfetched=tuple(unfetched), refused_recipes=tuple(dict.fromkeys(refused))
    )


def may_have_published(book: RecipeBook, old: ModuleCall, new: ModuleCall) -> bool:
    """Whether it is a major bump of one fetched module, and no other recipe covers all of it."""
    is_one_package = old.source.identity[:3] == new.source.identity[:3]
    if not is_one_package or new.computed or new.source.kind in ("local", "unknown") or not is_major(old, new):
        return False
    own = recipe_for(book.without_published, old, new)
    return not (own and covers_the_jump(own))


def with_published(book: RecipeBook, old: ModuleCall, new: ModuleCall, fetch: Fetch) -> RecipeBook:
    """For a bump that is still to be made. What is broken is passed over, and `detect_reading` will name it."""
    package = fetch(ModuleRequest(new.source, new.version, "head")) if may_have_published(book, old, new) else None
    if isinstance(package, Package):
        with suppress(InputError):
            recipes = published_recipes(package, new.source, book.no_recipe)
            return with_tags(book.with_published(new.source, recipes), [old], fetch)
    return book


def _refusal(call: ModuleCall, error: InputError) -> str:
    place = f"{error.file}:{error.line}" if error.line else error.file
    module = " ".join(filter(None, (call.source.safe_name, call.pinned)))
    return f"The recipes that `{module}` publishes are passed over. `{place}`: {error.reason.removesuffix('.')[:300]}."


def with_tags(book: RecipeBook, calls: Iterable[ModuleCall], fetch: Fetch) -> RecipeBook:
    for call in calls:
        source = book.released(call).source
        if source.is_commit and source.version is None and (book.may_name(source) or recipes_for_fork(book, source)):
            package = fetch(ModuleRequest(source, call.version, "head"))
            if isinstance(package, Package) and package.version:
                book = book.with_release(source, package.version)
    return book


def _with_fork(book: RecipeBook, bump: Migration, fetch: Fetch) -> RecipeBook:
    """A namesake whose versions fit is a fork, unless its code shows otherwise."""
    old, new = bump.old, bump.new
    recipes = recipes_for_fork(book, old.source) if old.source.path == new.source.path else []
    if not recipes or recipe_for(book, old, new) or recipe_reverted(book, old, new):
        return book
    wider = book.with_last_resorts(recipes)
    sides: list[tuple[ModuleCall, Side]] = [(old, "base"), (new, "head")]
    if recipe := recipe_for(wider, old, new):
        earlier, later = sides
    elif recipe := recipe_reverted(wider, old, new):
        later, earlier = sides
    else:
        return book
    first, last = recipe.links[0], recipe.links[-1]
    taken = {path for edit in first.inputs if not edit.set for path in edit.subjects}
    given = {path for edit in last.inputs for path in (*edit.targets, *edit.set, *edit.keep)}
    answers = _declares(*earlier, taken, None, fetch), _declares(*later, given, recipe, fetch)
    if False in answers:
        return book
    return wider if all(answers) else book.with_last_resorts(recipes_for_fork(book, old.source, by_name_alone=True))


def _declares(call: ModuleCall, side: Side, paths: set[str], mended_by: Recipe | None, fetch: Fetch) -> bool | None:
    package = fetch(ModuleRequest(call.source, call.version, side))
    if not isinstance(package, Package):
        return None
    directory = package.directory
    if mended_by and (folder := mended_subdirectory(mended_by, call.source)):
        directory = directory.removesuffix(call.source.subdirectory) + folder
    try:
        variables = package.code.module(directory).variables
    except InputError:
        return None
    inputs = {steps_of(path)[0] for path in paths}
    return len(inputs & variables.keys()) >= _DECLARED * len(inputs)
