"""The huey queue that wakes workers. A task says only "look for due jobs", so losing one loses nothing."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec
from huey import Huey, PostgresHuey, RedisHuey, SqliteHuey
from huey.registry import Message

from bot.basics.errors import InputError
from bot.store.connection import Database

_NAME = "stopbox"
_BURST_SECONDS = 0.02
_LONGEST_SCHEDULE_SECONDS = 600
"""A job with a longer delay is left to the workers' own polling."""
_log = logging.getLogger(__name__)


class Queue:
    def __init__(self, database: Database, redis_url: str | None = None) -> None:
        """On Redis if there is a URL, and otherwise beside the store's tables."""
        self.huey = _on_redis(redis_url) if redis_url else _beside(database)
        self.on_wake: Callable[[], None] = lambda: None
        # Workers of an earlier release share the queue, and know the task by this name.
        self._wake_task = self.huey.task(name="look")(lambda: self.on_wake())
        self._sender = ThreadPoolExecutor(1, thread_name_prefix="queue")
        self._unsent: set[float] = set()

    def wake(self, delay: float = 0) -> None:
        """Wake some worker in `delay` seconds. Never blocks and never raises, so a webhook may call it."""
        if delay <= _LONGEST_SCHEDULE_SECONDS and delay not in self._unsent:
            self._unsent.add(delay)
            with suppress(RuntimeError):  # The interpreter is shutting down.
                self._sender.submit(self._send, delay)

    def _send(self, delay: float) -> None:
        self._unsent.discard(delay)
        try:
            if delay:
                self.huey.add_schedule(self._wake_task.s(delay=delay))
            elif not self.huey.pending_count():
                self._wake_task()
        except Exception as error:
            _log.warning("queue not reached", extra={"cause": type(error).__name__})
            time.sleep(1)
        if not delay:
            time.sleep(_BURST_SECONDS)  # So that a burst of jobs shares one task.


class _JsonMessages:
    """In place of huey's pickle, with which whoever can write to the queue could run code."""

    def serialize(self, message: Message) -> bytes:
        return msgspec.json.encode((message.id, message.name, message.eta))

    def deserialize(self, data: bytes) -> Message:
        task_id, name, eta = msgspec.json.decode(data, type=tuple[str, str, datetime | None])
        return Message(task_id, name, eta, retries=0, retry_delay=0, args=(), kwargs={})


def _beside(database: Database) -> Huey:
    options: dict[str, Any] = {"results": False, "serializer": _JsonMessages(), "create_tables": False}
    if database.is_sqlite:
        huey = SqliteHuey(_NAME, filename=f"{database.url.database}-queue", **options)
    else:
        huey = PostgresHuey(_NAME, connection=database.own_connection, **options)
    with database.exclusively():
        huey.storage.initialize_schema()
    return huey


def _on_redis(url: str) -> Huey:
    try:
        from redis import ConnectionPool
    except ImportError:
        raise InputError("Redis needs its driver: install stopbox[redis].") from None
    try:
        pool = ConnectionPool.from_url(url, socket_connect_timeout=2, socket_timeout=5)
    except ValueError:
        raise InputError("must be a URL that starts with redis://, rediss:// or unix://") from None
    return RedisHuey(_NAME, results=False, serializer=_JsonMessages(), connection_pool=pool)
