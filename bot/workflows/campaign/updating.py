"""Brings a campaign's open pull request up to date. It only ever adds commits, so it cannot overwrite a push."""

from msgspec.structs import replace

from bot.basics.refs import Job
from bot.forges.errors import ConflictError
from bot.forges.model import Pull
from bot.report.campaign import left_for_a_person
from bot.terraform.tree import changed_paths
from bot.workflows.campaign.branches import stored
from bot.workflows.campaign.model import Result
from bot.workflows.campaign.opening import title_of
from bot.workflows.campaign.recording import save_campaign
from bot.workflows.campaign.survey import Survey, digest_of_changes


def update_pull(survey: Survey, result: Result) -> Result:
    """`result` is the survey's own, in any state."""
    session, pull = survey.session, survey.pull
    if result.state != "open" or pull is None:
        return result
    if refused := survey.obstacle(result):
        return refused
    changes, head = survey.edit(result.environment).fix.rewrite, session.tip(pull.head_branch)
    if head != pull.head:
        return _moved(result)
    base = survey.at(session.repository.diff(pull).merge_base)
    is_fresh = base is survey and survey.holds(head, changes)
    if not is_fresh and not _is_stopboxs(base, pull, head, result.environment):
        return replace(result, state="has a person's commits")
    save_campaign(survey, result.environment)
    session.store.jobs.enqueue(Job.for_pull(pull.ref))
    if is_fresh:
        return result
    try:
        return _refreshed(survey, base, result, pull)
    except ConflictError as error:
        return replace(result, state="out of date", notes=(f"It was not updated: {error}.",))


def _refreshed(survey: Survey, base: Survey, result: Result, pull: Pull) -> Result:
    repository, changes = survey.session.repository, survey.edit(result.environment).fix.rewrite
    head, message = pull.head, title_of(survey, result.environment)
    if base is not survey:
        had = base.changes_in(head)
        head = repository.catch_up(pull, survey.commit, changes.files, message)
        if survey.changes_in(head) != had and not _is_stopboxs(survey, pull, head, result.environment):
            return _moved(result)
    if not survey.holds(head, changes):
        tip, now = repository.tree(survey.commit), repository.tree(head)
        undone = {path: tip.read(path) if path in tip.files else None for path in changed_paths(tip, now)}
        wanted = (undone | changes.files).items()
        edits = {path: data for path, data in wanted if path not in now.files or now.read(path) != data}
        repository.commit(pull.head_branch, head, edits, message)
    return replace(result, state="updated", notes=tuple(left_for_a_person(changes)))


def _is_stopboxs(base: Survey, pull: Pull, head: str, environment: int) -> bool:
    """Told by the files, so that a rebase or a merge of the base branch does not make the branch a person's."""
    session = base.session
    state, campaign = session.store.pulls.get(pull.ref), stored(session, base.campaign.name)
    while state and head in state.fixes_pushed:
        head = session.repository.parents(head)[0]
    if campaign and digest_of_changes(base.changes_in(head)) in campaign.edits_pushed:
        return True
    return base.holds_the_edit(head, environment)


def _moved(result: Result) -> Result:
    return replace(result, state="out of date", notes=("Its branch moved meanwhile. Run `--update` again.",))
