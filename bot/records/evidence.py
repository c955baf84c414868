"""What Stopbox has been told about a workspace, which is append-only, and the versioned format for uploading it."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from bot.basics.refs import RepoRef
from bot.records.findings import Finding, Verdict
from bot.terraform.plans.model import Plan
from bot.workspaces.workspace import Target

Binding = Literal["stated", "status", "time"]
"""What ties evidence to its commit, firmest first: its sender's word, a commit status, or the time of posting."""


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
    parts: tuple[Plan, ...] = ()
    """Each of the plans that `plan` joins, if the comment has several under one name."""
    ok: bool = True
    full: bool = True
    detail: str = ""
    origin: str = ""
    """Which run in which comment this is. A later review may record the same origin again, bound or counted anew."""
    not_counted: str | None = None
    trusted: bool = True
    """False when anybody could have posted it. It then cannot displace an older plan either."""
    from_fork: bool = False
    """Of code that someone without write access may have written, so it speaks only for its own pull request."""
    quoted: bool = False
    """Its author only quotes it, with `>`, so it may be of any state and any commit."""
    withdrawn: bool = False
    """Its comment has since been deleted or rewritten. Worked out at each review, and never stored."""

    @property
    def counted(self) -> bool:
        return self.not_counted is None


class Push(Struct, frozen=True):
    """When a pull request got this head and base branch."""

    commit: str
    base_branch: str
    at: datetime
    exact: bool = True
    """False when `at` is only when Stopbox first saw it, so that the push may be earlier."""


class Upload(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    kind: Literal["plan", "apply", "health"]
    commit: str
    pull: int | None = None
    target: Target = Target()
    plan: Plan | None = None
    ok: bool = True
    full: bool = True
    detail: str = ""
    url: str | None = None


class CiRun(Struct, frozen=True, omit_defaults=True):
    """What a CI identity token proves about the run that holds it."""

    commit: str
    """May be a temporary merge commit and not the head."""
    pull: int | None = None
    pipeline: int | None = None


class Submission(Struct, frozen=True, omit_defaults=True):
    """An authenticated upload, as it waits for a worker."""

    id: str
    repo: RepoRef
    at: datetime
    author: str
    upload: Upload
    poster: str = "upload"
    run: CiRun | None = None


class Answer(Struct, frozen=True):
    verdict: Verdict
    message: str
    findings: tuple[Finding, ...] = ()
