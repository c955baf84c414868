"""Checks a recipe: runs its examples, and holds its names against the old and the new module."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.basics.errors import StopboxError
from bot.basics.suggestions import closest
from bot.changes.detect import detect
from bot.drafting.identity import ModuleVersion
from bot.editing.choose import calls_to_migrate
from bot.editing.rewrite import Rewrite, rewrite
from bot.forecast.sides import has_code
from bot.recipes.book import RecipeBook
from bot.recipes.patterns import new_pattern
from bot.recipes.recipe import Edit, Example, Recipe
from bot.recipes.syntax import APPEND, PLACEHOLDER, WILDCARD, steps_of
from bot.terraform.address import parse_address
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.syntax import Expression, FunctionCall, ObjectExpr
from bot.terraform.module import Module, Variable
from bot.terraform.packages import Package
from bot.terraform.paths import name_of
from bot.terraform.tree import MemoryTree
from bot.translation.matching import as_pattern
from bot.verdict.inputs import call_findings
from bot.workspaces.workspace import Workspace

_CALLER = "main.tf"
_BLOCKS = "moved.tf"


def example_failures(recipe: Recipe) -> list[str]:
    book = RecipeBook([recipe])
    failures = []
    for example in recipe.examples:
        try:
            found = list(_failures(example, book))
        except StopboxError as error:
            found = [str(error)]
        failures += [f"Example `{example.name}`: {failure}" for failure in found]
    return failures


def module_mistakes(recipe: Recipe, old: ModuleVersion, new: ModuleVersion) -> list[str]:
    """Each of the two is a whole package, or just the sub-module that the recipe or a part of it is about."""
    parts = list(RecipeBook([recipe]))
    parts = [part for part in parts if _is_just(part.old.subdir, old)] or parts
    if len(parts) > 1 and old.package.directory != ".":
        return [f"The recipe has no rules for `{old.package.directory}`."]
    found = []
    for part in parts:
        sides = {"old": (part.old.subdir, old), "new": (new_pattern(part).subdir, new)}
        was, now = (_folder(*side, is_the_only_part=len(parts) == 1) for side in sides.values())
        if was and now:
            mistakes = name_mistakes(part, old.package.code, new.package.code, (was, now))
            found += [f"{part.old.subdir}: {one}" if part.old.subdir else one for one in mistakes]
        else:
            side = "new" if was else "old"
            found.append(f"The {side} module has no folder `{sides[side][0]}`.")
    return found


def _inside(subdir: str, package: Package) -> str | None:
    """An archive that has only sub-modules is opened at the folder that holds them."""
    steps = subdir.split("/") if package.directory == "." else []
    endings = ("/".join(steps[start:]) for start in range(len(steps)))
    return next((one for one in endings if one in package.code.directories), None)


def _is_just(subdir: str, given: ModuleVersion) -> bool:
    package = given.package
    if package.directory != ".":
        return subdir == package.directory
    return name_of(subdir) == given.release.source.name and not _inside(subdir, package)


def _folder(subdir: str, given: ModuleVersion, *, is_the_only_part: bool) -> str | None:
    if found := _inside(subdir, given.package):
        return found
    is_itself = has_code(given.package) and (is_the_only_part or _is_just(subdir, given))
    return given.package.directory if is_itself or not subdir else None


def name_mistakes(
    recipe: Recipe, old: Configuration, new: Configuration, folders: tuple[str, str] | None = None
) -> list[str]:
    """By default, the two modules lie in the `folders` that the recipe names."""
    was, now = folders or (recipe.old.subdir or ".", new_pattern(recipe).subdir or ".")
    before, after = _interface("old", old, old.module(was)), _interface("new", new, new.module(now))
    found = [
        *_in_edits(recipe.inputs, [], [], before, after),
        *_unaccounted_inputs(recipe, before, after),
        *_in_outputs(recipe, before, after),
        *_in_addresses(recipe, before, after),
    ]
    return list(dict.fromkeys(found))


def _failures(example: Example, book: RecipeBook) -> Iterator[str]:
    before = Configuration(MemoryTree({_CALLER: example.before}))
    result = rewrite(before, calls_to_migrate(before, book))
    if not result.calls:
        yield "no call in `before` fits the recipe's `old`."
        return
    files = {_CALLER: example.before.encode(), **result.files}
    for name, wanted, path in (("after", example.after, _CALLER), ("blocks", example.blocks, _BLOCKS)):
        got = files.get(path, b"").decode()
        if wanted is not None and wanted.strip() != got.strip():
            lines = difflib.unified_diff(wanted.splitlines(), got.splitlines(), name, "the result", lineterm="")
            yield "\n".join([f"the result differs from `{name}`.", *lines])
    yield from _problem_failures(example, result)
    after = Configuration(MemoryTree(files))
    if rewrite(after, calls_to_migrate(after, book)).files:
        yield "a second run changes the result."
    migrations = () if result.needs_a_person else detect(before, after, book).migrations
    for migration in migrations:
        for finding in call_findings(migration, before, after, Workspace("."), migrations):
            yield f"the check would not pass the recipe's own translation. {finding.message}"


def _problem_failures(example: Example, result: Rewrite) -> Iterator[str]:
    problems = [problem for call in result.calls for problem in call.problems]
    for piece in example.problems:
        if not any(piece in problem for problem in problems):
            yield f"no problem says: {piece}"
    for problem in problems:
        if not any(piece in problem for piece in example.problems):
            yield f"`problems` does not list: {problem}"


@dataclass(frozen=True)
class _Interface:
    side: str
    variables: dict[str, Variable]
    outputs: frozenset[str]
    resources: frozenset[str]
    """Also those that the module's own `moved` blocks take further."""

    def lacks(self, steps: Sequence[str]) -> Iterator[str]:
        known = _missing_among(self.variables, steps)
        if known is not None:
            hint = closest(next((step for step in steps if step not in known and closest(step, known)), ""), known)
            yield f"The {self.side} module has no input `{'.'.join(steps)}`." + (
                f" Did you mean `{hint}`?" if hint else ""
            )


def _interface(side: str, config: Configuration, module: Module) -> _Interface:
    blocks = [block for path in module.files for block in config.document(path).body.blocks]
    moved_from = (address for block in module.moved if (address := block.parsed_source) and not address.modules)
    return _Interface(
        side,
        module.variables,
        frozenset(label for block in blocks if block.type == "output" for label in block.labels),
        frozenset(".".join(block.labels) for block in blocks if block.type == "resource")
        | {f"{address.type}.{address.name}" for address in moved_from if side == "new"},
    )


def _in_edits(
    edits: Sequence[Edit], old_scope: list[str], new_scope: list[str] | None, old: _Interface, new: _Interface
) -> Iterator[str]:
    for edit in edits:
        for subject in () if edit.set else edit.subjects:
            yield from old.lacks([*old_scope, *steps_of(subject)])
        for target in (*edit.targets, *edit.set, *edit.keep) if new_scope is not None else ():
            yield from new.lacks([*(new_scope or ()), *as_pattern(target)])
        if edit.scope:
            inside = _renamed(steps_of(edit.scope), edits)
            inner = None if new_scope is None or inside is None else [*new_scope, *inside]
            yield from _in_edits(edit.edits, [*old_scope, *steps_of(edit.scope)], inner, old, new)


def _renamed(steps: list[str], edits: Sequence[Edit]) -> list[str] | None:
    """Where a scope ends up. None when that depends on the call."""
    renames = [(steps_of(source), target) for edit in edits for source, target in edit.rename.items()]
    places = [
        [*as_pattern(target), *steps[len(source) :]] for source, target in renames if steps[: len(source)] == source
    ]
    return steps if not places else places[0] if len(places) == 1 else None


def _missing_among(variables: dict[str, Variable], steps: Sequence[str]) -> list[str] | None:
    """The names at the point where a path leaves the declared types, or None if it does not."""
    if steps[0] not in variables:
        return list(variables)
    declared: Expression | None = variables[steps[0]].type
    for step in steps[1:]:
        while isinstance(declared, FunctionCall) and declared.name == "optional":
            declared = declared.arguments[0]
        match declared:
            case FunctionCall(name="object", arguments=(ObjectExpr() as fields,)) if step not in (WILDCARD, APPEND):
                declared = fields.get(step)
                if declared is None:
                    return [item.name or "" for item in fields.items]
            case FunctionCall(name="map" | "list" | "set", arguments=(element,)):
                declared = element
            case _:
                break
    return None


def _unaccounted_inputs(recipe: Recipe, old: _Interface, new: _Interface) -> Iterator[str]:
    handled = {steps_of(path)[0] for edit in recipe.inputs if not (edit.keep or edit.copy) for path in edit.subjects}
    asked = (each for step in recipe.steps if step.when for each in step.when.inputs())
    handled |= {steps_of(path)[0] for side, path in asked if side == "old"} - new.variables.keys()
    kept = {steps_of(path)[0] for edit in recipe.inputs for path in edit.keep}
    for name in old.variables:
        if name not in handled and name not in new.variables:
            yield f"The new module has no input `{name}`, and the recipe does not say what becomes of it."
        elif name not in handled | kept and recipe.other_inputs == "report":
            yield f"Both modules have the input `{name}`, but the recipe would report it as unknown. Add it to `keep`."
    filled = {steps_of(path)[0] for edit in recipe.inputs for path in (*edit.targets, *edit.set)}
    filled |= {path.split(".")[0] for step in recipe.steps if step.done for _, path in step.done.inputs()}
    for name, variable in new.variables.items():
        if variable.default is None and name not in old.variables and name not in filled:
            yield f"The new module requires `{name}`, and no edit or step gives it."


def _in_outputs(recipe: Recipe, old: _Interface, new: _Interface) -> Iterator[str]:
    named = {_first_name(change.old) for change in recipe.outputs}
    for name in sorted(named - old.outputs):
        yield f"The old module has no output `{name}`."
    for name in sorted({_first_name(change.new) for change in recipe.outputs if change.new} - new.outputs):
        yield f"The new module has no output `{name}`."
    for name in sorted(old.outputs - new.outputs - named):
        yield f"The new module has no output `{name}`, and the recipe does not say what becomes of it."


def _in_addresses(recipe: Recipe, old: _Interface, new: _Interface) -> Iterator[str]:
    sources = [*(move.source for move in recipe.moves), *(forget.address for forget in recipe.forget)]
    targets = [*(move.target for move in recipe.moves), *(entry.target for entry in recipe.imports)]
    for interface, templates in ((old, sources), (new, targets)):
        for template in templates:
            address = parse_address(PLACEHOLDER.sub("0", template.removeprefix("/")))
            name = f"{address.type}.{address.name}"
            if not template.startswith("/") and not address.modules and name not in interface.resources:
                yield f"The {interface.side} module has no resource `{name}`."


def _first_name(reference: str) -> str:
    return reference.replace("[", ".").partition(".")[0]
