"""A secret that is read again on a timer, and keeps its last value while its source is down."""

import logging
import threading
import time
from collections.abc import Callable

from msgspec import Struct
from prometheus_client import Counter

_REFRESHES = Counter("stopbox_secret_refreshes", "Readings of secrets, by how they ended.", ["setting", "outcome"])
_log = logging.getLogger(__name__)


class Timing(Struct, frozen=True):
    refresh_seconds: float = 30
    overlap_seconds: float = 3600
    """How long a replaced value is still accepted."""


class Replaced(Struct, frozen=True):
    value: str
    seconds_ago: float


class SecretState(Struct, frozen=True):
    """Its times are of the monotonic clock, which the processes of one machine share."""

    value: str
    current_until: dict[str, float]


class RotatingSecret:
    """Calling it is a `Secret`, and `accepted` is an `AcceptedSecrets`. Making one reads it, or raises."""

    def __init__(
        self,
        name: str,
        read: Callable[[], str],
        timing: Timing,
        replaced: Replaced | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._name = name
        self._read = read
        self._timing = timing
        self._clock = clock
        self._reading = threading.Lock()
        self._value = read()
        self._tried_at = self._confirmed_at = clock()
        self._current_until = {replaced.value: clock() - replaced.seconds_ago} if replaced else {}

    def __call__(self) -> str:
        # A server's timer comes first. A long command has none, and catches up here.
        self.refresh(older_than=2 * self._timing.refresh_seconds)
        return self._value

    def last_read(self) -> str:
        """A `Secret` that never blocks."""
        return self._value

    def accepted(self) -> list[str]:
        current = self._value
        return [current, *(value for value in self._overlapping() if value != current)]

    def state(self) -> SecretState:
        return SecretState(self._value, self._current_until)

    def adopt(self, state: SecretState) -> None:
        """Take what another process has read, in place of reading."""
        self._value, self._current_until = state.value, state.current_until
        self._tried_at = self._confirmed_at = self._clock()

    def refresh(self, older_than: float) -> None:
        if self._clock() - self._tried_at < older_than or not self._reading.acquire(blocking=False):
            return
        try:
            _REFRESHES.labels(self._name, self._take(self._read())).inc()
        except Exception as error:
            _REFRESHES.labels(self._name, "failed").inc()
            _log.warning("secret not refreshed", exc_info=error, extra={"setting": self._name})
        finally:
            self._tried_at = self._clock()
            self._reading.release()

    def _take(self, value: str) -> str:
        rotated = value != self._value
        if rotated:
            # Counting from the last sighting keeps a process forked from an old parent from reviving an old value.
            self._current_until = {**self._overlapping(), self._value: self._confirmed_at}
            self._value = value
            _log.info("secret rotated", extra={"setting": self._name})
        self._confirmed_at = self._clock()
        return "rotated" if rotated else "unchanged"

    def _overlapping(self) -> dict[str, float]:
        earliest = self._clock() - self._timing.overlap_seconds
        return {value: until for value, until in self._current_until.items() if until > earliest}
