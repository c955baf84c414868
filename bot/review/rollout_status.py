"""Where a rollout stands, as one review found it. The stage of each workspace is derived from this."""

from datetime import datetime

from msgspec import Struct

from bot.recipes.recipe import Recipe
from bot.records.overrides import Override
from bot.records.progress import Stage
from bot.records.rollout import Rollout
from bot.review.outcome import Outcome
from bot.rollout.applied import ApplyStatus
from bot.workspaces.workspace import Workspace


class WorkspaceStatus(Struct, frozen=True):
    """One workspace in a rollout."""

    workspace: Workspace
    apply: ApplyStatus
    outcome: Outcome | None = None
    """What its newest plan gets, unless it has applied since."""
    reverted: bool = False
    unprotected: bool = False
    """Its `moved` blocks are gone from the base branch."""
    followed: bool = True
    """False where the rollout only judges plans, and waits for no apply."""
    unplanned: bool = False
    campaigns: tuple[str, ...] = ()
    """The names of those whose bump it takes."""

    @property
    def waiting(self) -> bool:
        return self.followed and not self.reverted and not self.apply.applied

    @property
    def blocked(self) -> bool:
        return (self.waiting and self.unprotected) or self.has_findings

    @property
    def has_findings(self) -> bool:
        return bool(self.outcome and self.outcome.findings)


class CleanupStatus(Struct, frozen=True):
    number: int | None = None
    url: str | None = None
    holds: tuple[str, ...] = ()
    branches_behind: dict[str, datetime] = {}
    awaits_other_roots: bool = False
    """Its hold is one of old blocks, and needs nobody in this root module."""


class NextEnvironment(Struct, frozen=True):
    """Where a bump goes from here."""

    glob: str = ""
    """Empty if that could not be worked out."""
    pull: int | None = None
    url: str | None = None
    waits_for: str = ""
    needs: tuple[str, ...] = ()
    """What a person has to do there."""
    is_opened: bool = False
    """Whether a campaign opens its pull request."""


class RolloutStatus(Struct, frozen=True):
    rollout: Rollout
    recipe: Recipe
    statuses: tuple[WorkspaceStatus, ...]
    overrides: tuple[Override, ...] = ()
    cleanup: CleanupStatus = CleanupStatus()
    stalled: bool = False
    upcoming: tuple[NextEnvironment, ...] = ()

    @property
    def followed(self) -> list[WorkspaceStatus]:
        """Those that must apply before the clean-up."""
        return [one for one in self.statuses if one.followed and not one.reverted]

    @property
    def listed(self) -> list[WorkspaceStatus]:
        return [one for one in self.statuses if one.followed or one.blocked]

    @property
    def all_applied(self) -> bool:
        """Finding no workspace never means that all have applied."""
        return bool(self.followed) and not any(one.waiting for one in self.statuses)

    @property
    def applied_at(self) -> datetime:
        proofs = (status.apply.proof for status in self.statuses)
        return max([self.rollout.merged_at, *(proof.at for proof in proofs if proof)])

    def stage(self, status: WorkspaceStatus) -> Stage:
        if status.reverted or self.rollout.ended == "reverted":
            return "not started"
        if self.rollout.ended == "cleaned up":
            return "cleaned up"
        return "blocked" if status.blocked else "merged" if status.waiting else "applied"

    def alerts(self, status: WorkspaceStatus) -> list[str]:
        alerts = list(status.apply.alerts)
        if status.reverted:
            alerts.append(f"the migration was reverted{' after this had applied it' if status.apply.applied else ''}")
        if status.waiting and status.unprotected and not self.rollout.ended:
            alerts.append("the `moved` blocks were deleted before this applied: restore them before its next apply")
        if status.apply.healthy is False:
            alerts.append("its health check failed")
        return alerts
