"""What the server and the dashboard keep of a campaign in one repository."""

from msgspec.structs import replace

from bot.basics.refs import Job, PullRef
from bot.records.campaign import Campaign
from bot.records.progress import MAINTAINER, Progress
from bot.report.campaign import unstarted_waits_for
from bot.workflows.campaign.aims import family
from bot.workflows.campaign.branches import glob_of, stored
from bot.workflows.campaign.model import NEED_A_PERSON, Result
from bot.workflows.campaign.survey import Survey, digest_of_changes, hashes_of, survey_of
from bot.workflows.session import Session
from bot.workspaces.workspace import Workspace

_EDITS_KEPT = 50


def save_campaign(survey: Survey, pushing: int | None = None) -> None:
    """With the operator's recipes that its edits used, which the server may lack. `pushing` is an environment."""
    session, campaign = survey.session, survey.campaign
    earlier = stored(session, campaign.name) or campaign
    calls = (call for edit in survey.edits.values() for call in edit.fix.rewrite.calls) if campaign.module else ()
    ids = sorted({family(link.id) for call in calls for link in call.recipe.links})
    used = [recipe.text for recipe in map(session.services.recipes.get, ids) if recipe]
    pushed, branches = list(earlier.edits_pushed), dict(earlier.branches)
    if pushing is not None:
        pushed.append(digest_of_changes(hashes_of(survey.edit(pushing).fix.rewrite)))
        branches[survey.branch(pushing)] = glob_of(survey.policy, pushing)
    # A run that only updates says nothing of how to open the next pull request.
    opener = earlier if earlier.is_started and not campaign.is_started else campaign
    kept = replace(
        campaign,
        draft=opener.draft,
        labels=opener.labels,
        is_started=opener.is_started or pushing is not None,
        recipes_used=tuple(used) or earlier.recipes_used,
        edits_pushed=tuple(dict.fromkeys(pushed))[-_EDITS_KEPT:],
        branches=tuple(branches.items()),
    )
    session.store.repos.remember(session.repo)
    session.store.campaigns.save(session.repo.ref, kept)


def record(survey: Survey, result: Result) -> None:
    """To look never replaces a campaign that has been opened, since that judges its pull requests."""
    session, repo, name = survey.session, result.repo, survey.campaign.name
    earlier = stored(session, name) if survey.aim.old_calls else None
    is_a_turn_to_come = result.state == "waiting" and survey.campaign.is_started
    if survey.aim.old_calls and (earlier is None or not earlier.is_started or is_a_turn_to_come):
        save_campaign(survey)
    if earlier is None and result.state == "person's pull request" and result.pull:
        session.store.jobs.enqueue(Job.for_pull(PullRef(repo.ref, result.pull)))  # Its rows now count here.

    def row(workspace: Workspace) -> Progress:
        found = Progress(repo.ref, repo.path, name, workspace.id, "not started", team=result.team)
        if workspace.id in result.workspaces:
            if result.state == "closed":
                found = replace(found, abandoned=True, waiting_url=result.url)
            who = MAINTAINER if result.state in NEED_A_PERSON else ""
            waits_for = unstarted_waits_for(result.state, result.pull, result.notes)
            return replace(found, waiting_for=waits_for, who=who, stalled_after_days=survey.policy.stalled_after_days)
        if (own := survey.environment_of(workspace)) > result.environment:
            return replace(found, waiting_for=f"`{survey.policy.promote[own - 1]}` to apply first")
        return replace(found, waiting_for="a pull request")

    session.store.progress.replace_unstarted(repo.ref, name, map(row, survey.workspaces))
    if not survey.aim.old_calls:
        _drop_abandoned(session, name)


def record_left_behind(session: Session, campaign: Campaign, environment: int) -> None:
    """A call that the merged pull request missed holds the later environments, and no run may ever list it."""
    survey = survey_of(session, campaign)
    if isinstance(survey, Survey) and (result := survey.result(environment)).state == "merged before":
        record(survey, result)


def _drop_abandoned(session: Session, name: str) -> None:
    """The calls were migrated or deleted in some other way. A pull request that was applied has an alert, and stays."""
    rows = [row for row in session.store.progress.in_repo(session.repo.ref) if row.recipe == name and row.abandoned]
    for pull in {row.pull for row in rows if row.pull} - {row.pull for row in rows if row.alerts}:
        session.store.progress.replace(session.repo.ref, pull, ())
