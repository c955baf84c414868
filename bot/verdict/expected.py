"""Holds a plan's changes against the recipe's stop box, exceptions and expected rows."""

from collections import defaultdict
from collections.abc import Sequence

from bot.recipes.plan_rules import Expectation, StopException
from bot.records.findings import ExpectedRow, Finding
from bot.terraform.plans.model import Change
from bot.verdict.call import MigratedCall
from bot.verdict.changes import AddressInCall, LocatedChange, PlannedInstance
from bot.verdict.wording import verbs

_REMOVALS = ("destroy", "forget")


def in_stop_box(located: LocatedChange) -> bool:
    """Under its new or its previous address."""
    api_type = located.change.api_type
    return located.is_protected or any(
        location.call.rulebook.protects(location.relative, api_type) for location in located.all_locations
    )


def is_loss(change: Change) -> bool:
    # Creating one and forgetting the other is a replacement too: nothing uses the old data afterwards.
    return "delete" in change.actions or "replace" in verbs(change)


def stops(located: LocatedChange) -> bool:
    return is_loss(located.change) and in_stop_box(located) and exception_for(located) is None


def is_noise(located: LocatedChange) -> bool:
    """Settings never hide the loss of what the stop box or a `moved` block protects."""
    if not located.is_ignored:
        return False
    origin = located.origin if located.all_locations else None
    protected = in_stop_box(located) or (origin is not None and origin.relative in origin.call.rulebook.old_only)
    return not (protected and {"delete", "forget"}.intersection(located.change.actions))


def exception_for(located: LocatedChange) -> StopException | None:
    """An exception is about the instance that the state has it in, and must name it under both addresses."""
    if located.change.actions != ("delete",) or not located.all_locations:
        return None
    origin = located.origin
    return next((each for each in exceptions_naming(located) if origin.call.holds(each.when, origin.modules)), None)


def exceptions_naming(located: LocatedChange) -> list[StopException]:
    """Whether or not they hold."""
    named = [location.call.rulebook.exceptions.find(location.relative) for location in located.all_locations]
    return [each for each in named[0] if all(each in others for others in named[1:])]


def rows_at(located: LocatedChange) -> list[Expectation]:
    """The rows for its address that the old call's inputs do not rule out."""
    return [row for row in _rows_naming(located) if _may_apply(row, located.origin)]


def doubtful_rows(located: LocatedChange) -> list[Expectation]:
    """The rows that would expect it, if only their condition were known to hold."""
    origin = located.origin
    return [
        row
        for row in _rows_naming(located)
        if verbs(located.change)[-1] in row.actions and origin.call.holds(row.when, origin.modules) is None
    ]


def matching_rows(located: LocatedChange) -> list[Expectation]:
    """The rows that expect what it does, attributes and order aside. None unless all that it does is expected."""
    rows = rows_at(located)
    matching = [[row for row in rows if verb in row.actions] for verb in verbs(located.change)]
    return matching[-1] if all(matching) and not located.change.deposed else []


def is_expected(located: LocatedChange) -> bool:
    """Whether a row expects all that it does."""
    return any(not other_attributes(located, row) and in_order(located, row) for row in matching_rows(located))


def finishes_replacement(located: LocatedChange) -> bool:
    """Whether it is the second half of an expected replacement, which is what a failed apply leaves."""
    change = located.change
    is_half = change.actions == (("delete",) if change.deposed else ("create",))
    return is_half and any("replace" in row.actions for row in rows_at(located))


def other_attributes(located: LocatedChange, row: Expectation) -> tuple[str, ...]:
    """Those that the row does not allow."""
    change = located.change
    touched = change.attributes if change.actions == ("update",) else change.forced_by
    return tuple(name for name in touched if name not in row.attributes) if row.attributes else ()


def in_order(located: LocatedChange, row: Expectation) -> bool:
    change = located.change
    if row.order is None or "replace" not in verbs(change):
        return True
    return change.order_known and (change.actions[0] == "create") == (row.order == "create-first")


def expected_rows(call: MigratedCall, instances: Sequence[PlannedInstance]) -> list[ExpectedRow]:
    """Without the rows that the old call's inputs rule out, and with the destroys of an exception that holds."""
    rulebook = call.rulebook
    actual: dict[str, dict[str, None]] = defaultdict(dict)
    for located in (located for instance in instances if instance.call is call for located in instance.changes):
        relative = located.location.relative
        for pattern in (*rulebook.rows.patterns(relative), *rulebook.exceptions.patterns(relative)):
            actual[pattern].update(dict.fromkeys(verbs(located.change)))

    exceptions = [each for each in rulebook.rules.exceptions if True in call.truths(each.when)]
    rows = [
        (row.address, " or ".join(row.actions), row.why)
        for row in rulebook.expectations
        if call.truths(row.when) != {False}
    ]
    rows += [(pattern, "destroy", each.why) for each in exceptions for pattern in each.destroys]
    return [ExpectedRow(address, expected, why, ", ".join(actual[address]) or None) for address, expected, why in rows]


def missing_rows(instance: PlannedInstance, *, starts: bool) -> list[Finding]:
    """For each required row that the plan has nothing for. `starts`: none of the migration has been applied."""
    call = instance.call
    rows = call.rulebook.rows
    required = [row for row in call.rulebook.expectations if row.required and call.holds(row.when, instance.modules)]
    if not required:
        return []
    touched = {pattern for located in instance.changes for pattern in rows.patterns(located.location.relative)}
    left_alone = {pattern for address in instance.unchanged for pattern in rows.patterns(address)}
    return [
        _missing(instance, row, looks_targeted=starts and row.address not in left_alone)
        for row in required
        if row.address not in touched
    ]


def _missing(instance: PlannedInstance, row: Expectation, looks_targeted: bool) -> Finding:
    return Finding(
        "incomplete" if looks_targeted else "unexpected",
        f"The plan does not {' or '.join(row.actions)} `{row.address}`, which the recipe requires.",
        ".".join(filter(None, (instance.address, row.address))),
        "missing",
        cause="It may have been made with `-target`, which `terraform show` does not mention."
        if looks_targeted
        else row.why,
    )


def _rows_naming(located: LocatedChange) -> list[Expectation]:
    return located.location.call.rulebook.rows.find(located.location.relative)


def _may_apply(row: Expectation, location: AddressInCall) -> bool:
    truth = location.call.holds(row.when, location.modules)
    return not any(action in _REMOVALS for action in row.actions) if truth is None else truth
