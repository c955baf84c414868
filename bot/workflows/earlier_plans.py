"""What the plans of a workspace showed before a change, so that a loss which was there already is not blamed on it."""

from datetime import timedelta

from bot.basics.refs import PullRef
from bot.records.evidence import Evidence
from bot.review.facts import Facts, by_workspace
from bot.terraform.plans.model import Change
from bot.workflows.session import Session
from bot.workspaces.workspace import Target

LATELY = timedelta(days=30)


def earlier_losses(session: Session, pull: PullRef, facts: Facts) -> dict[str, frozenset[Change]]:
    """Those in each changed workspace's last plan before this pull request was opened, unless that one was applied."""
    has_loss = any(item.plan and item.plan.destroys for item in facts.evidence)
    if not (has_loss and facts.changed_workspaces and facts.timeline and facts.policy.names_every_loss):
        return {}
    opened_at = facts.timeline.opened_at
    earlier = (
        item
        for item in session.store.evidence.since(pull.repo, opened_at - LATELY)
        if item.at <= opened_at and item.pull != pull.number and item.kind != "health" and item.target != Target()
    )
    found = by_workspace((item for item in earlier if item.counted and not item.from_fork), facts.changed_workspaces)
    last = {id_: own[-1] for id_, own in found.items()}
    return {
        id_: frozenset(change.loss for change in item.plan.changes if change.destroys)
        for id_, item in last.items()
        if item.plan and _is_of_ordinary_work(session, pull, item)
    }


def _is_of_ordinary_work(session: Session, pull: PullRef, plan: Evidence) -> bool:
    """An earlier try at the same bump shows the same loss, and must not excuse it."""
    state = session.store.pulls.get(PullRef(pull.repo, plan.pull)) if plan.pull else None
    if state is None or state.watched or state.gated or state.comment_id:
        return False
    return not session.store.rollouts.for_pull(state.ref)
