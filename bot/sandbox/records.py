"""The plain things in the sandbox's world."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from bot.sandbox.pull_request import PullRequest
    from bot.sandbox.repository import Repository

State = Literal["pending", "success", "failure"]
MergeMethod = Literal["merge", "squash", "rebase"]


@dataclass(frozen=True)
class User:
    id: int
    login: str

    @property
    def is_stopbox(self) -> bool:
        return self.login.removesuffix("[bot]") == "stopbox"


class Edit(NamedTuple):
    editor: User
    at: datetime
    previous_body: str


@dataclass(eq=False)
class Comment:
    id: int
    author: User
    body: str
    created_at: datetime
    edits: list[Edit] = field(default_factory=list)

    @property
    def updated_at(self) -> datetime:
        return self.edits[-1].at if self.edits else self.created_at


@dataclass(eq=False)
class Status:
    """A commit status, or a GitHub check run."""

    id: int
    commit: str
    name: str
    state: State
    title: str
    author: User
    at: datetime
    url: str | None = None
    summary: str = ""
    is_run: bool = False
    external_id: str = ""


@dataclass(frozen=True)
class Protection:
    required: tuple[str, ...] = ()
    """Names of the checks that must be green."""
    pinned: bool = False
    """Only Stopbox's own account can satisfy them."""
    ruleset: bool = False
    """On GitHub: set by a ruleset, not by classic branch protection."""


@dataclass(frozen=True)
class Change:
    """Something that happened. A face turns it into webhooks.

    `before` and `after` are commits, and None for a branch that is new or gone. For `retargeted` they are the base
    branches, and for `comment_edited` the bodies. `pushed` is about a branch, and `synchronized` a pull request.
    """

    kind: Literal[
        "pushed",
        "opened",
        "synchronized",
        "retargeted",
        "edited",
        "closed",
        "reopened",
        "merged",
        "enqueued",
        "commented",
        "comment_edited",
        "comment_deleted",
        "status",
    ]
    repo: Repository
    actor: User
    at: datetime
    pull: PullRequest | None = None
    comment: Comment | None = None
    status: Status | None = None
    branch: str = ""
    before: str | None = None
    after: str | None = None
