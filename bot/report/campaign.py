"""The pull request that a campaign opens, and what a workspace waits for until it has one."""

from collections.abc import Sequence

from bot.editing.rewrite import Rewrite
from bot.recipes.recipe import Recipe
from bot.records.campaign import Campaign
from bot.report.fix import ProposedFix
from bot.report.markdown import plain
from bot.report.rendering import render

_LONGEST_TITLE = 200


def campaign_title(campaign: Campaign, recipe: Recipe | None, environment: str) -> str:
    """`environment` is a glob of `promote`, if the policy has that."""
    what = (recipe and recipe.title) or campaign.name.replace("@", " to ")
    return plain(f"Migrate{f' `{environment}`' if environment else ''}: {what}")[:_LONGEST_TITLE]


def left_for_a_person(rewrite: Rewrite) -> list[str]:
    own = (f"`{call.file}:{call.line}`: {text}" for call in rewrite.calls for text in call.problems)
    return [*own, *rewrite.problems]


def render_campaign(proposed: ProposedFix, workspaces: Sequence[str], early: Sequence[str] = ()) -> str:
    """`early` are the workspaces of later environments that share a call with this one."""
    rewrite = proposed.fix.rewrite
    calls = rewrite.calls
    recipes = list({call.recipe.id: call.recipe for call in calls}.values())
    return render(
        "campaign.md.j2",
        calls=calls,
        recipes=recipes,
        workspaces=workspaces,
        early=early,
        reasons=list(dict.fromkeys(text for call in calls for text in call.reasons)),
        has_blocks=proposed.adds_blocks,
        problems=left_for_a_person(rewrite),
        not_proved=proposed.not_proved,
        state_mv=[([name], text) for name, text in proposed.fix.moves.commands.items()],
        warnings=list(dict.fromkeys(text for call in calls for text in (*call.warnings, *call.dropped))),
        unknowns=list(dict.fromkeys(text for recipe in recipes for text in recipe.unknowns)),
    )


def unstarted_waits_for(state: str, pull: int | None, notes: Sequence[str]) -> str:
    note = notes[0] if notes else ""
    reasons = {
        "needs upgrade": f"an upgrade first: {note}",
        "waiting": note.removeprefix("It waits for ").removesuffix("."),
        "by hand": f"a change by hand: {note}",
        "branch taken": f"the campaign's branch to be free: {note}",
        "switched off": f"Stopbox to be switched on: {note}",
        "closed": f"pull request {pull} to be reopened, since a campaign does not open another",
        "merged before": f"a change by hand: pull request {pull} was merged, but the old module is here",
    }
    return reasons.get(state, "a pull request")
