"""What the forecast of an attempt shows, and how far its plan is from an empty one."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.drafting.dependencies import KeyPath
from bot.drafting.deriving.given import Leaf
from bot.drafting.deriving.leftovers import Leftover, Spot
from bot.drafting.deriving.placements import Attempt
from bot.forecast.modules import CallInstance


class Distance(NamedTuple):
    """Less is better, the first most of all. The first two are the forecast's problems."""

    refused: int
    lost: int
    losses: int
    changes: int
    unlike: int
    """How much else is not as it was, though no plan would show it."""


@dataclass
class Trial:
    attempt: Attempt
    refused: set[KeyPath] = field(default_factory=set)
    """The new module's inputs and keys that it would refuse, or that it needs."""
    errors: set[str] = field(default_factory=set)
    """The new module's expressions that fail on these inputs."""
    lost: dict[Leaf, int] = field(default_factory=dict)
    leftovers: list[Leftover] = field(default_factory=list)
    spots: dict[Leaf, set[Spot]] = field(default_factory=lambda: defaultdict(set))
    unlike: int = 0
    calls: list[tuple[CallInstance, CallInstance]] = field(default_factory=list)

    def makes_use_of(self, leaves: Collection[Leaf]) -> bool:
        return any(self.spots.get(leaf) for leaf in leaves) and self.lost.keys().isdisjoint(leaves)

    @property
    def deleted(self) -> set[str]:
        """The blocks that lose an instance."""
        return {one.block for one in self.leftovers if one.action == "delete"}

    @property
    def distance(self) -> Distance:
        losses, changes = sum(one.loss for one in self.leftovers), sum(one.size for one in self.leftovers)
        unlike = self.unlike + sum(one.unlike for one in self.leftovers)
        return Distance(len(self.refused) + bool(self.errors), sum(self.lost.values()), losses, changes, unlike)
