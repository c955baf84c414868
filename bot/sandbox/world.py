"""Everything that a forge holds, with nothing particular to one. Tests and the demo act on it directly."""

import itertools
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from bot.forges.model import Permission
from bot.sandbox.clock import Clock
from bot.sandbox.git import Edits, Git
from bot.sandbox.merge_rules import MergeRules
from bot.sandbox.records import Change, User
from bot.sandbox.repository import Repository

MEMBERS = {
    "author": Permission.WRITE,
    "atlantis": Permission.WRITE,
    "stopbox": Permission.WRITE,
    "maintainer": Permission.MAINTAIN,
    "admin": Permission.ADMIN,
}


class World:
    def __init__(self) -> None:
        self.clock = Clock()
        self.users: dict[str, User] = {}
        self.repos: dict[str, Repository] = {}
        self.teams: dict[str, list[User]] = {}
        self.rules = MergeRules()
        self.listeners: list[Callable[[Change], None]] = []
        """Called inside the action, while the world is locked."""
        self.changes: list[Change] = []
        self._ids = itertools.count(1001)
        self._lock = threading.RLock()
        self._depth = 0
        self._afterwards: list[Callable[[], None]] = []

    def next_id(self) -> int:
        return next(self._ids)

    def user(self, login: str) -> User:
        """Makes the account if it is new."""
        with self._lock:
            if login not in self.users:
                self.users[login] = User(self.next_id(), login)
            return self.users[login]

    def create_repo(
        self, path: str, files: Edits, *, default_branch: str = "main", members: Mapping[str, Permission] = MEMBERS
    ) -> Repository:
        with self.acting():
            git = Git()
            first = git.write_commit([], git.edited({}, files), "Start", "admin", self.clock.now())
            repo = self.repos[path] = Repository(self, path, git, default_branch, {default_branch: first})
            for login, permission in members.items():
                repo.grant(login, permission)
            return repo

    def create_team(self, path: str, *logins: str) -> None:
        self.teams[path] = list(map(self.user, logins))

    def repo_by_id(self, repo_id: int) -> Repository | None:
        return next((repo for repo in self.repos.values() if repo.id == repo_id), None)

    def announce(self, change: Change) -> None:
        self.changes.append(change)
        for listener in self.listeners:
            listener(change)

    def afterwards(self, task: Callable[[], None]) -> None:
        """Run `task` once the present action is over, so that a webhook's receiver can call the API."""
        with self.acting():
            self._afterwards.append(task)

    @contextmanager
    def acting(self) -> Iterator[None]:
        """One action at a time. Can be nested."""
        tasks: list[Callable[[], None]] = []
        try:
            with self._lock:
                self._depth += 1
                try:
                    yield
                finally:
                    self._depth -= 1
                    if not self._depth:
                        tasks, self._afterwards = self._afterwards, []
        finally:
            for task in tasks:
                task()
