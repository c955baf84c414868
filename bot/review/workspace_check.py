"""One reason to judge a workspace."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from bot.posts.model import HIDDEN
from bot.records.evidence import Evidence
from bot.records.findings import Finding, Judgement
from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge
from bot.workspaces.workspace import Workspace

Role = Literal[
    "migration",
    "major bump",
    "bump",
    "refactor",
    "import",
    "revert",
    "blocks deleted",
    "cleanup",
    "other pull request",
    "unchanged call",
    "no workspace",
    "unmatched plan",
    "unreadable",
]
"""Why a workspace is judged. The last three stand for a directory, a plan and a file where there is no workspace."""


class WorkspaceCheck(Struct, frozen=True):
    """One reason to judge a workspace. It can have several: a migration of its own, and a live rollout."""

    workspace: Workspace
    role: Role
    context: PlanContext | None = None
    findings: tuple[Finding, ...] = ()
    """What the pull request shows with no plan at all."""
    needs_plan: bool = False
    expects_plan: bool = False
    """It needs none, but one is likely to come, and an automerge must not beat it."""
    needs_whole_plan: bool = False
    """It can go without a plan. But one that is there and is not whole may hide a loss."""
    reason: str = ""
    """Why Stopbox speaks up, where the pull request itself does not make that plain."""
    judge_if_shown: Callable[[Plan], Judgement | None] | None = None
    """For a check that has something to say only about some plans. It stands in for judging by the context."""

    def judge(self, plan: Plan | None) -> Judgement | None:
        if self.judge_if_shown:
            return self.judge_if_shown(plan) if plan else None
        return judge(plan, self.context) if self.context else None


def is_hidden(evidence: Evidence) -> bool:
    """Atlantis can be set to name a project with no changes and leave its section out."""
    return evidence.plan is not None and HIDDEN in evidence.plan.gaps
