"""The recipes in a module's own package, made to fit the source that a caller wrote, and no other."""

import glob
import posixpath
import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.recipes.chains import with_own_text
from bot.recipes.distrust import distrusted
from bot.recipes.loading import REPOSITORY_FOLDER, from_files, is_only_published, is_recipe_path, parse_recipe
from bot.recipes.patterns import is_same_module, names, new_pattern
from bot.recipes.recipe import NO_RECIPE, ModulePattern, Recipe
from bot.terraform.packages import Package
from bot.terraform.paths import is_within, join, name_of
from bot.terraform.sources import Source, parse_source

_MOST_FILES = 50
_MOST_BYTES = 500_000
_MOST_KEPT_BYTES = 150_000
"""Without examples. A rollout keeps a chain as one recipe, which says everything twice and must load again."""
_PARTS = {"registry": 3, "git": 2, "archive": 1}
"""How many parts of a path name a module."""


def published_recipes(package: Package, source: Source, no_recipe: Recipe) -> tuple[Recipe, ...]:
    """From `.stopbox/recipes` in the module's folder and in those above it. Raises `InputError` if one is broken."""
    if source.kind not in _PARTS:
        return ()
    key = ("published recipes", source.identity, package.directory, package.is_trusted, no_recipe.text)
    if key not in package.code.memo:
        package.code.memo[key] = tuple(_recipes(package, source, no_recipe))
    found: tuple[Recipe, ...] = package.code.memo[key]
    return found


def as_published(recipe: Recipe, source: Source) -> Recipe:
    """As the callers who trust that source get it. One that names no folder lies in the source's own."""
    home = "." if recipe.old.subdir or recipe.submodules else source.subdirectory or "."
    return _loaded_again(_for_source(recipe, source, home, "."), f"the recipe {recipe.id}")


def _recipes(package: Package, source: Source, no_recipe: Recipe) -> Iterator[Recipe]:
    steps = [] if package.directory == "." else package.directory.split("/")
    homes = ["/".join(steps[:depth]) or "." for depth in range(len(steps) + 1)]
    top = homes[max(len(steps) - len(source.subdirectory.split("/")), 0)] if source.subdirectory else homes[-1]
    kept = 0
    for home, files in _files(package, homes).items():
        for file, written in zip(files, from_files(files, may_be_published=True), strict=True):
            if _is_about(written, source, file) and _reaches(written, home, top):
                recipe = _for_source(written, source, home, top)
                recipe = _loaded_again(recipe if package.is_trusted else distrusted(recipe, no_recipe, file), file)
                if (kept := kept + len(recipe.text)) > _MOST_KEPT_BYTES:
                    raise InputError(f"takes the module's recipes past {_MOST_KEPT_BYTES // 1000} kB", file=file)
                yield recipe


def _files(package: Package, homes: list[str]) -> dict[str, dict[str, bytes]]:
    tree = package.code.tree
    paths = sorted(path for path in tree.files if REPOSITORY_FOLDER in path)
    starts = {home: "" if home == "." else f"{home}/" for home in homes}
    homes_of = {
        path: home
        for path in paths
        for home, start in starts.items()
        if path.startswith(start) and is_recipe_path(path.removeprefix(start))
    }
    if len(homes_of) > _MOST_FILES:
        raise InputError(f"holds more than {_MOST_FILES} recipes", file=REPOSITORY_FOLDER)
    if homes_of:
        tree.prefetch(homes_of)
    found: dict[str, dict[str, bytes]] = {home: {} for home in homes}
    size = 0
    for path, home in homes_of.items():
        found[home][path] = tree.read(path)
        if (size := size + len(found[home][path])) > _MOST_BYTES:
            raise InputError(f"takes the files of the module's recipes past {_MOST_BYTES // 1000} kB", file=path)
    return found


def _is_about(recipe: Recipe, source: Source, file: str) -> bool:
    """The others are the module's repository's own, for the modules that it calls."""
    if is_only_published(recipe):
        return True
    old, new = recipe.old, new_pattern(recipe)
    spelt = {_short_path(kind, path) for kind, path in (("registry", old.registry), ("git", old.git)) if path}
    is_named = names(replace(old, subdir=source.subdirectory), source) or _short_path(source.kind, source.path) in spelt
    if recipe.id == NO_RECIPE or not is_named:
        return False
    if not is_same_module(old, replace(new, subdir=old.subdir)):
        raise InputError("leads to another module, which a published recipe may not", file=file)
    return True


def _short_path(kind: str, path: str) -> str:
    """`acme/db` for both `acme/db/aws` and `acme/terraform-aws-db`."""
    parts = path.lower().split("/")[-_PARTS[kind] :]
    if kind != "registry":
        parts[-1] = re.sub(r"^terraform-[a-z0-9]+-", "", parts[-1])
    return "/".join(parts[:2])


def _reaches(recipe: Recipe, home: str, top: str) -> bool:
    """A registry's module can be one folder of a larger repository, whose other folders no caller can name."""
    return all(is_within(join(home, side.subdir or "."), top) for side in (recipe.old, new_pattern(recipe)))


def _for_source(recipe: Recipe, source: Source, home: str, top: str) -> Recipe:
    """Its folders start at `home`, and the caller's at `top`."""

    def folder(written: str) -> str:
        below = posixpath.relpath(f"/{join(home, written or '.')}", f"/{top}")
        return "" if below == "." else below

    # A rollout stores the recipe, and a part of a path may be a token.
    parts, safe = source.path.split("/")[-_PARTS[source.kind] :], parse_source(source.safe).path.split("/")
    spelt = "/".join(glob.escape(part) if part in safe else "*" for part in parts)
    module = ModulePattern(
        registry=spelt if source.kind == "registry" else None,
        git=spelt if source.kind == "git" else None,
        archive=spelt if source.kind == "archive" else None,
    )
    old, new = recipe.old, recipe.new
    id_parts = (*_short_path(source.kind, spelt).split("/"), name_of(folder("")), recipe.id)
    words = (re.sub(r"[^a-z0-9]+", "-", part.lower())[:40].strip("-") for part in id_parts)
    return replace(
        recipe,
        id="/".join(filter(None, words)),
        old=replace(module, subdir=folder(old.subdir), versions=old.versions),
        new=ModulePattern(
            subdir=folder(new.subdir) if new.subdir else "",
            versions=new.versions,
            version=new.version,
            gone_subdir=new.gone_subdir and folder(new.gone_subdir),
        ),
        submodules={
            folder(name): replace(rules, becomes=rules.becomes and folder(rules.becomes))
            for name, rules in recipe.submodules.items()
        },
        chain=(),
        no_recipe_plan=None,
    )


def _loaded_again(recipe: Recipe, file: str) -> Recipe:
    """From the text that a rollout will keep, so that what holds now holds then."""
    try:
        return parse_recipe(with_own_text(recipe).text, file)
    except InputError as error:
        raise InputError(error.reason, file=file) from None
    except (TypeError, ValueError, OverflowError, msgspec.EncodeError):
        raise InputError("holds a value that JSON cannot", file=file) from None
