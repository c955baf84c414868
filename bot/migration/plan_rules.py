"""The `plan:` section of a recipe: what a plan of the migration does, and what it must never do.

Addresses are patterns relative to the call (see `address_patterns`). Conditions are about the old call's inputs.
"""

from typing import Annotated, Literal

from msgspec import Meta

from bot.migration.address_patterns import parse_pattern
from bot.migration.conditions import Condition, RecipePart

RowAction = Literal["create", "update", "replace", "destroy", "forget", "import", "move"]
Patterns = Annotated[tuple[str, ...], Meta(min_length=1)]


def _check(*patterns: str) -> None:
    for pattern in patterns:
        parse_pattern(pattern)


class Expectation(RecipePart, frozen=True):
    """One row of the expected plan."""

    address: str
    action: RowAction | Annotated[tuple[RowAction, ...], Meta(min_length=1)]
    """With several, any one of them will do."""
    why: str = ""
    when: Condition | None = None
    """When this is unknown the row still stands, unless it destroys or forgets."""
    required: bool = False
    """Whether a plan that starts the migration must have this row."""
    attributes: tuple[str, ...] = ()
    """If given, an update may change only these, and only these may force a replacement."""
    marked_by: tuple[str, ...] = ()
    """Attributes whose change tells the migration from an everyday change to the same resource."""
    order: Literal["create-first", "destroy-first"] | None = None
    was: tuple[str, ...] = ()
    """Addresses that the resource has only before the migration."""

    def __post_init__(self) -> None:
        _check(self.address, *self.was)

    @property
    def actions(self) -> tuple[RowAction, ...]:
        return (self.action,) if isinstance(self.action, str) else self.action


class StopException(RecipePart, frozen=True):
    """Destroys that are safe, but only when `when` is known to be true. A replacement is never covered."""

    when: Condition
    destroys: Patterns
    why: str

    def __post_init__(self) -> None:
        _check(*self.destroys)


class Cause(RecipePart, frozen=True):
    """Where to look when one of these resources does something that is not expected."""

    addresses: Patterns
    inputs: tuple[str, ...] = ()
    """The new call's inputs that decide it, as dotted paths."""
    hint: str = ""

    def __post_init__(self) -> None:
        _check(*self.addresses)


class UpdateCost(RecipePart, frozen=True):
    attribute: str
    says: str
    alone: bool = False
    """Nothing else in the call may change in the same apply."""
    one_at_a_time: bool = False
    """Only one resource of these types may have this change in an apply."""


class Cost(RecipePart, frozen=True):
    """What it costs to change resources of some types."""

    types: Patterns
    holds: str = ""
    """The data that is lost with it, such as `its log events`."""
    replace: str = ""
    """What a replacement costs, when that is neither data nor an outage."""
    outage: bool = False
    """Whether it serves nothing between its destroy and its create."""
    waits_with: tuple[str, ...] = ()
    """Attributes, any of which makes Terraform wait until a new one is healthy."""
    unique_name: str = ""
    """The attribute that two of them cannot share."""
    updates: tuple[UpdateCost, ...] = ()

    def __post_init__(self) -> None:
        _check(*self.types)


class PlanRules(RecipePart, frozen=True):
    stop_box: tuple[str, ...] = ()
    stop_on_data_loss: bool = False
    """Also put in the stop box every type that `costs` says holds data."""
    exceptions: tuple[StopException, ...] = ()
    expected: tuple[Expectation, ...] = ()
    unlisted: Literal["unexpected", "allowed"] = "unexpected"
    """What an action is when no row expects it. With `allowed`, only the stop box is enforced."""
    may_be_empty: bool = False
    """Whether the migration can leave a plan with no changes at all."""
    off_when: Condition | None = None
    """When the module creates nothing, besides `count = 0` and an empty `for_each`."""
    causes: tuple[Cause, ...] = ()
    costs: tuple[Cost, ...] = ()
    """The first entry for a type counts. The loader puts the built-in entries after the recipe's own."""

    def __post_init__(self) -> None:
        _check(*self.stop_box)
