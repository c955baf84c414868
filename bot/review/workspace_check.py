"""One reason to judge a workspace."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bot.posts.model import HIDDEN
from bot.records.evidence import Evidence
from bot.records.findings import Finding, Judgement
from bot.records.pull import Foreseen
from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext, migrated_calls
from bot.verdict.changes import ChangesByCall
from bot.verdict.judge import judge
from bot.workspaces.workspace import Workspace

Role = Literal[
    "migration",
    "major bump",
    "bump",
    "shared input",
    "refactor",
    "import",
    "revert",
    "blocks deleted",
    "cleanup",
    "promotion",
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
    foreseen: Foreseen = Foreseen()
    awaits_module: bool = False
    """A fetch has failed for a passing reason, and is being tried again."""

    def judge(self, plan: Plan | None) -> Judgement | None:
        if self.judge_if_shown:
            return self.judge_if_shown(plan) if plan else None
        return judge(plan, self.context) if self.context else None


def judged_together(checks: Sequence[WorkspaceCheck], plan: Plan | None) -> list[Judgement]:
    """One plan can carry the changes of several pull requests. What a written recipe migrates, no other may judge."""
    judged = [(check, judgement) for check in checks if (judgement := check.judge(plan))]
    if plan is None or len(judged) < 2 or not any(judgement.findings for _, judgement in judged):
        return [judgement for _, judgement in judged]
    owned = [set(_migrated_addresses(check.context, plan)) if check.context else set() for check, _ in judged]
    every = set[str | None]().union(*owned)
    return [
        replace(
            judgement,
            findings=tuple(one for one in judgement.findings if one.address in own or one.address not in every),
        )
        for (_, judgement), own in zip(judged, owned, strict=True)
    ]


def _migrated_addresses(context: PlanContext, plan: Plan) -> Iterator[str]:
    for migration in context.migrations if context.purpose != "cleanup" else ():
        alone = replace(context, migrations=(migration,))
        if alone.has_recipe and migration.recipe.is_trusted and judge(plan, alone).effect == "migrates":
            instances = ChangesByCall(plan, migrated_calls(alone), alone).instances
            yield from (located.change.address for instance in instances for located in instance.changes)


def is_hidden(evidence: Evidence) -> bool:
    """Atlantis can be set to name a project with no changes and leave its section out."""
    return evidence.plan is not None and HIDDEN in evidence.plan.gaps
