"""What a Terragrunt unit still inherits under an old name, once it has been translated."""

from bot.recipes.recipe import Recipe
from bot.recipes.syntax import steps_of
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.hcl.syntax import Other
from bot.terraform.module import ModuleCall
from bot.translation.matching import as_pattern
from bot.translation.paths import Match, find


def is_own(unit: ModuleCall, name: str | None) -> bool:
    """Whether the unit's own file writes all of the input out."""
    return name in unit.inputs and name not in unit.written_in and not isinstance(unit.inputs[name].value, Other)


def settled_names(recipe: Recipe, own: EditableValue, *, partly: bool) -> set[str]:
    """Old names that say nothing if the unit only inherits them: it overrides them, or may have dropped them."""
    edits = [edit for link in recipe.links for edit in link.inputs]
    renames = [(steps_of(old)[0], as_pattern(new)) for edit in edits for old, new in edit.rename.items()]
    olds = {old for old, _ in renames}
    overridden = {old for old, new in renames if new[0] not in olds and find(Match(own), new).matches}
    return overridden | {name for edit in edits if partly and (edit.drop or edit.merge) for name in edit.subjects}
