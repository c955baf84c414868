"""Forecasts an attempt at a call in each workspace that reaches it."""

import dataclasses
import gc
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf

from msgspec.structs import replace

from bot.changes.detect import Migration
from bot.drafting.dependencies import KeyPath
from bot.drafting.deriving.given import Given, Leaf, leaves_of
from bot.drafting.deriving.leftovers import Leftover, Spot, leftovers, spots_of
from bot.drafting.deriving.placements import Attempt
from bot.drafting.deriving.refusals import without_refused
from bot.drafting.deriving.supposing import supposed_inputs, with_another_value
from bot.drafting.deriving.trial import Trial
from bot.drafting.likeness import words
from bot.forecast.differences import canonical
from bot.forecast.forecast import off_by_default
from bot.forecast.inputs import is_blank
from bot.forecast.modules import CallInstance
from bot.forecast.moves import Move
from bot.forecast.rows import Comparison
from bot.forecast.sides import Sides
from bot.forecast.supposed import Supposed
from bot.forecast.twins import pairs
from bot.terraform.address import Address, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.evaluator.meaning import same_meaning
from bot.terraform.evaluator.values import Origins, Value, known
from bot.terraform.hcl.syntax import Traversal, walk
from bot.terraform.packages import Fetch, Package
from bot.workspaces.instances import chains
from bot.workspaces.workspace import Workspace

_Inputs = Mapping[str, dict[str, Value]]
"""By the name of a call's instance."""
_ROUNDS_OF_MOVES = 3
"""One move can make twins of the resources that refer to what it moves."""


@dataclass(frozen=True)
class Subject:
    """One call in one workspace."""

    code: tuple[Configuration, Configuration]
    migration: Migration
    packages: tuple[Package, Package]
    workspace: Workspace
    fetch: Fetch
    budget: Budget
    switched_on: Collection[str] = ()
    """The root module's variables that are taken to be true."""


class Case:
    """A subject with its values. The base's leaves go by the name of the head's instance."""

    def __init__(self, subject: Subject, inputs: tuple[_Inputs, _Inputs] = ({}, {})) -> None:
        """`inputs` are in place of those that each side has."""
        self._subject = subject
        code, migration, packages = subject.code, subject.migration, subject.packages
        old_paths, new_paths = (
            [
                tuple(one.label for one in (*chain, call))
                for chain in chains(side, subject.workspace.directory, call.directory)
            ]
            for side, call in zip(code, (migration.old, migration.new), strict=True)
        )
        self._sides = Sides(
            *code, subject.workspace, subject.fetch, subject.budget, Supposed(subject.switched_on, old_paths, inputs[0])
        )
        for labels in old_paths:
            self._sides.give("base", labels, packages[0])
        for labels in new_paths:
            self._sides.give("head", labels, packages[1])
        self._supposed = Supposed(subject.switched_on, new_paths, inputs[1])
        if old_paths and new_paths and migration.old.label != migration.new.label:
            self._supposed = replace(self._supposed, moves=tuple(self._relabelling(migration.old.label)))
        self.calls = list(self._calls(self._sides.compared(self._supposed))) if old_paths and new_paths else []
        if self.calls and self._sides.open_those_read_by(self._changing(), self.calls[0][1].parent.expansion):
            self.calls = list(self._calls(self._sides.compared(self._supposed)))
        self.inputs = {new.name: new.inputs() for _, new in self.calls}
        self._names = {old.name: new.name for old, new in self.calls}
        self.old_leaves: dict[Leaf, Value] = {}
        self.heirs: dict[Leaf, Leaf] = {}
        """What each of the base's values is in the call as it is written now."""
        self.meant: set[Leaf] = set()
        """Those that the person has changed, or taken out of an input that still exists."""
        self.literals: set[Leaf] = set()
        """Those that are written in the call itself, and so are the same in any workspace."""
        for old, new in self.calls:
            self._compare_inputs(old, new)
        base = self.calls[0][0].parent.expansion if self.calls else None
        self.old_spots = {
            (self._names[call], path): found for (call, path), found in spots_of(base, self._names).items()
        }

    def with_another_value(self, path: KeyPath) -> "Case":
        old, new = (
            {one.name: with_another_value(one.inputs(), path) for one in side} for side in zip(*self.calls, strict=True)
        )
        return Case(self._subject, (old, new))

    def _relabelling(self, old_label: str) -> Iterator[Move]:
        head = self._sides.compared(self._supposed).head
        for call in (call for call in head.calls() if call.labels in self._supposed.only):
            if call.parent.module.call(old_label) is None:
                yield Move(*(Address((*call.parent.steps, ModuleStep(one))) for one in (old_label, call.call.label)))

    def _changing(self) -> Iterator[Value]:
        """The inputs that are gone or have another type. Whether one fits may depend on another module's output."""
        for old, new in self.calls:
            for name, value in new.inputs().items():
                was, now = (one.inside.module.variables.get(name) if one.inside else None for one in (old, new))
                if was and not (now and same_meaning(was.type, now.type)):
                    yield value

    def _calls(self, comparison: Comparison) -> Iterator[tuple[CallInstance, CallInstance]]:
        return ((old, new) for old, new in comparison.calls.values() if old and new.labels in self._supposed.only)

    def _compare_inputs(self, old: CallInstance, new: CallInstance) -> None:
        assert new.inside is not None
        was = {(new.name, path): one for (_, path), one in leaves_of(known(old.inputs()), old.name).items()}
        now = leaves_of(known(new.inputs()), new.name)
        self.literals.update(leaf for leaf in was.keys() - now.keys() if _is_literal(old, leaf, was[leaf]))
        self.literals.update(leaf for leaf in now if _is_literal(new, leaf, now[leaf]))
        arrivals = defaultdict(list)
        for leaf in (leaf for leaf in now if leaf not in was):
            arrivals[canonical(now[leaf])].append(leaf)
        for leaf, value in was.items():
            self.old_leaves[leaf] = value
            if leaf in now and canonical(now[leaf]) == canonical(value):
                self.heirs[leaf] = leaf
            elif leaf not in now and (alike := arrivals[canonical(value)]):
                self.heirs[leaf] = max(alike, key=lambda one: len(words(str(one[1])) & words(str(leaf[1]))))
            elif leaf in now or leaf[1][0] in new.inside.module.variables:
                self.meant.add(leaf)

    def old_leaves_in(self, origins: Origins) -> set[Leaf]:
        found = ((self._names[one.call], one.path) for one in origins if one.call in self._names and not one.is_default)
        return {leaf for leaf in found if leaf in self.old_leaves}

    def add_to(self, trial: Trial, most_refused: float) -> None:
        """It stops early where the module refuses more than that."""
        inputs = {name: supposed_inputs(trial.attempt, given) for name, given in self.inputs.items()}
        comparison = self._sides.compared(replace(self._supposed, inputs=inputs))
        taken = {call.name: without_refused(call, trial.refused) for _, call in self._calls(comparison)}
        if len(trial.refused) > most_refused:
            return
        if trial.refused:
            comparison = self._sides.compared(replace(self._supposed, inputs=taken))
        comparison = self._with_moves(comparison)
        calls = list(self._calls(comparison))
        trial.calls += calls
        spots = spots_of(comparison.head, self.inputs)
        found = list(leftovers(comparison, calls))
        for one in found:
            was = self.old_leaves_in(one.was.summary.origins)
            one.is_meant = not self.meant.isdisjoint(self.old_leaves_in(one.was.summary.choices) | was)
            one.made_of = [self.heirs.get(leaf, leaf) for leaf in was]
            for leaf in was - self.meant:
                heir = self.heirs.get(leaf, leaf)
                if weight := _how_lost(self.old_leaves[leaf], heir, spots.get(heir, set()), one, found):
                    trial.lost[heir] = max(weight, trial.lost.get(heir, 0))
        trial.leftovers += found
        trial.errors |= comparison.head.errors - comparison.base.errors
        for leaf, heir in self.heirs.items():
            trial.unlike += _unlikeness(self.old_spots.get(leaf, set()), spots.get(heir, set()))
        for leaf, own in spots.items():
            trial.spots[leaf] |= own

    def _with_moves(self, comparison: Comparison) -> Comparison:
        """Even a poor pair is moved here, since its differences show what is still to be mended."""
        supposed = comparison.head.supposed
        for _ in range(_ROUNDS_OF_MOVES):
            added = [one for one in comparison.instances if one.previous is None]
            found = [
                pair
                for old, new in self.calls
                for pair in pairs(
                    (one for one in comparison.left if old.holds(one)), (one for one in added if new.holds(one))
                )
            ]
            if not found:
                break
            twins = [pair for pair in found if pair.are_twins]
            supposed = replace(supposed, moves=(*supposed.moves, *(pair.move for pair in twins or found)))
            comparison = self._sides.compared(supposed)
        return comparison


def cases_of(subject: Subject) -> list[Case]:
    """A pipeline may switch on a call that makes nothing by default, and then it feels what no default shows."""
    case, switches = Case(subject), off_by_default(subject.code[0], subject.workspace)
    is_off = case.calls and not any(case.calls[0][0].parent.expansion.resources())
    return [case, Case(dataclasses.replace(subject, switched_on=switches))] if is_off and switches else [case]


def _unlikeness(was: set[Spot], now: set[Spot]) -> int:
    """Where a value sets something, what else it decides is a matter of the module's style."""
    sets_one = any(not spot.chooses for spot in was)
    return sum(not (spot.chooses and sets_one) for spot in was ^ now)


def _is_literal(call: CallInstance, leaf: Leaf, value: Value) -> bool:
    name = str(leaf[1][0])
    written = call.call.input(name)
    if written is None or not value.is_known or value.choices:
        return False
    places = [one for one in value.origins if one.file and not one.call]
    is_inside = all(one.file == call.file_of(name) and written.span.holds(one.span) for one in places)
    return is_inside if places else not any(isinstance(part, Traversal) for part in walk(written))


def _how_lost(value: Value, leaf: Leaf, spots: set[Spot], where: Leftover, found: Sequence[Leftover]) -> int:
    """0 if the value still does its work, 1 if it does other work in the same resource, and otherwise 2."""
    if is_blank(value):
        return 0
    now, created = where.now.summary, [one for one in found if one.action == "create"]
    origins = now.origins | (now.choices if isinstance(value.data, bool) else frozenset())
    is_misshapen = isinstance(where.was.data, str | int) and isinstance(where.now.data, tuple | dict)
    if any((one.call, one.path) == leaf for one in origins) and not is_misshapen:
        return 0
    blocks = {spot.block for spot in spots if not spot.chooses or isinstance(value.data, bool)}
    if where.action == "delete":
        blocks = {block for block in blocks if block.split(".")[-2:][0] not in where.rivals}
        names_a_type = any(words(str(value.data)) <= words(one.instance.resource.type) for one in created)
        return 0 if blocks or (isinstance(value.data, str) and words(value.data) and names_a_type) else 2
    if any(one.block in blocks for one in created if one.takes_over):
        return 0
    return 1 if where.block in blocks else 2


class Trials:
    def __init__(self, cases: Sequence[Case]) -> None:
        self.cases = [case for case in cases if case.calls]
        self.given = Given((), ((name, known(own)) for case in self.cases for name, own in case.inputs.items()))
        self.old_spots: dict[Leaf, set[Spot]] = defaultdict(set)
        """By the leaves of the call as it is written now."""
        for case in self.cases:
            for leaf, heir in case.heirs.items():
                self.old_spots[heir] |= case.old_spots.get(leaf, set())
        self.literals = {leaf for case in self.cases for leaf in case.literals}
        self._others: dict[KeyPath, Trials] = {}

    def is_given_twice(self, name: str) -> bool:
        """Whether an input that the base lacks has the same value as this one."""
        old = {leaf[1][0] for case in self.cases for leaf in case.old_leaves}
        digests = {key: [value.digest for value in given.values] for key, given in self.given.keys.items()}
        return any(digests[key] == digests[name] for key in digests.keys() - old - {name})

    def with_another_value(self, path: KeyPath) -> "Trials":
        """A wrong place for a flag may show only when it is turned, and a wrong unit when a number is not zero."""
        if path not in self._others:
            self._others[path] = Trials([case.with_another_value(path) for case in self.cases])
        return self._others[path]

    def of(self, attempt: Attempt, most_refused: float = inf) -> Trial:
        gc.collect(0)  # Each trial leaves a large graph with cycles, and the commands collect nothing by themselves.
        trial = Trial(attempt)
        for case in self.cases:
            case.add_to(trial, most_refused)
        return trial
