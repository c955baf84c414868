"""The forecasts of all workspaces, as one table and a few words for the title."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.forecast.addresses import call_of, calls_of
from bot.forecast.model import Forecast, Row
from bot.forecast.wording import call_name, caveats, guides, keeping_lines, not_read, weight, what_changes, why
from bot.records.evidence import Evidence
from bot.report.wording import actions_taken, names
from bot.review.outcome import Outcome
from bot.verdict.forecast_rows import planned_actions, shows_no_change


class ShownRow(Struct, frozen=True):
    address: str
    action: str
    actual: str
    why: str


class ShownForecast(Struct, frozen=True):
    rows: Sequence[ShownRow]
    has_plan: bool
    has_doubt: bool
    keeping: str
    """HCL that would keep the old defaults."""
    caveats: Sequence[str]
    guides: Sequence[tuple[str, str]]


def shown_forecast(outcomes: Sequence[Outcome]) -> ShownForecast:
    forecasts = list(dict.fromkeys(one.forecast for one in outcomes if one.forecast))
    links = {url: call_name(call) for one in forecasts for url, call in guides(one).items()}
    return ShownForecast(
        rows=shown_rows([(one.workspace.id, one.forecast or Forecast(), one.plan.counted) for one in outcomes]),
        has_plan=any(one.forecast and one.forecast.rows and one.plan.counted for one in outcomes),
        has_doubt=any(not row.sure for one in forecasts for row in one.rows),
        keeping=_keeping(forecasts),
        caveats=list(dict.fromkeys(sentence for one in forecasts for sentence in caveats(one))),
        guides=list(links.items()),
    )


def shown_rows(workspaces: Sequence[tuple[str, Forecast, Evidence | None]]) -> list[ShownRow]:
    """Each row once. Workspaces are named, and values left out, only where they differ."""
    alike: dict[Hashable, dict[str, Row]] = defaultdict(dict)
    actual: dict[Hashable, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for id_, forecast, evidence in workspaces:
        planned = planned_actions(forecast, evidence.plan) if forecast.rows and evidence and evidence.plan else None
        for place, row in enumerate(forecast.rows):
            key = (row.address, row.action, row.sure, what_changes(row, values=False), why(row))
            alike[key][id_] = row
            if planned:
                actual[key][planned[place]][id_] = None
    ordered = sorted(alike, key=lambda key: weight(next(iter(alike[key].values()))))
    count = len({id_ for id_, _, _ in workspaces})
    return [_row(alike[key], actions_taken(actual[key]), count) for key in ordered]


def _row(rows: dict[str, Row], actual: str, workspaces: int) -> ShownRow:
    row, *others = rows.values()
    changes = what_changes(row, values=all(other.attributes == row.attributes for other in others))
    where = f"In {names(list(rows), 2)}." if len(rows) < workspaces else ""
    action = f"{'⚠️ ' if row.is_loss else ''}{row.action}{'' if row.sure else '?'}"
    return ShownRow(row.address, action, actual, " ".join(filter(None, (changes, why(row), where))))


def _keeping(forecasts: Sequence[Forecast]) -> str:
    lines: dict[str, dict[str, None]] = defaultdict(dict)
    for forecast in forecasts:
        calls = calls_of(forecast)
        for row in forecast.rows:
            for line in keeping_lines(row.causes):
                lines[call_of(row.address, calls)][line] = None
    return "\n\n".join("\n".join((f"# {call or 'inputs'}", *own)) for call, own in lines.items())


def changes_nothing(outcomes: Sequence[Outcome]) -> str:
    """A title, if every workspace's bump is forecast to change nothing and no plan says otherwise."""
    plans = (one.plan.counted.plan for one in outcomes if one.plan.counted)
    if not outcomes or not all(one.is_idle_bump for one in outcomes):
        return ""
    if not all(plan and shows_no_change(plan) for plan in plans):
        return ""
    modules = (module for one in outcomes if one.forecast for module in one.forecast.modules)
    assumed = list(dict.fromkeys(one.version or "the newest commit" for one in modules if one.is_assumed))
    return "This bump changes nothing for this caller" + (f", assuming {names(assumed, 2)}" if assumed else "")


def unread_modules(outcomes: Sequence[Outcome], *, with_advice: bool = True) -> str:
    """For a title. Empty if every module was read. A reason's advice follows a semicolon."""
    reasons = (not_read(module) for one in outcomes if one.forecast for module in one.forecast.unread)
    unread = list(dict.fromkeys(one if with_advice else one.partition("; ")[0] for one in reasons))
    return f"The module {unread[0]}{f' (and {len(unread) - 1} more)' if len(unread) > 1 else ''}" if unread else ""


def forecast_losses(outcomes: Sequence[Outcome]) -> str:
    """For a title: what the workspaces with no plan are forecast to lose."""
    unplanned = (one.forecast for one in outcomes if one.forecast and not one.plan.counted)
    at_risk = [row for forecast in unplanned for row in forecast.rows if row.may_be_a_loss]
    rows = [row for row in at_risk if row.is_loss] or [replace(row, action="replace", sure=False) for row in at_risk]
    if not rows:
        return ""
    addresses = list(dict.fromkeys(row.address for row in rows))
    lost = f"`{addresses[0]}`" if len(addresses) == 1 else f"{len(addresses)} resources"
    actions = " or ".join(dict.fromkeys(row.action for row in sorted(rows, key=weight)))
    return f"this {'would' if all(row.sure for row in rows) else 'may'} {actions} {lost}"
