"""A repository's files and history, read through the cache. An adapter supplies only the calls."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Protocol

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.basics.refs import RepoRef
from bot.forges.cache import Cache
from bot.forges.errors import ForgeError
from bot.terraform.tree import blob_hash

_COMMIT = re.compile(r"[0-9a-f]{40}")
BYTES_PER_LISTED_FILE = 180
_ABSENT = object()


def is_commit_hash(name: str) -> bool:
    return _COMMIT.fullmatch(name) is not None


class Listing(Struct, frozen=True):
    """Blob hashes by path. Submodules are left out, and a symbolic link is a file that holds its target."""

    files: Mapping[str, str]


class BlobSource(Protocol):
    def list_tree(self, commit: str) -> Listing: ...

    def read_blobs(self, commit: str, wanted: Mapping[str, str]) -> Iterable[bytes]:
        """The contents of `wanted` (hashes by path), in bulk and in any order. Missing or wrong ones do no harm."""

    def read_blob(self, blob: str) -> bytes: ...

    def read_file(self, commit: str, path: str) -> bytes | None: ...


class Remote:
    """For one job in one thread. A file that the forge refuses by path is read by hash, and the other way round."""

    def __init__(self, cache: Cache, repo: RepoRef, source: BlobSource) -> None:
        self._cache = cache
        self._repo = repo
        self._source = source
        # A job keeps what it has read, so that eviction cannot turn its one bulk call into thousands.
        self._held: dict[str, bytes] = {}

    def tree(self, commit: str) -> "RemoteTree":
        return RemoteTree(self, commit)

    def file(self, commit: str, path: str) -> bytes | None:
        listing = self._recall(commit, "tree")
        if isinstance(listing, Listing):
            return self._listed_file(commit, path, listing.files)
        known = self._recall(commit, "file", path)
        if known is not None:
            return known if isinstance(known, bytes) else None
        try:
            content = self._source.read_file(commit, path)
        except ForgeError:
            return self._listed_file(commit, path, self.files(commit))
        self._keep(commit, "file", path, value=_ABSENT if content is None else content, size=len(content or b""))
        return content

    def contains(self, commit: str, ancestor: str, ask: Callable[[], bool | None]) -> bool:
        """`ask` gives None when the forge does not know a commit. That is not kept, since the commit may yet arrive."""
        if commit == ancestor:
            return True
        known = self._recall(commit, "contains", ancestor)
        if known is not None:
            return bool(known)
        answer = ask()
        if answer is not None and is_commit_hash(ancestor):
            self._keep(commit, "contains", ancestor, value=answer)
        return bool(answer)

    def parents(self, commit: str, ask: Callable[[], tuple[str, ...]]) -> tuple[str, ...]:
        known = self._recall(commit, "parents")
        if isinstance(known, tuple):
            return known
        parents = ask()
        self._keep(commit, "parents", value=parents)
        return parents

    def files(self, commit: str) -> Mapping[str, str]:
        known = self._recall(commit, "tree")
        if isinstance(known, Listing):
            return known.files
        listing = self._source.list_tree(commit)
        size = sum(map(len, listing.files)) + BYTES_PER_LISTED_FILE * len(listing.files)
        self._keep(commit, "tree", value=listing, size=size)
        return listing.files

    def fetch(self, commit: str, wanted: Mapping[str, str]) -> None:
        missing = {path: blob for path, blob in wanted.items() if self._at_hand(blob) is None}
        if not missing:
            return
        hashes = set(missing.values())
        for content in self._source.read_blobs(commit, missing):
            if (blob := blob_hash(content)) in hashes:
                self._hold(blob, content)

    def blob(self, commit: str, path: str, blob: str) -> bytes:
        content = self._at_hand(blob)
        if content is None:
            content = self._read_blob(commit, path, blob)
            if blob_hash(content) != blob:
                raise UnavailableError(f"the forge sent a damaged copy of blob {blob}")
            self._hold(blob, content)
        return content

    def _listed_file(self, commit: str, path: str, files: Mapping[str, str]) -> bytes | None:
        return self.blob(commit, path, files[path]) if path in files else None

    def _read_blob(self, commit: str, path: str, blob: str) -> bytes:
        try:
            return self._source.read_blob(blob)
        except ForgeError:
            if (content := self._source.read_file(commit, path)) is None:
                raise
            return content

    def _at_hand(self, blob: str) -> bytes | None:
        if blob not in self._held and isinstance(content := self._cache.get(self._repo, blob), bytes):
            self._held[blob] = content
        return self._held.get(blob)

    def _hold(self, blob: str, content: bytes) -> None:
        self._held[blob] = content
        self._cache.put(self._repo, blob, content, len(content))

    def _recall(self, commit: str, *question: str) -> object | None:
        return self._cache.get(self._repo, (commit, *question))

    def _keep(self, commit: str, *question: str, value: object, size: int = 0) -> None:
        # A branch's name can stand for a commit, but what it names moves.
        if is_commit_hash(commit):
            self._cache.put(self._repo, (commit, *question), value, size)


class RemoteTree:
    """Makes no call until it is used."""

    def __init__(self, remote: Remote, commit: str) -> None:
        self._remote = remote
        self._commit = commit

    @cached_property
    def files(self) -> Mapping[str, str]:
        return self._remote.files(self._commit)

    def read(self, path: str) -> bytes:
        return self._remote.blob(self._commit, path, self.files[path])

    def prefetch(self, paths: Iterable[str]) -> None:
        self._remote.fetch(self._commit, {path: self.files[path] for path in paths if path in self.files})
