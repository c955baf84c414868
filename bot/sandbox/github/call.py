"""One authenticated request, as an endpoint sees it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import urlencode

from bot.forges.model import Permission
from bot.sandbox.github.payloads import Json, Payloads
from bot.sandbox.github.state import App, Caller, Limits
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply, Request, Routes

T = TypeVar("T")
Endpoints = Routes[Callable[..., Reply]]
"""An endpoint takes the call, then the repository if its path is under one, then its path's parts by name."""

NOT_ACCESSIBLE = "Resource not accessible by integration"


def not_found(message: str = "Not Found") -> HttpError:
    return HttpError(404, message)


def invalid(message: str) -> HttpError:
    return HttpError(422, "Validation Failed", errors=[{"code": "custom", "message": message}])


@dataclass
class Call:
    request: Request
    caller: Caller
    app: App
    limits: Limits
    show: Payloads

    @cached_property
    def body(self) -> Json:
        try:
            body = self.request.json()
        except ValueError:
            body = None
        if not isinstance(body, dict):
            raise HttpError(400, "Problems parsing JSON")
        return body

    @property
    def login(self) -> str:
        return self.caller.user.login

    def required(self, name: str) -> Any:
        if self.body.get(name) in (None, ""):
            raise invalid(f"{name} is missing")
        return self.body[name]

    def sees(self, repo: Repository | None) -> Repository:
        if repo is None:
            raise not_found()
        if self.caller.is_app and self.caller.installed_on is None:
            raise HttpError(401, "Bad credentials")
        if not (repo.owner == self.caller.installed_on if self.caller.is_app else repo.permission(self.login)):
            raise not_found()
        return repo

    def needs(self, repo: Repository, permission: str, level: str = "read") -> None:
        if level == "write" and repo.archived:
            raise HttpError(403, "Repository was archived so is read-only.")
        if self.caller.is_app:
            if self.app.permissions.get(permission) not in (level, "write"):
                raise HttpError(403, NOT_ACCESSIBLE)
        elif level == "write" and repo.permission(self.login) < Permission.WRITE:
            raise HttpError(403, "Must have push access to repository")

    def pull(self, repo: Repository, number: str, level: str = "read") -> PullRequest:
        self.needs(repo, "pull_requests", level)
        if not number.isdecimal() or int(number) not in repo.pulls:
            raise not_found()
        return repo.pulls[int(number)]

    def page(self, items: Sequence[T], show: Callable[[T], Json]) -> Reply:
        query = self.request.query
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        reply = Reply([show(item) for item in items[(number - 1) * size : number * size]])
        if number * size < len(items):
            following = urlencode(query | {"page": number + 1})
            reply.headers["Link"] = f'<{self.show.web}{self.request.path}?{following}>; rel="next"'
        return reply
