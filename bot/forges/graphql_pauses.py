"""Which GraphQL operations a host does not answer. Each has a slower or less exact way over REST."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from bot.basics.errors import UnavailableError
from bot.forges.errors import ForgeError

PAUSE_SECONDS = 600
MOST_MISSES = 3

_log = logging.getLogger(__name__)


class NoGraphQLError(ForgeError):
    """The host has no GraphQL, or does not know the query. Any repository would get the same answer."""


class GraphQLPauses:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._pauses: dict[str, tuple[float, str]] = {}
        self._misses: Counter[str] = Counter()
        self._lock = threading.Lock()

    @contextmanager
    def asking(self, query: str, *, only_way: bool = False) -> Iterator[None]:
        """Raises `NoGraphQLError` at once while the query's operation is paused.

        `only_way` says that REST cannot tell the same, so that one passing refusal must not pause it.
        """
        operation = query.partition("(")[0].strip()
        until, reason = self._pauses.get(operation, (0.0, ""))
        if time.monotonic() < until:
            raise NoGraphQLError(reason)
        try:
            yield
        except NoGraphQLError as error:
            if not only_way or self._count_miss(operation) >= MOST_MISSES:
                self._pause(operation, str(error))
            raise
        except UnavailableError as error:
            # A proxy that does not pass GraphQL can look like an outage that never ends.
            if error.retry_after is None and self._count_miss(operation) >= MOST_MISSES:
                self._pause(operation, str(error))
            raise
        with self._lock:
            self._pauses.pop(operation, None)
            self._misses.pop(operation, None)

    def _count_miss(self, operation: str) -> int:
        with self._lock:
            self._misses[operation] += 1
            return self._misses[operation]

    def _pause(self, operation: str, reason: str) -> None:
        with self._lock:
            if not self._pauses:
                _log.warning("using REST in place of GraphQL", extra={"reason": reason})
            self._pauses[operation] = (time.monotonic() + PAUSE_SECONDS, reason)
