"""The versioned upload format, and the answer that an upload gets."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from bot.basics.refs import RepoRef
from bot.migration.findings import Finding, Verdict
from bot.terraform.plans.model import Plan
from bot.workspaces.model import Target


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


class Run(Struct, frozen=True, omit_defaults=True):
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
    run: Run | None = None


class Answer(Struct, frozen=True):
    verdict: Verdict
    message: str
    findings: tuple[Finding, ...] = ()
