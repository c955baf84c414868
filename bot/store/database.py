"""The store: one part for each kind of thing that Stopbox remembers."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from sqlalchemy import Connection

from bot.basics.refs import Job, PullRef, Repo, RepoRef
from bot.basics.secret import Secret
from bot.migration.evidence import Push
from bot.store.connection import Clock, Database
from bot.store.evidence import EvidenceLog, Targets
from bot.store.jobs import Jobs
from bot.store.migrations.upgrade import upgrade
from bot.store.once import Notices, Timers
from bot.store.progress import ProgressRows
from bot.store.pruning import prune
from bot.store.pulls import Overrides, Pulls, Pushes
from bot.store.repos import Repos
from bot.store.rollouts import Rollouts
from bot.store.tokens import Tokens
from bot.store.uploads import Uploads
from bot.store.vaulted import Vaulted


class Store:
    """Safe to share between threads. Each call is one transaction, and raises `UnavailableError` in an outage."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self.repos = Repos(database)
        self.jobs = Jobs(database)
        self.timers = Timers(database)
        self.pulls = Pulls(database)
        self.pushes = Pushes(database)
        self.evidence = EvidenceLog(database)
        self.overrides = Overrides(database)
        self.rollouts = Rollouts(database)
        self.progress = ProgressRows(database)
        self.targets = Targets(database)
        self.uploads = Uploads(database, self.jobs)
        self.tokens = Tokens(database)
        self.notices = Notices(database)
        self.vaulted = Vaulted(database)

    @classmethod
    def open(cls, url: str | Secret, *, clock: Clock | None = None) -> "Store":
        """Brings the tables up to date. `clock` stands in for the database's own."""
        database = Database(url, clock)
        upgrade(database)
        return cls(database)

    def now(self) -> datetime:
        """The database's clock, in UTC: the one that all replicas agree on."""
        return self.database.now()

    @contextmanager
    def delivery(self, delivery_id: str | None = None) -> Iterator["Delivery"]:
        """One transaction for all that a webhook brings."""
        with self.database.writing() as connection:
            delivery = Delivery(self, connection)
            yield delivery
            self.jobs.mark_in(connection, delivery.marked, delivery=delivery_id)
        if delivery.marked:
            self.jobs.on_mark(0)

    def ping(self) -> None:
        """Raises `UnavailableError` unless the tables can be read."""
        self.timers.age("ping")

    def prune(self, keep: timedelta) -> int:
        return prune(self.database, keep)

    def close(self) -> None:
        """Drop the connections. A later call makes new ones."""
        self.database.engine.dispose()


class Delivery:
    def __init__(self, store: Store, connection: Connection) -> None:
        self._store = store
        self._connection = connection
        self.marked: set[Job] = set()

    def remember(self, repo: Repo) -> None:
        self._store.repos.remember_in(self._connection, repo)

    def forget(self, repo: RepoRef) -> None:
        self._store.repos.forget_in(self._connection, repo)

    def add_push(self, pull: PullRef, push: Push) -> None:
        self._store.pushes.add_in(self._connection, pull, push)

    def mark(self, job: Job) -> None:
        self.marked.add(job)
