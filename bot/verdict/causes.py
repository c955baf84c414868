"""The likely cause of an action that nothing expects."""

from collections.abc import Iterable

from bot.basics.wording import listed
from bot.terraform.plans.model import Change
from bot.verdict.changes import AddressInCall, LocatedChange
from bot.verdict.expected import doubtful_rows, exceptions_naming, matching_rows, other_attributes, rows_at
from bot.verdict.renames import Rename, is_recipe_target
from bot.verdict.wording import verbs

_LikelyCause = tuple[str, bool]
"""The cause, and whether translating the old call again would fix it."""


def stated_cause(change: Change) -> str:
    """What the plan itself gives as the cause, if it does."""
    if change.reason == "tainted":
        return "A failed apply or `terraform taint` marked it. If it is sound, run `terraform untaint` on it."
    if change.reason == "requested":
        return "Plan again without `-replace`."
    if change.deposed:
        return "An earlier replacement did not finish, and left its old object behind."
    return ""


def cause_in_call(located: LocatedChange, rename: Rename | None, drift: str, forecast: str) -> _LikelyCause:
    """The most certain explanation first. `drift` says that the resource was changed by hand, if it was.

    `forecast` is the cause that the forecast gives, if it does.
    """
    if cause := stated_cause(located.change):
        return cause, False
    return (
        _from_addresses(located, rename)
        or _from_inputs(located)
        or (cause_of_rename(rename) if rename else drift or _from_forecast(located, forecast), False)
    )


def cause_of_rename(rename: Rename) -> str:
    return f"This looks like a rename to `{rename.target}`. If it is, a `moved` block keeps the resource."


def _from_addresses(located: LocatedChange, rename: Rename | None) -> _LikelyCause | None:
    location = located.location
    call = location.call
    if not located.locations:
        return "A `moved` block takes it out of the module.", False
    if rename and rename.by_recipe:
        return _missing_move(location), call.lacks_moved_blocks(location.modules)
    is_destroyed = located.change.actions == ("delete",)
    if is_destroyed and call.has_lost_its_label(location.modules):
        return _renamed_label(location), call.has_recipe
    is_unmoved = is_recipe_target(located) or (is_destroyed and location.relative in call.rulebook.old_only)
    if is_unmoved and call.hides_module_moves:
        return (
            "Terragrunt copies the unit's `moved.tf` over the module's own, so the module's moves are lost. "
            "Give the file another name."
        ), False
    return None


def _missing_move(location: AddressInCall) -> str:
    if not location.call.lacks_moved_blocks(location.modules):
        return "The code has its `moved` block, so this plan may be of other code."
    if location.modules and location.modules[-1].key is not None:
        return "Its `moved` block is missing. Each instance of the call needs a set of its own, with its key."
    if len(location.modules) > 1:
        return "Its `moved` block is missing. It belongs next to the call, not in the root module."
    return "Its `moved` block is missing."


def _renamed_label(location: AddressInCall) -> str:
    migration = location.call.migration
    if migration.old.label == migration.new.label:
        return "The call has another address now, and no `moved` block says so."
    return f"The label changes from `{migration.old.label}` to `{migration.new.label}` with no `moved` block."


def _from_inputs(located: LocatedChange) -> _LikelyCause | None:
    call = located.location.call
    deciding = _deciding_inputs(located)
    differences = [finding for finding in call.call_findings if _overlap(finding.attributes, deciding)]
    if differences:
        return " ".join(finding.message for finding in differences[:2]), any(each.fixable for each in differences)
    return None


def _from_forecast(located: LocatedChange, forecast: str) -> str:
    """A written recipe may know more, such as the order that it requires."""
    if forecast and not located.location.call.has_recipe:
        return forecast
    return f"{forecast} {_from_recipe(located)}".lstrip()


def _from_recipe(located: LocatedChange) -> str:
    location, origin = located.location, located.origin
    for exception in exceptions_naming(located) if located.change.actions == ("delete",) else ():
        if origin.call.holds(exception.when, origin.modules) is None:
            return _cannot_tell(path for _, path in exception.when.inputs())
    for row in doubtful_rows(located):
        if row.when and row not in rows_at(located):
            return _cannot_tell(path for _, path in row.when.inputs())
    for row in matching_rows(located):
        if others := other_attributes(located, row):
            return f"The recipe expects only {listed(row.attributes)} to change here, and not {listed(others)}."
        if row.order:
            return f"The recipe requires the order `{row.order}`, which this plan does not show."
    hints = [cause.hint for cause in location.call.rulebook.causes.find(location.relative) if cause.hint]
    if deciding := _deciding_inputs(located):
        hints.append(f"An input may not have translated: check {listed(deciding)}.")
    return " ".join(hints) or _nothing_expects(located)


def _nothing_expects(located: LocatedChange) -> str:
    rulebook = located.location.call.rulebook
    if not located.location.call.has_recipe:
        return (
            "The new version drops or changes it. Look for an input or a `moved` block in the module's upgrade notes."
        )
    if not rulebook.expectations:
        return "The recipe does not know what this migration's plan should be, so a person must judge it."
    expected = [action for row in rows_at(located) for action in row.actions]
    if expected and verbs(located.change)[-1] not in expected:
        return f"The recipe expects {listed(expected, conjunction='or')} here."
    return "The recipe does not expect this."


def _cannot_tell(paths: Iterable[str]) -> str:
    return (
        f"Whether this is safe depends on {listed(list(paths))}, whose value the code before this change does not show."
    )


def _deciding_inputs(located: LocatedChange) -> list[str]:
    causes = located.location.call.rulebook.causes.find(located.location.relative)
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
