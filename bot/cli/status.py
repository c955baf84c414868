"""`stopbox status`."""

from collections.abc import Iterator, Sequence

import click

from bot.cli.output import say, say_json
from bot.policy.globs import matches
from bot.records.progress import STAGES, Progress, Stage, Summary, summarise
from bot.report.markdown import plain
from bot.report.wording import counted
from bot.server.settings import Settings
from bot.server.wiring import open_store
from bot.store.database import Store

_BAR_WIDTH = 30
_STAGE_NAMES = {stage.replace(" ", "-"): stage for stage in STAGES}


@click.command("status")
@click.option("--recipe", help="Only this recipe.")
@click.option("--team", help="Only this team's repositories.")
@click.option("--repo", "glob", metavar="GLOB", help="Only these repositories, such as 'acme/web-*'.")
@click.option("--stage", "stage_name", type=click.Choice(list(_STAGE_NAMES)), help="List only these workspaces.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each workspace's history.")
def command(recipe: str | None, team: str | None, glob: str | None, stage_name: str | None, as_json: bool) -> None:
    """Show every rollout by stage. It reads the server's database, and asks no forge."""
    store, stage = open_store(Settings()), _STAGE_NAMES.get(stage_name or "")
    summaries = summarise(
        tally
        for tally in store.progress.tallies()
        if recipe in (None, tally.recipe)
        and team in (None, tally.team)
        and (glob is None or matches(glob.lower(), tally.path.lower()))
    )
    listed = [(summary, _workspaces(store, summary, stage)) for summary in summaries]
    if as_json:
        say_json({"recipes": [_recipe_fields(summary, rows) for summary, rows in listed]})
    elif listed:
        say(*[line for summary, rows in listed for line in ("", *_recipe_lines(summary, rows))][1:])
    elif recipe or team or glob:
        say("No workspace fits these filters.")
    else:
        say("No migration is being followed. Is STOPBOX_DATABASE_URL the server's?")


def _workspaces(store: Store, summary: Summary, stage: Stage | None) -> list[Progress]:
    places = {tally.repo: wanted for tally in summary.tallies if (wanted := tally.places(stage))}
    return [row for rows in store.progress.listed(summary.recipe, places).values() for row in rows]


def _recipe_fields(summary: Summary, rows: Sequence[Progress]) -> dict[str, object]:
    return {
        "recipe": summary.recipe,
        "stages": summary.workspaces,
        "repositories": len(summary.tallies),
        "workspaces": [
            {
                "forge": row.repo.forge,
                "repository": row.repo_path,
                "team": row.team,
                "workspace": row.workspace,
                "stage": row.stage,
                "pull": row.pull,
                "url": row.url,
                "waiting_for": row.waiting_for,
                "alerts": row.alerts,
                "history": row.history,
            }
            for row in rows
        ],
    }


def _recipe_lines(summary: Summary, rows: Sequence[Progress]) -> Iterator[str]:
    bar = ("#" * (_BAR_WIDTH * summary.done // summary.total)).ljust(_BAR_WIDTH, ".")
    yield plain(summary.recipe)
    yield f"[{bar}] {summary.done} of {counted(summary.total, 'workspace')} applied"
    yield ", ".join(f"{count} {stage}" for stage, count in summary.workspaces.items())
    if rows:
        yield ""
        yield from _table([("REPOSITORY", "TEAM", "WORKSPACE", "STAGE", "PULL", "WAITS FOR"), *_cells(rows)])


def _cells(rows: Sequence[Progress]) -> Iterator[Sequence[str]]:
    for row in rows:
        cells = (row.repo_path, row.team or "-", row.workspace, row.stage, str(row.pull or "-"), row.waiting_for)
        yield [plain(cell) for cell in cells]
        yield from (("", "", "", "", "", f"! {plain(alert)}") for alert in row.alerts)


def _table(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        yield "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
