"""The forecast of each workspace whose code differs between the two sides of a checkout."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.forecast.addresses import call_of, calls_of
from bot.forecast.forecast import forecast
from bot.forecast.model import Forecast, Problem, Row
from bot.modules.local import local_fetch
from bot.offline.checkout import Checkout
from bot.offline.workspace_names import choices, workspace_named
from bot.terraform.address import parse_address
from bot.terraform.paths import is_within
from bot.workspaces.edits import changed_files, directories_edited
from bot.workspaces.find import find_workspaces
from bot.workspaces.reads import directories_with_edited_data
from bot.workspaces.workspace import Workspace


class ForecastChange(Struct, frozen=True):
    address: str
    previous_address: str | None
    action: str
    attributes: tuple[str, ...]
    """Top-level names, as a plan has them."""
    sure: bool
    causes: tuple[str, ...]
    """The inputs that it comes from."""


class ForecastProblem(Struct, frozen=True):
    kind: str
    input: str
    message: str
    file: str
    line: int
    moved_block: str | None


class ForecastModule(Struct, frozen=True):
    side: str
    version: str | None
    assumed: bool
    guide: str | None


class CallForecast(Struct, frozen=True):
    workspace: str
    label: str | None
    """Empty for a Terragrunt unit, and None for what lies outside any call."""
    address: str | None
    changes: tuple[ForecastChange, ...]
    problems: tuple[ForecastProblem, ...]
    modules: tuple[ForecastModule, ...]


class Omission(Struct, frozen=True):
    workspace: str
    message: str
    call: str | None = None


class Forecasts(Struct, frozen=True):
    calls: tuple[CallForecast, ...]
    unread: tuple[Omission, ...]
    not_evaluated: tuple[Omission, ...]

    @property
    def needs_a_person(self) -> bool:
        """Whether there is a loss or a problem."""
        actions = {change.action for call in self.calls for change in call.changes}
        return any(call.problems for call in self.calls) or not actions.isdisjoint(("replace", "delete"))


def forecast_checkout(
    checkout: Checkout, *, workspace: str | None = None, var_files: Sequence[Path] = (), offline: bool = False
) -> dict[Workspace, Forecast]:
    policy, before, after = checkout.with_policy()
    edited = directories_edited(before, after, changed_files(before, after))
    edited = sorted({*edited, *directories_with_edited_data(before, after).intersection(after.directories)})
    for directory in edited:
        after.module(directory)  # Broken code is an error, even where no workspace would be found for it.
    found: Sequence[Workspace] = find_workspaces(after, edited, policy, base=before)
    if workspace is None:
        found = [one for one in found if is_within(one.directory, checkout.here)]
        if not found and checkout.here in edited:
            found = [Workspace(checkout.here)]
    elif named := workspace_named(workspace, checkout, found):
        found = [named]
    else:
        raise InputError(f"{workspace} is no folder with Terraform code{choices(found)}")
    if passed := tuple(map(checkout.path_of, var_files)):
        found = [replace(one, var_files=passed) for one in found]
    fetch = local_fetch(checkout.top / checkout.here, offline=offline)
    forecasts = {one: forecast(before, after, one, fetch) for one in found}
    if not any(map(_may_be_a_refactor, forecasts.values())):
        return forecasts
    from bot.offline.refactor_problems import with_missing_moves  # Few forecasts need all that it loads.

    return with_missing_moves(before, after, forecasts)


def _may_be_a_refactor(whole: Forecast) -> bool:
    """Whether an address goes and another appears, other than within one instance of a fetched module."""
    rows = [row for row in whole.rows if row.action in ("create", "delete")]
    if len({row.action for row in rows}) < 2:
        return False
    fetched = {module.call for module in whole.modules}
    if any(call_of(row.address, fetched) not in fetched for row in rows):
        return True
    depth = max(call.count("module.") for call in fetched)
    return len({parse_address(row.address.replace("[*]", "")).modules[:depth] for row in rows}) > 1


def by_call(checkout: Checkout, forecasts: Mapping[Workspace, Forecast]) -> Forecasts:
    calls: list[CallForecast] = []
    unread: list[Omission] = []
    not_evaluated: list[Omission] = []
    for workspace, one in forecasts.items():
        calls += _calls(workspace, one, is_unit=checkout.after.module(workspace.directory).unit is not None)
        unread += [Omission(workspace.id, f"{each.name}: {each.why.reason}", each.call) for each in one.unread]
        not_evaluated += [Omission(workspace.id, sentence) for sentence in one.not_evaluated]
    return Forecasts(tuple(calls), tuple(dict.fromkeys(unread)), tuple(not_evaluated))


def _calls(workspace: Workspace, whole: Forecast, *, is_unit: bool) -> Iterator[CallForecast]:
    known = calls_of(whole)
    rows: dict[str, list[Row]] = {call: [] for call in known}
    for row in whole.rows:
        rows.setdefault(call_of(row.address, filter(None, known) if not is_unit else ("", *known)), []).append(row)
    for call, own in rows.items():
        modules = (one for one in whole.modules if one.call == call)
        yield CallForecast(
            workspace.id,
            call.rpartition(".")[2] if call or is_unit else None,
            call or None,
            tuple(map(_change, own)),
            tuple(_problem(one) for one in whole.problems if one.call == call),
            tuple(ForecastModule(one.side, one.version, one.is_assumed, one.guide) for one in modules),
        )


def _change(row: Row) -> ForecastChange:
    names = sorted({one.path.partition(".")[0] for one in row.attributes})
    causes = tuple(one.input for one in row.causes)
    return ForecastChange(row.address, row.previous_address, row.action, tuple(names), row.sure, causes)


def _problem(one: Problem) -> ForecastProblem:
    return ForecastProblem(one.kind, one.input, one.message, one.file, one.line, one.moved_block or None)
