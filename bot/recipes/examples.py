"""Running the examples that a recipe carries."""

import difflib
from collections.abc import Iterator

from bot.basics.errors import StopboxError
from bot.migration.compare import call_findings
from bot.migration.detect import detect
from bot.migration.recipe import Example, Recipe
from bot.migration.recipe_book import RecipeBook
from bot.migration.rewrite import Rewrite, rewrite
from bot.terraform.configuration import Configuration
from bot.terraform.tree import MemoryTree
from bot.workspaces.model import Workspace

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


def _failures(example: Example, book: RecipeBook) -> Iterator[str]:
    before = Configuration(MemoryTree({_CALLER: example.before}))
    result = rewrite(before, book)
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
    if rewrite(after, book).files:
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
