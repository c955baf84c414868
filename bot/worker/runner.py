"""Take one due job at a time: lease it, run it, and record how it ended."""

import logging
import random
import threading
import time
from collections import Counter as Tally
from collections.abc import Callable
from functools import partial
from typing import Literal

from msgspec import Struct
from prometheus_client import Counter, Histogram

from bot.basics.errors import StopboxError, UnavailableError
from bot.basics.logs import log_context
from bot.basics.refs import Job
from bot.forges.errors import ConflictError, NotFoundError
from bot.store.database import Store
from bot.store.jobs import Lease

FAILURES_BEFORE_REPORT = 7
"""Failures in a row, over about a minute, after which an outage is worth a word."""

_LONGEST_BACK_OFF_SECONDS = 300
_LONGEST_RATE_LIMIT_SECONDS = 3600
_NOT_FOUND_LIMIT = 12
_MOST_DEATHS = 3
_LONGEST_RUN_SECONDS = 1800
_BUCKETS = (0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120, 600)
_RUNS = Counter("stopbox_job_runs", "Runs of jobs, by how they ended.", ["kind", "outcome"])
_RUN_TIME = Histogram("stopbox_job_run_seconds", "How long a run took.", ["kind"], buckets=_BUCKETS)
_WAIT_TIME = Histogram("stopbox_job_wait_seconds", "From due to started.", ["kind"], buckets=_BUCKETS)
_log = logging.getLogger(__name__)

RunJob = Callable[[Job, Callable[[], None]], None]
"""Does a job, and calls its second argument before each write to a forge."""
ReportFailure = Callable[[Job, str], None]


class LeaseLostError(BaseException):
    """The job has passed to another worker. Like a cancellation, it must get past every `except Exception`."""


class Runner:
    """Shared by a process's `threads`, of which no one repository gets all."""

    def __init__(
        self, store: Store, run: RunJob, report: ReportFailure, *, lease_seconds: float = 30, threads: int = 1
    ) -> None:
        self.lease_seconds = lease_seconds
        self.threads = threads
        self._store = store
        self._run = run
        self._report = report
        self._lock = threading.Lock()
        self._started: dict[Lease, float] = {}
        self._writing_until: dict[Lease, float] = {}
        self._last: Job | None = None

    def drain(self) -> int:
        """Run jobs in this thread until none is due, and count the runs."""
        runs = 0
        while lease := self.claim():
            self.run(lease)
            runs += 1
        return runs

    def claim(self) -> Lease | None:
        with self._lock:
            busy = Tally(lease.job.repo for lease in self._started)
            greedy = [lease.job for lease in self._started if busy[lease.job.repo] >= self.threads - 1]
            lease = self._store.jobs.claim(self.lease_seconds, after=self._last, avoid=greedy)
            if lease:
                self._last = lease.job
                self._started[lease] = time.monotonic()
            return lease

    def run(self, lease: Lease) -> None:
        job = lease.job
        _WAIT_TIME.labels(job.kind).observe(lease.waited)
        with log_context(**_log_fields(lease)):
            try:
                outcome = self._attempt(lease)
            finally:
                with self._lock:
                    seconds = time.monotonic() - self._started.pop(lease)
                    self._writing_until.pop(lease, None)
            _RUNS.labels(job.kind, outcome).inc()
            _RUN_TIME.labels(job.kind).observe(seconds)
            _log.info("job ran", extra={"outcome": outcome, "seconds": round(seconds, 3)})

    def renew_leases(self) -> None:
        """A run that hangs is left to lose its lease."""
        for lease, started in self._started.copy().items():
            if time.monotonic() - started < _LONGEST_RUN_SECONDS:
                self._store.jobs.renew(lease, self.lease_seconds)

    def is_idle(self) -> bool:
        with self._lock:
            return not self._started

    def hand_back(self) -> None:
        """Free the running jobs for another worker. Each run stops before its next write."""
        for lease in self._started.copy():
            # A write that is under way may yet land. A worker that ran the job before then would make it a second time.
            self._store.jobs.hand_back(lease, rest=max(self._writing_until.get(lease, 0) - time.monotonic(), 0))
            _log.warning("job handed back", extra=_log_fields(lease))

    def _attempt(self, lease: Lease) -> str:
        try:
            if lease.deaths >= _MOST_DEATHS:
                raise _WorkerDiedError(f"its worker died {lease.deaths} times in a row, perhaps for lack of memory")
            self._run(lease.job, partial(self._check, lease))
        except LeaseLostError:
            return "lease-lost"
        except Exception as error:
            return self._failed(lease, error)
        self._store.jobs.finish(lease)
        return "done"

    def _check(self, lease: Lease) -> None:
        self._writing_until[lease] = time.monotonic() + self.lease_seconds / 2
        if not self._has_time(lease):
            raise LeaseLostError

    def _has_time(self, lease: Lease) -> bool:
        """Whether the lease will outlast one call to a forge."""
        jobs = self._store.jobs
        return jobs.holds(lease, at_least=self.lease_seconds / 2) or jobs.renew(lease, self.lease_seconds)

    def _failed(self, lease: Lease, error: Exception) -> str:
        failures = lease.failures + lease.deaths + 1
        treat = _retry_plan(error, failures)
        level = logging.WARNING if isinstance(error, StopboxError) else logging.ERROR
        _log.log(level, "job failed", exc_info=error, extra={"failures": failures})
        if not self._has_time(lease):
            return "lease-lost"
        if treat.report and not lease.reported:
            self._tell(lease, treat.report)
        if treat.outcome == "gone":
            self._give_up(lease)
        else:
            self._store.jobs.fail(lease, back_off=treat.back_off, at_least=treat.at_least)
        return treat.outcome

    def _tell(self, lease: Lease, reason: str) -> None:
        try:
            self._report(lease.job, reason)
        except Exception as error:
            _log.warning("failure not reported", exc_info=error)
        else:
            self._store.jobs.note_reported(lease)

    def _give_up(self, lease: Lease) -> None:
        """A webhook or discovery brings a repository back, should it be there after all."""
        self._store.jobs.finish(lease)
        if lease.job.kind == "repo" and lease.job.repo:
            self._store.repos.forget(lease.job.repo)


def _log_fields(lease: Lease) -> dict[str, object]:
    job = lease.job
    fields: dict[str, object] = {"job": job.kind, "repo": job.repo and str(job.repo), "delivery": lease.delivery}
    if job.kind in ("pull", "queue"):
        return {**fields, "pull": f"{job.repo}#{job.subject.partition(':')[0]}"}
    return {**fields, "subject": job.subject or None}


class _WorkerDiedError(StopboxError):
    pass


class _RetryPlan(Struct, frozen=True):
    outcome: Literal["unavailable", "refused", "crashed", "gone"]
    back_off: float
    report: str | None
    at_least: float = 0


def _retry_plan(error: Exception, failures: int) -> _RetryPlan:
    # The jitter keeps the jobs of one outage from all coming back at once.
    back_off = min(2 ** min(failures - 1, 16), _LONGEST_BACK_OFF_SECONDS) * random.uniform(0.8, 1)
    if isinstance(error, UnavailableError | ConflictError):
        asked = error.retry_after if isinstance(error, UnavailableError) else None
        report = str(error) if failures >= FAILURES_BEFORE_REPORT else None
        return _RetryPlan("unavailable", back_off, report, min(asked or 0, _LONGEST_RATE_LIMIT_SECONDS))
    if isinstance(error, NotFoundError) and failures >= _NOT_FOUND_LIMIT:
        return _RetryPlan("gone", 0, str(error))
    if isinstance(error, _WorkerDiedError):
        return _RetryPlan("crashed", back_off, str(error))
    if isinstance(error, StopboxError):
        return _RetryPlan("refused", back_off, str(error))
    return _RetryPlan("crashed", back_off, f"an internal error ({type(error).__name__})")
