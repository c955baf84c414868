"""What follows from a failed run: when to try again, and whether to tell the pull request."""

import random
from typing import Literal

from msgspec import Struct

from bot.basics.errors import StopboxError, UnavailableError
from bot.forges.errors import ConflictError, NotFoundError

PATIENCE = 7
"""Failures in a row, over about a minute, after which an outage is worth a word."""

_LONGEST_BACK_OFF_SECONDS = 300
_LONGEST_RATE_LIMIT_SECONDS = 3600
_NOT_FOUND_LIMIT = 12


class WorkerDiedError(StopboxError):
    pass


class Treatment(Struct, frozen=True):
    outcome: Literal["unavailable", "refused", "crashed", "gone"]
    back_off: float
    report: str | None
    at_least: float = 0


def treatment(error: Exception, failures: int) -> Treatment:
    # The jitter keeps the jobs of one outage from all coming back at once.
    back_off = min(2 ** min(failures - 1, 16), _LONGEST_BACK_OFF_SECONDS) * random.uniform(0.8, 1)
    if isinstance(error, UnavailableError | ConflictError):
        asked = error.retry_after if isinstance(error, UnavailableError) else None
        report = str(error) if failures >= PATIENCE else None
        return Treatment("unavailable", back_off, report, min(asked or 0, _LONGEST_RATE_LIMIT_SECONDS))
    if isinstance(error, NotFoundError) and failures >= _NOT_FOUND_LIMIT:
        return Treatment("gone", 0, str(error))
    if isinstance(error, WorkerDiedError):
        return Treatment("crashed", back_off, str(error))
    if isinstance(error, StopboxError):
        return Treatment("refused", back_off, str(error))
    return Treatment("crashed", back_off, f"an internal error ({type(error).__name__})")
