"""Where a rollout stands, as one look found it. The stage of each workspace is derived from this."""

from datetime import datetime

from msgspec import Struct

from bot.recipes.recipe import Recipe
from bot.records.overrides import Override
from bot.records.progress import Stage
from bot.records.rollout import Rollout
from bot.review.outcome import Outcome
from bot.rollout.applied import Standing
from bot.workspaces.workspace import Workspace


class Place(Struct, frozen=True):
    """One workspace in a rollout."""

    workspace: Workspace
    standing: Standing
    outcome: Outcome | None = None
    """What its newest plan gets, until it has applied."""
    reverted: bool = False
    unprotected: bool = False
    """Its `moved` blocks are gone from the base branch."""

    @property
    def waiting(self) -> bool:
        return not self.reverted and not self.standing.applied

    @property
    def blocked(self) -> bool:
        return self.waiting and (self.unprotected or bool(self.outcome and self.outcome.findings))


class Cleanup(Struct, frozen=True):
    number: int | None = None
    url: str | None = None
    holds: tuple[str, ...] = ()


class RolloutReport(Struct, frozen=True):
    rollout: Rollout
    recipe: Recipe
    places: tuple[Place, ...]
    overrides: tuple[Override, ...] = ()
    cleanup: Cleanup = Cleanup()
    stalled: bool = False

    @property
    def all_applied(self) -> bool:
        """Finding no workspace never means that all have applied."""
        return any(not one.reverted for one in self.places) and not any(one.waiting for one in self.places)

    @property
    def applied_at(self) -> datetime:
        proofs = (place.standing.proof for place in self.places)
        return max([self.rollout.merged_at, *(proof.at for proof in proofs if proof)])

    def stage(self, place: Place) -> Stage:
        if place.reverted or self.rollout.ended == "reverted":
            return "not started"
        if self.rollout.ended == "cleaned up":
            return "cleaned up"
        if place.waiting:
            return "blocked" if place.blocked else "merged"
        return "applied"

    def alerts(self, place: Place) -> list[str]:
        alerts = list(place.standing.alerts)
        if place.reverted:
            alerts.append(f"the migration was reverted{' after this had applied it' if place.standing.applied else ''}")
        if place.waiting and place.unprotected and not self.rollout.ended:
            alerts.append("the `moved` blocks were deleted before this applied: restore them before its next apply")
        if place.standing.healthy is False:
            alerts.append("its health check failed")
        return alerts
