"""Answering a recipe's conditions from a call's inputs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from bot.migration.conditions import Condition, Reading, Side, Truth, holds
from bot.migration.translation.paths import WILDCARD, Match, find, steps_of
from bot.migration.translation.values import Values
from bot.terraform.hcl.editing import Entry


@dataclass(frozen=True)
class Inputs:
    """A call's inputs, and the means to tell what their expressions stand for."""

    root: Entry
    values: Values

    def readings(self, start: Entry, steps: Sequence[str]) -> Iterator[Reading]:
        found = find(Match(start), steps)
        if found.hidden:
            found = find(Match(self.values.resolved(start)), steps)
        yield from (self.values.reading(match.entry) for match in found.matches)
        yield from (Reading(is_set=None) for _ in found.hidden)


def holds_for(
    condition: Condition | None, sides: Mapping[Side, Inputs], match: Match | None = None, new_keys: Sequence[str] = ()
) -> Truth:
    """With a `match` in the old call, a path that leads through the same wildcards means that very element.

    `new_keys` stand for the first wildcards of a path in the new call.
    """

    def read(side: Side, path: str) -> Iterator[Reading]:
        inputs = sides[side]
        if side == "old":
            return inputs.readings(*locate(path, inputs.root, inputs.root, match))
        keys = iter(new_keys)
        steps = steps_of(path.removeprefix("/"))
        return inputs.readings(inputs.root, [next(keys, step) if step == WILDCARD else step for step in steps])

    return holds(condition, read)


def locate(path: str, root: Entry, scope: Entry, match: Match | None) -> tuple[Entry, list[str]]:
    """Where to start reading a condition's path, and the steps from there."""
    start = root if path.startswith("/") else scope
    steps = steps_of(path.removeprefix("/"))
    for element in match.elements if match else ():
        if WILDCARD not in steps:
            break
        at = steps.index(WILDCARD)
        if any(found.entry is element.parent for found in find(Match(start), steps[:at]).matches):
            start, steps = element, steps[at + 1 :]
    return start, steps
