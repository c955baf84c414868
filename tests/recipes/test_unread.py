from bot.recipes.book import RecipeBook, Unread
from bot.recipes.loading import built_in
from bot.recipes.recipe import Recipe
from tests.support.migrating import config, widget, widget_recipe


def call_of(text):
    return config(text).module(".").calls[0]


def unread(recipe, loaded):
    def load():
        loaded.append(recipe.id)
        return recipe

    return Unread(Recipe(id=recipe.id, old=recipe.old, new=recipe.new), load)


def test_a_recipe_is_loaded_once_and_only_for_a_call_of_its_module():
    loaded = []
    book = RecipeBook([unread(widget_recipe("submodules: {modules/part: {}}"), loaded)]).with_recipes([Recipe(id="x")])
    other = call_of(widget(source="acme/other/aws"))
    assert (book.for_call(other), book.for_change(other, other), book.leading_to(other)) == (None, None, [])
    assert (book.no_recipe.id, book.get("x").id, loaded) == ("no-recipe", "x", [])
    assert book.for_call(call_of(widget(source="acme/widget/aws//modules/part"))).id == "widget-1-to-2//modules/part"
    assert book.for_call(call_of(widget())).id == "widget-1-to-2"
    assert loaded == ["widget-1-to-2"]


def test_a_jump_loads_the_recipes_on_its_way():
    book = RecipeBook(unread(widget_recipe(major=major), []) for major in (1, 2))
    assert book.for_call(call_of(widget())).id == "widget-1-to-2+widget-2-to-3"


def test_every_built_in_recipe_is_found_by_its_id():
    assert all(built_in().get(recipe.id) is recipe for recipe in built_in())
