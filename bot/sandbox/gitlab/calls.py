"""One signed-in API call, and the table of routes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from bot.forges.model import Permission
from bot.sandbox.gitlab.state import Instance
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import User
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply, Request, Routes


def not_found(what: str) -> HttpError:
    return HttpError(404, f"404 {what} Not Found")


@dataclass
class Call:
    gitlab: Instance
    request: Request
    user: User
    params: dict[str, str]

    @cached_property
    def body(self) -> Any:
        return self.request.json()

    @cached_property
    def query(self) -> dict[str, str]:
        return self.request.query

    @cached_property
    def repo(self) -> Repository:
        world, name = self.gitlab.world, self.params["project"]
        repo = world.repo_by_id(int(name)) if name.isdigit() else world.repos.get(name)
        if repo is None or not self.gitlab.can_read(self.user.login, repo):
            raise not_found("Project")
        return repo

    @cached_property
    def pull(self) -> PullRequest:
        if (pull := self.repo.pulls.get(int(self.params["iid"]))) is None:
            raise HttpError(404, "404 Not found")
        return pull

    def commit(self, ref: str | None) -> str:
        if (commit := self.repo.resolve(ref)) is None:
            raise not_found("Commit")
        return commit

    def require(self, permission: Permission) -> None:
        if self.repo.permission(self.user.login) < permission:
            raise HttpError(403, "403 Forbidden")

    def page(self, items: Sequence[Any]) -> Reply:
        """A None among the items is one that GitLab hides after paging, which leaves the page short."""
        size, number = min(int(self.query.get("per_page", 20)), 100), int(self.query.get("page", 1))
        reply = Reply([item for item in items[(number - 1) * size : number * size] if item is not None])
        reply.headers["X-Next-Page"] = ""
        if number * size < len(items):
            reply.headers["X-Next-Page"] = str(number + 1)
            origin = "/".join(self.gitlab.url.split("/")[:3])
            query = urlencode(self.query | {"page": number + 1})
            reply.headers["Link"] = f'<{origin}{self.request.path}?{query}>; rel="next"'
        return reply


Handler = Callable[[Call], Reply]
Table = Routes[Handler]
