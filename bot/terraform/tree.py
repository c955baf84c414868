"""Read-only files at one commit."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Protocol


class Tree(Protocol):
    """Paths are relative, with `/` between their parts. The top directory is `.`."""

    @property
    def files(self) -> Mapping[str, str]:
        """Each file's git blob hash, by path."""

    def read(self, path: str) -> bytes:
        """The content of a path in `files`."""

    def prefetch(self, paths: Iterable[str]) -> None:
        """Say what will be read, so that a remote tree can fetch it in bulk."""


def blob_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest()


def changed_paths(before: Tree, after: Tree) -> frozenset[str]:
    return frozenset(path for path, _ in before.files.items() ^ after.files.items())


class MemoryTree:
    def __init__(self, contents: Mapping[str, bytes | str]) -> None:
        self._contents = {path: data.encode() if isinstance(data, str) else data for path, data in contents.items()}
        self._files = {path: blob_hash(data) for path, data in self._contents.items()}

    @property
    def files(self) -> Mapping[str, str]:
        return self._files

    def read(self, path: str) -> bytes:
        return self._contents[path]

    def prefetch(self, paths: Iterable[str]) -> None:
        """Everything is at hand already."""


class OverlaidTree:
    """A tree with some files added. Those that it has already stay as they are."""

    def __init__(self, tree: Tree, added: Mapping[str, bytes | str]) -> None:
        self._tree = tree
        self._added = MemoryTree(added)
        self._files = {**self._added.files, **tree.files}

    @property
    def files(self) -> Mapping[str, str]:
        return self._files

    def read(self, path: str) -> bytes:
        return (self._tree if path in self._tree.files else self._added).read(path)

    def prefetch(self, paths: Iterable[str]) -> None:
        self._tree.prefetch(path for path in paths if path in self._tree.files)
