"""The calls behind a remote tree."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.forges.errors import ForgeError
from bot.forges.github.api import GitHubApi, GitHubRefusedError, Ignored, MissingError
from bot.forges.remote import Listing
from bot.terraform.tree import blob_hash

BLOBS_PER_CALL = 1500
_BLOBS_PER_SMALL_CALL = 200
_MOST_IN_A_DIRECTORY = 1000

_BLOBS = """
query Blobs($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { %s } }
fragment text on Blob { text }
"""

_FILE = """
query File($owner: String!, $name: String!, $commit: String!, $file: String!) {
  repository(owner: $owner, name: $name) {
    commit: object(expression: $commit) { oid }
    file: object(expression: $file) { oid ... on Blob { text } }
  }
}
"""


class _Entry(Struct):
    path: str
    type: str
    sha: str


class _Tree(Struct):
    tree: list[_Entry]
    truncated: bool = False


class _Content(Struct):
    sha: str = ""
    type: str = "file"
    content: str = ""
    encoding: str = ""


class _Text(Struct):
    text: str | None = None


class _Texts(Struct):
    repository: dict[str, _Text | None]


class _Object(_Text):
    oid: str = ""


class _File(Struct):
    commit: _Object | None = None
    file: _Object | None = None


class _FileAnswer(Struct):
    repository: _File


def owner_and_name(path: str) -> dict[str, str]:
    owner, _, name = path.partition("/")
    return {"owner": owner, "name": name}


class GitHubFiles:
    def __init__(self, api: GitHubApi, path: str) -> None:
        self._api = api
        self._path = path

    def list_tree(self, commit: str) -> Listing:
        try:
            return Listing({path: entry.sha for path, entry in self._walk(commit, "") if entry.type == "blob"})
        except GitHubRefusedError:
            return Listing({entry.path: entry.sha for entry in self._walk_contents(commit, "")})

    def read_blobs(self, commit: str, wanted: Mapping[str, str]) -> Iterator[bytes]:
        """GraphQL cuts long files short and mangles what is not UTF-8. Those fail their hash, and are read singly."""
        with suppress(ForgeError):
            yield from self._texts(sorted(set(wanted.values())), BLOBS_PER_CALL)

    def read_blob(self, blob: str) -> bytes:
        return base64.b64decode(self._api.get(f"/git/blobs/{blob}", _Content).content)

    def read_file(self, commit: str, path: str) -> bytes | None:
        """A file's absence is kept for good. GraphQL states it, where REST answers 404 as a fault can."""
        variables = owner_and_name(self._path) | {"commit": commit, "file": f"{commit}:{path}"}
        with suppress(ForgeError):
            found = self._api.graphql(_FILE, variables, _FileAnswer).repository
            if found.commit and found.file is None:
                return None
            if found.file and blob_hash(content := (found.file.text or "").encode()) == found.file.oid:
                return content
        return self._read_over_rest(commit, path)

    def _read_over_rest(self, commit: str, path: str) -> bytes | None:
        try:
            found: object = self._api.get(f"/contents/{quote(path)}", _Content | list[Ignored], ref=commit)  # type: ignore[arg-type]
        except MissingError as error:
            if error.says("no commit found") or self._may_be_there(commit, path):
                raise
            return None
        if not isinstance(found, _Content) or found.type != "file":
            return None
        return base64.b64decode(found.content) if found.encoding == "base64" else self.read_blob(found.sha)

    def _may_be_there(self, commit: str, path: str) -> bool:
        entries = self._api.get(f"/contents/{quote(path.rpartition('/')[0])}", list[_Entry], ref=commit)
        return len(entries) >= _MOST_IN_A_DIRECTORY or any(entry.path == path for entry in entries)

    def _walk(self, tree: str, prefix: str) -> Iterator[tuple[str, _Entry]]:
        url = f"/git/trees/{quote(tree)}"
        whole = self._api.get(url, _Tree, recursive=1)
        if not whole.truncated:
            yield from ((prefix + entry.path, entry) for entry in whole.tree)
            return
        level = self._api.get(url, _Tree)
        if level.truncated:
            raise _too_many(prefix)
        for entry in level.tree:
            if entry.type == "tree":
                yield from self._walk(entry.sha, f"{prefix}{entry.path}/")
            else:
                yield prefix + entry.path, entry

    def _walk_contents(self, commit: str, directory: str) -> Iterator[_Entry]:
        """A call for each directory."""
        entries = self._api.get(f"/contents/{quote(directory)}", list[_Entry], ref=commit)
        if len(entries) >= _MOST_IN_A_DIRECTORY:
            raise _too_many(directory)
        for entry in entries:
            if entry.type == "dir":
                yield from self._walk_contents(commit, entry.path)
            elif entry.type != "submodule":
                yield entry

    def _texts(self, blobs: Sequence[str], per_call: int) -> Iterator[bytes]:
        for start in range(0, len(blobs), per_call):
            batch = blobs[start : start + per_call]
            fields = " ".join(f"b{n}: object(oid: {json.dumps(blob)}) {{ ...text }}" for n, blob in enumerate(batch))
            try:
                found = self._api.graphql(_BLOBS % fields, owner_and_name(self._path), _Texts).repository
            except UnavailableError as error:
                if error.retry_after is not None or len(batch) <= _BLOBS_PER_SMALL_CALL:
                    raise
                # GitHub gives up on a query that takes it too long, and would do so on every later try.
                yield from self._texts(batch, _BLOBS_PER_SMALL_CALL)
            else:
                yield from (blob.text.encode() for blob in found.values() if blob and blob.text is not None)


def _too_many(directory: str) -> ForgeError:
    return ForgeError(f"{directory or 'the top directory'} has more files than GitHub will list")
