"""`stopbox forecast`: the plan to expect of a change, from the code alone."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from bot.basics.wording import listed
from bot.cli.options import FILE, FOLDER, base_option, before_option, offline_option, refuse_two_bases
from bot.cli.output import say, say_json
from bot.forecast.model import Forecast
from bot.forecast.wording import caveats, guides, keeping_lines, weight, what_changes, why
from bot.offline.checkout import open_checkout
from bot.offline.forecasting import by_call, forecast_checkout
from bot.workspaces.workspace import Workspace

_MARGIN = " " * 12


@click.command("forecast")
@before_option
@click.option("--after", type=FOLDER, default=".", help="The code after the change. By default, this folder.")
@base_option
@click.option("--workspace", metavar="ID", help="Only this workspace, such as envs/prod:blue.")
@click.option("--var-file", "var_files", type=FILE, multiple=True, help="A file that a plan is given by -var-file.")
@offline_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON for another program.")
def command(
    before: Path | None,
    after: Path,
    base: str | None,
    workspace: str | None,
    var_files: tuple[Path, ...],
    offline: bool,
    as_json: bool,
) -> None:
    """Show the plan to expect of a change, and exit 1 on a loss or a problem in the code.

    It needs no state, no credentials for a cloud and no Terraform. It finds modules as Terraform does.
    """
    refuse_two_bases(before, base)
    checkout = open_checkout(after, before, base)
    forecasts = forecast_checkout(checkout, workspace=workspace, var_files=var_files, offline=offline)
    result = by_call(checkout, forecasts)
    if as_json:
        say_json(result, indent=2)
    else:
        say(*forecast_lines(forecasts))
    sys.exit(1 if result.needs_a_person else 0)


def forecast_lines(forecasts: Mapping[Workspace, Forecast]) -> Iterator[str]:
    alike: dict[Forecast, list[str]] = {}
    sharing = Counter(workspace.id for workspace in forecasts)
    for workspace, forecast in forecasts.items():
        is_vague = sharing[workspace.id] > 1 and workspace.var_files
        alike.setdefault(forecast, []).append(
            f"{workspace.id} ({workspace.var_files[-1]})" if is_vague else workspace.id
        )
    if not alike:
        yield "The change reaches no workspace."
    for place, (forecast, ids) in enumerate(alike.items()):
        yield from [""] * (place > 0)
        yield f"{listed(ids, 10, conjunction=None, quote='')}: {_summary(forecast)}"
        yield from _details(forecast)
    if any(not row.sure for forecast in alike for row in forecast.rows):
        yield from ("", "A row with `?` is not sure: only a plan can tell.")


def _summary(forecast: Forecast) -> str:
    actions = [row.action for row in sorted(forecast.rows, key=weight)]
    problems = len(_problems(forecast))
    parts = [f"{problems} problem{'s' * (problems > 1)}"] if problems else []
    parts += [f"{actions.count(action)} to {action}" for action in dict.fromkeys(actions)]
    return ", ".join(parts) or ("nothing changes" if forecast.is_whole else "no change in what could be forecast")


def _problems(forecast: Forecast) -> list[tuple[str, str]]:
    """Each with its `moved` block, and once, however often its module is called."""
    return list(dict.fromkeys((f"{one.file}:{one.line}: {one.message}", one.moved_block) for one in forecast.problems))


def _details(forecast: Forecast) -> Iterator[str]:
    for text, moved_block in _problems(forecast):
        yield f"  {'problem':10}{text}"
        yield from (_MARGIN + line for line in moved_block.splitlines())
    for row in sorted(forecast.rows, key=weight):
        yield f"  {row.action + '?' * (not row.sure):10}{row.address}"
        yield from (_MARGIN + text for text in (what_changes(row), why(row)) if text)
    if lines := keeping_lines(cause for row in forecast.rows for cause in row.causes):
        yield f"  {'to keep':10}These inputs would keep the old defaults:"
        yield from (_MARGIN + line for text in lines for line in text.splitlines())
    yield from (f"  {'note':10}{sentence}" for sentence in caveats(forecast))
    yield from (f"  {'guide':10}{url}" for url in guides(forecast))
