"""Lets an edit be forecast before it is written."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from bot.forecast.moves import Move
from bot.terraform.address import Address
from bot.terraform.evaluator.values import Value

Labels = tuple[str, ...]
"""Those of a call and of the calls above it. A Terragrunt unit's is empty."""


class Supposed(Struct, frozen=True):
    """What is taken to be so, though the code does not say it."""

    switched_on: Collection[str] = ()
    """The root module's variables that are true, whatever their defaults."""
    only: Collection[Labels] = ()
    """The calls to look at, if not all. Each has an instance, even where it is switched off."""
    inputs: Mapping[str, dict[str, Value]] = {}
    """In place of those written, by the name of a call's instance."""
    moves: Sequence[Move] = ()
    """As more `moved` blocks."""
    state_moves: Mapping[Address, Address] = {}
    """Where `state mv` has put instances of the base before the plan. They are made at once, so two can swap."""

    def leads_to(self, labels: Labels) -> bool:
        return any(one[: len(labels)] == labels for one in self.only)

    def covers(self, labels: Labels) -> bool:
        return not self.only or any(labels[: len(one)] == one for one in self.only)
