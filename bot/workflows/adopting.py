"""Has pull requests that were merged before Stopbox was installed looked at, so that their rollouts begin."""

from datetime import timedelta

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import Job, PullRef
from bot.forges.model import Pull
from bot.workflows.session import Session


def merges_to_adopt(session: Session, within: timedelta) -> list[Pull]:
    """Oldest first, so that a rollout is live by the time of a later pull request that holds its applies."""
    tip = session.tip(session.repo.default_branch)
    if (session.policy_at(tip) if tip else session.operator_policy()).mode == "off":
        raise InputError("Its `mode` is `off`, so Stopbox follows nothing there. `observe` follows and writes nothing.")
    pulls = session.repository.merged_pulls(session.now - within)
    return sorted(pulls, key=lambda pull: (pull.merged_at or pull.updated_at, pull.ref.number))


def mark_for_adoption(session: Session, pull: PullRef) -> Job:
    state = session.store.pulls.get(pull)
    if state and state.merged and not session.store.rollouts.for_pull(pull):
        # It may have been merged while the mode was `off`, or before its recipe was written.
        session.store.pulls.save(replace(state, merged=False))
    job = Job.for_pull(pull)
    session.store.jobs.mark(job)
    return job
