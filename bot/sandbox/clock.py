"""The sandbox's time."""

from datetime import UTC, datetime, timedelta


class Clock:
    """Follows real time, and can be put ahead of it."""

    def __init__(self) -> None:
        self._ahead = timedelta()
        self._last = datetime.min.replace(tzinfo=UTC)
        self.step = timedelta(seconds=1)
        """The least time between two actions. GitHub tells time in whole seconds, which would hide their order."""

    def now(self) -> datetime:
        return datetime.now(UTC) + self._ahead

    def advance(self, seconds: float = 0, *, minutes: float = 0, hours: float = 0, days: float = 0) -> None:
        self._ahead += timedelta(seconds=seconds, minutes=minutes, hours=hours, days=days)

    def stamp(self) -> datetime:
        """The time of an action, in whole seconds."""
        self._ahead += max(self._last + self.step - self.now(), timedelta())
        self._last = self.now().replace(microsecond=0)
        return self._last
