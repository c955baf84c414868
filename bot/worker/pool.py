"""A process's worker: huey's threads that run jobs, and the timers that renew leases and run the periodic tasks."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from huey.consumer import Scheduler, Worker

from bot.basics.errors import UnavailableError
from bot.worker.periodic import PeriodicTasks
from bot.worker.processes import JobProcesses
from bot.worker.queue import Queue
from bot.worker.runner import Runner

_SQLITE_POLL_SECONDS = 0.02
_LONGEST_BEAT_SECONDS = 5
_log = logging.getLogger(__name__)


class Pool:
    def __init__(
        self,
        runner: Runner,
        queue: Queue,
        periodic: PeriodicTasks,
        processes: JobProcesses | None = None,
        *,
        stop_seconds: float = 10,
    ) -> None:
        self._processes = processes
        self._runner = runner
        self._queue = queue
        self._periodic = periodic
        self.stop_seconds = stop_seconds
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        self._poll_is_due = threading.Event()

    def start(self) -> None:
        """With `processes` it forks, so it must come before any other thread."""
        if self._processes:
            self._processes.start()
        self._queue.on_wake = self._work
        beat = min(_LONGEST_BEAT_SECONDS, self._runner.lease_seconds / 4, self._periodic.sweep_seconds / 2)
        scheduler = Scheduler(self._queue.huey, self._stopping, interval=1, periodic=False)
        loops: list[Callable[[], None]] = [
            *[self._consume] * self._runner.threads,
            partial(_repeat, scheduler.loop, 0, self._stopping),
            partial(_repeat, self._runner.renew_leases, beat, self._stopped),
            partial(_repeat, self._periodic.run_due, beat, self._stopping),
            partial(_repeat, self._periodic.catch_up, beat, self._stopping),
            # Finds what no task announces: an expired lease, a long delay, and everything while the queue is down.
            partial(_repeat, self._poll_is_due.set, beat, self._stopping),
        ]
        for loop in loops:
            threading.Thread(target=loop, daemon=True).start()
        _log.info("worker started", extra={"threads": self._runner.threads})

    def stop(self) -> None:
        """Take no more jobs. Give those that are running some time to finish, then hand them back."""
        self._stopping.set()
        deadline = time.monotonic() + self.stop_seconds
        while not self._runner.is_idle() and time.monotonic() < deadline:
            time.sleep(0.02)
        self._stopped.set()
        _guarded(self._runner.hand_back)
        if self._processes:
            self._processes.stop()
        self._queue.wake()  # For another worker, in case this one took a task and left its job.
        _log.info("worker stopped")

    def _consume(self) -> None:
        # PostgreSQL and Redis block until there is a task, so on them this is only the pause after an error.
        pause = 1 if self._queue.huey.storage.blocking else _SQLITE_POLL_SECONDS
        worker = Worker(self._queue.huey, self._stopping, default_delay=pause, max_delay=pause, backoff=1)
        while not self._stopping.is_set():
            if self._poll_is_due.is_set():
                self._poll_is_due.clear()
                self._work()
            worker.loop()

    def _work(self) -> None:
        _guarded(self._run_due_jobs)

    def _run_due_jobs(self) -> None:
        while not self._stopping.is_set() and (lease := self._runner.claim()):
            self._queue.wake()  # There may be more, for another thread.
            self._runner.run(lease)


def _repeat(step: Callable[[], object], pause: float, until: threading.Event) -> None:
    while not until.is_set():
        _guarded(step)
        until.wait(pause)


def _guarded(step: Callable[[], object]) -> None:
    """A worker's threads outlive every error, an outage of the database above all."""
    try:
        step()
    except UnavailableError as error:
        _log.warning("worker is waiting", extra={"reason": str(error)})
    except Exception as error:
        _log.error("worker step crashed", exc_info=error)
