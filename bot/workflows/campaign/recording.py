"""What the server and the dashboard keep of a campaign in one repository."""

from msgspec.structs import replace

from bot.records.campaign import Campaign
from bot.records.progress import Progress
from bot.report.campaign import unstarted_waits_for
from bot.workflows.campaign.aims import family
from bot.workflows.campaign.model import Result
from bot.workflows.campaign.survey import Survey
from bot.workflows.session import Session

_COMMITS_KEPT = 50


def stored(session: Session, name: str) -> Campaign | None:
    return next((one for one in session.store.campaigns.in_repo(session.repo.ref) if one.name == name), None)


def save_campaign(survey: Survey, *commits: str) -> None:
    """With the written recipes that its edits used, which the server may lack."""
    session, campaign = survey.session, survey.campaign
    earlier = stored(session, campaign.name) or campaign
    calls = (call for edit in survey.edits.values() for call in edit.fix.rewrite.calls) if campaign.module else ()
    ids = sorted({family(link.id) for call in calls for link in call.recipe.links})
    used = tuple(recipe.text for recipe in map(session.services.recipes.get, ids) if recipe)
    pushed = (*earlier.commits, *commits)[-_COMMITS_KEPT:]
    session.store.repos.remember(session.repo)
    kept = replace(campaign, recipes_used=tuple(dict.fromkeys((*earlier.recipes_used, *used))), commits=pushed)
    session.store.campaigns.save(session.repo.ref, replace(kept, is_started=earlier.is_started or bool(commits)))


def mark_started(session: Session, name: str) -> None:
    """Where a person's pull request stands in for the first environment's."""
    if campaign := stored(session, name):
        session.store.campaigns.save(session.repo.ref, replace(campaign, is_started=True))


def record(survey: Survey, result: Result) -> None:
    """A dry run never replaces the stored campaign, by which open pull requests are judged and the next are opened."""
    session, repo, name = survey.session, result.repo, survey.campaign.name
    if survey.aim.old_calls and stored(session, name) is None:
        save_campaign(survey)
    own = unstarted_waits_for(result.state, result.pull, result.notes)
    later = f"`{survey.policy.promote[result.environment]}` to apply first" if survey.policy.promote else own
    waits = {one.id: own if one.id in result.workspaces else later for one in survey.workspaces}
    rows = [
        Progress(repo.ref, repo.path, name, workspace, "not started", team=result.team, waiting_for=waits_for)
        for workspace, waits_for in waits.items()
    ]
    session.store.progress.replace_unstarted(repo.ref, name, rows)
