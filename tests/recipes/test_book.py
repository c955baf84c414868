import pytest
from msgspec.structs import replace

from bot.recipes.book import RecipeBook
from bot.recipes.loading import parse_recipe
from tests.support.migrating import config, differences, migrated, widget, widget_recipe

FIRST = widget_recipe("inputs: [rename: {a: b}]\nmoves: [{from: aws_a.one, to: aws_a.two}]")
SECOND = widget_recipe("inputs: [rename: {b: c}]\nmoves: [{from: aws_a.two, to: aws_a.three}]", major=2)
BOTH = RecipeBook([FIRST, SECOND])


def call(version, source="acme/widget/aws"):
    return config(widget(version=version, source=source)).module(".").calls[0]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1.9.0", "2.0.0", "widget-1-to-2"),
        ("~> 1.0", "~> 2.1.0", "widget-1-to-2"),
        (">= 1.2", ">= 2.0", "widget-1-to-2"),
        ("< 2", "2.0.0", "widget-1-to-2"),
        ("1.0.0", "3.0.0", "widget-1-to-2+widget-2-to-3"),
        ("1.0.0", "1.9.0", None),
        ("2.0.0", "1.0.0", None),
        ("3.0.0", "4.0.0", None),
        ("0.1.0", "1.0.0", None),
    ],
)
def test_a_change_finds_its_recipe_by_version(old, new, expected):
    recipe = BOTH.for_change(call(old), call(new))
    assert (recipe and recipe.id) == expected


@pytest.mark.parametrize(
    ("source", "fits"),
    [
        ("mirror.example/acme/widget/aws", True),
        ("other/widget/aws", False),
        ("acme/widget/aws//modules/part", False),
    ],
)
def test_the_host_does_not_matter_but_the_owner_and_folder_do(source, fits):
    assert (BOTH.for_call(call("1.0.0", source)) is not None) == fits


def test_a_jump_is_translated_by_each_recipe_in_turn():
    outcome = migrated(widget("a = 1"), BOTH)
    assert outcome.text == widget("c = 1", "3.3.0")
    assert [target for _, target in outcome.moves()] == ["module.w.aws_a.two", "module.w.aws_a.three"]
    assert differences(widget("a = 1"), outcome.files, BOTH) == set()
    assert differences(widget("a = 1"), widget(version="3.0.0"), BOTH) == {("lost-input", "c")}


def test_a_jump_over_a_version_that_must_be_applied_is_refused():
    book = RecipeBook([replace(FIRST, apply_before_next="It changes the auth mode."), SECOND])
    assert book.for_call(call("1.0.0")).id == "widget-1-to-2"
    assert differences(widget("a = 1"), widget("c = 1", "3.0.0"), book) == {("step", "apply-widget-1-to-2-first")}


@pytest.mark.parametrize(("old", "new"), [("0.9.0", "2.0.0"), ("2.0.0", "5.0.0")])
def test_a_jump_that_recipes_cover_only_in_part_needs_a_person(old, new):
    assert differences(widget(version=old), widget(version=new), BOTH) == {("step", "jump-not-covered")}


PARTS = widget_recipe("inputs: [rename: {a: b}]\nsubmodules:\n  modules/part:\n    inputs: [rename: {a: z}]")


def test_a_sub_module_has_rules_of_its_own():
    source = "acme/widget/aws//modules/part"
    assert migrated(widget("a = 1", source=source), RecipeBook([PARTS])).text == widget("z = 1", "2.3.0", source)


@pytest.mark.parametrize("id", ["widget-1-to-2", "widget-1-to-2//modules/part", "widget-1-to-2+widget-2-to-3"])
def test_a_kept_recipe_loads_again_from_its_text(id):
    recipe = RecipeBook([PARTS, SECOND]).get(id)
    kept = parse_recipe(recipe.text, "kept")
    assert (kept.id, kept.inputs, kept.old, kept.chain) == (id, recipe.inputs, recipe.old, recipe.chain)


def test_a_later_recipe_wins():
    own = replace(FIRST, id="ours")
    assert RecipeBook([FIRST]).with_recipes([own]).for_call(call("1.0.0")) is own
