"""A row for each job that needs to run. It holds the truth: a lease, and how often it was enqueued (`marks`)."""

import secrets
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Double, and_, bindparam, case, delete, func, or_, select, update

from bot.basics.refs import Job, RepoRef
from bot.store.connection import Database, encode
from bot.store.tables import jobs

_RELEASED = {"holder": None, "leased_until": 0}


class Lease(Struct, frozen=True):
    """The sole right to run a job, until it expires."""

    job: Job
    holder: str
    marks: int
    """How often the job had been enqueued when this run began."""
    failures: int
    """Runs that have failed since the last one that finished."""
    deaths: int
    """Runs whose worker or process vanished, since the last one that finished."""
    reported: bool
    """Whether the pull request has been told of a failure since the job was last enqueued."""
    waited: float
    delivery: str | None


class Backlog(Struct, frozen=True):
    due: int
    running: int
    failing: int
    oldest_due_seconds: float


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.on_enqueue: Callable[[float], None] = lambda delay: None
        """Called with the delay once an enqueued job or a retry is durable, to wake a worker."""
        now = database.clock
        self._free = and_(jobs.c.due_at <= now, jobs.c.not_before <= now, jobs.c.leased_until <= now)
        due = now + bindparam("delay", type_=Double)
        insert = database.insert(jobs).values(
            marks=1, due_at=due, not_before=0, leased_until=0, failures=0, deaths=0, reported_marks=0
        )
        self._enqueue = insert.on_conflict_do_update(
            index_elements=[jobs.c.key],
            set_={
                "marks": jobs.c.marks + 1,
                "delivery": func.coalesce(insert.excluded.delivery, jobs.c.delivery),
                "due_at": _earlier(jobs.c.due_at, insert.excluded.due_at),
                "again_at": _earlier(jobs.c.again_at, insert.excluded.due_at),
            },
        )

    def enqueue(self, job: Job, delay: float = 0) -> None:
        """Ask for a run in `delay` seconds. Requests add up to one run, at the earliest time that any asked for."""
        self.enqueue_all([job], delay)

    def enqueue_all(self, wanted: Iterable[Job], delay: float = 0) -> None:
        if rows := [_row(job, delay) for job in sorted(set(wanted), key=_key)]:
            with self._database.writing() as connection:
                connection.execute(self._enqueue, rows)
            self._database.once_committed(lambda: self.on_enqueue(delay))

    def enqueue_in(self, connection: Connection, wanted: Mapping[Job, str | None]) -> None:
        """Each job comes with the id of the delivery that asks for it. The caller calls `on_enqueue` once committed."""
        if wanted:
            # In one order everywhere, so that two transactions cannot wait for each other.
            connection.execute(self._enqueue, [_row(job, 0, wanted[job]) for job in sorted(wanted, key=_key)])

    def spread(self, delays: Mapping[Job, float]) -> None:
        """Enqueue jobs, each with its own delay. One that is backing off keeps its time."""
        backing_off = self._database.values(select(jobs.c.value).where(jobs.c.failures > 0), Job)
        new = sorted(delays.keys() - set(backing_off), key=_key)
        if new:
            with self._database.writing() as connection:
                connection.execute(self._enqueue, [_row(job, delays[job]) for job in new])

    def claim(
        self, seconds: float, *, after: Job | None = None, avoid: Collection[Job] = (), skip: Collection[Job] = ()
    ) -> Lease | None:
        """Lease a due job that is not in `skip`.

        Repositories take turns, from the one that follows `after`'s; `avoid`'s are left out.
        """
        query = select(jobs.c.value).where(self._free).order_by(jobs.c.repo, jobs.c.due_at).limit(1)
        if avoid:
            query = query.where(jobs.c.repo.not_in([_repo(job) for job in avoid]))
        if skip:
            query = query.where(jobs.c.key.not_in([_key(job) for job in skip]))
        while True:
            job = self._database.value(query.where(jobs.c.repo > _repo(after)), Job) if after else None
            job = job or self._database.value(query, Job)
            if job is None:
                return None
            if lease := self._take(job, seconds):
                return lease

    def _take(self, job: Job, seconds: float) -> Lease | None:
        now = self._database.clock
        statement = (
            update(jobs)
            .where(jobs.c.key == _key(job), self._free)
            .values(
                holder=secrets.token_hex(16),
                leased_until=now + seconds,
                again_at=None,
                deaths=jobs.c.deaths + case((jobs.c.holder.is_not(None), 1), else_=0),
            )
            .returning(jobs)
        )
        with self._database.writing() as connection:
            row = connection.execute(statement).first()
        if row is None:
            return None
        waited = row.leased_until - seconds - max(row.due_at, row.not_before)
        reported = row.reported_marks == row.marks
        return Lease(job, row.holder, row.marks, row.failures, row.deaths, reported, waited, row.delivery)

    def renew(self, lease: Lease, seconds: float) -> bool:
        """False when the job has passed to another worker."""
        return self._update(lease, leased_until=self._database.clock + seconds)

    def holds(self, lease: Lease, at_least: float) -> bool:
        """Whether the lease has `at_least` so many seconds left."""
        query = select(jobs.c.marks).where(_held(lease), jobs.c.leased_until > self._database.clock + at_least)
        return self._database.scalar(query) is not None

    def finish(self, lease: Lease) -> None:
        """The job is gone, unless it was enqueued while it ran."""
        if not self._database.change(delete(jobs).where(_held(lease), jobs.c.marks == lease.marks)):
            self._update(lease, **_RELEASED, due_at=jobs.c.again_at, failures=0, deaths=0, reported_marks=0)

    def fail(self, lease: Lease, *, back_off: float, at_least: float = 0, died: bool = False) -> None:
        """Try again after `back_off`, or when next enqueued; but in no case for `at_least` so many seconds."""
        now = self._database.clock
        due = _earlier(jobs.c.again_at, now + back_off)
        counts = {"deaths": jobs.c.deaths + 1} if died else {"failures": jobs.c.failures + 1}
        self._update(lease, **_RELEASED, due_at=due, not_before=now + at_least, **counts)
        self.on_enqueue(max(back_off, at_least))

    def hand_back(self, lease: Lease, *, rest: float = 0) -> None:
        """Nobody takes it for `rest` seconds."""
        self._update(lease, **_RELEASED, not_before=self._database.clock + rest)

    def note_reported(self, lease: Lease) -> None:
        self._update(lease, reported_marks=lease.marks)

    def outstanding(self, job: Job) -> bool:
        """Whether the job is due, running or to be tried again. One that is merely delayed does not count."""
        is_due = or_(jobs.c.due_at <= self._database.clock, jobs.c.failures > 0)
        return self._database.scalar(select(jobs.c.marks).where(jobs.c.key == _key(job), is_due)) is not None

    def waiting(self, repo: RepoRef | None = None) -> list[Job]:
        """Every job that is due, delayed or running, earliest first."""
        query = select(jobs.c.value).order_by(jobs.c.due_at)
        return self._database.values(query.where(jobs.c.repo == str(repo)) if repo else query, Job)

    def backlog(self) -> Backlog:
        now = self._database.clock
        due_since = case((jobs.c.not_before > jobs.c.due_at, jobs.c.not_before), else_=jobs.c.due_at)
        query = select(
            func.count().filter(self._free),
            func.count().filter(jobs.c.leased_until > now),
            func.count().filter(jobs.c.failures + jobs.c.deaths > 1),
            func.coalesce(now - func.min(due_since).filter(self._free), 0.0),
        )
        with self._database.reading() as connection:
            return Backlog(*connection.execute(query).one())

    def _update(self, lease: Lease, **values: object) -> bool:
        return self._database.change(update(jobs).where(_held(lease)).values(values)) > 0


def _key(job: Job) -> str:
    return f"{job.kind} {_repo(job)} {job.subject}"


def _repo(job: Job) -> str:
    return str(job.repo or "")


def _row(job: Job, delay: float, delivery: str | None = None) -> dict[str, object]:
    return {"key": _key(job), "repo": _repo(job), "value": encode(job), "delay": delay, "delivery": delivery}


def _held(lease: Lease) -> ColumnElement[bool]:
    return and_(jobs.c.key == _key(lease.job), jobs.c.holder == lease.holder)


def _earlier(time_or_null: ColumnElement[Any], time: ColumnElement[Any]) -> ColumnElement[Any]:
    return case((time_or_null < time, time_or_null), else_=time)
