"""Drafts from small modules that a test writes out."""

from bot.drafting.check import name_mistakes
from bot.drafting.draft import draft_recipe
from bot.drafting.identity import ModuleVersion, release_of
from bot.recipes.book import RecipeBook
from bot.recipes.loading import parse_recipe
from bot.terraform.packages import Package
from tests.support.migrating import config, migrated, widget


class Drafted:
    """A draft for acme/widget/aws, 1 to 2. Making it also holds that it loads, and that its names are the modules'."""

    def __init__(self, old, new, plan=None):
        before, after = config(old), config(new)
        self.draft = draft_recipe(
            ModuleVersion(Package(before, "."), release_of(None, "acme/widget/aws", "1.0.0")),
            ModuleVersion(Package(after, "."), release_of(None, "acme/widget/aws", "2.0.0")),
            plan=plan,
        )
        self.found = self.draft.findings
        self.recipe = parse_recipe(self.draft.text, "draft.yml")
        self.book = RecipeBook([self.recipe])
        assert [mistake for part in self.book for mistake in name_mistakes(part, before, after)] == []

    @property
    def moves(self):
        return {move.source: move.target for move in self.recipe.moves}

    def migrate(self, inputs):
        """The translated call on one line, and its problems."""
        outcome = migrated(widget(inputs), self.book)
        return " ".join(outcome.text.split()), outcome.problems


def block(header, **arguments):
    return header + " {\n" + "".join(f"  {name} = {value}\n" for name, value in arguments.items()) + "}\n"


def variable(name, type="string", default="null", **more):
    return block(f'variable "{name}"', type=type, **({"default": default} if default else {}), **more)


def resource(address, /, **arguments):
    return block('resource "{}" "{}"'.format(*address.split(".")), **arguments)


def output(name, value):
    return block(f'output "{name}"', value=value)


def moved(source, target):
    return block("moved", **{"from": source, "to": target})
