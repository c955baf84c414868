"""`stopbox campaign`."""

from collections.abc import Iterator, Sequence
from functools import partial
from time import sleep
from typing import Any

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bot.basics.errors import InputError
from bot.basics.refs import RepoRef
from bot.basics.suggestions import closest
from bot.cli.output import harmless, say, say_json
from bot.forges.protocol import Forge
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import NO_RECIPE, Recipe
from bot.records.campaign import Campaign
from bot.report.markdown import plain
from bot.report.wording import counted
from bot.server.settings import Settings
from bot.server.wiring import Part, wire
from bot.workflows.campaign.model import NEED_A_PERSON, Result, Scope, State
from bot.workflows.campaign.pacing import Pacer, usual_pace
from bot.workflows.campaign.running import CampaignRun, capped

_MOST_NOTES = 5
_HEADINGS: dict[State, str] = {
    "opened": "Opened",
    "ready": "Would open",
    "capped": "Waiting for room under --max-open",
    "open": "Open already",
    "person's pull request": "Left alone: a person's migration is open",
    "closed": "Left alone: a person closed the pull request",
    "switched off": "Left alone: Stopbox may not write here",
    "needs upgrade": "Need a provider or Terraform upgrade first",
    "by hand": "Need a person: Stopbox cannot edit the calls",
    "merged before": "Need a person: the pull request was merged, but the old module is here",
    "branch taken": "Need a person: the campaign's branch is in use",
    "failed": "Failed",
}


@click.command("campaign")
@click.argument("recipe_id", metavar="RECIPE")
@click.option("--org", "organisation", required=True, help="A GitHub organisation, or a GitLab group.")
@click.option("--open", "opening", is_flag=True, help="Open the pull requests. Without it, no forge is written to.")
@click.option("--repo", "include", metavar="GLOB", multiple=True, help="Only these repositories.")
@click.option("--exclude", metavar="GLOB", multiple=True, help="Not these repositories.")
@click.option("--team", "teams", multiple=True, help="Only repositories whose policy names this team.")
@click.option("--draft", is_flag=True, help="Open them as drafts.")
@click.option("--label", "labels", multiple=True, help="Give them this label.")
@click.option("--max-open", "most_open", type=click.IntRange(0), help="How many may be open at once.")
@click.option("--per-hour", type=click.IntRange(1), help="How many to open an hour: 50 on GitHub, 180 on GitLab.")
@click.option("--forge", "forge_name", metavar="github|gitlab", help="Needed when both are configured.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.pass_obj
def command(
    parts: Sequence[Part] | None,
    /,
    recipe_id: str,
    opening: bool,
    per_hour: int | None,
    forge_name: str | None,
    as_json: bool,
    draft: bool,
    labels: tuple[str, ...],
    **choices: Any,
) -> None:
    """Find an organisation's callers of a RECIPE's old module, and open their pull requests.

    Run it with the server's settings. It is safe to interrupt and to repeat.
    """
    services = wire(Settings(), parts or ()).services
    forge = _forge(services.forges, forge_name)
    recipe = _recipe(services.recipes, recipe_id)
    campaign = Campaign(recipe.id, recipe.text, draft=draft, labels=labels)
    with _progress_bar() as bar:
        pacer = Pacer(forge, per_hour or usual_pace(forge), services.store.now, partial(_wait, bar.console))
        results, interrupted = _run(
            CampaignRun(services, forge, campaign, Scope(**choices), pacer), bar, opening=opening
        )
    if as_json:
        say_json(_entry(campaign, results))
    else:
        say(*_report(results))
    if interrupted:
        say("Interrupted. Run the same command to go on.", err=True)
    if interrupted or any(result.state in NEED_A_PERSON for result in results):
        raise SystemExit(1)


def _run(run: CampaignRun, bar: Progress, *, opening: bool) -> tuple[list[Result], bool]:
    """The results, and whether they are cut short."""
    results: dict[RepoRef, Result] = {}
    try:
        repos = run.repositories()
        if not repos:
            raise InputError("No repository there fits. Check --org, --repo and --exclude, and what Stopbox can see.")
        for repo in bar.track(repos, description="Reading repositories"):
            results[repo.ref] = run.survey(repo)
        surveyed = list(results.values())
        room = run.room(surveyed)
        if opening:
            total = min(room, sum(result.state == "ready" for result in surveyed))
            for result in bar.track(run.open(surveyed), total, description="Opening pull requests"):
                results[result.repo.ref] = result
    except KeyboardInterrupt:
        return list(results.values()), True
    return capped(list(results.values()), 0 if opening else room), False


def _progress_bar() -> Progress:
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    return Progress(*columns, console=console, disable=not console.is_terminal)


def _wait(console: Console, seconds: float, why: str) -> None:
    console.print(harmless(f"Waiting {seconds:.0f} s: {why}"), markup=False, highlight=False)
    sleep(seconds)


def _forge(forges: Sequence[Forge], name: str | None) -> Forge:
    chosen = [forge for forge in forges if name in (None, forge.name)]
    if not chosen:
        raise InputError("No such forge is configured. Run this with the server's STOPBOX_* variables.")
    if len(chosen) > 1:
        raise InputError("More than one forge is configured. Choose with --forge.")
    return chosen[0]


def _recipe(book: RecipeBook, recipe_id: str) -> Recipe:
    recipe = book.get(recipe_id)
    if recipe is None or recipe.id == NO_RECIPE:
        meant = closest(recipe_id, [one.id for one in book if one.id != NO_RECIPE])
        advice = f"Did you mean {meant}?" if meant else "See `stopbox recipe list`, and STOPBOX_RECIPES_DIR."
        raise InputError(f"There is no recipe {recipe_id!r} to migrate by. {advice}")
    return recipe


def _report(results: Sequence[Result]) -> list[str]:
    lines = []
    for state, heading in _HEADINGS.items():
        if group := [result for result in results if result.state == state]:
            lines += [f"{heading} ({len(group)})", *_lines(group), ""]
    callers = sum(bool(result.calls) for result in results)
    lines.append(f"Repositories read: {len(results)}. With the old module: {callers}.")
    if any(result.state == "ready" for result in results):
        lines.append("Pass --open to open the pull requests.")
    return lines


def _entry(campaign: Campaign, results: Sequence[Result]) -> dict[str, object]:
    repositories = [
        {
            "repository": result.repo.path,
            "state": result.state,
            "team": result.team,
            "calls": result.calls,
            "workspaces": result.workspaces,
            "pull": result.pull,
            "url": result.url,
            "notes": result.notes,
        }
        for result in results
    ]
    return {"recipe": campaign.name, "branch": campaign.branch(), "repositories": repositories}


def _lines(group: Sequence[Result]) -> Iterator[str]:
    width = max(len(result.repo.path) for result in group)
    for result in group:
        size = f"{counted(result.calls, 'call')}, {counted(len(result.workspaces), 'workspace')}"
        yield f"  {result.repo.path:{width}}  {size if result.calls else ''}  {result.url or ''}".rstrip()
        yield from (f"    - {plain(note)}" for note in result.notes[:_MOST_NOTES])
        if len(result.notes) > _MOST_NOTES:
            yield f"    - and {len(result.notes) - _MOST_NOTES} more, which --json lists"
