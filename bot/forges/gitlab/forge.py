"""One GitLab instance."""

from collections.abc import Iterator

from bot.basics.refs import Repo
from bot.basics.secret import Secret
from bot.forges.cache import Cache
from bot.forges.errors import NotFoundError
from bot.forges.gitlab.api import GitLabApi, segment
from bot.forges.gitlab.diagnosis import diagnose_token
from bot.forges.gitlab.payloads import FORGE, Project
from bot.forges.gitlab.repository import GitLabRepository
from bot.forges.model import Diagnosis

_DEVELOPER = 30


class GitLabForge:
    def __init__(self, url: str, token: Secret, *, timeout: float = 15) -> None:
        """`url` is the instance's address, with any sub-path, and with or without `/api/v4`."""
        self._api = GitLabApi(url, token, timeout)
        self._cache = Cache()

    @property
    def name(self) -> str:
        return FORGE

    @property
    def host(self) -> str:
        return self._api.host

    @property
    def url(self) -> str:
        """The instance's web address, which is also the issuer of its CI identity tokens."""
        return self._api.url

    def open(self, repo: Repo) -> GitLabRepository:
        return GitLabRepository(self._api, self._cache, repo)

    def find(self, path: str) -> Repo:
        return self._api.get(f"/projects/{segment(path)}", Project).repo(self.host)

    def repos(self, organisation: str | None = None) -> Iterator[Repo]:
        return (project.repo(self.host) for project in self._projects(organisation))

    def quota_left(self) -> float | None:
        return self._api.quota_left

    def diagnose(self) -> list[Diagnosis]:
        return diagnose_token(self._api)

    def _projects(self, owner: str | None) -> Iterator[Project]:
        query = {"archived": "false", "simple": "true", "order_by": "id", "sort": "asc"}
        if owner is None:
            yield from self._api.list("/projects", Project, membership="true", min_access_level=_DEVELOPER, **query)
            return
        try:
            yield from self._api.list(
                f"/groups/{segment(owner)}/projects", Project, include_subgroups="true", with_shared="false", **query
            )
        except NotFoundError:
            yield from self._api.list(f"/users/{segment(owner)}/projects", Project, **query)
