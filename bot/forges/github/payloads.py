"""The few fields that Stopbox reads of GitHub's REST replies and webhooks."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from bot.basics import refs
from bot.forges import model

Time = Annotated[datetime, Meta(tz=True)]


class User(Struct):
    id: int = 0
    login: str = "ghost"
    type: str = "User"

    def account(self) -> refs.Account:
        return refs.Account(self.id, self.login)


GHOST = User()
"""Stands in for a deleted account."""


class Identified(Struct):
    id: int


class Hashed(Struct):
    sha: str


class Repo(Struct):
    id: int
    full_name: str
    default_branch: str = ""
    html_url: str = ""
    archived: bool = False
    permissions: dict[str, bool] = {}

    def repo(self, host: str, installation: int | None) -> refs.Repo:
        ref = refs.RepoRef("github", host, self.id)
        return refs.Repo(ref, self.full_name, self.default_branch, self.html_url, installation)


class Side(Struct):
    sha: str
    ref: str
    repo: Identified | None = None


class Pull(Struct, kw_only=True):
    number: int
    html_url: str = ""
    title: str = ""
    body: str | None = None
    user: User | None = None
    state: str
    head: Side
    base: Side
    draft: bool = False
    created_at: Time
    updated_at: Time
    merged_at: Time | None = None
    merge_commit_sha: str | None = None
    changed_files: int | None = None

    def pull(self, repo: refs.RepoRef) -> model.Pull:
        return model.Pull(
            ref=refs.PullRef(repo, self.number),
            url=self.html_url,
            title=self.title,
            body=self.body or "",
            author=(self.user or GHOST).account(),
            state="merged" if self.merged_at else "open" if self.state == "open" else "closed",
            head=self.head.sha,
            head_branch=self.head.ref,
            base_branch=self.base.ref,
            base=self.base.sha,
            from_fork=self.head.repo is None or self.head.repo.id != repo.id,
            draft=self.draft,
            created_at=self.created_at,
            updated_at=self.updated_at,
            merged_at=self.merged_at,
            # Until the merge, this field names a test merge.
            merge_commit=self.merge_commit_sha if self.merged_at else None,
        )


class App(Struct):
    id: int = 0
    client_id: str = ""
    slug: str = ""
    permissions: dict[str, str] = {}
    events: list[str] = []


class Installation(Struct):
    id: int
    permissions: dict[str, str] = {}
    events: list[str] = []
    suspended_at: str | None = None


class Comment(Struct, kw_only=True):
    id: int
    user: User | None = None
    body: str | None = None
    html_url: str = ""
    created_at: Time
    updated_at: Time
    performed_via_github_app: App | None = None

    def is_by_app(self, app_id: str) -> bool:
        """A person who acts through the App has it named on their comments too, but is no bot."""
        app = self.performed_via_github_app
        return bool(app_id and app and app_id in (str(app.id), app.client_id) and (self.user or GHOST).type == "Bot")

    def comment(self, *, mine: bool) -> model.Comment:
        return model.Comment(
            id=self.id,
            author=(self.user or GHOST).account(),
            body=self.body or "",
            url=self.html_url,
            created_at=self.created_at,
            updated_at=self.updated_at,
            mine=mine,
        )


class Status(Struct):
    context: str
    state: str
    created_at: Time
    description: str | None = None
    creator: User | None = None

    def status(self) -> model.Status:
        return model.Status(
            self.context,
            "success" if self.state == "success" else "pending" if self.state == "pending" else "failure",
            self.description or "",
            # Every deleted account is the same ghost, so its status vouches for nobody.
            self.creator.account() if self.creator and self.creator.login != GHOST.login else None,
            self.created_at,
        )


class Branch(Struct):
    name: str
    commit: Hashed
    protected: bool = False


class Ref(Struct):
    object: Hashed
    ref: str = ""


class GitCommit(Struct):
    tree: Hashed
    parents: list[Hashed]


class Posted(Struct):
    """A commit status that was just set."""

    creator: User | None = None


class Collaborator(Struct):
    permission: str = "none"
    role_name: str = ""
    user: User | None = None
