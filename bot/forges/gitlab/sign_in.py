"""GitLab's side of signing in to the dashboard."""

from msgspec import Struct

from bot.forges.gitlab.api import GitLabApi
from bot.forges.gitlab.payloads import FORGE, Project
from bot.forges.sign_in import TIMEOUT, Provider, SignedInUser

_REPORTER = 20  # A guest cannot read a private project's code.


class _Person(Struct):
    username: str


def provider(url: str) -> Provider:
    def reader_of(token: str) -> SignedInUser:
        api = GitLabApi(url, lambda: token, TIMEOUT)
        projects = api.list("/projects", Project, membership="true", min_access_level=_REPORTER, simple="true")
        repos = frozenset(project.repo(api.host).ref for project in projects)
        return SignedInUser(api.get("/user", _Person).username, repos)

    oauth = f"{url.removesuffix('/api/v4')}/oauth"
    return Provider(FORGE, "GitLab", f"{oauth}/authorize", f"{oauth}/token", "read_api", reader_of)
