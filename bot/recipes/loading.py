"""Reads recipes from the package, the operator's folder and a repository, and refuses one with mistakes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
from msgspec.structs import replace

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.basics.yaml_document import YamlDocument, YamlPath, load_yaml
from bot.recipes.book import RecipeBook, Unread
from bot.recipes.patterns import has_version, is_same_module, new_pattern
from bot.recipes.plan_rules import Cost, PatternIndex
from bot.recipes.recipe import NO_RECIPE, Edit, OutputChange, Recipe, Rules
from bot.recipes.syntax import PLACEHOLDER, WILDCARD, bad_placeholder, is_path, steps_of
from bot.terraform.address import parse_address
from bot.terraform.module import META_ARGUMENTS
from bot.terraform.tree import Tree
from bot.terraform.versions import parse_constraint

REPOSITORY_FOLDER = ".stopbox/recipes"
_MAX_BYTES = 500_000

_BUILT_IN_FOLDER = Path(__file__).parent / "data"
_SUFFIXES = (".yml", ".yaml")
_OUTLINE = re.compile(r"^(?:id|old|new):.*\n(?: .*\n)*", re.MULTILINE)
_SET_BY_STOPBOX = ("chain", "text", "no_recipe_plan")
_COSTS_FOLDER = Path(__file__).parent / "costs"

_REFERENCE = re.compile(r'[A-Za-z_][\w-]*(?:\.[\w-]+|\[(?:\d+|\*|"[^"\\$%\n]*")\])*')
_PLACEHOLDERS = "Use `{key}`, `{index}`, `{position}`, `{value}`, `{name}` or `{field.NAME}`"

_Mistake = tuple[str, YamlPath]


@cache
def built_in() -> RecipeBook:
    return RecipeBook(map(_unread, sorted(_BUILT_IN_FOLDER.glob("*.yml"))))


@cache
def built_in_costs() -> PatternIndex[Cost]:
    files = sorted(_COSTS_FOLDER.glob("*.yml"))
    costs = (cost for file in files for cost in load_yaml(file.read_bytes(), tuple[Cost, ...], file.name))
    return PatternIndex((pattern, cost) for cost in costs for pattern in cost.types)


def parse_recipe(data: bytes | str, file: str, *, may_be_published: bool = False) -> Recipe:
    if len(data) > _MAX_BYTES:
        raise InputError(f"is larger than {_MAX_BYTES // 1000} kB, the limit for a recipe", file=file)
    text = decode(data, file) if isinstance(data, bytes) else data
    document = YamlDocument(text, file)
    recipe = document.convert(Recipe)
    is_unnamed = may_be_published and is_only_published(recipe)
    for reason, place in _mistakes(replace(recipe, old=replace(recipe.old, git="any")) if is_unnamed else recipe):
        raise document.error(reason, *place)
    return replace(recipe, text=text)


def is_only_published(recipe: Recipe) -> bool:
    """Whether it names versions and no module. Then it is about the module whose package holds it."""
    is_named = any(one.registry or one.git or one.archive or one.local for one in (recipe.old, recipe.new))
    return recipe.old.versions is not None and not is_named


def from_file(path: Path, *, may_be_published: bool = False) -> Recipe:
    return parse_recipe(_read(path), str(path), may_be_published=may_be_published)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path)) from None


def from_folder(path: Path | str) -> tuple[Recipe, ...]:
    return from_files(read_folder(path))


def read_folder(path: Path | str) -> dict[str, bytes]:
    try:
        files = sorted(file for file in Path(path).iterdir() if _is_recipe_name(file.name))
    except OSError as error:
        raise InputError(f"cannot be read as a folder of recipes: {error.strerror}", file=str(path)) from None
    return {str(file): _read(file) for file in files}


def from_files(files: Mapping[str, bytes], *, may_be_published: bool = False) -> tuple[Recipe, ...]:
    return _distinct(
        {file: parse_recipe(data, file, may_be_published=may_be_published) for file, data in files.items()}
    )


def is_recipe_path(path: str) -> bool:
    place = PurePosixPath(path)
    return str(place.parent) == REPOSITORY_FOLDER and _is_recipe_name(place.name)


def from_tree(tree: Tree) -> tuple[Recipe, ...]:
    """A repository's own. Those that it only publishes must be sound too, but are for its callers."""
    paths = sorted(path for path in tree.files if path.startswith(REPOSITORY_FOLDER) and is_recipe_path(path))
    if paths:
        tree.prefetch(paths)
    found = from_files({path: tree.read(path) for path in paths}, may_be_published=True)
    return tuple(recipe for recipe in found if not is_only_published(recipe))


def recipe_schema() -> dict[str, Any]:
    schema = msgspec.json.schema(Recipe)
    for name in _SET_BY_STOPBOX:
        del schema["$defs"]["Recipe"]["properties"][name]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "A Stopbox recipe", **schema}


def _unread(path: Path) -> Unread:
    """Parsing every built-in recipe would slow each command's start, and most need one at most."""
    outline = "".join(_OUTLINE.findall(path.read_text(encoding="utf-8")))
    return Unread(YamlDocument(outline, str(path)).convert(Recipe), partial(from_file, path))


def _is_recipe_name(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES) and not name.startswith(".")


def _distinct(recipes: dict[str, Recipe]) -> tuple[Recipe, ...]:
    files: dict[str, str] = {}
    for file, recipe in recipes.items():
        if files.setdefault(recipe.id, file) != file:
            raise InputError(f"has the id `{recipe.id}`, as {files[recipe.id]} does; give each its own", file=file)
    return tuple(recipes.values())


def _mistakes(recipe: Recipe) -> Iterator[_Mistake]:
    if recipe.id != NO_RECIPE:
        yield from _in_modules(recipe)
    yield from _in_rules(recipe, ())
    for folder, rules in recipe.submodules.items():
        yield from _in_rules(rules, ("submodules", folder))


def _in_modules(recipe: Recipe) -> Iterator[_Mistake]:
    old, new = recipe.old, new_pattern(recipe)
    if not (old.registry or old.git or old.archive or old.local):
        own = f"In the module's own `{REPOSITORY_FOLDER}`, `versions` is enough"
        yield f"`old` must name the module: give `registry`, `git`, `archive` or `local`. {own}", ("old",)
    for side, pattern in (("old", old), ("new", recipe.new)):
        if pattern.registry and pattern.registry.count("/") != 2:
            yield "write `registry` as `namespace/name/provider`, without a host", (side, "registry")
        if pattern.versions and parse_constraint(pattern.versions) is None:
            yield "`versions` must be a version constraint, such as `~> 5.0` or `>= 5.2, < 6`", (side, "versions")
    if recipe.becomes:
        yield "`becomes` belongs to one of the `submodules`. Did you mean `subdir` under `new`?", ("becomes",)
    if old.version:
        yield "`version` belongs under `new`. Did you mean `versions`?", ("old", "version")
    if new.version is None and (new.registry or new.git or new.archive):
        yield "`new` needs a `version`: the one that a translated call gets", ("new",)
    written = parse_constraint(new.version) if new.version else None
    if written and not has_version(new, written):
        yield "`version` lies outside `versions`", ("new", "version")
    if is_same_module(old, new) and has_version(old, written):
        yield "`old` also fits the new version; give it `versions`, such as `~> 5.0`", ("old",)


def _in_rules(rules: Rules, at: YamlPath) -> Iterator[_Mistake]:
    yield from _in_edits(rules.inputs, (*at, "inputs"), nested=False)
    addresses = [
        *((text, "moves", n) for n, move in enumerate(rules.moves) for text in (move.source, move.target)),
        *((entry.target, "imports", n) for n, entry in enumerate(rules.imports)),
        *((forget.address, "forget", n) for n, forget in enumerate(rules.forget)),
        *((wrong.address, "never_move_to", n) for n, wrong in enumerate(rules.never_move_to)),
    ]
    for text, section, number in addresses:
        if reason := _template_mistake(text) or _address_mistake(text, section):
            yield reason, (*at, section, number)
    for number, output in enumerate(rules.outputs):
        if reason := _template_mistake(output.new or "") or _reference_mistake(output):
            yield reason, (*at, "outputs", number)
    first: dict[str, int] = {}
    for number, step in enumerate(rules.steps):
        if first.setdefault(step.id, number) != number:
            yield f"another step has the id `{step.id}`", (*at, "steps", number)


def _in_edits(edits: Sequence[Edit], at: YamlPath, *, nested: bool) -> Iterator[_Mistake]:
    for number, edit in enumerate(edits):
        here = (*at, number)
        for path in (*edit.subjects, *edit.targets, *edit.key_of.values(), *filter(None, [edit.into])):
            if not is_path(path) or "[" in path:
                yield f"`{path}` is not a path; write names with dots between, and `*` for each element", here
            elif not nested and steps_of(path)[0] in (*META_ARGUMENTS, WILDCARD):
                yield f"`{path}` does not start with the name of an input", here
        for source, target in edit.rename.items():
            if steps_of(target).count(WILDCARD) > steps_of(source).count(WILDCARD):
                yield f"`{target}` has more `*` than `{source}`", (*here, "rename", source)
        for template in (*edit.rename.values(), *edit.keys, *(v for v in edit.set.values() if isinstance(v, str))):
            if reason := _template_mistake(template):
                yield reason, here
        if edit.by_hand and not edit.why:
            yield "`by_hand` needs a `why`, which tells the person what to do", here
        if edit.when and any(side == "new" for side, _ in edit.when.inputs()):
            yield "edits apply all at once, so their `when` can read only `old`", (*here, "when")
        yield from _in_edits(edit.edits, (*here, "edits"), nested=True)


def _template_mistake(template: str) -> str | None:
    found = bad_placeholder(template)
    return f"`{found}` is not a placeholder. {_PLACEHOLDERS}" if found else None


def _reference_mistake(output: OutputChange) -> str | None:
    for text in filter(None, (output.old, output.new)):
        if not _REFERENCE.fullmatch(PLACEHOLDER.sub("0", text)):
            return f'`{text}` is not a reference to an output, such as `arn` or `groups["{{key}}"].arn`'
    return None


def _address_mistake(template: str, section: str) -> str | None:
    try:
        address = parse_address(PLACEHOLDER.sub("0", template.removeprefix("/")))
    except InputError:
        return f'`{template}` is not an address, such as `aws_iam_role.this[0]` or `aws_lb_listener.this["{{key}}"]`'
    if section == "forget" and (address.key is not None or any(step.key is not None for step in address.modules)):
        return "a `removed` block forgets every instance of a resource, so leave the key out"
    return None
