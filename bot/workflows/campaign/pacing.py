"""Keeps a campaign within half of the forge's limits. The other half is for checks."""

from bisect import insort
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypeVar

from bot.basics.errors import UnavailableError
from bot.forges.protocol import Forge

T = TypeVar("T")
Wait = Callable[[float, str], None]
"""Sleeps for so many seconds, and tells the person why."""

RESERVE = 0.5
_LOOK_AGAIN_SECONDS = 60
_RETRY_SECONDS = (2, 10, 30)


def usual_pace(forge: Forge) -> int:
    """Pull requests an hour. GitHub takes 500 writes an hour and one needs five; GitLab takes 60 notes a minute."""
    return 50 if forge.name == "github" else 180


class Pacer:
    def __init__(self, forge: Forge, per_hour: int, now: Callable[[], datetime], wait: Wait) -> None:
        self._forge = forge
        self._now = now
        self._wait = wait
        self._limits = ((timedelta(hours=1), per_hour), (timedelta(minutes=1), max(1, per_hour // 6)))
        self._opened: list[datetime] = []

    def is_short(self) -> bool:
        return (left := self._forge.quota_left()) is not None and left < RESERVE

    def spare_quota(self, probe: Callable[[], object]) -> None:
        """The forge tells what is left only in a reply, so `probe` makes one cheap call after each wait."""
        while (left := self._forge.quota_left()) is not None and left < RESERVE:
            self._wait(_LOOK_AGAIN_SECONDS, f"the {left:.0%} that is left of the rate limit is kept for checks")
            probe()

    def note_opened(self, at: datetime) -> None:
        insort(self._opened, at)

    def await_turn(self) -> None:
        """Waits until one more pull request may be opened."""
        now = self._now()
        turns = [self._opened[-most] + window for window, most in self._limits if len(self._opened) >= most]
        if (seconds := (max(turns, default=now) - now).total_seconds()) > 0:
            self._wait(seconds, "pacing writes, so that checks keep their share")

    def patiently(self, step: Callable[[], T]) -> T:
        """Tries again after an outage or a rate limit. The step must be safe to repeat."""
        for seconds in _RETRY_SECONDS:
            try:
                return step()
            except UnavailableError as error:
                self._wait(error.retry_after or seconds, str(error))
        return step()
