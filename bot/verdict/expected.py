"""Holds a plan's changes against the recipe's stop box, exceptions and expected rows."""

from collections import defaultdict
from collections.abc import Sequence

from bot.recipes.plan_rules import Expectation, StopException
from bot.records.findings import ExpectedRow, Finding
from bot.verdict.call import Site
from bot.verdict.changes import Entry, Instance, Place
from bot.verdict.wording import verbs

_REMOVALS = ("destroy", "forget")


def in_stop_box(entry: Entry) -> bool:
    """Under its new or its previous address."""
    return any(place.site.rulebook.protects(place.relative) for place in entry.all_places)


def stops(entry: Entry) -> bool:
    # Creating one and forgetting the other is a replacement too: nothing uses the old data afterwards.
    lost = entry.change.destroys or "replace" in verbs(entry.change)
    return lost and in_stop_box(entry) and exception_for(entry) is None


def is_noise(entry: Entry) -> bool:
    """Settings never hide the loss of what the stop box or a `moved` block protects."""
    if not entry.is_ignored:
        return False
    protected = in_stop_box(entry) or entry.origin.relative in entry.origin.site.rulebook.old_only
    return not (protected and {"delete", "forget"}.intersection(entry.change.actions))


def exception_for(entry: Entry) -> StopException | None:
    """An exception is about the instance that the state has it in, and must name it under both addresses."""
    if entry.change.actions != ("delete",):
        return None
    origin = entry.origin
    return next((each for each in exceptions_naming(entry) if origin.site.holds(each.when, origin.modules)), None)


def exceptions_naming(entry: Entry) -> list[StopException]:
    """Whether or not they hold."""
    named = [place.site.rulebook.exceptions.find(place.relative) for place in entry.all_places]
    return [each for each in named[0] if all(each in others for others in named[1:])]


def rows_at(entry: Entry) -> list[Expectation]:
    """The rows for its address that the old call's inputs leave standing."""
    return [row for row in _rows_naming(entry) if _stands(row, entry.origin)]


def doubtful_rows(entry: Entry) -> list[Expectation]:
    """The rows that would expect it, if only their condition were known to hold."""
    origin = entry.origin
    return [
        row
        for row in _rows_naming(entry)
        if verbs(entry.change)[-1] in row.actions and origin.site.holds(row.when, origin.modules) is None
    ]


def matching_rows(entry: Entry) -> list[Expectation]:
    """The rows that expect what it does, attributes and order aside. None unless all that it does is expected."""
    rows = rows_at(entry)
    matching = [[row for row in rows if verb in row.actions] for verb in verbs(entry.change)]
    return matching[-1] if all(matching) and not entry.change.deposed else []


def finishes_replacement(entry: Entry) -> bool:
    """Whether it is the second half of an expected replacement, which is what a failed apply leaves."""
    change = entry.change
    is_half = change.actions == (("delete",) if change.deposed else ("create",))
    return is_half and any("replace" in row.actions for row in rows_at(entry))


def stray_attributes(entry: Entry, row: Expectation) -> tuple[str, ...]:
    """Those that the row does not allow."""
    change = entry.change
    touched = change.attributes if change.actions == ("update",) else change.forced_by
    return tuple(name for name in touched if name not in row.attributes) if row.attributes else ()


def in_order(entry: Entry, row: Expectation) -> bool:
    change = entry.change
    if row.order is None or "replace" not in verbs(change):
        return True
    return change.order_known and (change.actions[0] == "create") == (row.order == "create-first")


def _rows_naming(entry: Entry) -> list[Expectation]:
    return entry.place.site.rulebook.rows.find(entry.place.relative)


def _stands(row: Expectation, place: Place) -> bool:
    truth = place.site.holds(row.when, place.modules)
    return not any(action in _REMOVALS for action in row.actions) if truth is None else truth


def expected_rows(site: Site, instances: Sequence[Instance]) -> list[ExpectedRow]:
    """Without the rows that the old call's inputs rule out, and with the destroys of an exception that holds."""
    rulebook = site.rulebook
    actual: dict[str, dict[str, None]] = defaultdict(dict)
    for entry in (entry for instance in instances if instance.site is site for entry in instance.entries):
        relative = entry.place.relative
        for pattern in (*rulebook.rows.patterns(relative), *rulebook.exceptions.patterns(relative)):
            actual[pattern].update(dict.fromkeys(verbs(entry.change)))

    exceptions = [each for each in rulebook.rules.exceptions if True in site.truths(each.when)]
    rows = [
        (row.address, " or ".join(row.actions), row.why)
        for row in rulebook.expectations
        if site.truths(row.when) != {False}
    ]
    rows += [(pattern, "destroy", each.why) for each in exceptions for pattern in each.destroys]
    return [ExpectedRow(address, expected, why, ", ".join(actual[address]) or None) for address, expected, why in rows]


def missing_rows(instance: Instance, *, starts: bool) -> list[Finding]:
    """For each required row that the plan has nothing for. `starts`: none of the migration has been applied."""
    site = instance.site
    rows = site.rulebook.rows
    required = [row for row in site.rulebook.expectations if row.required and site.holds(row.when, instance.modules)]
    if not required:
        return []
    touched = {pattern for entry in instance.entries for pattern in rows.patterns(entry.place.relative)}
    left_alone = {pattern for address in instance.unchanged for pattern in rows.patterns(address)}
    return [
        _missing(instance, row, looks_targeted=starts and row.address not in left_alone)
        for row in required
        if row.address not in touched
    ]


def _missing(instance: Instance, row: Expectation, looks_targeted: bool) -> Finding:
    return Finding(
        "incomplete" if looks_targeted else "unexpected",
        f"The plan does not {' or '.join(row.actions)} `{row.address}`, which the recipe requires.",
        ".".join(filter(None, (instance.address, row.address))),
        "missing",
        cause="It may have been made with `-target`, which `terraform show` does not mention."
        if looks_targeted
        else row.why,
    )
