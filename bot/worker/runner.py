"""Take one due job at a time: lease it, run it, and record how it ended."""

import logging
import random
import threading
import time
from collections import Counter as Tally
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

from msgspec import Struct
from prometheus_client import Counter, Histogram

from bot.basics.errors import StopboxError, UnavailableError
from bot.basics.logs import log_context
from bot.basics.refs import Job
from bot.forges.errors import ConflictError, NotFoundError
from bot.store.database import Store
from bot.store.jobs import Lease
from bot.worker.budget import CrowdedOutError, DiedError, EndedError, RanOutError
from bot.workflows.failures import give_up, hold_check, report_failure
from bot.workflows.session import Services

FAILURES_BEFORE_REPORT = 7
"""Failures in a row, over about a minute, after which an outage is worth a word."""
LONGEST_RUN_SECONDS = 1800

_FAILURES_BEFORE_HOLD = 2
_LONGEST_BLIP_SECONDS = 10
_LONGEST_GREEN_SECONDS = 30
"""The longest wait for another try while a check may be green that should not be."""
_LONGEST_BACK_OFF_SECONDS = 300
_LONGEST_RATE_LIMIT_SECONDS = 3600
_NOT_FOUND_LIMIT = 12
_MOST_DEATHS = 3
_DIED_TOO_OFTEN = f"crashed {_MOST_DEATHS} times, perhaps for lack of memory"
_BUCKETS = (0.01, 0.05, 0.25, 1, 2.5, 10, 30, 120, 600)
_RUNS = Counter("stopbox_job_runs", "Runs of jobs, by how they ended.", ["kind", "outcome"])
_RUN_TIME = Histogram("stopbox_job_run_seconds", "How long a run took.", ["kind"], buckets=_BUCKETS)
_WAIT_TIME = Histogram("stopbox_job_wait_seconds", "From due to started.", ["kind"], buckets=_BUCKETS)
_log = logging.getLogger(__name__)

RunJob = Callable[[Job, Callable[[], None]], None]
"""Does a job, and calls its second argument before each write to a forge."""


@dataclass(frozen=True)
class Reporting:
    """How people learn that a job came to no result: the functions of `workflows/failures.py`."""

    report: Callable[[Job, str], None]
    hold: Callable[[Job, str], None]
    give_up: Callable[[Job, str, str | None, bool], None]

    @classmethod
    def through(cls, call: Callable[..., None]) -> Self:
        """`call` takes a function and all of its arguments but the services."""
        return cls(partial(call, report_failure), partial(call, hold_check), partial(call, give_up))

    @classmethod
    def in_process(cls, services: Services) -> Self:
        return cls.through(lambda function, *arguments: function(services, *arguments))


class CrashedError(StopboxError):
    """An unexpected exception, without its text."""

    @classmethod
    def of(cls, error: Exception) -> Self:
        return cls(f"an internal error ({type(error).__name__})")


class LeaseLostError(BaseException):
    """The job has passed to another worker. Like a cancellation, it must get past every `except Exception`."""


class Runner:
    """Shared by a process's `threads`, of which no one repository gets all."""

    def __init__(
        self,
        store: Store,
        run: RunJob,
        reporting: Reporting,
        *,
        lease_seconds: float = 30,
        threads: int = 1,
        not_now: Callable[[], Collection[Job]] = tuple,
    ) -> None:
        self.lease_seconds = lease_seconds
        self.threads = threads
        self._store = store
        self._run = run
        self._reporting = reporting
        self._not_now = not_now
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
            lease = self._store.jobs.claim(self.lease_seconds, after=self._last, avoid=greedy, skip=self._not_now())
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
            if time.monotonic() - started < LONGEST_RUN_SECONDS:
                self._store.jobs.renew(lease, self.lease_seconds)

    def is_idle(self) -> bool:
        with self._lock:
            return not self._started

    def hand_back(self) -> None:
        """Free the running jobs for another worker. Each run stops before its next write."""
        for lease in self._started.copy():
            self._hand_back(lease)
            _log.warning("job handed back", extra=_log_fields(lease))

    def _hand_back(self, lease: Lease) -> None:
        # A write that is under way may yet land. A worker that ran the job before then would make it a second time.
        self._store.jobs.hand_back(lease, rest=max(self._writing_until.get(lease, 0) - time.monotonic(), 0))

    def _attempt(self, lease: Lease) -> str:
        try:
            if lease.deaths >= _MOST_DEATHS:
                raise RanOutError(_DIED_TOO_OFTEN)
            self._run(lease.job, partial(self._check, lease))
        except LeaseLostError:
            return "lease-lost"
        except CrowdedOutError as error:
            if self._has_time(lease):
                self._hold(lease, str(error))
                self._hand_back(lease)
            return "put-off"
        except EndedError as error:
            return self._ended(lease, error)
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

    def _ended(self, lease: Lease, error: EndedError) -> str:
        if not self._has_time(lease):
            return "lease-lost"
        died = isinstance(error, DiedError)
        if died and lease.deaths + 1 < _MOST_DEATHS:
            # The kernel or an operator can kill a process through no fault of its job's.
            _log.error("job's process died", extra={"deaths": lease.deaths + 1})
            self._hold(lease, "its last review crashed")
            self._store.jobs.fail(lease, back_off=1, died=True)
            return "died"
        cause = _DIED_TOO_OFTEN if died else str(error)
        _log.error("job ran out", extra={"reason": cause})
        try:
            self._give_up(lease.job, cause, error.commit)
        except Exception as failure:
            return self._failed(lease, failure, died=died)
        self._store.jobs.finish(lease)
        return "ran-out"

    def _give_up(self, job: Job, cause: str, commit: str | None) -> None:
        try:
            self._reporting.give_up(job, cause, commit, True)
        except EndedError:  # Then it is the repository's policy that cannot be read within the budget.
            self._reporting.give_up(job, cause, commit, False)

    def _failed(self, lease: Lease, error: Exception, *, died: bool = False) -> str:
        failures = lease.failures + 1
        treat = _retry_plan(error, failures)
        level = logging.ERROR if treat.outcome == "crashed" else logging.WARNING
        _log.log(level, "job failed", exc_info=error, extra={"failures": failures})
        if not self._has_time(lease):
            return "lease-lost"
        back_off, at_least = treat.back_off, treat.at_least
        if not self._is_shown(lease, treat, str(error), failures):
            back_off, at_least = min(back_off, _LONGEST_GREEN_SECONDS), min(at_least, _LONGEST_GREEN_SECONDS)
        if treat.outcome == "gone":
            self._drop(lease)
        else:
            self._store.jobs.fail(lease, back_off=back_off, at_least=at_least, died=died)
        return treat.outcome

    def _is_shown(self, lease: Lease, treat: "_RetryPlan", reason: str, failures: int) -> bool:
        """Tells the forge what is due. False if a check may still be green."""
        if treat.report and (lease.reported or self._tell(lease, treat.report)):
            return True
        if treat.report:
            return self._hold(lease, treat.report)
        is_blip = failures < _FAILURES_BEFORE_HOLD and treat.at_least <= _LONGEST_BLIP_SECONDS
        return not is_blip and self._hold(lease, reason)

    def _tell(self, lease: Lease, reason: str) -> bool:
        try:
            self._reporting.report(lease.job, reason)
        except Exception as error:
            _log.warning("failure not reported", exc_info=error)
            return False
        self._store.jobs.note_reported(lease)
        return True

    def _hold(self, lease: Lease, reason: str) -> bool:
        try:
            self._reporting.hold(lease.job, reason)
        except Exception as error:
            _log.warning("check not held", exc_info=error)
            return False
        return True

    def _drop(self, lease: Lease) -> None:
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
    if isinstance(error, CrashedError):
        return _RetryPlan("crashed", back_off, str(error))
    if isinstance(error, StopboxError):
        return _RetryPlan("refused", back_off, str(error))
    return _RetryPlan("crashed", back_off, str(CrashedError.of(error)))
