"""`stopbox campaign`."""

from collections.abc import Iterable, Sequence
from functools import partial
from time import sleep
from typing import Any

import click
from msgspec.structs import replace
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from bot.basics.errors import InputError
from bot.basics.refs import RepoRef
from bot.basics.suggestions import closest
from bot.cli.campaign_report import entry, report
from bot.cli.output import harmless, say, say_json
from bot.forges.protocol import Forge
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import NO_RECIPE, Recipe
from bot.records.campaign import Campaign
from bot.server.settings import Settings
from bot.server.wiring import Part, wire
from bot.terraform.sources import parse_source
from bot.workflows.campaign.model import HURT, NEED_A_PERSON, Result, Scope
from bot.workflows.campaign.pacing import Pacer, usual_pace
from bot.workflows.campaign.running import CampaignRun, capped
from bot.workflows.campaign.target import campaign_for, is_unreleased
from bot.workflows.session import Services

_LINES_OF_PROGRESS = 20


@click.command("campaign")
@click.argument("recipe_id", metavar="MODULE@VERSION|RECIPE")
@click.option("--org", "organisation", required=True, help="A GitHub organisation, or a GitLab group.")
@click.option("--open", "opening", is_flag=True, help="Open the pull requests.")
@click.option("--update", "updating", is_flag=True, help="Refresh the open ones that no person has pushed to.")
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
    updating: bool,
    per_hour: int | None,
    forge_name: str | None,
    as_json: bool,
    draft: bool,
    labels: tuple[str, ...],
    **choices: Any,
) -> None:
    """Forecast an upgrade for every caller in an organisation, and open their pull requests.

    MODULE is a source as callers write it. VERSION can be an unreleased branch or commit.
    Run it with the server's settings. It is safe to interrupt and to repeat.
    """
    services = wire(Settings(), parts or ()).services
    forge = _forge(services.forges, forge_name)
    campaign = replace(_campaign(services, recipe_id), draft=draft, labels=labels, is_started=opening)
    if (opening or updating) and is_unreleased(campaign):
        why = f"`{campaign.version}` is not a released version, so no pull request can be opened for it."
        if "." in (tagged := parse_source(parse_source(campaign.module).with_ref(campaign.version)).version or ""):
            why += f" If it is a tag with a prefix, write `MODULE//FOLDER@{tagged}`: each caller keeps its prefix."
        raise InputError(why)
    with _progress_bar() as bar:
        pacer = Pacer(forge, per_hour or usual_pace(forge), services.store.now, partial(_wait, bar.console))
        run = CampaignRun(services, forge, campaign, Scope(**choices), pacer)
        results, interrupted = _run(run, bar, opening=opening, updating=updating)
    if as_json:
        say_json(entry(campaign, results))
    else:
        say(*report(campaign, results))
    if interrupted:
        say("Interrupted. Run the same command to go on.", err=True)
    elif campaign.module and not any(result.callers for result in results):
        say("No caller was found. Check that MODULE is spelt as callers write it.", err=True)
        raise SystemExit(1)
    is_hurt = campaign.module and any(one.outcome in HURT for result in results for one in result.callers)
    if interrupted or is_hurt or any(result.state in NEED_A_PERSON for result in results):
        raise SystemExit(1)


def _run(run: CampaignRun, bar: Progress, *, opening: bool, updating: bool) -> tuple[list[Result], bool]:
    """The results, and whether they are cut short."""
    results: dict[RepoRef, Result] = {}

    def take(found: Iterable[Result], total: int, what: str) -> None:
        for done, result in enumerate(bar.track(found, total, description=what), 1):
            results[result.repo.ref] = result
            if bar.disable and (done == total or done % max(1, total // _LINES_OF_PROGRESS) == 0):
                say(f"{what}: {done} of {total}", err=True)

    try:
        repos = run.repositories()
        if not repos:
            raise InputError("No repository there fits. Check --org, --repo and --exclude, and what Stopbox can see.")
        take(run.survey(repos), len(repos), "Reading repositories")
        results |= {result.repo.ref: result for result in run.survey_unpinned(list(results.values()))}
        surveyed = list(results.values())
        room, states = run.room(surveyed), [result.state for result in surveyed]
        if updating:
            take(run.update(surveyed), states.count("open"), "Updating pull requests")
        if opening:
            take(run.open(surveyed), min(room, states.count("ready")), "Opening pull requests")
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


def _campaign(services: Services, target: str) -> Campaign:
    if services.recipes.get(target) or not ("@" in target or "/" in target.partition("//")[0] or ":" in target):
        recipe = _recipe(services.recipes, target)
        return Campaign(recipe.id, recipe.text)
    campaign = campaign_for(target)
    if services.modules is None:
        raise InputError("With no recipe, a campaign has to read the module, and STOPBOX_MODULE_HOSTS is empty.")
    return campaign


def _recipe(book: RecipeBook, recipe_id: str) -> Recipe:
    recipe = book.get(recipe_id)
    if recipe is None or recipe.id == NO_RECIPE:
        meant = closest(recipe_id, [one.id for one in book if one.id != NO_RECIPE])
        advice = f"Did you mean {meant}?" if meant else "See `stopbox recipe list`, and STOPBOX_RECIPES_DIR."
        raise InputError(f"There is no recipe {recipe_id!r} to migrate by. {advice}")
    return recipe
