"""The likely cause of an action that the recipe does not expect, from the recipe and the two calls."""

from collections.abc import Iterable

from bot.migration.judging import expectations
from bot.migration.judging.layout import Entry, Place
from bot.migration.judging.renames import Rename, is_recipe_target
from bot.migration.judging.wording import listed, verbs

Diagnosis = tuple[str, bool]
"""The cause, and whether translating the old call again would mend it."""


def cause_in_call(entry: Entry, rename: Rename | None, drift: str) -> Diagnosis:
    """The most certain explanation first. `drift` says that the resource was changed by hand, if it was."""
    change = entry.change
    if change.reason == "tainted":
        return "A failed apply or `terraform taint` marked it. If it is sound, run `terraform untaint` on it.", False
    if change.reason == "requested":
        return "Plan again without `-replace`.", False
    if change.deposed:
        return "An earlier replacement did not finish, and left its old object behind.", False
    return (
        _from_addresses(entry, rename)
        or _from_inputs(entry)
        or (cause_of_rename(rename) if rename else drift or _from_recipe(entry), False)
    )


def cause_of_rename(rename: Rename) -> str:
    return f"This looks like a rename to `{rename.target}`. If it is, a `moved` block keeps the resource."


def _from_addresses(entry: Entry, rename: Rename | None) -> Diagnosis | None:
    place = entry.place
    site = place.site
    if not entry.places:
        return "A `moved` block takes it out of the module.", False
    if rename and rename.by_recipe:
        return _missing_move(place), site.lacks_moved_blocks(place.modules)
    is_destroyed = entry.change.actions == ("delete",)
    if is_destroyed and site.has_lost_its_label(place.modules):
        return _renamed_label(place), True
    is_unmoved = is_recipe_target(entry) or (is_destroyed and place.relative in site.rulebook.old_only)
    if is_unmoved and site.hides_module_moves:
        return (
            "Terragrunt copies the unit's `moved.tf` over the module's own, so the module's moves are lost. "
            "Give the file another name."
        ), False
    return None


def _missing_move(place: Place) -> str:
    if not place.site.lacks_moved_blocks(place.modules):
        return "The code has its `moved` block, so this plan may be of other code."
    if place.modules and place.modules[-1].key is not None:
        return "Its `moved` block is missing. Each instance of the call needs a set of its own, with its key."
    if len(place.modules) > 1:
        return "Its `moved` block is missing. It belongs next to the call, not in the root module."
    return "Its `moved` block is missing."


def _renamed_label(place: Place) -> str:
    migration = place.site.migration
    if migration.old.label == migration.new.label:
        return "The call has another address now, and no `moved` block says so."
    return f"The label changes from `{migration.old.label}` to `{migration.new.label}` with no `moved` block."


def _from_inputs(entry: Entry) -> Diagnosis | None:
    site = entry.place.site
    deciding = _deciding_inputs(entry)
    differences = [finding for finding in site.call_findings if _overlap(finding.attributes, deciding)]
    if differences:
        return " ".join(finding.message for finding in differences[:2]), any(each.fixable for each in differences)
    return None


def _from_recipe(entry: Entry) -> str:
    place, origin = entry.place, entry.origin
    for exception in expectations.exceptions_naming(entry) if entry.change.actions == ("delete",) else ():
        if origin.site.holds(exception.when, origin.modules) is None:
            return _cannot_tell(path for _, path in exception.when.inputs())
    for row in expectations.doubtful_rows(entry):
        if row.when and row not in expectations.rows_at(entry):
            return _cannot_tell(path for _, path in row.when.inputs())
    for row in expectations.matching_rows(entry):
        if stray := expectations.stray_attributes(entry, row):
            return f"The recipe expects only {listed(row.attributes)} to change here, and not {listed(stray)}."
        if row.order:
            return f"The recipe requires the order `{row.order}`, which this plan does not show."
    hints = [cause.hint for cause in place.site.rulebook.causes.find(place.relative) if cause.hint]
    if deciding := _deciding_inputs(entry):
        hints.append(f"An input may not have translated: check {listed(deciding)}.")
    return " ".join(hints) or _nothing_expects(entry)


def _nothing_expects(entry: Entry) -> str:
    rulebook = entry.place.site.rulebook
    if not entry.place.site.has_recipe:
        return (
            "The new version drops or changes it. Look for an input or a `moved` block in the module's upgrade notes."
        )
    if not rulebook.expectations:
        return "The recipe does not know what this migration's plan should be, so a person must judge it."
    expected = [action for row in expectations.rows_at(entry) for action in row.actions]
    if expected and verbs(entry.change)[-1] not in expected:
        return f"The recipe expects {listed(expected, 'or')} here."
    return "The recipe does not expect this."


def _cannot_tell(paths: Iterable[str]) -> str:
    return (
        f"Whether this is safe depends on {listed(list(paths))}, whose value the code before this change does not show."
    )


def _deciding_inputs(entry: Entry) -> list[str]:
    causes = entry.place.site.rulebook.causes.find(entry.place.relative)
    return list(dict.fromkeys(path for cause in causes for path in cause.inputs))


def _overlap(paths: Iterable[str], others: list[str]) -> bool:
    """Whether one of the paths is, holds or lies in one of the others."""
    return any(
        all(
            mine == theirs or "*" in (mine, theirs)
            for mine, theirs in zip(path.split("."), other.split("."), strict=False)
        )
        for path in paths
        for other in others
    )
