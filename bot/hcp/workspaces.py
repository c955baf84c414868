"""The HCP Terraform workspaces that are connected to a repository."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import quote

from msgspec import Struct, field

from bot.basics.errors import UnavailableError
from bot.basics.refs import Repo
from bot.basics.secret import Secret
from bot.hcp.api import HcpApi
from bot.hcp.naming import connected_repo
from bot.terraform.paths import normalise_directory
from bot.workspaces.workspace import Workspace

FRESH_SECONDS = 300


class Connection(Struct, frozen=True, rename="kebab"):
    identifier: str
    branch: str | None = None
    tags_regex: str | None = None
    repository_http_url: str | None = None


class HcpWorkspace(Struct, frozen=True, rename="kebab"):
    name: str
    working_directory: str | None = None
    speculative_enabled: bool = True
    vcs_repo: Connection | None = None


class _Item(Struct):
    attributes: HcpWorkspace


class _Links(Struct):
    next: str | None = None


class _Page(Struct):
    data: list[_Item]
    links: _Links = field(default_factory=_Links)


class WorkspaceList:
    """The API has no filter by repository, so whole organisations are listed, and kept for a few minutes."""

    def __init__(
        self, api: HcpApi, token: Secret, organisations: Sequence[str], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._api = api
        self._token = token
        self._organisations = organisations
        self._clock = clock
        self._lock = threading.Lock()
        self._listed: list[HcpWorkspace] | None = None
        self._stale_at = float("-inf")

    def __call__(self, repo: Repo, base_branch: str | None = None) -> Sequence[Workspace]:
        """Those that a pull request into `base_branch` (or the default branch) would not plan are `after-merge`."""
        return tuple(
            Workspace(
                normalise_directory(listed.working_directory or ""),
                listed.name,
                aliases=(listed.name,),
                found_by="HCP Terraform",
                plan="pull-request" if _plans_pull(listed, listed.vcs_repo, repo, base_branch) else "after-merge",
            )
            for listed in self._all()
            if listed.vcs_repo and _connects(listed.vcs_repo, repo)
        )

    def _all(self) -> list[HcpWorkspace]:
        with self._lock:
            if self._listed is None or self._clock() >= self._stale_at:
                try:
                    self._listed = [listed for name in self._organisations for listed in self._list(name)]
                except UnavailableError:
                    # The last list serves through an outage; having none must not look like having no workspaces.
                    if self._listed is None:
                        raise
                self._stale_at = self._clock() + FRESH_SECONDS
            return self._listed

    def _list(self, organisation: str) -> Iterator[HcpWorkspace]:
        url: str | None = (
            f"{self._api.url}/api/v2/organizations/{quote(organisation, safe='')}/workspaces?page%5Bsize%5D=100"
        )
        while url:
            page = self._api.get(url, self._token(), _Page)
            yield from (item.attributes for item in page.data)
            url = page.links.next


def _connects(connection: Connection, repo: Repo) -> bool:
    url = connection.repository_http_url
    return connection.identifier.lower() == repo.path.lower() and (not url or connected_repo(url).host == repo.ref.host)


def _plans_pull(listed: HcpWorkspace, connection: Connection, repo: Repo, base_branch: str | None) -> bool:
    on_base = (connection.branch or repo.default_branch) == (base_branch or repo.default_branch)
    return on_base and listed.speculative_enabled and not connection.tags_regex
