"""Runs each job in a long-lived process, and ends that process when the job outgrows its budget.

The worker's thread only watches from outside, so nothing that a job does can stop it, not even holding the GIL.
"""

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Protocol

import psutil
from cachetools.func import ttl_cache

from bot.basics.errors import StopboxError, UnavailableError
from bot.basics.logs import current_log_context, log_context
from bot.basics.optional_work import metered
from bot.basics.refs import Job, RepoRef
from bot.forges.errors import ConflictError, NotFoundError
from bot.worker.budget import Budget, DiedError, LongRuns, RanOutError
from bot.worker.forking import ForkServer
from bot.worker.runner import LONGEST_RUN_SECONDS, CrashedError
from bot.workflows.jobs import run_job
from bot.workflows.session import Services

_WATCH_SECONDS = 0.05
_MEGABYTE = 2**20
_log = logging.getLogger(__name__)


class Secrets(Protocol):
    """The worker keeps them fresh, and hands them on with each job."""

    def current_secrets(self) -> Mapping[str, Any]: ...

    def adopt_secrets(self, secrets: Mapping[str, Any]) -> None: ...


class Files(Protocol):
    """The operator's. Only the worker knows the last good ones, so it hands them to each process that lacks them."""

    def current_files(self) -> Any: ...

    def adopt_files(self, files: Any) -> None: ...


class JobProcesses:
    """Safe to share between threads. It has as many processes as it has had calls at once."""

    def __init__(self, services: Services, secrets: Secrets, files: Files, budget: Budget, long_runs: LongRuns) -> None:
        self._services = services
        self._secrets = secrets
        self._files = files
        self._budget = budget
        self._long_runs = long_runs
        self._lock = threading.Lock()
        self._idle: list[_Process] = []

    def start(self) -> None:
        self._forks = ForkServer(self._answer_calls)

    def stop(self) -> None:
        self._forks.close()

    def run(self, job: Job, check_lease: Callable[[], None]) -> None:
        self._long_runs.begin(job)
        try:
            self._call(job, None, check_lease, partial(self._long_runs.admit, job))
        finally:
            self._long_runs.end(job)

    def call(self, function: Callable[..., None], job: Job, *arguments: object) -> None:
        """`function(services, job, *arguments)`, under a budget of its own."""
        self._call(job, (function, arguments), lambda: None, lambda: None)

    def _call(self, job: Job, call: object, check_lease: Callable[[], None], is_long: Callable[[], None]) -> None:
        process = self._take(job.repo)
        try:
            files = self._files.current_files()
            new_files, process.files = None if files == process.files else files, files
            request = (job, call, current_log_context(), self._secrets.current_secrets(), new_files)
            error = self._watch(process, request, check_lease, is_long)
        except BaseException:
            process.end()
            raise
        self._put_back(process, job.repo)
        if error:
            raise error

    def _watch(
        self, process: "_Process", request: object, check_lease: Callable[[], None], is_long: Callable[[], None]
    ) -> StopboxError | None:
        """The job's own error, if it ended with one."""
        budget, commit, deadline = self._budget, None, time.monotonic() + LONGEST_RUN_SECONDS
        try:
            before = process.cpu_seconds()
            process.line.send(request)
            while time.monotonic() < deadline:
                match process.line.recv() if process.line.poll(_WATCH_SECONDS) else None:
                    case ("ended", StopboxError() | None as error):
                        return error
                    case ("reading", str() as read):
                        commit = read
                    case ("check lease",):
                        process.line.send(_outage_of(check_lease))
                seconds = process.cpu_seconds() - before
                if seconds > budget.seconds:
                    raise RanOutError(f"ran out of time ({budget.seconds:g} s)", commit)
                if process.megabytes() > budget.megabytes:
                    raise RanOutError(f"ran out of memory ({budget.megabytes} MB)", commit)
                if seconds > self._long_runs.after_seconds:
                    is_long()
        except (EOFError, OSError, psutil.NoSuchProcess):
            raise DiedError("crashed", commit) from None
        raise UnavailableError(f"it was still waiting after {LONGEST_RUN_SECONDS // 60} minutes")

    def _take(self, repo: RepoRef | None) -> "_Process":
        """The one with the warmest caches: the last to work on that repository, or else the last to work at all."""
        with self._lock:
            while self._idle:
                process = max(reversed(self._idle), key=lambda one: one.last_repo == repo)
                self._idle.remove(process)
                if not process.line.poll():
                    return process
                process.end()  # It died while it was idle, through no job's fault.
        return _Process(self._forks.start_process())

    def _put_back(self, process: "_Process", repo: RepoRef | None) -> None:
        with suppress(psutil.NoSuchProcess):
            # What one job leaves behind must not use up the next one's budget.
            if process.megabytes() <= self._budget.megabytes / 2:
                process.last_repo = repo
                with self._lock:
                    self._idle.append(process)
                return
        process.end()

    def _answer_calls(self, line: Connection) -> None:
        """The life of a job process."""
        os.nice(5)  # With every core busy, requests go first.
        with suppress(EOFError, ConnectionError):
            line.send(os.getpid())
            while True:
                job, call, fields, secrets, files = line.recv()
                self._secrets.adopt_secrets(secrets)
                if files:
                    self._files.adopt_files(files)
                # Should the worker and its fork server be killed together, the kernel ends a job that spins.
                signal.setitimer(signal.ITIMER_PROF, 2 * self._budget.seconds + 10)
                with log_context(**fields), metered(_meter(self._budget)):
                    line.send(("ended", self._answer(line, job, call)))

    def _answer(self, line: Connection, job: Job, call: Any) -> StopboxError | None:
        """An error is sent as its kind and its safe text. Its frames can be logged only here."""

        def check_lease() -> None:
            line.send(("check lease",))
            if outage := line.recv():
                raise outage

        try:
            if call:
                function, arguments = call
                function(self._services, job, *arguments)
            else:
                run_job(self._services, job, check_lease, lambda commit: line.send(("reading", commit)))
        except UnavailableError as error:
            return UnavailableError(str(error), retry_after=error.retry_after)
        except StopboxError as error:
            kind = next(kind for kind in (NotFoundError, ConflictError, StopboxError) if isinstance(error, kind))
            return kind(str(error))
        except Exception as error:
            _log.error("job crashed", exc_info=error)
            return CrashedError.of(error)
        return None


class _Process:
    def __init__(self, line: Connection) -> None:
        self.line = line
        self.last_repo: RepoRef | None = None
        self.files: object = None
        try:
            self._process = psutil.Process(line.recv())
        except (EOFError, OSError, psutil.NoSuchProcess):
            raise UnavailableError("no process could be started for it") from None

    def cpu_seconds(self) -> float:
        times = self._process.cpu_times()
        return times.user + times.system

    def megabytes(self) -> float:
        return self._process.memory_info().rss / _MEGABYTE

    def end(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._process.kill()
        self.line.close()


def _meter(budget: Budget) -> Callable[[], float]:
    """The share of its budget that the job which begins now has used, as the worker would measure it."""
    process, began = psutil.Process(), time.process_time()

    @ttl_cache(1, _WATCH_SECONDS)
    def share_used() -> float:
        megabytes = process.memory_info().rss / _MEGABYTE
        return max((time.process_time() - began) / budget.seconds, megabytes / budget.megabytes)

    return share_used


def _outage_of(check_lease: Callable[[], None]) -> UnavailableError | None:
    """The job hears of an outage of the store, as it would in this process. A lost lease ends it."""
    try:
        check_lease()
    except UnavailableError as error:
        return error
    return None
