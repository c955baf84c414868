"""The lowest versions of Terraform and of providers that code needs, and the constraints that rule them out."""

from collections.abc import Iterable, Iterator, Mapping

from bot.terraform.module import Module, Requirement
from bot.terraform.versions import Constraint, Version


def floors_of(modules: Iterable[Module]) -> dict[str, Version]:
    """By a provider's source, or under `terraform`."""
    floors: dict[str, Version] = {}
    for one in (one for module in modules for one in module.requirements):
        if one.constraint and (lowest := one.constraint.lowest):
            floors[one.source] = max(lowest, floors.get(one.source, lowest))
    return floors


def held_below(
    requirements: Iterable[Requirement], floors: Mapping[str, Version]
) -> Iterator[tuple[Requirement, Version]]:
    """Each that allows no version from its floor up. A floor may name a provider without its namespace."""
    for one in requirements:
        floor = floors.get(one.source) or floors.get(one.source.rpartition("/")[2])
        if floor and one.constraint and not one.constraint.overlaps(Constraint(lowest=floor)):
            yield one, floor
