"""The store: one part for each kind of thing that Stopbox remembers."""

from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Delete, Table, and_, delete, exists, false, or_

from bot.basics.secret import Secret
from bot.store.connection import Clock, Database
from bot.store.deliveries import Deliveries
from bot.store.jobs import Jobs
from bot.store.migrations.upgrade import upgrade
from bot.store.progress import ProgressRows
from bot.store.records import (
    Campaigns,
    EncryptedBlobs,
    EvidenceLog,
    Notices,
    Overrides,
    Pulls,
    Pushes,
    Rollouts,
    Targets,
    Timers,
    Uploads,
)
from bot.store.repos import Repos
from bot.store.tables import evidence, notices, overrides, pulls, pushes, rollouts, timers, uploads, vaulted
from bot.store.tokens import Tokens

_PING_SECONDS = 2
_UPLOAD_SECONDS = timedelta(days=7).total_seconds()


class Store:
    """Safe to share between threads. Each call is one transaction, and raises `UnavailableError` in an outage."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.progress = ProgressRows(database)
        self.repos = Repos(database, self.progress)
        self.jobs = Jobs(database)
        self.timers = Timers(database)
        self.pulls = Pulls(database)
        self.pushes = Pushes(database)
        self.deliveries = Deliveries(database, self.repos, self.pushes, self.jobs)
        self.evidence = EvidenceLog(database)
        self.overrides = Overrides(database)
        self.rollouts = Rollouts(database)
        self.campaigns = Campaigns(database)
        self.targets = Targets(database)
        self.uploads = Uploads(database, self.jobs)
        self.tokens = Tokens(database)
        self.notices = Notices(database)
        self.encrypted_blobs = EncryptedBlobs(database)

    @classmethod
    def open(cls, url: str | Secret, *, clock: Clock | None = None) -> "Store":
        """Brings the tables up to date. `clock` stands in for the database's own."""
        database = Database(url, clock)
        upgrade(database)
        return cls(database)

    def now(self) -> datetime:
        """The database's clock, in UTC: the one that all replicas agree on."""
        return self.database.now()

    def together(self) -> AbstractContextManager[None]:
        """One transaction, so that a crash cannot part a write from the jobs that it enqueues. Call no forge inside."""
        return self.database.together()

    def ping(self) -> None:
        """Raises `UnavailableError` unless the tables can be read."""
        self.timers.age("ping")

    def ping_writing(self) -> None:
        """Raises `UnavailableError` while they are locked or read-only too. It changes nothing."""
        with self.database.writing(_PING_SECONDS) as connection:
            connection.execute(delete(timers).where(false()))

    def prune(self, keep: timedelta) -> int:
        """Deletes old rows, and says how many. A rollout that began stays, so that it cannot start again."""
        return sum(map(self.database.change, _deletions(self.database.clock, keep.total_seconds())))

    def close(self) -> None:
        """Drop the connections. A later call makes new ones."""
        self.database.engine.dispose()


def _deletions(now: ColumnElement[float], keep: float) -> list[Delete]:
    """None takes a row that a rollout or an open pull request needs."""

    def is_spent(table: Table) -> ColumnElement[bool]:
        # A live rollout also reads what other pull requests applied around and after its merge.
        in_its_time = and_(rollouts.c.live, rollouts.c.repo == table.c.repo, rollouts.c.merged_at - keep <= table.c.at)
        return and_(
            table.c.at < now - keep,
            ~exists().where(rollouts.c.pull == table.c.pull),
            ~exists().where(in_its_time),
        )

    may_be_of_live_rollout = exists().where(rollouts.c.live, rollouts.c.merged_at <= notices.c.at)
    never_began = rollouts.c.value.contains('"ended":"no blocks"') & ~rollouts.c.value.contains('"unplanned":["')
    return [
        delete(rollouts).where(never_began, rollouts.c.merged_at < now - keep),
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
