"""Runs a whole fix on files in memory."""

import re

from bot.changes.recognising import detect_reading
from bot.editing.choose import calls_to_finish
from bot.fixing.fix import fix
from bot.fixing.model import Code
from bot.policy.model import Policy
from bot.recipes.book import RecipeBook
from bot.workspaces.find import find_workspaces
from tests.support.small_modules import Registry, call, code


class Fixed:
    """`text` is `main.tf` on one line, with single spaces. A second run must change nothing."""

    def __init__(self, old, new, modules, *, recipes=(), **options):
        old, new = ({"main.tf": side} if isinstance(side, str) else side for side in (old, new))
        self.fix = _fix(old, new, modules, recipes, options)
        rewrite = self.fix.rewrite
        self.changed = sorted(rewrite.files)
        self.files = new | {path: content.decode() for path, content in rewrite.files.items()}
        self.text = self.flat("main.tf") if "main.tf" in self.files else ""
        self.problems = [*(text for one in rewrite.calls for text in one.problems), *rewrite.problems]
        self.reasons = [text for one in rewrite.calls for text in one.reasons]
        self.warnings = [text for one in rewrite.calls for text in one.warnings]
        self.rows = [f"{row.action} {row.address}" for one in self.fix.left.values() for row in one.rows]
        assert not rewrite.files or _fix(old, self.files, modules, recipes, options).rewrite.files == {}

    def flat(self, path):
        return re.sub(r"\s+", " ", self.files[path]).strip()

    @property
    def inputs(self):
        """Those of the only call in `main.tf`."""
        return self.text.partition('version = "2.0.0"')[2].removesuffix("}").strip()

    def moves(self, directory="."):
        return [(block.source, block.target) for block in code(self.files).module(directory).moved]


def bumped(old_module, new_module, *inputs, beside="", now=None, **options):
    """The fix of one call whose version alone has changed, unless `now` gives its inputs at the head."""
    sides = beside + call("1.0.0", *inputs), beside + call("2.0.0", *(inputs if now is None else now))
    return Fixed(*sides, {"m 1.0.0": old_module, "m 2.0.0": new_module}, **options)


def _fix(old, new, modules, recipes, options):
    before, after = code(old), code(new)
    book, found = detect_reading(before, after, RecipeBook(recipes), Registry(modules))
    whole = Code(
        before, after, book, Registry(modules), lambda these: find_workspaces(after, these, Policy()), **options
    )
    written = list(calls_to_finish(found.migrations, before, after))
    planned = {name.partition(":")[0] for name in whole.plan_findings}
    return fix(whole, written, found.without_recipe, {*planned, *(one.directory for one in found.refactors)})
