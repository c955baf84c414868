"""GitHub's rate limits, by the sandbox's clock."""

import math
import time
from dataclasses import dataclass

from bot.sandbox.clock import Clock
from bot.sandbox.github.state import Caller, Limits
from bot.sandbox.routing import HttpError, Reply


@dataclass
class _Window:
    ends: float = 0
    used: int = 0


def secondary_limit(seconds: float) -> Reply:
    return Reply(
        {"message": "You have exceeded a secondary rate limit."}, 403, {"Retry-After": str(math.ceil(seconds))}
    )


class Quota:
    def __init__(self, limits: Limits, clock: Clock) -> None:
        self._limits = limits
        self._clock = clock
        self._windows: dict[tuple[Caller, str], _Window] = {}

    def spend(self, caller: Caller, resource: str, *, is_write: bool) -> dict[str, str]:
        """Raises past a limit, and otherwise gives the reply's headers."""
        if is_write and self._limits.writes_per_minute:
            used, wait = self._count(caller, "writes", 60)
            if used > self._limits.writes_per_minute:
                error = HttpError(403, "")
                error.reply = secondary_limit(wait)
                raise error
        if (limit := self._limits.calls_per_hour) is None:
            return {}
        used, wait = self._count(caller, resource, 3600)
        headers = {
            "X-RateLimit-Resource": resource,
            "X-RateLimit-Limit": str(limit),
            "X-RateLimit-Remaining": str(max(limit - used, 0)),
            "X-RateLimit-Reset": str(int(time.time() + wait)),
        }
        if used > limit:
            error = HttpError(403, "API rate limit exceeded")
            error.reply.headers = headers
            raise error
        return headers

    def _count(self, caller: Caller, what: str, seconds: int) -> tuple[int, float]:
        now, window = self._clock.now().timestamp(), self._windows.setdefault((caller, what), _Window())
        if now >= window.ends:
            window.ends, window.used = now + seconds, 0
        window.used += 1
        return window.used, window.ends - now
