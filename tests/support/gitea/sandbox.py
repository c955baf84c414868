"""A running Gitea with the outline of `bot.sandbox.server.Sandbox`, so that tests written for that can use it."""

import secrets
import tempfile
from contextlib import contextmanager
from pathlib import Path

from bot.basics.refs import PullRef, Repo, RepoRef
from bot.forges.model import Permission
from bot.sandbox.records import User
from bot.sandbox.routing import Request
from bot.sandbox.traffic import Call, Traffic
from bot.sandbox.world import MEMBERS
from tests.support.gitea.actors import Repository
from tests.support.gitea.clone import Clone
from tests.support.gitea.forge import GiteaForge
from tests.support.gitea.server import PASSWORD
from tests.support.servers import wait_until

_MEMBERS = MEMBERS | {"stopbox": Permission.ADMIN}


class World:
    def __init__(self, server, clone, webhooks):
        self.server = server
        self.clone = clone
        self.repos = {}
        self._webhooks = webhooks

    def user(self, login):
        """Makes the account if it is new."""
        found = self.server.call("GET", f"/users/{login}")
        account = {"username": login, "email": f"{login}@example.com", "password": PASSWORD}
        made = found.json() if found.ok else self._make("/admin/users", account, must_change_password=False)
        return User(made["id"], login)

    def create_repo(self, path, files, *, default_branch="main", members=_MEMBERS):
        owner, name = path.split("/")
        if not self.server.call("GET", f"/orgs/{owner}").ok:
            self._make("/orgs", {"username": owner})
        fields = self._make(f"/orgs/{owner}/repos", {"name": name}, private=True, default_branch=default_branch)
        repo = self.repos[path] = Repository(self, fields)
        for login, permission in members.items():
            repo.grant(login, permission)
        repo.set_branch(default_branch, self.clone.commit(None, files, "admin", "Start"), by="admin")
        # Gitea takes the repository for empty until it has worked through the first push.
        wait_until(lambda: self.server.call("GET", f"/repos/{path}/branches/{default_branch}").ok)
        self._webhooks.add_to(repo)
        return repo

    def create_team(self, path, *logins):
        """Gitea shows a team's members only to them and to the organisation's owners, so Stopbox becomes one."""
        owner, name = path.split("/")
        (owners,) = self.server.do("GET", f"/orgs/{owner}/teams")
        made = self._make(f"/orgs/{owner}/teams", {"name": name}, permission="read", units=["repo.code"])
        for team, login in [(owners, "stopbox"), *((made, login) for login in logins)]:
            self.server.do("PUT", f"/teams/{team['id']}/members/{self.user(login).login}")

    def _make(self, path, fields, **more):
        return self.server.do("POST", path, fields | more)


class Webhooks:
    """Gitea delivers in the background, so a test must wait for the effect."""

    def __init__(self, repos):
        self.secret = secrets.token_hex(16)
        self._repos = repos
        self._url = None

    def send_to(self, url):
        """From every repository, present and future."""
        self._url = url
        for repo in self._repos():
            self.add_to(repo)

    def add_to(self, repo):
        if self._url:
            config = {"url": self._url, "content_type": "json", "secret": self.secret}
            events = ["push", "pull_request", "pull_request_sync", "pull_request_comment", "issue_comment"]
            repo.do("POST", "/hooks", {"type": "gitea", "active": True, "config": config, "events": events})


class Face:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        scopes = ["write:repository", "write:issue", "read:user", "read:organization"]
        token = {"name": secrets.token_hex(4), "scopes": scopes}
        bot = sandbox.world.user("stopbox").login
        self._token = sandbox.world.server.do("POST", f"/users/{bot}/tokens", token, by=bot)["sha1"]

    def forge(self):
        return GiteaForge(self._sandbox.url, lambda: self._token, self._note)

    def settings(self):
        """For `tests.support.gitea.wiring.add_gitea`."""
        return {
            "STOPBOX_GITEA_URL": self._sandbox.url,
            "STOPBOX_GITEA_TOKEN": self._token,
            "STOPBOX_GITEA_WEBHOOK_SECRET": self._sandbox.webhooks.secret,
            "STOPBOX_MODULE_HOSTS": "",
        }

    def _note(self, method, path):
        is_write = method != "GET" and not path.endswith("/file-contents")
        self._sandbox.traffic.calls.append(Call(Request(method, path, "", {}, b""), is_write))


class GiteaSandbox:
    """`traffic` only counts the calls of `face.forge()`: it can put no fault in their way."""

    name = "gitea"

    def __init__(self, server, folder):
        self.url = server.url
        self.host = server.url.removeprefix("http://")
        self.traffic = Traffic()
        self.webhooks = Webhooks(lambda: self.world.repos.values())
        self.world = World(server, Clone(folder, self.url, PASSWORD), self.webhooks)
        self.face = Face(self)

    def repo(self, repo):
        return Repo(RepoRef(self.name, self.host, repo.id), repo.path, repo.default_branch, f"{self.url}/{repo.path}")

    def pull_ref(self, pull):
        return PullRef(self.repo(pull.repo).ref, pull.number)


@contextmanager
def gitea_sandbox(server):
    """Leaves `server` with no repository or organisation, for the next test."""
    with tempfile.TemporaryDirectory(prefix="stopbox-test-") as folder:
        try:
            yield GiteaSandbox(server, Path(folder))
        finally:
            for fields in server.do("GET", "/repos/search?limit=100")["data"]:
                server.do("DELETE", f"/repos/{fields['full_name']}")
            for fields in server.do("GET", "/orgs"):
                server.do("DELETE", f"/orgs/{fields['username']}")
