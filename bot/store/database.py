"""The store: one part for each kind of thing that Stopbox remembers."""

from contextlib import AbstractContextManager
from datetime import datetime, timedelta

from bot.basics.secret import Secret
from bot.store.connection import Clock, Database
from bot.store.deliveries import Deliveries
from bot.store.jobs import Jobs
from bot.store.migrations.upgrade import upgrade
from bot.store.progress import ProgressRows
from bot.store.pruning import prune
from bot.store.records import (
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
from bot.store.tokens import Tokens


class Store:
    """Safe to share between threads. Each call is one transaction, and raises `UnavailableError` in an outage."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.repos = Repos(database)
        self.jobs = Jobs(database)
        self.timers = Timers(database)
        self.pulls = Pulls(database)
        self.pushes = Pushes(database)
        self.deliveries = Deliveries(database, self.repos, self.pushes, self.jobs)
        self.evidence = EvidenceLog(database)
        self.overrides = Overrides(database)
        self.rollouts = Rollouts(database)
        self.progress = ProgressRows(database)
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
        """One transaction, so that a crash cannot part a write from the marks that follow it. Call no forge inside."""
        return self.database.together()

    def ping(self) -> None:
        """Raises `UnavailableError` unless the tables can be read."""
        self.timers.age("ping")

    def prune(self, keep: timedelta) -> int:
        return prune(self.database, keep)

    def close(self) -> None:
        """Drop the connections. A later call makes new ones."""
        self.database.engine.dispose()
