"""The dashboard's rows for the workspaces whose old blocks were adopted."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from msgspec.structs import replace

from bot.basics.refs import NO_PULL
from bot.policy.model import Policy
from bot.records.progress import MAINTAINER, HistoryEntry, Progress
from bot.report.old_blocks import old_blocks_wait_for
from bot.review.rollout_status import RolloutStatus, WorkspaceStatus
from bot.workflows.old_blocks_context import WAIT_FOR_OTHER_ROOTS
from bot.workflows.progress import LONGEST_HISTORY, cleanup_actor
from bot.workflows.session import Session

OLD_BLOCKS = "old-blocks"
"""Stands in the recipe's place."""


def old_blocks_progress(session: Session) -> list[Progress]:
    return [row for row in session.store.progress.in_repo(session.repo.ref) if row.recipe == OLD_BLOCKS]


def save_old_blocks_progress(
    session: Session, policy: Policy, reports: Sequence[RolloutStatus], done: Collection[str]
) -> None:
    """`reports` has one for each root module. `done` has the workspaces that have just been cleaned up."""
    rows = {one.workspace.id: _row(session, policy, report, one) for report in reports for one in report.statuses}
    for row in old_blocks_progress(session):
        if row.workspace not in rows and (row.stage == "cleaned up" or row.workspace in done):
            rows[row.workspace] = replace(row, stage="cleaned up", waiting_for="", since=None, who="", waiting_url=None)
    session.store.progress.replace(session.repo.ref, NO_PULL, [rows[id_] for id_ in sorted(rows)])


def _row(session: Session, policy: Policy, report: RolloutStatus, status: WorkspaceStatus) -> Progress:
    adopted = HistoryEntry(report.rollout.taken[status.workspace.directory].at, "its old blocks were adopted")
    since = adopted.at if status.waiting else report.applied_at + timedelta(hours=policy.cleanup.wait_hours)
    return Progress(
        repo=session.repo.ref,
        repo_path=session.repo.path,
        recipe=OLD_BLOCKS,
        workspace=status.workspace.id,
        stage=report.stage(status),
        team=policy.team,
        waiting_for=old_blocks_wait_for(report, status),
        history=tuple(sorted((adopted, *status.apply.history[-LONGEST_HISTORY:]), key=lambda entry: entry.at)),
        since=None if report.cleanup.number else max(adopted.at, since),
        who=_who_acts(policy, report, status, session.now - adopted.at),
        waiting_url=report.cleanup.url,
        stalled_after_days=policy.stalled_after_days,
    )


def _who_acts(policy: Policy, report: RolloutStatus, status: WorkspaceStatus, since_adoption: timedelta) -> str:
    """Ordinary work brings the plans, so a workspace needs nobody until the others have stopped waiting for it."""
    cleanup = report.cleanup
    if cleanup.number or (cleanup.holds and not cleanup.awaits_other_roots):
        return cleanup_actor(policy)
    return MAINTAINER if status.waiting and since_adoption >= WAIT_FOR_OTHER_ROOTS and cleanup_actor(policy) else ""
