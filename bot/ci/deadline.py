"""Trying again, less and less often, up to a limit."""

import time
from collections.abc import Callable, Iterator

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 5.0


class Deadline:
    """One limit for all that a command waits for."""

    def __init__(
        self,
        seconds: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.seconds = seconds
        self._clock = clock
        self._sleep = sleep
        self._started = clock()

    @property
    def spent(self) -> float:
        return self._clock() - self._started

    def attempts(self) -> Iterator[None]:
        """Yields at once, even past the limit, and then after each pause until the limit."""
        yield
        pause = _FIRST_PAUSE
        while (left := self.seconds - self.spent) > 0:
            self._sleep(min(pause, left))
            pause = min(pause * 2, _LONGEST_PAUSE)
            yield
