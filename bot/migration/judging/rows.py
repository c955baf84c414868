"""The recipe's expected plan, beside the real one."""

from collections import defaultdict
from collections.abc import Sequence

from bot.migration.findings import ExpectedRow, Finding
from bot.migration.judging.layout import Instance
from bot.migration.judging.sites import Site
from bot.migration.judging.wording import verbs
from bot.migration.plan_rules import Expectation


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
