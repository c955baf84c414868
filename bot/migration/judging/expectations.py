"""Holding a change against the recipe's stop box, exceptions and expected rows."""

from bot.migration.judging.layout import Entry, Place
from bot.migration.judging.wording import verbs
from bot.migration.plan_rules import Expectation, StopException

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
