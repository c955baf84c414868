"""A project's files: reading them for the cache, and committing to them."""

import base64
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from msgspec import Struct

from bot.basics.errors import StopboxError, UnavailableError
from bot.basics.refs import RepoRef
from bot.forges.cache import Cache
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.forges.gitlab import archive, queries
from bot.forges.gitlab.api import PAGE_SIZE, GitLabApi, GitLabRefusedError, Page, segment
from bot.forges.gitlab.payloads import Branch, Commit
from bot.forges.gitlab.quick_actions import defused
from bot.forges.protocol import Edits
from bot.forges.remote import BYTES_PER_LISTED_FILE, Listing, is_commit_hash

_WORTH_AN_ARCHIVE = 3 * PAGE_SIZE
_LOST_RACE = ("has changed since", "already exists", "doesn't exist", "refresh and try again")

_Found = TypeVar("_Found")


class _Tag(Struct):
    commit: Commit


class _Entry(Struct):
    id: str
    type: str
    path: str


class _SoFar(Struct):
    entries: tuple[_Entry, ...]
    next_page: Page


class _File(Struct):
    last_commit_id: str


class _Blob(Struct, rename="camel"):
    raw_text_blob: str | None = None


class _Blobs(Struct):
    blobs: queries.Page[_Blob] | None = None


class _Project(Struct):
    repository: _Blobs | None = None


class GitLabFiles:
    def __init__(self, api: GitLabApi, cache: Cache, repo: RepoRef) -> None:
        self._cache = cache
        self._api = api
        self._repo = repo
        self._path = f"/projects/{repo.id}/repository"
        self._unpacked: dict[str, bytes] = {}

    def list_tree(self, commit: str) -> Listing:
        entries = self._entries(commit, recursive="true")
        first = list(islice(entries, _WORTH_AN_ARCHIVE))
        if len(first) == _WORTH_AN_ARCHIVE and (listing := self._list_by_archive(commit)):
            return listing
        return Listing({entry.path: entry.id for entry in (*first, *entries) if entry.type == "blob"})

    def read_blobs(self, commit: str, wanted: Mapping[str, str]) -> Iterator[bytes]:
        yield from (self._unpacked[blob] for blob in wanted.values() if blob in self._unpacked)
        paths = list({blob: path for path, blob in wanted.items() if blob not in self._unpacked}.values())
        with suppress(ForgeError):  # What GraphQL does not give is read singly.
            for start in range(0, len(paths), PAGE_SIZE):
                yield from self._read_page(commit, paths[start : start + PAGE_SIZE])

    def read_blob(self, blob: str) -> bytes:
        return self._api.get_bytes(f"{self._path}/blobs/{segment(blob)}/raw")

    def read_file(self, commit: str, path: str) -> bytes | None:
        return _unless_missing(
            "File", lambda: self._api.get_bytes(f"{self._path}/files/{segment(path)}/raw", ref=commit)
        )

    def tip(self, branch: str) -> str | None:
        return _unless_missing(
            "Branch", lambda: self._api.get(f"{self._path}/branches/{segment(branch)}", Branch).commit.id
        )

    def tagged(self, tag: str) -> str | None:
        return _unless_missing("Tag", lambda: self._api.get(f"{self._path}/tags/{segment(tag)}", _Tag).commit.id)

    def commit(self, branch: str, expected_head: str, edits: Edits, message: str) -> str:
        """GitLab has no guard on the head. So read it just before, guard each file, and check the parent after."""
        last_commits = {path: self._last_commit(expected_head, path) for path in edits}
        actions = [_action(path, edits[path], exists=bool(last), last=last) for path, last in last_commits.items()]
        if self.tip(branch) != expected_head:
            raise ConflictError(f"{branch} has moved on from {expected_head[:8]}")
        try:
            made = self._create(branch, actions, message)
        except GitLabRefusedError as error:
            if any(words in error.reason for words in _LOST_RACE):
                raise ConflictError(f"{branch} has moved on from {expected_head[:8]}") from None
            raise
        if made.parent_ids != (expected_head,):
            raise ConflictError(
                f"someone pushed other files to {branch} as Stopbox committed; {made.id[:8]} is on top of that push"
            )
        return made.id

    def start_branch(self, branch: str, parent: str, present: Mapping[str, str], edits: Edits, message: str) -> str:
        actions = [_action(path, content, exists=path in present) for path, content in edits.items()]
        return self._create(branch, actions, message, start_sha=parent, force=True).id

    def _entries(self, commit: str, **query: str) -> Iterator[_Entry]:
        """What an outage or a rate limit cuts short goes on from there next time, or a long list might never end."""
        path, key = f"{self._path}/tree", (commit, "listed so far", *query)
        kept = self._cache.get(self._repo, key)
        so_far = kept if isinstance(kept, _SoFar) else _SoFar((), {"ref": commit, "pagination": "keyset", **query})
        entries, page = list(so_far.entries), so_far.next_page
        yield from so_far.entries
        try:
            for found, following in self._api.pages(path, _Entry, page):
                entries += found
                page = following or page
                yield from found
        except UnavailableError:
            if is_commit_hash(commit):
                size = sum(len(entry.path) + BYTES_PER_LISTED_FILE for entry in entries)
                self._cache.put(self._repo, key, _SoFar(tuple(entries), page), size)
            raise
        if kept:
            self._cache.put(self._repo, key, None)
        if len(entries) == PAGE_SIZE:
            # The link to the next page may have been lost. Numbered pages are slower, but need none.
            yield from self._api.list(path, _Entry, ref=commit, **query)

    def _list_by_archive(self, commit: str) -> Listing | None:
        try:
            packed = self._api.download(
                f"{self._path}/archive.tar.gz", archive.MAX_BYTES, sha=commit, include_lfs_blobs="false"
            )
        except StopboxError:
            return None  # Archives have a rate limit of their own, of five a minute.
        if packed is None:
            return None
        top = list(self._entries(commit))
        unpacked = archive.unpack(packed, {entry.path: entry.id for entry in top if entry.type == "tree"})
        if unpacked is None:
            return None
        self._unpacked |= unpacked.contents
        return Listing({entry.path: entry.id for entry in top if entry.type == "blob"} | unpacked.files)

    def _create(self, branch: str, actions: list[dict[str, str]], message: str, **start: Any) -> Commit:
        # GitLab offers a commit's message as a merge request's description.
        body = {"branch": branch, "commit_message": defused(message), "actions": actions, **start}
        return self._api.send("POST", f"{self._path}/commits", body, Commit)

    def _last_commit(self, commit: str, path: str) -> str | None:
        try:
            return self._api.get(f"{self._path}/files/{segment(path)}", _File, ref=commit).last_commit_id
        except NotFoundError:
            return None

    def _read_page(self, commit: str, paths: list[str]) -> Iterator[bytes]:
        project = queries.project_id(self._repo)
        try:
            reply = self._api.graphql(queries.BLOBS, queries.Reply[_Project], project=project, ref=commit, paths=paths)
        except ForgeError as error:
            if len(paths) == 1 or "size" not in str(error):
                raise
            # GitLab limits the total size of several blobs.
            yield from self._read_page(commit, paths[::2])
            yield from self._read_page(commit, paths[1::2])
            return
        repository = reply.project(self._repo).repository
        blobs = repository.blobs.nodes if repository and repository.blobs else []
        yield from (blob.raw_text_blob.encode() for blob in blobs if blob.raw_text_blob is not None)


def _action(path: str, content: bytes | None, *, exists: bool, last: str | None = None) -> dict[str, str]:
    action = {"file_path": path} | ({"last_commit_id": last} if last else {})
    if content is None:
        return action | {"action": "delete"}
    encoded = base64.b64encode(content).decode()
    return action | {"action": "update" if exists else "create", "content": encoded, "encoding": "base64"}


def _unless_missing(kind: str, read: Callable[[], _Found]) -> _Found | None:
    """A project or a commit that is not found says nothing about a file, a branch or a tag."""
    try:
        return read()
    except NotFoundError as error:
        if f"{kind} Not Found" not in str(error):
            raise
        return None
