"""Putting back what a translation by hand lost. A value that a person changed or added is theirs, and stays."""

from bot.migration.translation.differences import Difference, differences
from bot.migration.translation.expectation import Expectation
from bot.migration.translation.paths import steps_to
from bot.migration.translation.placing import BlockedError, place
from bot.migration.translation.reading import Inputs
from bot.terraform.module import ModuleCall


def restore(expectation: Expectation, actual: Inputs, old: ModuleCall) -> list[str]:
    """Changes `actual` in place, and gives what it could not mend."""
    problems = []
    for difference in differences(expectation, actual):
        # What an included file says may depend on that file's own locals.
        if old.is_unit and (difference.old_path or "").partition(".")[0] in old.written_in:
            continue
        try:
            _mend(difference, expectation, actual)
        except BlockedError as error:
            problems.append(f"`{difference.path}` was lost and cannot be put back, because {error}.")
    return problems


def _mend(difference: Difference, expectation: Expectation, actual: Inputs) -> None:
    expected, found = difference.expected, difference.actual
    if expected is None or difference.kind not in ("lost", "misspelt"):
        return
    if found and expectation.inputs.values.meaning(expected) == actual.values.meaning(found):
        found.set_key(expected.key)
        return
    entry = expected.copy()
    entry.above = [line for line in entry.above if line]
    place(entry, actual.root, steps_to(expected))
