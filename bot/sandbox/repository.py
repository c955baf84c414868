"""A repository in the sandbox, and what people do to it. `by` is always a login."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.forges.model import Permission
from bot.records.pull import CHECK_NAME
from bot.sandbox.errors import RefusedError
from bot.sandbox.git import Edits, Git
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import Change, Protection, State, Status

if TYPE_CHECKING:
    from bot.sandbox.world import World


class Repository:
    def __init__(self, world: World, path: str, git: Git, default_branch: str, branches: dict[str, str]) -> None:
        self.world = world
        self.id = world.next_id()
        self.path = path
        self.former_paths: list[str] = []
        self.git = git
        self.default_branch = default_branch
        self.branches = branches
        self.tags: dict[str, str] = {}
        """Each one's commit. All are annotated."""
        self.created_at = world.clock.now()
        self.parent: Repository | None = None
        self.archived = False
        self.members: dict[str, Permission] = {}
        self.protections: dict[str, Protection] = {}
        self.pulls: dict[int, PullRequest] = {}
        self.statuses: dict[str, list[Status]] = {}
        """By commit, oldest first."""
        self.queue: list[PullRequest] = []

    @property
    def owner(self) -> str:
        return self.path.rpartition("/")[0]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    def resolve(self, ref: str | None = None) -> str | None:
        """The commit that a branch or a hash names; by default, the default branch's."""
        ref = ref or self.default_branch
        return self.branches.get(ref) or (ref if ref in self.git.commits else None)

    def files(self, ref: str | None = None) -> dict[str, bytes]:
        return self.git.contents(self._commit_of(ref))

    def check(self, commit: str, name: str = CHECK_NAME) -> Status | None:
        return next((status for status in reversed(self.statuses.get(commit, [])) if status.name == name), None)

    def permission(self, login: str) -> Permission:
        return self.members.get(login, Permission.NONE)

    def grant(self, login: str, permission: Permission = Permission.WRITE) -> None:
        self.members[self.world.user(login).login] = permission

    def protect(
        self,
        branch: str | None = None,
        required: tuple[str, ...] = (CHECK_NAME,),
        *,
        pinned: bool = False,
        ruleset: bool = False,
    ) -> None:
        self.protections[branch or self.default_branch] = Protection(required, pinned, ruleset)

    def rename(self, path: str) -> None:
        with self.world.acting():
            self.world.repos[path] = self.world.repos.pop(self.path)
            self.former_paths.append(self.path)
            self.path = path

    def fork(self, by: str) -> Repository:
        with self.world.acting():
            fork = Repository(self.world, f"{by}/{self.name}", self.git, self.default_branch, dict(self.branches))
            fork.parent = self
            fork.grant(by, Permission.ADMIN)
            self.world.repos[fork.path] = fork
            return fork

    def push(
        self, branch: str, edits: Edits, *, by: str = "author", message: str = "Change", onto: str | None = None
    ) -> str:
        """Add a commit, and return it. A new branch starts from the default one. With `onto`, it is a force-push."""
        with self.world.acting():
            parent = self._commit_of(onto or self.branches.get(branch))
            files = self.git.edited(self.git.commits[parent].files, edits)
            commit = self.git.write_commit([parent], files, message, by, self.world.clock.now())
            self.set_branch(branch, commit, by=by)
            return commit

    def tag(self, name: str, ref: str | None = None) -> None:
        self.tags[name] = self._commit_of(ref)

    def set_branch(self, branch: str, commit: str | None, *, by: str = "author") -> None:
        """Point a branch at any commit, or delete it with None."""
        with self.world.acting():
            before = self.branches.get(branch)
            if before == commit:
                return
            if commit is None:
                del self.branches[branch]
            else:
                self.branches[branch] = commit
            actor, at = self.world.user(by), self.world.clock.stamp()
            self.world.announce(Change("pushed", self, actor, at, branch=branch, before=before, after=commit))
            for pull in [*self.pulls.values(), *(self.parent.pulls.values() if self.parent else ())]:
                if pull.state == "open" and pull.source is self and pull.head_branch == branch:
                    pull.follow_branch(actor, at)

    def open_pull(
        self,
        branch: str,
        edits: Edits | None = None,
        *,
        base: str | None = None,
        by: str = "author",
        title: str = "Change",
        body: str = "",
        draft: bool = False,
        source: Repository | None = None,
    ) -> PullRequest:
        """Open a pull request from `branch` of this repository or of the fork `source`, after pushing any `edits`."""
        source, base = source or self, base or self.default_branch
        with self.world.acting():
            if edits is not None:
                source.push(branch, edits, by=by, message=title, onto=source.branches.get(branch, self.branches[base]))
            if any(
                (pull.state, pull.source, pull.head_branch, pull.base_branch) == ("open", source, branch, base)
                for pull in self.pulls.values()
            ):
                raise RefusedError(f"a pull request from {branch} is open already")
            pull = PullRequest(self, source, branch, base, self.world.user(by), title, body, draft)
            self.pulls[pull.number] = pull
            self.world.announce(Change("opened", self, pull.author, pull.created_at, pull))
            return pull

    def post_status(
        self, commit: str, name: str, state: State, title: str = "", *, by: str = "atlantis", url: str | None = None
    ) -> Status:
        with self.world.acting():
            actor, at = self.world.user(by), self.world.clock.stamp()
            status = Status(self.world.next_id(), commit, name, state, title, actor, at, url)
            self.statuses.setdefault(commit, []).append(status)
            self.world.announce(Change("status", self, actor, at, status=status))
            return status

    def _commit_of(self, ref: str | None) -> str:
        commit = self.resolve(ref)
        if commit is None:
            raise RefusedError(f"{self.path} has no branch or commit {ref}")
        return commit
