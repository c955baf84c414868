"""Gathers the earlier changes that a pull request's workspaces may not have applied yet."""

from collections.abc import Iterator, Sequence

from bot.review.facts import LiveRollout, PullRequestCode
from bot.workflows.record import RecordedPull
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Target, match


def live_rollouts(
    session: Session, recorded: RecordedPull, code: PullRequestCode, planned: Sequence[Target]
) -> Iterator[LiveRollout]:
    """The workspaces in live rollouts that the pull request changes in any way, or has planned."""
    diff = recorded.diff
    for stored in recorded.rollouts:
        rollout = RolloutContext(session, stored, recorded.policy, diff.base_tip)
        fitting = (match(target, rollout.workspaces) for target in planned if target != Target())
        has_planned = {fits[0] for fits in fitting if len(fits) == 1}
        for workspace in rollout.workspaces:
            touched = any(reads_any(config, workspace, code.paths) for config in (code.before, code.after))
            if (touched or workspace in has_planned) and not rollout.is_reverted(workspace):
                yield rollout.as_met(workspace, diff.merge_base, recorded.pull.head)
