"""What one run of a job may use, and how the long ones are kept from taking every thread."""

import threading
from collections.abc import Collection

from cachetools import TTLCache
from msgspec import Struct

from bot.basics.errors import StopboxError
from bot.basics.refs import Job


class Budget(Struct, frozen=True):
    seconds: float = 30
    """Of CPU time, so that waiting for a forge costs nothing."""
    megabytes: int = 512
    """The resident memory of the job's process."""


class EndedError(StopboxError):
    """A run came to no result. Its text says why, to follow "The review"."""

    def __init__(self, cause: str, commit: str | None = None) -> None:
        super().__init__(cause)
        self.commit = commit
        """What the run had said that it was reading."""


class RanOutError(EndedError):
    pass


class DiedError(EndedError):
    pass


class CrowdedOutError(StopboxError):
    """A run turned out to be long, while the most that may be were running."""


class LongRuns:
    """Admits `most` long runs at once, and remembers the jobs that it turned away. Safe to share between threads."""

    def __init__(self, most: int, *, after_seconds: float = 2) -> None:
        self.after_seconds = after_seconds
        self._most = most
        self._lock = threading.Lock()
        self._running: set[Job] = set()
        # Another worker may run one meanwhile, so they are forgotten in time.
        self._turned_away: TTLCache[Job, None] = TTLCache(500, 600)

    def begin(self, job: Job) -> None:
        """A job that was turned away is long from its start."""
        with self._lock:
            is_known = job in self._turned_away
        if is_known:
            self.admit(job)

    def admit(self, job: Job) -> None:
        with self._lock:
            if job not in self._running and len(self._running) >= self._most:
                self._turned_away[job] = None
                raise CrowdedOutError("it waits for other long reviews to end")
            self._running.add(job)
            self._turned_away.pop(job, None)

    def end(self, job: Job) -> None:
        with self._lock:
            self._running.discard(job)

    def waiting(self) -> Collection[Job]:
        """The jobs that it is no use to start now."""
        with self._lock:
            return list(self._turned_away) if len(self._running) >= self._most else ()
