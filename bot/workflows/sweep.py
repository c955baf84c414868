"""Sweeps a whole repository: enqueues whatever a push, or a webhook that never came, has left behind."""

from contextlib import suppress
from datetime import timedelta

from bot.basics.refs import Job, PullRef
from bot.forges.errors import ForgeError
from bot.forges.model import Pull
from bot.records.pull import PullState
from bot.workflows.listing import refresh_listing
from bot.workflows.posted.runs import digest
from bot.workflows.session import Session

MERGES_ARE_NOTICED_FOR = timedelta(days=3)
_READ_AGAIN_AFTER = timedelta(hours=1)


def sweep_repository(session: Session) -> None:
    if refresh_listing(session):
        return  # Nothing can change in an archived repository.
    states = {state.ref: state for state in session.store.pulls.open_in(session.repo.ref)}
    open_pulls = session.repository.open_pulls()
    behind = {pull.ref for pull in open_pulls if _is_behind(session, pull, states.get(pull.ref))}
    behind |= states.keys() - {pull.ref for pull in open_pulls}
    for ref in behind:
        session.store.jobs.enqueue(Job.for_pull(ref))
    # Whatever a missed merge could turn green, the gate or the clean-up, asks again and is held by a refusal.
    with suppress(ForgeError):
        enqueue_unseen_merges(session, MERGES_ARE_NOTICED_FOR)
    session.enqueue_rollouts()


def enqueue_unseen_merges(session: Session, within: timedelta, but: PullRef | None = None) -> list[PullRef]:
    """Merged pull requests that may still lack their rollouts."""
    unseen = []
    for pull in session.merged_within(within):
        state = session.store.pulls.get(pull.ref)
        if pull.ref != but and (state is None or not state.merged or state.gated):
            session.store.jobs.enqueue(Job.for_pull(pull.ref))
            unseen.append(pull.ref)
    return unseen


def _is_behind(session: Session, pull: Pull, state: PullState | None) -> bool:
    if state is None or (state.enforced and (not state.check_written or state.check_place != pull.check_place)):
        return True
    if (state.head, state.base_branch, state.updated_at) != (pull.head, pull.base_branch, pull.updated_at):
        return True
    # A pass can lapse with the base branch, and a plan that is still to come is dated by the tip of the last review.
    awaits_plans = state.watched and state.check is not None and state.check.state != "success"
    if (state.verified or awaits_plans) and state.base_tip != session.tip(pull.base_branch):
        return True
    # An edit to a comment does not change the pull request's own time, so a lost one shows only by reading again.
    if state.watched and (state.looked_at is None or session.now - state.looked_at > _READ_AGAIN_AFTER):
        return True
    return _base_says_otherwise(session, state, session.tip(pull.base_branch))


def _base_says_otherwise(session: Session, state: PullState, tip: str | None) -> bool:
    """It costs one listing for each tip, however many pull requests are open."""
    reads_code = state.base_files_digest or state.touches_terraform
    if reads_code and state.recipes_digest != session.services.recipes_digest:
        return True
    if tip and tip != state.base_tip and reads_code and state.base_files_digest != session.base_files_digest(tip):
        return True
    return state.policy_digest != digest(session.best_policy(tip) if tip else session.operator_policy())
