"""A plan sorted by the instance of the call that each address is in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from bot.recipes.plan_rules import Cost
from bot.terraform.address import Address, parse_address
from bot.terraform.plans.model import Change, Plan
from bot.verdict.call import MigratedCall, Modules, PlanContext
from bot.verdict.protection import AddressGlobs, Protection
from bot.verdict.rules import built_in_cost


class AddressInCall(Struct, frozen=True):
    """Where an address is in a call."""

    call: MigratedCall
    modules: Modules
    relative: Address


class LocatedChange(Struct, frozen=True):
    """A change, and where its two addresses are."""

    change: Change
    address: Address
    is_ignored: bool
    """Whether the settings call its address noise."""
    locations: tuple[AddressInCall, ...]
    """Several only when one call has taken over another's label."""
    previous_locations: tuple[AddressInCall, ...]
    cost: Cost | None
    is_protected: bool
    """Whether its loss is a `stop` whatever a recipe's stop box says."""

    @property
    def all_locations(self) -> tuple[AddressInCall, ...]:
        return self.locations + self.previous_locations

    @property
    def location(self) -> AddressInCall:
        """Where it ends up or, if it leaves the call, where it was. Only for a change that touches a call."""
        return self.all_locations[0]

    @property
    def origin(self) -> AddressInCall:
        """Where the state has it now."""
        return (self.previous_locations or self.locations)[0]


@dataclass(eq=False)
class PlannedInstance:
    """What a plan shows of one instance of a call."""

    call: MigratedCall
    modules: Modules
    changes: list[LocatedChange] = field(default_factory=list)
    unchanged: list[Address] = field(default_factory=list)
    """Relative to the call."""
    unplanned: list[str] = field(default_factory=list)

    @property
    def address(self) -> str:
        """Empty for a Terragrunt unit."""
        return str(Address(self.modules))

    @property
    def name(self) -> str:
        return f"`{self.address}`" if self.modules else "the module"


class ChangesByCall:
    def __init__(self, plan: Plan, calls: Sequence[MigratedCall], context: PlanContext) -> None:
        self._noise = AddressGlobs(context.policy.ignore)
        self.protection = Protection(plan, context)
        self._calls_at: dict[tuple[str, ...], list[MigratedCall]] = {}
        for call in calls:
            self._index(call, call.paths)
        for call in calls:
            self._index(call, call.old_paths - call.paths)
        self._depths = sorted({len(path) for path in self._calls_at}, reverse=True)
        self._starts = tuple(f"module.{path[0]}{end}" if path else "" for path in self._calls_at for end in ".[")
        """How an address in a call begins. Most of a large plan is elsewhere, and need not be parsed."""
        self._instances: dict[tuple[MigratedCall, Modules], PlannedInstance] = {}

        self.drifted = frozenset(plan.drift)
        self.outside: list[LocatedChange] = []
        for change in plan.changes:
            self._add(change)
        for address in plan.unchanged:
            for location in self._locate(address)[:1]:
                self._instance(location.call, location.modules).unchanged.append(location.relative)
        for address in plan.unplanned:
            for location in self._locate(address)[:1]:
                self._instance(location.call, location.modules).unplanned.append(address)
        for call in calls:
            self._add_unseen(call)

        self.instances = list(self._instances.values())
        """Those that the plan shows, and those that the code says it should."""
        actions = {located.change.actions for located in self.everything}
        self.leaves_nothing = not plan.unchanged and actions == {("delete",)}
        """Whether the plan destroys all that it shows, as one made with `-destroy` does."""

    @property
    def everything(self) -> list[LocatedChange]:
        return [*self.outside, *(located for instance in self.instances for located in instance.changes)]

    def label(self, located: LocatedChange) -> str:
        """The shortest address that is not ambiguous, so that workspaces with other labels get the same words."""
        if located.locations and len(self.instances) == 1:
            return str(located.location.relative)
        return located.change.address

    def name(self, instance: PlannedInstance) -> str:
        return instance.name if len(self.instances) > 1 else "the module"

    def _index(self, call: MigratedCall, paths: Iterable[tuple[str, ...]]) -> None:
        for path in paths:
            self._calls_at.setdefault(path, []).append(call)

    def _locate(self, text: str | None) -> tuple[AddressInCall, ...]:
        """In the innermost call that holds it."""
        if text is None or not text.startswith(self._starts):
            return ()
        address = parse_address(text)
        labels = address.labels
        for depth in self._depths:
            if depth <= len(labels) and (calls := self._calls_at.get(labels[:depth])):
                relative = Address(address.modules[depth:], address.type, address.name, address.key, address.mode)
                return tuple(AddressInCall(call, address.modules[:depth], relative) for call in calls)
        return ()

    def _add(self, change: Change) -> None:
        address = change.parsed
        if address.mode in ("data", "ephemeral"):
            return
        locations, previous = self._locate(change.address), self._locate(change.previous_address)
        if first := next(iter(locations + previous), None):
            cost = first.call.rulebook.cost(first.relative, change.api_type)
        else:
            cost = built_in_cost(address, change.api_type)
        is_ignored, is_protected = self._noise.covers(change.address), self.protection.covers(change, cost)
        located = LocatedChange(change, address, is_ignored, locations, previous, cost, is_protected)
        if located.all_locations:
            self._instance(located.location.call, located.location.modules).changes.append(located)
        else:
            self.outside.append(located)

    def _instance(self, call: MigratedCall, modules: Modules) -> PlannedInstance:
        if (call, modules) not in self._instances:
            self._instances[call, modules] = PlannedInstance(call, modules)
        return self._instances[call, modules]

    def _add_unseen(self, call: MigratedCall) -> None:
        seen = [modules for owner, modules in self._instances if owner is call]
        for modules in call.unseen_instances(seen):
            self._instance(call, modules)
