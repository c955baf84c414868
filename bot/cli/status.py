"""`stopbox status`."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from bot.cli.output import say, say_json
from bot.policy.globs import matches
from bot.records.progress import STAGES, Progress, Stage, Summary, summarise
from bot.records.released_progress import filled_in
from bot.report.markdown import plain
from bot.report.wording import age, counted, names
from bot.server.settings import Settings
from bot.server.wiring import open_store
from bot.store.database import Store
from bot.workflows.overview import Need, is_of_team, needs_of

_BAR_WIDTH = 30
_STAGE_NAMES = {stage.replace(" ", "-"): stage for stage in STAGES}


@click.command("status")
@click.option("--recipe", help="Only this recipe.")
@click.option("--team", help="Only this team's repositories; '-' for those with none.")
@click.option("--repo", "glob", metavar="GLOB", help="Only these repositories, such as 'acme/web-*'.")
@click.option("--stage", "stage_name", type=click.Choice(list(_STAGE_NAMES)), help="List only these workspaces.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each workspace's history.")
def command(recipe: str | None, team: str | None, glob: str | None, stage_name: str | None, as_json: bool) -> None:
    """Show what needs someone, then every rollout by stage. It reads the server's database, and asks no forge."""
    store, stage = open_store(Settings()), _STAGE_NAMES.get(stage_name or "")
    now = store.now()
    tallies = [
        tally
        for tally in store.progress.tallies()
        if recipe in (None, tally.recipe)
        and is_of_team(tally, team)
        and (glob is None or matches(glob.lower(), tally.path.lower()))
    ]
    needs = [(tally, wait) for tally, wait in needs_of(tallies, now) if stage in (None, wait.stage)]
    listed = [(summary, _workspaces(store, summary, stage)) for summary in summarise(tallies, now)]
    if as_json:
        recipes = [_recipe_fields(summary, rows) for summary, rows in listed]
        say_json({"needs_someone": list(map(_need_fields, needs)), "recipes": recipes})
    elif listed:
        say(*_need_lines(needs, now))
        say(*[line for summary, rows in listed for line in ("", *_recipe_lines(summary, rows, now))])
    elif recipe or team or glob:
        say("No workspace fits these filters.")
    else:
        say("No migration is being followed. Is STOPBOX_DATABASE_URL the server's?")


def _workspaces(store: Store, summary: Summary, stage: Stage | None) -> list[Progress]:
    places = {tally.repo: wanted for tally in summary.tallies if (wanted := tally.places(stage))}
    return [row for rows in store.progress.listed(summary.recipe, places).values() for row in rows]


def _need_fields(need: Need) -> dict[str, object]:
    tally, wait = need
    return {
        "reason": wait.reason,
        "since": wait.since,
        "forge": tally.repo.forge,
        "repository": tally.path,
        "recipe": tally.recipe,
        "change": wait.change or None,
        "workspaces": wait.workspaces,
        "waiting_for": wait.waiting_for,
        "finding": wait.worst and {"kind": wait.worst.kind, "message": wait.worst.message},
        "alerts": wait.alerts,
        "who": wait.who,
        "team": tally.team,
        "pull": wait.pull,
        "url": wait.url,
    }


def _need_lines(needs: Sequence[Need], now: datetime) -> Iterator[str]:
    yield f"Needs someone: {len(needs)}, oldest first" if needs else "Nothing is blocked, overdue or abandoned."
    for tally, wait in needs:
        how_long = f" for {age(wait.since, now)}" if wait.since else ""
        lines = [f"{wait.who} ({tally.team or 'no team'})  {wait.url or ''}".rstrip()]
        if wait.worst:
            lines.append(f"{'STOP' if wait.worst.kind == 'stop' else wait.worst.kind}: {wait.worst.message}")
        lines.append(f"waits for {wait.waiting_for.removesuffix(f': {wait.worst.message}' if wait.worst else '')}")
        lines += [f"! {alert}" for alert in wait.alerts]
        yield ""
        yield plain(f"{tally.path}: {wait.reason}{how_long}, {wait.change or tally.recipe} in {names(wait.workspaces)}")
        yield from (f"  {plain(line)}" for line in lines)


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


def _recipe_lines(summary: Summary, rows: Sequence[Progress], now: datetime) -> Iterator[str]:
    bar = ("#" * (_BAR_WIDTH * summary.done // summary.total)).ljust(_BAR_WIDTH, ".")
    yield plain(summary.recipe)
    yield f"[{bar}] {summary.done} of {counted(summary.total, 'workspace')} applied"
    yield ", ".join(f"{count} {stage}" for stage, count in summary.workspaces.items())
    if rows:
        yield ""
        yield from _table([("REPOSITORY", "TEAM", "WORKSPACE", "STAGE", "PULL", "WAITS FOR"), *_cells(rows, now)])


def _cells(rows: Sequence[Progress], now: datetime) -> Iterator[Sequence[str]]:
    for row in map(filled_in, rows):
        stage = "abandoned" if row.abandoned else row.stage
        cells = (row.repo_path, row.team or "-", row.workspace, stage, str(row.waiting_pull or "-"), row.waiting_for)
        yield [plain(cell) for cell in cells]
        yield from (("", "", "", "", "", f"! {plain(alert)}") for alert in row.alerts_at(now))


def _table(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        yield "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
