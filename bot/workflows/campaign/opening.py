"""Opens a campaign's pull request in one repository."""

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import Job
from bot.forges.errors import ForgeError
from bot.records.campaign import Campaign
from bot.report.campaign import campaign_title, render_campaign
from bot.workflows.campaign.branches import glob_of
from bot.workflows.campaign.model import Result
from bot.workflows.campaign.recording import record, save_campaign
from bot.workflows.campaign.survey import Survey, survey_of
from bot.workflows.campaign.target import is_unreleased
from bot.workflows.session import Session


def open_pull(session: Session, campaign: Campaign, environment: int) -> Result:
    """For one environment's calls, whether or not it is their turn. It is safe to repeat.

    The state is `no caller` if that environment has no old call of its own.
    """
    survey = survey_of(session, campaign)
    return survey if isinstance(survey, Result) else open_surveyed(survey, survey.result(environment))


def open_surveyed(survey: Survey, result: Result) -> Result:
    if is_unreleased(survey.campaign):
        raise InputError(f"`{survey.campaign.version}` is not a released version")
    if result.calls or not survey.aim.old_calls:
        record(survey, result)
    if result.state != "ready":
        return result
    try:
        return _publish(survey, result)
    except ForgeError as error:
        # Another run may have been quicker, or only the labels refused.
        after = survey.result(result.environment)
        if after.state != "open":
            raise
        return replace(after, notes=(str(error),))


def title_of(survey: Survey, environment: int) -> str:
    campaign = survey.campaign
    recipe = None if campaign.module else survey.aim.book.get(campaign.name)
    return campaign_title(campaign, recipe, glob_of(survey.policy, environment))


def _publish(survey: Survey, result: Result) -> Result:
    session, campaign, environment = survey.session, survey.campaign, result.environment
    repository, branch, proposed = session.repository, survey.branch(environment), survey.edit(environment)
    early = [
        one.id for one in survey.workspaces if one.id in result.workspaces and survey.environment_of(one) > environment
    ]
    title, body = title_of(survey, environment), render_campaign(proposed, result.workspaces, early)
    head = session.tip(branch)
    if not (head and repository.parents(head) == (survey.commit,) and survey.holds(head, proposed.fix.rewrite)):
        session.check_lease()
        repository.start_branch(branch, survey.commit, proposed.fix.rewrite.files, title)
    save_campaign(survey, environment)  # Before the pull request's first review.
    session.check_lease()
    pull = repository.open_pull(
        branch, session.repo.default_branch, title, body, draft=campaign.draft, labels=campaign.labels
    )
    session.store.jobs.enqueue(Job.for_pull(pull.ref))
    return replace(result, state="opened", pull=pull.ref.number, url=pull.url, opened_at=pull.created_at)
