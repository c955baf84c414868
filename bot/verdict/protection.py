"""What must not be lost, whatever a recipe's stop box says: what the policy protects, and what holds data."""

import re
from collections.abc import Iterable
from fnmatch import translate
from functools import cached_property

from bot.recipes.plan_rules import Cost
from bot.terraform.address import Address
from bot.terraform.configuration import Configuration
from bot.terraform.plans.model import Change, Plan
from bot.verdict.call import PlanContext


class AddressGlobs:
    """`*` is any text and brackets are themselves. A glob also covers every instance, and all that is in a module."""

    def __init__(self, globs: Iterable[str]) -> None:
        literal = [re.sub(r"[\[?]", r"[\g<0>]", glob) for glob in globs]
        patterns = [translate(glob + ending) for glob in literal for ending in ("", "[[]*", ".*")]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def covers(self, address: str) -> bool:
        return self._pattern is not None and self._pattern.match(address) is not None


class Protection:
    def __init__(self, plan: Plan, context: PlanContext) -> None:
        self._plan = plan
        self._context = context
        protect = context.policy.protect
        self._addresses = AddressGlobs(protect)
        self._types = AddressGlobs(glob for glob in protect if "." not in glob)

    def covers(self, change: Change, cost: Cost | None) -> bool:
        if self.by_policy(change):
            return True
        return bool(cost and cost.holds) and self._context.policy.names_every_loss and not self.is_given_up(change)

    def by_policy(self, change: Change) -> bool:
        if not self._context.policy.protect:
            return False
        addresses = (address for address in (change.parsed, change.parsed_previous) if address)
        return any(self._types.covers(address.type) or self._addresses.covers(str(address)) for address in addresses)

    def is_given_up(self, change: Change) -> bool:
        """Whether the planned change deletes its own `resource` block, and it has no twin."""
        deleted = self._context.deleted_resources
        if not deleted or change.actions not in (("delete",), ("forget",)):
            return False
        address = change.parsed_previous or change.parsed
        directory = self._directory_of(address, self._context.before)
        return (directory, f"{address.type}.{address.name}") in deleted and address.type not in self._created_unseen

    @cached_property
    def _created_unseen(self) -> frozenset[str]:
        """The types that are created in code from elsewhere, where a twin cannot be ruled out."""
        created = (change.parsed for change in self._plan.changes if change.actions == ("create",))
        return frozenset(one.type for one in created if self._directory_of(one, self._context.after) is None)

    def _directory_of(self, address: Address, config: Configuration) -> str | None:
        """Where its `resource` block is. None if that is not in this repository."""
        root = self._context.workspace.directory
        unit = config.module(root).unit
        directory = unit.local_directory if unit else root
        for label in address.labels:
            call = config.module(directory).call(label) if directory else None
            directory = call.local_directory if call else None
        return directory
