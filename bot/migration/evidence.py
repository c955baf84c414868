"""What Stopbox has been told about a workspace, and what people have decided. Both are append-only."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from bot.terraform.plans.model import Plan
from bot.workspaces.model import Target

Binding = Literal["stated", "status", "time"]
"""What ties evidence to its commit, firmest first: its sender's word, a commit status, or the time of posting."""

OverrideKind = Literal["accept", "waive", "skip", "applied", "cleanup"]


class Evidence(Struct, frozen=True, omit_defaults=True):
    key: str
    """Unique in the repository, so that recording it again changes nothing."""
    kind: Literal["plan", "apply", "health"]
    at: datetime
    author: str
    poster: str
    target: Target = Target()
    pull: int | None = None
    commit: str | None = None
    binding: Binding = "stated"
    base: str | None = None
    """The base branch's tip when the plan was first seen."""
    comment: int | None = None
    url: str | None = None
    plan: Plan | None = None
    ok: bool = True
    full: bool = True
    detail: str = ""
    origin: str = ""
    """Which run in which comment this is. A later look may record the same origin again, bound or counted anew."""
    not_counted: str | None = None
    trusted: bool = True
    """False when anybody could have posted it. It then cannot displace an older plan either."""
    from_fork: bool = False
    """Of code that someone without write access may have written, so it speaks only for its own pull request."""
    withdrawn: bool = False
    """Its comment has since been deleted or rewritten. Worked out at each look, and never stored."""

    @property
    def counted(self) -> bool:
        return self.not_counted is None


class Override(Struct, frozen=True, omit_defaults=True):
    """A person's decision, with who, when and why."""

    key: str
    kind: OverrideKind
    author: str
    at: datetime
    reason: str
    workspace: str = ""
    """The workspace's id; empty for the pull request as a whole."""
    findings: tuple[str, ...] = ()
    """The identities of the findings that it covers."""


class Push(Struct, frozen=True):
    """When a pull request got this head and base branch."""

    commit: str
    base_branch: str
    at: datetime
    exact: bool = True
    """False when `at` is only when Stopbox first saw it, so that the push may be earlier."""
