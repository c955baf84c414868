"""What has been fetched, on disk. Processes share it with no lock, since each file appears whole or not at all."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

DEFAULT_BYTES = 512 * 1024 * 1024
_BLOCK_BYTES = 4096

_Value = TypeVar("_Value")
Key = tuple[str, ...]


def cache_home(environment: Mapping[str, str] = os.environ) -> Path:
    given = Path(environment.get("XDG_CACHE_HOME", ""))
    # Unlike `Path.expanduser`, this raises nothing for a user who has no home.
    home = given if given.is_absolute() else Path(os.path.expanduser("~/.cache"))  # noqa: PTH111
    return home / "stopbox"


class DiskCache:
    """Bounded in bytes; the least recently used file goes first. A damaged file or a full disk costs only a download.

    A key may hold a credential, so only its hash is written.
    """

    def __init__(self, folder: Path, max_bytes: int = DEFAULT_BYTES, prefix: Key = ()) -> None:
        self._prefix = prefix
        self._folder = folder
        self._max_bytes = max_bytes

    def get(self, key: Key, shape: type[_Value]) -> _Value | None:
        path = self._path(key)
        try:
            value = msgspec.msgpack.decode(path.read_bytes(), type=shape)
        except (OSError, ValueError):
            return None
        with suppress(OSError):
            os.utime(path)
        return value

    def put(self, key: Key, value: object) -> None:
        data = msgspec.msgpack.encode(value)
        if len(data) > self._max_bytes:
            return
        partial = self._folder / f"partial-{os.urandom(8).hex()}"
        with suppress(OSError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._make_room(len(data))
            try:
                partial.write_bytes(data)
                partial.replace(self._path(key))
            finally:
                partial.unlink(missing_ok=True)

    def _path(self, key: Key) -> Path:
        return self._folder / hashlib.sha256(ascii(self._prefix + key).encode()).hexdigest()

    def _make_room(self, needed: int) -> None:
        files = []
        for entry in os.scandir(self._folder):
            with suppress(FileNotFoundError):
                files.append((entry.stat().st_mtime_ns, max(entry.stat().st_size, _BLOCK_BYTES), entry.path))
        for _, size, path in sorted(files, reverse=True):
            needed += size
            if needed > self._max_bytes:
                Path(path).unlink(missing_ok=True)
