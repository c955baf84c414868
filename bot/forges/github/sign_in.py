"""GitHub's side of signing in to the dashboard."""

from msgspec import Struct

from bot.forges.github import payloads
from bot.forges.github.api import GitHubApi, Host
from bot.forges.github.credentials import TokenAuth
from bot.forges.sign_in import TIMEOUT, Provider, SignedInUser


class _Person(Struct):
    login: str


def provider(api_url: str) -> Provider:
    host = Host(api_url, TIMEOUT)
    oauth = f"{api_url.partition(':')[0]}://{host.name}/login/oauth"

    def reader_of(token: str) -> SignedInUser:
        api = GitHubApi(host, TokenAuth(lambda: token))
        repos = frozenset(repo.repo(host.name, None).ref for repo in api.each("/user/repos", list[payloads.Repo]))
        return SignedInUser(api.get("/user", _Person).login, repos)

    # A GitHub App passes over the scope. An OAuth App has no narrower one that lists private repositories.
    return Provider("github", "GitHub", f"{oauth}/authorize", f"{oauth}/access_token", "repo", reader_of)
