"""One GitHub host, behind `bot.forges.protocol.Forge`."""

import re
from collections.abc import Iterator

from msgspec import Struct

from bot.basics.refs import Repo
from bot.forges.cache import Cache
from bot.forges.errors import NotFoundError
from bot.forges.github import diagnosis, payloads
from bot.forges.github.api import GitHubApi, Host
from bot.forges.github.credentials import AppAuth, Auth, Installed
from bot.forges.github.repository import GitHubRepository
from bot.forges.model import Diagnosis
from bot.forges.protocol import Repository

PUBLIC_API = "https://api.github.com"

ACCOUNT_NAME = re.compile(r"\w[\w-]*", re.ASCII)
_PATH = re.compile(rf"{ACCOUNT_NAME.pattern}/(?!\.\.?$)[\w.-]+", re.ASCII)


class _Account(Struct):
    login: str = ""


class _Installation(payloads.Installation):
    account: _Account | None = None


class _InstalledRepos(Struct):
    repositories: list[payloads.Repo]


class GitHubForge:
    name = "github"

    def __init__(self, api_url: str, auth: Auth, *, timeout: float = 15, cache: Cache | None = None) -> None:
        self._host = Host(api_url, timeout)
        self._auth = auth
        self._cache = cache or Cache()

    @property
    def host(self) -> str:
        return self._host.name

    def open(self, repo: Repo) -> Repository:
        return GitHubRepository(self._host, self._auth, self._cache, repo)

    def find(self, path: str) -> Repo:
        if not _PATH.fullmatch(path):
            raise NotFoundError(f"{path!r} is not a GitHub repository's name, which is like OWNER/NAME")
        api, installation = GitHubApi(self._host, self._auth), None
        if isinstance(self._auth, AppAuth):
            installation = self._auth.installation_of(self._host, path)
            api = GitHubApi(self._host, Installed(self._auth, self._host, installation, path))
        return api.get(f"/repos/{path}", payloads.Repo).repo(self.host, installation)

    def repos(self, organisation: str | None = None) -> Iterator[Repo]:
        """A token is installed nowhere: a repository opts in by sending a webhook."""
        if organisation is not None and not ACCOUNT_NAME.fullmatch(organisation):
            raise NotFoundError(f"{organisation!r} is not a GitHub organisation's name")
        if isinstance(self._auth, AppAuth):
            yield from self._installed_repos(self._auth, organisation)
        elif organisation:
            found = GitHubApi(self._host, self._auth).each(f"/orgs/{organisation}/repos", list[payloads.Repo])
            yield from (repo.repo(self.host, None) for repo in found if not repo.archived)

    def quota_left(self) -> float | None:
        return self._host.quota_left

    def diagnose(self) -> list[Diagnosis]:
        return diagnosis.of_forge(self._host, self._auth)

    def _installed_repos(self, app: AppAuth, organisation: str | None) -> Iterator[Repo]:
        installations = [
            installation
            for installation in GitHubApi(self._host, app).each("/app/installations", list[_Installation])
            if not installation.suspended_at
            and (not organisation or (installation.account or _Account()).login.lower() == organisation.lower())
        ]
        if organisation and not installations:
            raise NotFoundError(f"the GitHub App is not installed on {organisation}")
        for installation in installations:
            api = GitHubApi(self._host, Installed(app, self._host, installation.id))
            for page in api.pages("/installation/repositories", _InstalledRepos, lambda page: len(page.repositories)):
                yield from (repo.repo(self.host, installation.id) for repo in page.repositories if not repo.archived)
