"""Which destroys, replacements and forgets are only a note. Any other is a finding, whatever its type."""

from functools import cached_property

from msgspec.structs import replace

from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext
from bot.verdict.changes import ChangesByCall, LocatedChange
from bot.verdict.expected import is_loss, stops
from bot.verdict.refactors import PlannedRefactors
from bot.verdict.wording import verbs

_ROUTINE = "as in many plans, outside what this change touches."
_EARLIER = "as in the workspace's last plan before this change."


class Losses:
    def __init__(self, plan: Plan, context: PlanContext, by_call: ChangesByCall, refactors: PlannedRefactors) -> None:
        self._plan = plan
        self._context = context
        self._by_call = by_call
        self._refactors = refactors
        self._has_recipe = context.has_recipe

    def note_for(self, located: LocatedChange) -> str | None:
        """For one that no written recipe expects. None if it is a finding."""
        change, cost = located.change, located.cost
        if not self._context.policy.names_every_loss or stops(located):
            return None
        if change.actions == ("forget",):
            is_note = not self._has_recipe and not self.has_twin_created(located)
            return "forgotten. It keeps running, and Terraform no longer manages it." if is_note else None
        if not is_loss(change) or (cost and cost.holds):
            return None
        is_replaced = verbs(change)[-1] == "replace"
        if cost and cost.harmless and is_replaced:
            return f"replace. {cost.replace or 'That loses nothing.'}"
        if self._context.purpose == "other pull request" and self._by_call.protection.is_given_up(change):
            return "destroyed, as this pull request deletes its `resource` block."
        if self._has_recipe or self._refactors.should_move(change):
            return None
        done = "replaced" if is_replaced else "destroyed"
        if cost and cost.routine and not self._is_in_a_change(located):
            return f"{done}, {_ROUTINE}"
        earlier = replace(change.loss, address=change.previous_address or change.address)
        return f"{done}, {_EARLIER}" if earlier in self._context.earlier_losses else None

    def has_twin_created(self, located: LocatedChange) -> bool:
        """A plan holds no values. So unless the code shows otherwise, any new resource of its type may be the twin."""
        change = located.change
        if self._refactors.has_twin_created(change):
            return True
        return located.address.type in self._created_types and not self._by_call.protection.is_given_up(change)

    @cached_property
    def _created_types(self) -> frozenset[str]:
        return frozenset(change.parsed.type for change in self._plan.changes if change.actions == ("create",))

    def _is_in_a_change(self, located: LocatedChange) -> bool:
        address = located.address
        return bool(located.all_locations) or self._refactors.is_source(address) or self._refactors.is_target(address)
