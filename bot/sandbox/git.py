"""Git's objects, in memory. Blobs and trees have their real hashes; merges go file by file."""

import hashlib
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from bot.sandbox.errors import MergeRefusedError
from bot.terraform.tree import blob_hash

FILE, LINK, DIRECTORY = "100644", "120000", "040000"


class Link(NamedTuple):
    """Stands in for a file's content, to make a symbolic link."""

    target: str


Edits = Mapping[str, bytes | str | Link | None]
"""New contents by path. None deletes the file."""


class Entry(NamedTuple):
    hash: str
    mode: str = FILE


Files = Mapping[str, Entry]


@dataclass(frozen=True)
class Commit:
    hash: str
    parents: tuple[str, ...]
    files: Files
    message: str
    author: str
    at: datetime
    serial: int


class Git:
    """The objects of a repository and its forks."""

    _serials = itertools.count()

    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}
        self.commits: dict[str, Commit] = {}
        self.trees: dict[str, Files] = {}
        """Each tree's own entries, by name. Filled by `write_tree`."""

    def edited(self, files: Files, edits: Edits) -> Files:
        result = dict(files)
        for path, content in edits.items():
            if content is None:
                del result[path]
            elif isinstance(content, Link):
                result[path] = Entry(self.write_blob(content.target), LINK)
            else:
                result[path] = Entry(self.write_blob(content))
        return result

    def write_blob(self, content: bytes | str) -> str:
        data = content.encode() if isinstance(content, str) else content
        blob = blob_hash(data)
        self.blobs[blob] = data
        return blob

    def write_tree(self, files: Files) -> str:
        entries: dict[str, Entry] = {}
        directories: dict[str, dict[str, Entry]] = {}
        for path, entry in files.items():
            name, _, rest = path.partition("/")
            if rest:
                directories.setdefault(name, {})[rest] = entry
            else:
                entries[name] = entry
        entries |= {name: Entry(self.write_tree(inner), DIRECTORY) for name, inner in directories.items()}
        ordered = {name: entries[name] for name in sorted(entries, key=lambda name: name + "/" * (name in directories))}
        body = b"".join(
            f"{entry.mode.lstrip('0')} {name}\0".encode() + bytes.fromhex(entry.hash) for name, entry in ordered.items()
        )
        tree = _digest(b"tree %d\0%b" % (len(body), body))
        self.trees[tree] = ordered
        return tree

    def write_commit(self, parents: Iterable[str], files: Files, message: str, author: str, at: datetime) -> str:
        serial = next(self._serials)
        commit = Commit(_digest(b"commit %d" % serial), tuple(parents), files, message, author, at, serial)
        self.commits[commit.hash] = commit
        return commit.hash

    def contents(self, commit: str) -> dict[str, bytes]:
        return {path: self.blobs[entry.hash] for path, entry in self.commits[commit].files.items()}

    def history(self, commit: str) -> set[str]:
        """The commit and all of its ancestors."""
        seen: set[str] = set()
        waiting = [commit]
        while waiting:
            if (current := waiting.pop()) not in seen:
                seen.add(current)
                waiting.extend(self.commits[current].parents)
        return seen

    def between(self, base: str, head: str) -> list[Commit]:
        """What `head` has and `base` lacks, oldest first."""
        own = self.history(head) - self.history(base)
        return sorted((self.commits[commit] for commit in own), key=lambda commit: commit.serial)

    def merge_base(self, one: str, other: str) -> str:
        return max(self.history(one) & self.history(other), key=lambda commit: self.commits[commit].serial)

    def changes(self, before: str, after: str) -> list[tuple[str | None, str | None]]:
        """Old and new paths. A file that moved unchanged is one rename."""
        old, new = self.commits[before].files, self.commits[after].files
        removed = sorted(old.keys() - new.keys())
        changes: list[tuple[str | None, str | None]] = []
        for path in sorted(path for path in new if old.get(path) != new[path]):
            source = path if path in old else next((gone for gone in removed if old[gone] == new[path]), None)
            if source in removed:
                removed.remove(source)
            changes.append((source, path))
        return changes + [(path, None) for path in removed]

    def merged(self, ours: str, theirs: str, base: str | None = None) -> Files:
        """Raises when both sides changed a file in different ways."""
        common = self.commits[base or self.merge_base(ours, theirs)].files
        incoming = self.commits[theirs].files
        result = dict(self.commits[ours].files)
        for path in {path for path, _ in common.items() ^ incoming.items()}:
            if result.get(path) not in (common.get(path), incoming.get(path)):
                raise MergeRefusedError(f"both sides changed {path}")
            if path in incoming:
                result[path] = incoming[path]
            else:
                result.pop(path, None)
        return result

    def rebased(self, head: str, onto: str) -> str:
        for commit in self.between(onto, head):
            if len(commit.parents) == 1:
                files = self.merged(onto, commit.hash, commit.parents[0])
                onto = self.write_commit([onto], files, commit.message, commit.author, commit.at)
        return onto


def _digest(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()
