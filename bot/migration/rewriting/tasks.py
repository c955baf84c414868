"""Which calls need translating, and by which recipe."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bot.basics.errors import InputError
from bot.migration.module_patterns import fits, new_pattern
from bot.migration.recipe import Recipe
from bot.migration.recipe_book import RecipeBook
from bot.migration.translation.calls import inputs_anywhere
from bot.migration.translation.operations import Age, match_edits
from bot.migration.translation.reading import Inputs
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.meaning import meaning
from bot.terraform.module import ModuleCall
from bot.terraform.paths import is_within


@dataclass(frozen=True)
class Earlier:
    """A call as it was before its source changed."""

    config: Configuration
    call: ModuleCall


@dataclass(frozen=True)
class Task:
    call: ModuleCall
    recipe: Recipe
    age: Age
    bump: bool = False
    """Whether the source is still the old one."""
    earlier: Earlier | None = None
    restore: bool = False
    """Whether to put back what was lost since `earlier`."""
    rivals: tuple[str, ...] = ()
    """Other recipes that fit as well."""
    looks_finished: bool = False
    """The call is translated already, so it is worth a word only if something is left to do."""


def calls_under(config: Configuration, top: str) -> Iterator[ModuleCall]:
    for directory in config.directories:
        if is_within(directory, top):
            yield from config.module(directory).calls


def task_for(
    config: Configuration,
    call: ModuleCall,
    book: RecipeBook,
    *,
    only: Recipe | None,
    history: Sequence[Configuration],
    insist: bool,
) -> Task | None:
    """A call that has the new source and nothing old about it looks finished, unless the person `insist`s."""
    for earlier in _earlier_calls(call, history):
        recipe = book.for_change(earlier.call, call)
        if recipe and (only is None or only.id == recipe.id):
            age = age_since(earlier.call, config, call, recipe)
            return Task(call, recipe, age, earlier=earlier, looks_finished=age == "new" and not insist)
    if only is None:
        bumped = _bumped(config, call, book.leading_to(call))
        onward = book.for_call(call)
    else:
        bumped = _bumped(config, call, [only] if fits(new_pattern(only), call) else [])
        onward = only if fits(only.old, call) else None
    if bumped and bumped.age != "new":
        return bumped
    if onward:
        return Task(call, onward, "old", bump=True)
    return replace(bumped, looks_finished=not insist) if bumped else None


def age_since(old: ModuleCall, config: Configuration, call: ModuleCall, recipe: Recipe) -> Age:
    if _meanings(old) == _meanings(call):
        return "old"
    inputs = _own_inputs(config, call)
    first, *later = (match_edits(link.inputs, inputs).age for link in recipe.links)
    return "mixed" if first == "new" and any(age != "new" for age in later) else first


def _earlier_calls(call: ModuleCall, history: Sequence[Configuration]) -> Iterator[Earlier]:
    if call.source.kind == "unknown":
        return
    for config in history:
        try:
            found = config.module(call.directory).call(call.label)
        except InputError:
            continue
        if found and (found.source, found.version) != (call.source, call.version):
            yield Earlier(config, found)


def _bumped(config: Configuration, call: ModuleCall, recipes: Sequence[Recipe]) -> Task | None:
    """Two old modules can lead to one new one. The recipe that knows more of the inputs wins."""
    if not recipes:
        return None
    own = _own_inputs(config, call)
    matched = {recipe.id: match_edits(recipe.inputs, own) for recipe in recipes}
    known = {id: len({operation.match.entry for operation in each.found}) for id, each in matched.items()}
    best = max(recipes, key=lambda recipe: (matched[recipe.id].age != "new", known[recipe.id], not recipe.unknowns))
    rivals = tuple(id for id in known if id != best.id and known[id] == known[best.id])
    return Task(call, best, matched[best.id].age, rivals=rivals)


def _own_inputs(config: Configuration, call: ModuleCall) -> Inputs:
    """What a unit includes is shared with others, so it says nothing about this one."""
    inputs = inputs_anywhere(config, call)
    for entry in list(inputs.root.children):
        if call.is_unit and entry.key in call.written_in:
            entry.detach()
    return inputs


def _meanings(call: ModuleCall) -> dict[str, object]:
    return {name: meaning(attribute.value) for name, attribute in call.inputs.items()}
