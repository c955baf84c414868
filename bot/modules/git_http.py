"""A repository read over HTTP with no git program, so that every request is checked like any other."""

import io
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

from dulwich.client import AbstractHttpGitClient
from dulwich.errors import GitProtocolError
from dulwich.object_store import iter_tree_contents
from dulwich.objects import ObjectID
from dulwich.objectspec import parse_commit
from dulwich.repo import Repo

from bot.modules.errors import UnreadError
from bot.modules.hosts import host_of
from bot.modules.refs import Revision, no_such_ref
from bot.modules.unpacking import Contents, Member, collect, link, unpack
from bot.modules.web import MAX_DOWNLOAD_BYTES, Web

_ARCHIVES = {
    "github.com": "{repository}/archive/{commit}.tar.gz",
    "gitlab.com": "{repository}/-/archive/{commit}/{commit}.tar.gz",
    "bitbucket.org": "{repository}/get/{commit}.tar.gz",
}
_SHORTEST_FULL_HASH = 40


class GitOverHttp:
    """An address for SSH is taken to mean the same repository over HTTPS."""

    def __init__(self, web: Web, url: str) -> None:
        is_web = url.startswith(("https://", "http://"))
        self._web = web
        self._url = (url if is_web else f"https://{host_of(url).name}{urlsplit(url).path}").rstrip("/")
        self._client = _Client(web, self._url)

    def refs(self) -> Mapping[str, str]:
        with self._understood():
            refs = self._client.get_refs("", ref_prefix=[b"HEAD", b"refs/heads/", b"refs/tags/"]).refs
            return {name.decode(errors="replace"): commit.decode() for name, commit in refs.items() if commit}

    def contents(self, revision: Revision) -> Contents:
        if archive := _ARCHIVES.get(urlsplit(self._url).netloc):
            url = archive.format(repository=self._url.removesuffix(".git"), commit=revision.commit)
            contents = unpack(io.BytesIO(self._web.request(url, limit=MAX_DOWNLOAD_BYTES).body))
            return contents.below(next(iter(contents.files), "").partition("/")[0])
        with (
            tempfile.TemporaryDirectory(prefix="stopbox-") as folder,
            Repo.init_bare(folder) as repo,
            self._understood(),
        ):
            self._fetch(repo, revision.commit)
            try:
                tree = parse_commit(repo, revision.commit.encode()).tree
            except KeyError:
                raise no_such_ref() from None
            return collect(_members(repo, tree))

    def _fetch(self, repo: Repo, commit: str) -> None:
        if len(commit) >= _SHORTEST_FULL_HASH:
            try:
                self._client.fetch("", repo, lambda refs, depth=None: [ObjectID(commit.encode())], depth=1)
            except GitProtocolError:
                pass  # Some servers give only what a ref names.
            else:
                return
        self._client.fetch("", repo, ref_prefix=[b"refs/heads/", b"refs/tags/"])

    @contextmanager
    def _understood(self) -> Iterator[None]:
        """Dulwich's errors have no common base, and they quote the address."""
        try:
            yield
        except (UnreadError, OSError, MemoryError):
            raise
        except Exception:
            raise UnreadError(f"{host_of(self._url)} did not answer as a git server, or lacks that commit") from None


class _Client(AbstractHttpGitClient):
    def __init__(self, web: Web, url: str) -> None:
        super().__init__(url, thin_packs=False, quiet=True)
        self._web = web

    def _get_url(self, path: str | bytes) -> str:
        return self._base_url

    def _http_request(
        self,
        url: str,
        headers: dict[str, str] | None = None,
        data: bytes | Iterator[bytes] | None = None,
        raise_for_status: bool = True,
    ) -> tuple[Any, Callable[[int], bytes]]:
        body = data if data is None or isinstance(data, bytes) else b"".join(data)
        reply = self._web.request(url, headers=headers, body=body, limit=MAX_DOWNLOAD_BYTES)
        response = SimpleNamespace(
            status=reply.status,
            content_type=reply.headers.get("Content-Type"),
            redirect_location=reply.url if reply.url != url else None,
            close=lambda: None,
        )
        return response, io.BytesIO(reply.body).read


def _members(repo: Repo, tree: ObjectID) -> Iterator[Member]:
    for entry in iter_tree_contents(repo.object_store, tree, include_trees=True):
        name = entry.path.decode(errors="replace")
        if stat.S_ISREG(entry.mode):
            content = repo[entry.sha].as_raw_string()
            yield Member(name, len(content), io.BytesIO(content))
        elif stat.S_ISLNK(entry.mode):
            yield link(name, repo[entry.sha].as_raw_string().decode(errors="replace"))
        else:
            yield Member(name, 0, None)
