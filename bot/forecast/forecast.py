"""Evaluates a workspace before and after a change, and compares the two."""

from collections.abc import Mapping

from msgspec.structs import replace

from bot.basics.wording import listed
from bot.forecast.model import Forecast
from bot.forecast.problems import problems
from bot.forecast.sharing import likeness, moved_to
from bot.forecast.sides import FAILURES, Sides, reason_of
from bot.forecast.supposed import Supposed
from bot.terraform.address import Address
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.hcl.syntax import Literal
from bot.terraform.packages import Fetch
from bot.workspaces.instances import as_the_code_sees
from bot.workspaces.root_values import given_by_files, perhaps_passed
from bot.workspaces.workspace import Workspace

MOST_STEPS = 1_000_000
_MOST_VARIABLE_FILES = 10


def forecast(before: Configuration, after: Configuration, workspace: Workspace, fetch: Fetch) -> Forecast:
    """`fetch` is called between evaluations, for the calls that the change reaches or a doubtful row reads."""
    workspace = as_the_code_sees((before, after), workspace)
    found = _shared(before, after, workspace, fetch)
    if found.is_whole and all(row.sure for row in found.rows):
        return found
    # Whichever state a variable file is for, what is wrong in the file is wrong there.
    known = {(one.kind, one.call, one.input): one for one in found.problems}
    for path in perhaps_passed(after, workspace)[:_MOST_VARIABLE_FILES]:
        for one in _shared(before, after, replace(workspace, var_files=(path,)), fetch).problems:
            if one.file == path:
                known.setdefault((one.kind, one.call, one.input), one)
    return replace(found, problems=tuple(known.values()))


def forecast_after_state_moves(
    before: Configuration, after: Configuration, workspace: Workspace, fetch: Fetch, moves: Mapping[Address, Address]
) -> Forecast:
    return _forecast(before, after, as_the_code_sees((before, after), workspace), fetch, Supposed(state_moves=moves))


def _shared(before: Configuration, after: Configuration, workspace: Workspace, fetch: Fetch) -> Forecast:
    key = (forecast, before, fetch, likeness(before.leniently, after, workspace))
    if key not in after.memo:
        after.memo[key] = _with_switches(before, after, workspace, fetch), workspace.directory
    found, directory = after.memo[key]
    return moved_to(found, directory, workspace.directory)


def _with_switches(before: Configuration, after: Configuration, workspace: Workspace, fetch: Fetch) -> Forecast:
    """A pipeline can set a variable that no file sets, so what is off by default may exist all the same."""
    found = _forecast(before, after, workspace, fetch, Supposed())
    switches = off_by_default(before.leniently, workspace) if found.is_whole and not found.has_loss else []
    if not switches:
        return found
    rows = _forecast(before, after, workspace, fetch, Supposed(switches)).rows
    if not (lost := [row.address for row in rows if row.is_loss and row.sure]):
        return found
    names = listed([f"var.{name}" for name in switches], 3, conjunction="or")
    return replace(
        found, not_evaluated=(f"If a pipeline sets {names} to true, the plan may destroy {listed(lost, 3)}.",)
    )


def off_by_default(code: Configuration, workspace: Workspace) -> list[str]:
    variables = code.module(workspace.directory).variables.values()
    off = (one.name for one in variables if isinstance(one.default, Literal) and one.default.value is False)
    return [name for name in off if given_by_files(code, workspace, name) is None]


def _forecast(
    before: Configuration, after: Configuration, workspace: Workspace, fetch: Fetch, supposed: Supposed
) -> Forecast:
    budget = Budget(MOST_STEPS)
    sides = Sides(before, after, workspace, fetch, budget, supposed)
    try:
        comparison = sides.compared(supposed)
        rows = tuple(planned.row for planned in comparison.planned)
        found = [*sides.gone, *problems(comparison)]
        left_open = tuple(dict.fromkeys(comparison.left_open()))
        budget.spend(0)  # Past the budget, all values have come out alike.
    except FAILURES as error:
        why = f"Stopbox could not evaluate this workspace: {reason_of(error)}."
        return Forecast((), tuple(sides.gone), tuple(sides.read), tuple(sides.unread), (why,), has_failed=True)
    distinct = {(one.kind, one.call, one.input): one for one in reversed(found)}
    return Forecast(rows, tuple(reversed(distinct.values())), tuple(sides.read), tuple(sides.unread), left_open)
