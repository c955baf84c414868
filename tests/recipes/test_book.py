import pytest
from msgspec.structs import replace

from bot.recipes.book import RecipeBook
from bot.recipes.loading import parse_recipe
from tests.support.fixing import Fixed
from tests.support.migrating import config, differences, migrated, widget, widget_recipe
from tests.support.small_modules import queue, variable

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


RENAMED = widget_recipe("submodules:\n  modules/part:\n    becomes: modules/piece\n    inputs: [rename: {a: z}]")
PART, PIECE = "acme/widget/aws//modules/part", "acme/widget/aws//modules/piece"


def test_a_renamed_sub_module_gets_its_new_folder():
    assert migrated(widget("a = 1", source=PART), RecipeBook([RENAMED])).text == widget("z = 1", "2.3.0", PIECE)


@pytest.mark.parametrize("inputs", ['a = "x"', 'z = "x"'])
@pytest.mark.parametrize("readable", [True, False])
def test_a_bump_that_still_names_the_old_folder_is_finished(inputs, readable):
    modules = {
        "widget 1.0.0": {"modules/part/main.tf": variable("a") + queue("name = var.a")},
        "widget 2.0.0": {"modules/piece/main.tf": variable("z") + queue("name = var.z")},
    }
    sides = widget('a = "x"', source=PART), widget(inputs, "2.0.0", PART)
    fixed = Fixed(*sides, modules if readable else {}, recipes=[RENAMED])
    assert (fixed.files["main.tf"], fixed.problems, fixed.rows) == (widget('z = "x"', "2.0.0", PIECE), [], [])


def test_a_kept_recipe_still_knows_the_old_folder():
    kept = parse_recipe(RecipeBook([RENAMED]).get("widget-1-to-2//modules/part").text, "kept")
    assert RecipeBook([kept]).for_change(call("1.0.0", PART), call("2.0.0", PART)) is kept


@pytest.mark.parametrize("id", ["widget-1-to-2", "widget-1-to-2//modules/part", "widget-1-to-2+widget-2-to-3"])
def test_a_kept_recipe_loads_again_from_its_text(id):
    recipe = RecipeBook([PARTS, SECOND]).get(id)
    kept = parse_recipe(recipe.text, "kept")
    assert (kept.id, kept.inputs, kept.old, kept.chain) == (id, recipe.inputs, recipe.old, recipe.chain)


def test_a_later_recipe_wins():
    own = replace(FIRST, id="ours")
    assert RecipeBook([FIRST]).with_recipes([own]).for_call(call("1.0.0")) is own
