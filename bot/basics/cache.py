"""What is kept in memory from one job to the next."""

from collections.abc import Hashable
from operator import itemgetter
from threading import Lock
from typing import Generic, TypeVar

from cachetools import LRUCache

_Value = TypeVar("_Value")


class BoundedCache(Generic[_Value]):
    """Bounded in bytes and safe to share between threads. The least recently used entry goes first."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: LRUCache[Hashable, tuple[_Value, int]] = LRUCache(max_bytes, getsizeof=itemgetter(1))
        self._lock = Lock()

    def get(self, key: Hashable) -> _Value | None:
        with self._lock:
            entry = self._entries.get(key)
        return None if entry is None else entry[0]

    def put(self, key: Hashable, value: _Value, size: int) -> None:
        """A value that is larger than the whole cache is not kept."""
        if size <= self._entries.maxsize:
            with self._lock:
                self._entries[key] = (value, size)
