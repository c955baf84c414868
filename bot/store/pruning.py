"""Delete old rows, but none that a rollout or an open pull request needs."""

from datetime import timedelta

from sqlalchemy import ColumnElement, Delete, Table, and_, delete, exists, or_

from bot.store.connection import Database
from bot.store.tables import evidence, notices, overrides, pulls, pushes, rollouts, uploads, vaulted

_UPLOAD_SECONDS = timedelta(days=7).total_seconds()


def prune(database: Database, keep: timedelta) -> int:
    """Returns how many rows went. Rollouts always stay, so that none can start a second time."""
    return sum(database.change(statement) for statement in _deletions(database.clock, keep.total_seconds()))


def _deletions(now: ColumnElement[float], keep: float) -> list[Delete]:
    def is_spent(table: Table) -> ColumnElement[bool]:
        # A live rollout also reads what other pull requests applied around and after its merge.
        in_its_time = and_(rollouts.c.live, rollouts.c.repo == table.c.repo, rollouts.c.merged_at - keep <= table.c.at)
        return and_(
            table.c.at < now - keep,
            ~exists().where(rollouts.c.pull == table.c.pull),
            ~exists().where(in_its_time),
        )

    may_be_of_live_rollout = exists().where(rollouts.c.live, rollouts.c.merged_at <= notices.c.at)
    return [
        delete(pulls).where(~pulls.c.open, is_spent(pulls)),
        *(
            delete(table).where(is_spent(table), ~exists().where(pulls.c.pull == table.c.pull))
            for table in (pushes, evidence, overrides)
        ),
        delete(uploads).where(
            uploads.c.at < now - _UPLOAD_SECONDS, or_(uploads.c.answer.is_not(None), uploads.c.at < now - keep)
        ),
        delete(notices).where(notices.c.at < now - keep, ~may_be_of_live_rollout),
        delete(vaulted).where(vaulted.c.expires_at <= now),
    ]
