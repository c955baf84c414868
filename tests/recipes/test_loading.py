import json
import re

import jsonschema
import pytest

from bot.basics.errors import InputError
from bot.basics.yaml_document import YamlDocument
from bot.drafting.check import example_failures
from bot.recipes.loading import built_in, from_tree, parse_recipe, recipe_schema
from bot.terraform.tree import MemoryTree
from tests.support.migrating import widget_recipe
from tests.support.places import ROOT

WHOLE_RECIPES = [recipe for recipe in built_in() if "//" not in recipe.id]


@pytest.mark.parametrize("recipe", WHOLE_RECIPES, ids=lambda recipe: recipe.id)
def test_a_built_in_recipe_passes_its_examples_and_the_schema(recipe):
    assert example_failures(recipe) == []
    jsonschema.Draft202012Validator(recipe_schema()).validate(YamlDocument(recipe.text, recipe.id).plain())


def test_the_published_schema_is_current():
    published = json.loads((ROOT / "docs" / "recipe.schema.json").read_text())
    assert published == json.loads(json.dumps(recipe_schema())), "run: stopbox recipe schema > docs/recipe.schema.json"


def test_the_recipe_in_the_manual_works():
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs" / "recipes.md").read_text(), re.DOTALL)[1]
    recipe = parse_recipe(text, "recipes.md")
    assert recipe.examples
    assert example_failures(recipe) == []


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("inputs: [renam: {a: b}]", "Did you mean `rename`?"),
        ("inputs: [{rename: {a: b}, drop: [c]}]", "exactly one of"),
        ("inputs: [merge: a]", "together with `into`"),
        ("inputs: [rename: {a: b.*}]", "more `*`"),
        ('inputs: [drop: ["a[0]"]]', "is not a path"),
        ("inputs: [drop: [count]]", "name of an input"),
        ("inputs: [{drop: [a], when: {old: b}}]", "exactly one of `is`, `set`"),
        ("inputs: [{drop: [a], when: {new: b, set: true}}]", "can read only `old`"),
        ('inputs: [{to_map: [a], keys: ["{nom}"]}]', "`{nom}` is not a placeholder"),
        ("becomes: modules/a", "one of the `submodules`"),
        ("inputs: [by_hand: [a]]", "needs a `why`"),
        ("inputs: [{rename: {a: b}, with: {c: 1}}]", "`with` belongs to"),
        ("moves: [{from: nothing, to: aws_a.b}]", "is not an address"),
        ('forget: [address: "aws_a.b[0]"]', "leave the key out"),
        ('outputs: [{old: a, new: "b[("}]', "is not a reference"),
    ],
)
def test_a_mistake_is_named_with_its_line(rules, reason):
    with pytest.raises(InputError) as caught:
        widget_recipe(rules)
    assert (caught.value.file, caught.value.line) == ("widget.yml", 4)
    assert reason in caught.value.reason


@pytest.mark.parametrize(
    ("modules", "reason"),
    [
        ("", "`old` must name the module"),
        ("old: {archive: a}", "`new` needs a `version`"),
        ("old: {archive: a}\nnew: {version: 2.0.0}", "also fits the new version"),
        ("old: {archive: a, versions: one}\nnew: {version: 2.0.0}", "must be a version constraint"),
    ],
)
def test_a_recipe_must_tell_its_two_modules_apart(modules, reason):
    with pytest.raises(InputError, match=reason):
        parse_recipe(f"id: x\n{modules}", "x.yml")


def test_a_repository_has_its_own_recipes_each_with_its_own_id():
    files = {".stopbox/recipes/a.yml": widget_recipe().text, ".stopbox/recipes/README.md": "x", "other/b.yml": "x"}
    assert [recipe.id for recipe in from_tree(MemoryTree(files))] == ["widget-1-to-2"]
    with pytest.raises(InputError, match="give each its own"):
        from_tree(MemoryTree({**files, ".stopbox/recipes/b.yaml": widget_recipe().text}))
