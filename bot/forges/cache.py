"""What a forge has said about things that never change, kept across jobs."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

from bot.basics.refs import RepoRef

DEFAULT_BYTES = 32 * 1024 * 1024
_ENTRY_OVERHEAD = 300


class Cache:
    """Bounded in bytes and safe to share between threads. The least recently used entry goes first.

    Every key starts with its repository: knowing a hash must not be enough to read another repository's file.
    """

    def __init__(self, max_bytes: int = DEFAULT_BYTES) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._entries: OrderedDict[tuple[RepoRef, Hashable], tuple[object, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, repo: RepoRef, key: Hashable) -> object | None:
        with self._lock:
            entry = self._entries.get((repo, key))
            if entry is None:
                return None
            self._entries.move_to_end((repo, key))
            return entry[0]

    def put(self, repo: RepoRef, key: Hashable, value: object, size: int = 0) -> None:
        size += _ENTRY_OVERHEAD
        if size > self._max_bytes:
            return
        with self._lock:
            _, replaced = self._entries.pop((repo, key), (None, 0))
            self._entries[repo, key] = (value, size)
            self._bytes += size - replaced
            while self._bytes > self._max_bytes:
                _, (_, freed) = self._entries.popitem(last=False)
                self._bytes -= freed
