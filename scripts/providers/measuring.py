"""Changes each argument of a resource type in several ways, and sorts it by what the provider planned."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from itertools import groupby
from typing import Any

from bot.terraform.providers.resource_types import ResourceType
from scripts.providers.planner import OutOfTimeError, Planner
from scripts.providers.plugin import Plugin
from scripts.providers.schema import UNKNOWN, Values, ancestors, value_at

_MOST_CHOICES = 3


class Outcome(Enum):
    REPLACED = auto()
    UPDATED = auto()
    IGNORED = auto()


def measure(
    plugin: Plugin, name: str, inherited: Values, seconds: float = 30, *, quick: bool = False
) -> tuple[ResourceType, float]:
    """Also gives the share of the arguments that got an answer."""
    planner = Planner(plugin, name, inherited, seconds)
    trial = _Trial(planner, inherited, quick)
    is_conclusive = True
    try:
        trial.run()
    except OutOfTimeError:
        # SDKv2 looks at the values only in a CustomizeDiff, and `conditional.yml` lists what those force.
        is_conclusive = planner.is_legacy
        print(f"{name} ran out of time", file=sys.stderr)
    arguments, seen = planner.arguments, trial.seen
    answered = {path for path in arguments if seen[path] - {Outcome.IGNORED} and is_conclusive}
    replaced = {path for path in arguments if Outcome.REPLACED in seen[path]}
    forces = {path for path in answered if seen[path] == {Outcome.REPLACED}} - trial.inherited
    doubtful = (arguments.keys() - answered) | replaced
    # A required block cannot be taken away, and one more of it changes just what is in it.
    fixed = {path for path, field in arguments.items() if field.is_block and field.required and field.children}
    above = {block for path in doubtful - fixed for block in ancestors(path)}
    doubtful -= {path for path in fixed if path not in above or arguments[path].most == 1}
    computed = {path for path, field in arguments.items() if field.computed} | trial.kept
    measured = ResourceType(
        forces=frozenset(forces),
        may_force=frozenset(doubtful - forces),
        computed=frozenset(computed - planner.defaults.keys() - trial.inherited),
        defaults=planner.defaults,
        sets=frozenset(path for path, field in arguments.items() if field.kind == "set"),
        blocks=frozenset(path for path, field in planner.fields.items() if field.is_block and field.is_argument),
        sensitive=frozenset(path for path, field in planner.fields.items() if field.sensitive or field.write_only),
        keeps_zero=not planner.is_legacy,
        likely=frozenset({path for path in replaced - forces if Outcome.UPDATED not in seen[path]} | trial.likely),
    )
    return measured, len(answered | fixed) / len(arguments) if arguments else 1


class _Trial:
    def __init__(self, planner: Planner, inherited: Values, quick: bool) -> None:
        self._planner = planner
        self._quick = quick
        self._settings = inherited
        self._fields = {path: field for path, field in planner.arguments.items() if not field.write_only}
        self._blocks = [path for path, field in self._fields.items() if field.is_block and not field.is_cut]
        self._attributes = [path for path, field in self._fields.items() if not field.is_block]
        self.seen: dict[str, set[Outcome]] = defaultdict(set)
        self.kept: set[str] = set()
        self.likely: set[str] = set()
        self.inherited: set[str] = set()

    def run(self) -> None:
        self._find_defaults()
        choices = max((len(self._planner.samples[path]) for path in self._attributes), default=0)
        for index in range(min(choices, _MOST_CHOICES)):
            before = self._fullest(index)
            for after in self._changes(before, index):
                self._try(before, after)
            if index < 2:
                self._drop_and_add(before)
            if self._is_brief:
                break
        self._try_alone()
        self._try_with_each_choice()
        self._try_among_unknowns()
        self._find_likely()

    @property
    def _is_brief(self) -> bool:
        return self._quick and self._planner.is_legacy

    def _find_defaults(self) -> None:
        blocks = [path for path in self._blocks if self._fields[path].absent is not None]
        plans = [self._planner.create(self._planner.required(*blocks))]
        if not plans[0]:
            plans = [self._planner.create(self._planner.required(*ancestors(path), path)) for path in blocks]
            plans.append(self._planner.create(self._planner.required()))
        for plan in filter(None, plans):
            for path in self._attributes:
                value = value_at(plan.state, path)
                if self._fields[path].required or not isinstance(value, str | int | float):
                    continue
                if value in self._settings.values():
                    self.inherited.add(path)
                elif not (isinstance(value, str) and ((plan.is_legacy and not value) or "sample" in value)):
                    self._planner.defaults[path] = value

    def _sample(self, path: str, index: int) -> Any:
        values = self._planner.samples[path]
        return values[index % len(values)]

    def _fullest(self, index: int) -> dict[str, Any]:
        """As many arguments as the provider takes together, and plans no replacement for while they stay."""
        values = self._planner.required()
        pending = [[path for path in self._fields if path in self._attributes or path in self._blocks]]
        while pending:
            paths = pending.pop()
            more = {path: self._sample(path, index) for path in paths}
            more = {
                path: value for path, value in more.items() if all(b in values or b in more for b in ancestors(path))
            }
            tried = self._planner.required(*(path for path in self._blocks if path in values or path in more))
            tried |= values | more
            if more and self._planner.is_stable(tried):
                values = tried
            elif len(more) > 1:
                pending += reversed(_halves(list(more)))
        return values

    def _changes(self, before: Values, index: int) -> Iterator[Values]:
        present = [path for path in self._attributes if path in before]
        # A switch may decide whether another argument forces, so the two do not change together.
        switches = [
            path for path in present if self._fields[path].kind == "bool" or len(self._planner.samples[path]) > 2
        ]
        for paths in (switches, [path for path in present if path not in switches]):
            yield {path: self._sample(path, index + 1) for path in paths}
        if not self._is_brief:
            yield {path: self._sample(path, index - 1) for path in switches if len(self._planner.samples[path]) > 2}
        if index == 0 and not self._is_brief:
            yield {path: UNKNOWN for path in present if self._fields[path].kind != "dynamic"}
            lists = [path for path in present if self._fields[path].kind in ("list", "set")]
            longer = {path: self._sample(path, 0) + self._sample(path, 1) for path in lists}
            yield longer
            self._try({**before, **longer}, {path: before[path] for path in lists})

    def _drop_and_add(self, full: Values) -> None:
        # SDKv2 cannot tell false from null, and nor can anyone tell a default from it.
        optional = [
            path
            for path, value in full.items()
            if not self._fields[path].required and value is not False and value != self._planner.defaults.get(path)
        ]
        for _, group in groupby(sorted(optional, key=self._level), self._level):
            paths = [path for path in group if not self._fields[path].computed or path in self._planner.defaults]
            self._try(full, dict.fromkeys(paths))
            bare = {**full, **dict.fromkeys(paths)}
            if paths and not self._is_brief and self._planner.is_stable(bare):
                self._try(bare, {path: full[path] for path in paths})

    def _level(self, path: str) -> tuple[int, bool]:
        return path.count("."), self._fields[path].is_block

    def _try_alone(self) -> None:
        """With only the required arguments beside it, what has forced may not, and what was refused may pass."""
        for path in (*self._attributes, *self._blocks):
            if self.seen[path] - {Outcome.IGNORED} not in (set(), {Outcome.REPLACED}):
                continue
            if self._is_brief and self.seen[path] == {Outcome.REPLACED} and not self._has_neighbours(path):
                continue
            before = self._planner.required(*ancestors(path))
            if path in self._attributes:
                before[path], after = self._sample(path, 0), {path: self._sample(path, 1)}
            elif path not in before:
                # A block that only spells out the defaults is no change, so one argument is set in it.
                after = self._planner.required(*ancestors(path), path)
                before = {**after, path: None}
                after = {path: True}
            else:
                continue
            if self.seen[path] or self._planner.is_stable(before):
                self._try(before, after)
            if (
                path in self._attributes
                and Outcome.REPLACED not in self.seen[path]
                and self._planner.is_stable({**before, **after})
            ):
                self._try({**before, **after}, {path: before[path]})

    def _has_neighbours(self, path: str) -> bool:
        """A block, and an argument in a set of blocks, can force through the arguments around them."""
        return path in self._blocks or any(self._fields[block].kind == "set" for block in ancestors(path))

    def _try_with_each_choice(self) -> None:
        """A block may count only under one value of a required argument, such as a listener's `type`."""
        for path in (*self._attributes, *self._blocks):
            least = self._planner.required(*ancestors(path))
            switches = [other for other in least if other != path and len(self._planner.samples[other]) > 2]
            for choice in [{other: value} for other in switches for value in self._planner.samples[other][:10]]:
                if self.seen[path] - {Outcome.IGNORED}:
                    break
                if path in self._attributes:
                    self._try(least | choice | {path: self._sample(path, 0)}, {path: self._sample(path, 1)})
                elif path not in least:
                    self._try(self._planner.required(*ancestors(path), path) | choice | {path: None}, {path: True})

    def _try_among_unknowns(self) -> None:
        """A provider lets unknown values pass, where it refuses the samples together."""
        for path in (*self._attributes, *self._blocks):
            if self.seen[path] - {Outcome.IGNORED}:
                continue
            before = self._planner.required(*ancestors(path))
            after = self._planner.required(*ancestors(path), path) | {path: self._sample(path, 1)}
            after |= {inner.path: UNKNOWN for inner in self._fields[path].children if inner.path in self._attributes}
            beside = [other for other in self._attributes if other in after and other != path]
            after |= {other: UNKNOWN for other in beside if self.seen[other] <= {Outcome.UPDATED}}
            plan = self._planner.update(before, after)
            if plan and not plan.replace_paths:
                self._note_no_replacement(self._planner.state(before), plan.state, {path: after[path]})
                continue
            plan = plan or self._planner.update(before, after | dict.fromkeys(beside, UNKNOWN))
            if plan and path in plan.replace_paths and path in self._attributes:
                self.seen[path].add(Outcome.REPLACED)

    def _find_likely(self) -> None:
        for path in self._attributes:
            if self.seen[path] >= {Outcome.REPLACED, Outcome.UPDATED}:
                before = self._planner.required(*ancestors(path)) | {path: self._sample(path, 0)}
                plan = self._planner.update(before, before | {path: self._sample(path, 1)})
                if plan and plan.replace_paths:
                    self.likely.add(path)

    def _try(self, before: Values, changes: Values) -> None:
        """Makes many changes in one plan, and splits them only where the answer does not tell them apart."""
        changes = {
            path: value
            for path, value in changes.items()
            if value != before.get(path) and not self.seen[path] >= {Outcome.REPLACED, Outcome.UPDATED}
        }
        if not changes:
            return
        plan = self._planner.update(before, {**before, **changes})
        if plan and not plan.replace_paths:
            self._note_no_replacement(self._planner.state(before), plan.state, changes)
        elif len(changes) == 1:
            self.seen[next(iter(changes))] |= {Outcome.REPLACED} if plan else set()
        else:
            for group in self._split(list(changes), plan.replace_paths if plan else set()):
                self._try(before, {path: changes[path] for path in group})

    def _split(self, paths: list[str], replace_paths: set[str]) -> list[list[str]]:
        named = {path for path in paths if path in replace_paths}
        for path in named:
            self.seen[path].add(Outcome.REPLACED)
        above = {block for path in replace_paths for block in ancestors(path)}
        rest = [path for path in paths if path not in named]
        near = [path for path in rest if path in above or replace_paths.intersection(ancestors(path))]
        if not named and not near:
            return _halves(paths)
        return [*([path] for path in near), [path for path in rest if path not in near]]

    def _note_no_replacement(self, prior: object, planned: object, changes: Values) -> None:
        for path, value in changes.items():
            if value_at(prior, path) != value_at(planned, path):
                self.seen[path].add(Outcome.UPDATED)
            elif value is None:
                self.kept.add(path)
            elif value is not UNKNOWN:
                self.seen[path].add(Outcome.IGNORED)


def _halves(paths: list[str]) -> list[list[str]]:
    return [paths[: len(paths) // 2], paths[len(paths) // 2 :]]
