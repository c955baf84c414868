"""A plan beside the forecast's rows. The plan overrules them, unless it shows nothing at all."""

from collections import defaultdict

from bot.forecast.addresses import stands_for, without_keys
from bot.forecast.model import Forecast, Row
from bot.forecast.wording import keeping_lines, weight, why
from bot.records.findings import Finding
from bot.terraform.plans.model import Change, Plan
from bot.verdict.call import PlanContext, migrated_calls
from bot.verdict.problems import NO_MOVED_BLOCK
from bot.verdict.wording import verbs

_LONGEST_LINE = 80


class ForecastCauses:
    def __init__(self, forecast: Forecast | None) -> None:
        self._rows: dict[str, list[Row]] = defaultdict(list)
        for row in forecast.rows if forecast else ():
            if row.causes:
                self._rows[without_keys(row.address)].append(row)

    def of(self, change: Change) -> str:
        """Empty unless the forecast has the same kind of action there, and knows its cause."""
        for row in self._rows.get(without_keys(change.address), ()) if self._rows else ():
            if row.is_loss == change.destroys and stands_for(row.address, change.address):
                lines = [line for line in keeping_lines(row.causes) if len(line) <= _LONGEST_LINE]
                keep = f" To keep the old value, set `{lines[0]}`." if len(lines) == 1 else ""
                return why(row) + keep
        return ""


def planned_actions(forecast: Forecast, plan: Plan) -> list[str]:
    """What the plan does at each row's address, in the forecast's words."""
    changes: dict[str, list[Change]] = defaultdict(list)
    for change in plan.changes:
        changes[without_keys(change.address)].append(change)
    at_address = {change.address: [change] for change in plan.changes}
    found = []
    for row in forecast.rows:
        near = changes[without_keys(row.address)] if "[*]" in row.address else at_address.get(row.address, [])
        actions = dict.fromkeys(verbs(one)[-1] for one in near if stands_for(row.address, one.address))
        found.append(", ".join(actions).replace("destroy", "delete") or ("nothing" if plan.complete else "not shown"))
    return found


def shows_no_change(plan: Plan) -> bool:
    return plan.complete and all(change.actions == ("read",) for change in plan.changes)


def not_as_forecast(plan: Plan, forecast: Forecast, context: PlanContext) -> list[Finding]:
    """For an empty plan of a change that surely does something."""
    if (context.without_untrusted or context).has_recipe or context.migrated or not shows_no_change(plan):
        return []
    if any(module.is_assumed for module in forecast.modules):
        return []  # The state may be of another version than the one that the rows are sure for.
    by_hand = ("move", "create", "delete") if _may_be_moved_by_hand(plan, forecast, context) else ("move",)
    rows = [row for row in forecast.rows if row.sure and row.action not in by_hand]
    if not rows or _shows_new_code(plan, forecast, context):
        return []
    row = min(rows, key=weight)
    return [
        Finding(
            "incomplete",
            f"The plan is empty, but this change would {row.action} `{row.address}`.",
            action="no-trace",
            cause="It may be of the old code, or of another state. If this workspace has applied the change already, "
            "or its state was moved by hand, the output of `terraform show -json` proves it.",
        )
    ]


def _may_be_moved_by_hand(plan: Plan, forecast: Forecast, context: PlanContext) -> bool:
    """`state mv` leaves nothing to plan of a twin's delete and create. But then the old address has left the state."""
    has_twin = context.refactors or context.added_blocks or any(one.kind == NO_MOVED_BLOCK for one in forecast.problems)
    return bool(has_twin) and set(plan.unchanged).isdisjoint(
        row.address for row in forecast.rows if row.action == "delete"
    )


def _shows_new_code(plan: Plan, forecast: Forecast, context: PlanContext) -> bool:
    """By an address that only the new code has, or by the sources that JSON names."""
    state = set(plan.unchanged)
    if any(row.address in state for row in forecast.rows if row.action == "create" or row.previous_address):
        return True
    return bool(plan.sources) and all(call.source_in(plan) == "new" for call in migrated_calls(context))
