"""What a forge has said about things that never change, kept across jobs."""

from collections.abc import Hashable

from bot.basics.cache import BoundedCache
from bot.basics.refs import RepoRef

DEFAULT_BYTES = 32 * 1024 * 1024
_ENTRY_OVERHEAD = 300


class Cache:
    """Every key starts with its repository: knowing a hash must not be enough to read another repository's file."""

    def __init__(self, max_bytes: int = DEFAULT_BYTES) -> None:
        self._entries: BoundedCache[object] = BoundedCache(max_bytes)

    def get(self, repo: RepoRef, key: Hashable) -> object | None:
        return self._entries.get((repo, key))

    def put(self, repo: RepoRef, key: Hashable, value: object, size: int = 0) -> None:
        self._entries.put((repo, key), value, size + _ENTRY_OVERHEAD)
