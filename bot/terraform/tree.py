"""Read-only files at one commit: in memory, in a folder, or in a git repository on this machine."""

import hashlib
import os
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Protocol, cast

from bot.basics.errors import InputError
from bot.basics.git import run_git
from bot.terraform.hcl.limits import MAX_BYTES
from bot.terraform.paths import DOWNLOAD_FOLDERS

_SKIPPED_FOLDERS = DOWNLOAD_FOLDERS | {"node_modules", ".venv", "__pycache__"}
_BASE_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "BASE_BRANCH_NAME", "CI_DEFAULT_BRANCH")
_USUAL_BASES = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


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
    """A tree with some files added or replaced."""

    def __init__(self, tree: Tree, contents: Mapping[str, bytes | str]) -> None:
        self._tree = tree
        self._own = MemoryTree(contents)
        self._files = ChainMap(dict(self._own.files), cast(dict[str, str], tree.files))  # It writes only to the first.

    @property
    def files(self) -> Mapping[str, str]:
        return self._files

    def read(self, path: str) -> bytes:
        return (self._own if path in self._own.files else self._tree).read(path)

    def prefetch(self, paths: Iterable[str]) -> None:
        self._tree.prefetch(path for path in paths if path not in self._own.files)


class DiskTree:
    """A file is read and hashed only when it is asked for.

    A link to a file is followed. A link to a folder is a file that holds its target, as in git.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        if not self.path.is_dir():
            raise InputError("is not a folder", file=str(path))
        self._contents: dict[str, bytes] = {}

    @cached_property
    def files(self) -> Mapping[str, str]:
        return _LazyHashes(self, self._walk())

    def read(self, path: str) -> bytes:
        if path not in self._contents:
            try:
                file = self.path / path
                self._contents[path] = os.fsencode(file.readlink()) if file.is_dir() else file.read_bytes()
            except OSError as error:
                raise InputError(f"cannot be read: {error.strerror}", file=path) from None
        return self._contents[path]

    def prefetch(self, paths: Iterable[str]) -> None:
        """Reading from disk costs the same at any time."""

    def hash_of(self, path: str) -> str:
        """A file too large to be read as code or data, such as a downloaded program, goes by its size."""
        with suppress(OSError):
            if (size := (self.path / path).stat().st_size) > MAX_BYTES:
                return blob_hash(b"%d bytes" % size)
        return blob_hash(self.read(path))

    def _walk(self) -> Iterator[str]:
        for folder, subfolders, names in os.walk(self.path):
            subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
            here = Path(folder)
            prefix = "" if here == self.path else f"{here.relative_to(self.path).as_posix()}/"
            yield from (prefix + name for name in subfolders if (here / name).is_symlink())
            yield from (prefix + name for name in sorted(names) if name != ".git" and (here / name).is_file())


class _LazyHashes(Mapping[str, str]):
    def __init__(self, tree: DiskTree, paths: Iterable[str]) -> None:
        self._tree = tree
        self._hashes = dict.fromkeys(paths, "")

    def __getitem__(self, path: str) -> str:
        if not self._hashes[path]:
            self._hashes[path] = self._tree.hash_of(path)
        return self._hashes[path]

    def __contains__(self, path: object) -> bool:
        return path in self._hashes

    def __iter__(self) -> Iterator[str]:
        return iter(self._hashes)

    def __len__(self) -> int:
        return len(self._hashes)


class GitTree:
    """What the folder `path`, which may lie anywhere in a repository, held at a commit."""

    def __init__(self, path: Path | str, commit: str) -> None:
        self.path = Path(path)
        self.commit = commit
        self._contents: dict[str, bytes] = {}

    @cached_property
    def files(self) -> Mapping[str, str]:
        listing = run_git(self.path, "ls-tree", "-r", "-z", "--end-of-options", self.commit)
        if listing is None:
            raise InputError(f"git cannot read the commit {self.commit} here; fetch it first", file=str(self.path))
        found = {}
        for entry in filter(None, listing.split(b"\0")):
            details, _, name = entry.partition(b"\t")
            _, kind, digest = details.decode().split()
            if kind == "blob":
                found[os.fsdecode(name)] = digest
        return found

    def read(self, path: str) -> bytes:
        self.prefetch([path])
        return self._contents[self.files[path]]

    def prefetch(self, paths: Iterable[str]) -> None:
        wanted = sorted({self.files[path] for path in paths if self.files[path] not in self._contents})
        if not wanted:
            return
        output = run_git(self.path, "cat-file", "--batch", stdin="".join(f"{digest}\n" for digest in wanted)) or b""
        at = 0
        for digest in wanted:
            start = output.find(b"\n", at) + 1
            header = output[at:start].split()
            if len(header) != 3:
                raise InputError(f"git lacks a file of the commit {self.commit}; fetch it again", file=str(self.path))
            end = start + int(header[2])
            self._contents[digest] = output[start:end]
            at = end + 1


def repository_top(path: Path | str) -> Path | None:
    """The top of the git work tree that holds this folder."""
    top = run_git(Path(path), "rev-parse", "--show-toplevel")
    return Path(os.fsdecode(top.rstrip(b"\n"))) if top else None


def merge_base(path: Path | str, base: str | None = None, environment: Mapping[str, str] = os.environ) -> str | None:
    """Where HEAD left `base`; by default the branch that CI says is the target, or else the default branch."""
    named = next((environment[name] for name in _BASE_VARIABLES if environment.get(name)), None)
    candidates = [base] if base else [f"origin/{named}", named] if named else _USUAL_BASES
    for candidate in candidates:
        if commit := run_git(Path(path), "merge-base", "--end-of-options", "HEAD", candidate):
            return commit.decode().strip()
    return None


def ignored_by_git(top: Path, paths: Sequence[str]) -> list[str]:
    """Those of the paths that git ignores and does not track."""
    found = run_git(top, "check-ignore", "-z", "--stdin", stdin="\0".join(paths)) if paths else None
    return [os.fsdecode(path) for path in (found or b"").split(b"\0") if path]
