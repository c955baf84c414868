"""Findings from the code alone, for each call of a fetched module that the repository writes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from bot.basics.wording import listed
from bot.forecast.differences import Difference, canonical
from bot.forecast.inputs import dropped_keys, is_blank, leaves
from bot.forecast.model import Problem, ProblemKind
from bot.forecast.modules import CallInstance, ModuleInstance
from bot.forecast.resources import ResourceInstance
from bot.forecast.rows import Comparison, Planned, address_text
from bot.forecast.showing import path_text
from bot.forecast.twins import pairs
from bot.forecast.validations import why_refused
from bot.terraform.address import Address, ModuleStep, moved_block
from bot.terraform.evaluator.constraints import read_type
from bot.terraform.evaluator.values import Origin, Path, Value
from bot.terraform.hcl.syntax import Traversal, expressions_in, walk


def call_text(call: CallInstance) -> str:
    return str(Address(tuple(ModuleStep(step.label) for step in call.steps)))


def problems(comparison: Comparison) -> Iterator[Problem]:
    uses = _Uses(comparison)
    for old, new in comparison.calls.values():
        yield from _Call(old, new, uses).problems()
    yield from _losses_by_default(comparison)
    yield from _twins(comparison)


class _Uses:
    """Which of the callers' values reach a resource."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison

    @cached_property
    def lost(self) -> dict[Origin, tuple[ResourceInstance, Difference]]:
        """Those of the base that were in an argument which changes."""
        changes = ((one, change) for one in self._comparison.instances for change in one.differences)
        return {origin: found for found in changes for origin in found[1].old.summary.origins if origin.call}

    @cached_property
    def at_the_head(self) -> tuple[frozenset[Origin], frozenset[Origin]]:
        """Those that reach one, and those that choose something."""
        return _reached(self._comparison.instances, self._comparison.head.calls())

    @cached_property
    def at_the_base(self) -> frozenset[Origin]:
        base = self._comparison.base
        return frozenset().union(*_reached(base.resources(), base.calls()))


def _reached(
    resources: Iterable[ResourceInstance], calls: Iterable[CallInstance]
) -> tuple[frozenset[Origin], frozenset[Origin]]:
    values: list[Value] = []
    choosing = []
    for resource in resources:
        values += resource.arguments.values()
        choosing.append(resource.repetition.value.summary)
    for call in calls:
        values += () if call.inside else call.inputs().values()  # What is not looked into may use anything.
        choosing.append(call.repetition.value.summary)
    summaries = [value.summary for value in values]
    choices = (*(one.choices for one in (*summaries, *choosing)), *(one.origins for one in choosing))
    return frozenset().union(*(one.origins for one in summaries)), frozenset().union(*choices)


class _Call:
    def __init__(self, old: CallInstance | None, new: CallInstance, uses: _Uses) -> None:
        assert new.inside is not None
        self._old = old
        self._new = new
        self._inside = new.inside
        self._uses = uses
        self._variables = new.inside.module.variables
        self._old_variables = old.inside.module.variables if old and old.inside else {}
        self._old_leaves = _leaves(old) if old else {}
        self._explained: list[Path] = []

    def problems(self) -> Iterator[Problem]:
        yield from self._refused()
        yield from self._required()
        yield from self._dropped()
        yield from self._lost_values()
        yield from self._gone_outputs()

    def _problem(self, kind: ProblemKind, path: Path, message: str, at: Origin | None = None) -> Problem:
        call, written = self._new.call, self._new.call.inputs.get(str(path[0]))
        self._explained.append(path)
        file, line = (self._new.file_of(str(path[0])), written.line) if written else (call.file, call.line)
        return Problem(
            kind, call_text(self._new), path_text(path), message, *((at.file, at.line) if at else (file, line))
        )

    def _refused(self) -> Iterator[Problem]:
        for name, value in self._new.inputs().items():
            if name in self._variables:
                if message := why_refused(self._new, name, value):
                    yield self._problem("input-refused", (name,), message)
            elif not self._new.call.is_unit:  # Terragrunt passes an input that no variable takes in silence.
                message = f"The module has no input `{name}` at this version, so Terraform will refuse it."
                yield self._problem("input-refused", (name,), message)

    def _required(self) -> Iterator[Problem]:
        for name, variable in self._variables.items():
            if variable.default is None and self._inside.given(variable) is None:
                # A unit may get it from the environment, as it then did before.
                old = self._old_variables.get(name)
                if not self._new.call.is_unit or (self._old and (not old or old.default or self._old.input(name))):
                    message = f"The module requires `{name}`, which is not set, so Terraform will refuse the call."
                    yield self._problem("input-required", (name,), message)

    def _dropped(self) -> Iterator[Problem]:
        for name, value in self._new.inputs().items():
            if name not in self._variables or (name,) in self._explained:
                continue
            for path, dropped in dropped_keys(value, read_type(self._variables[name].type), (name,)):
                olds = [origin for origin in self._old_leaves if origin.path[: len(path)] == path]
                if olds and self._uses.at_the_base.isdisjoint(olds):
                    continue  # It did nothing before either.
                if self._uses.lost.keys().isdisjoint(olds) and self._is_given_twice(name, dropped):
                    continue  # As a file does that serves callers on both versions.
                found = list(leaves(dropped, self._new.name))
                at = min((origin for origin, _ in found), key=lambda one: (one.file, one.line), default=None)
                same = {leaf.digest for _, leaf in found}
                why = "is no longer read" if any(path[-1] in one.path for one in self._old_leaves) else "is not read"
                olds = olds or [origin for origin, leaf in self._sources_of(name).items() if leaf.digest in same]
                message = f"`{path_text(path)}` {why}, {self._consequence(olds)}."
                yield self._problem("key-dropped", path, message, at)

    def _is_given_twice(self, name: str, dropped: Value) -> bool:
        """Whether all of it reaches a resource from another key of the input."""
        given = (pair for pair in _leaves(self._new).items() if pair[0].path[0] == name)
        reaching = {leaf.digest for origin, leaf in given if origin in self._uses.at_the_head[0]}
        return all(leaf.digest in reaching for _, leaf in leaves(dropped, self._new.name))

    def _sources_of(self, name: str) -> dict[Origin, Value]:
        """The base's values that may have moved into the input: its own, and those of inputs that are no longer set."""
        others = self._new.call.inputs.keys() - {name}
        return {origin: leaf for origin, leaf in self._old_leaves.items() if origin.path[0] not in others}

    def _consequence(self, olds: Iterable[Origin]) -> str:
        lost = next(filter(None, map(self._uses.lost.get, olds)), None)
        if lost is None:
            return "and Terraform drops it in silence"
        instance, change = lost
        where = f"`{change.path}` of `{address_text(instance.address)}`"
        return (
            f"so {where} loses its value" if change.is_planned else f"so {where} is no longer set, which no plan shows"
        )

    def _lost_values(self) -> Iterator[Problem]:
        lost = {origin: leaf for origin, leaf in self._old_leaves.items() if origin in self._uses.lost}
        if not lost:
            return
        (reaching, choosing), now = self._uses.at_the_head, _leaves(self._new)
        by_path, old_paths = {origin.path: origin for origin in now}, {origin.path for origin in self._old_leaves}
        arrivals: dict[Hashable, list[Origin]] = defaultdict(list)
        for origin, leaf in now.items():
            arrivals[canonical(leaf)] += [] if origin.path in old_paths else [origin]
        # What named an element of a list is often the key of a map now.
        keys = {key for origin in now if origin in reaching and origin.path not in old_paths for key in origin.path[1:]}
        for origin, leaf in lost.items():
            same_place = by_path.get(origin.path)
            if is_blank(leaf) or (same_place and canonical(now[same_place]) != canonical(leaf)):
                continue
            arrived = self._uses.lost[origin][1].new.summary.origins
            if any(one in now and canonical(now[one]) == canonical(leaf) for one in arrived):
                continue  # The argument changes for another reason.
            heirs = [same_place] if same_place else arrivals[canonical(leaf)]
            if any(one in reaching or (one in choosing and isinstance(leaf.data, bool)) for one in heirs):
                continue
            if not heirs and isinstance(leaf.data, str) and leaf.data in keys:
                continue
            if any(one.path[: len(path)] == path for one in (origin, *heirs) for path in self._explained):
                continue
            if heirs:
                path = heirs[0].path if heirs[0].path[0] in self._variables else heirs[0].path[:1]
                choices = self._uses.lost[origin][1].new.summary.choices
                flags = sorted({str(one.path[0]) for one in choices if one.is_default and one.call == self._new.name})
                why = "is no longer read" if same_place else "is not read"
                why += f" with the default of {listed(flags, 2)}" if flags else ""
                message = f"`{path_text(path)}` {why}, {self._consequence([origin])}."
                yield self._problem("value-lost", path, message, heirs[0])
            elif origin.path[0] not in self._variables and not self._is_replaced_by_an_input(origin):
                message = f"`{origin.path[0]}` is gone and nothing takes its place, {self._consequence([origin])}."
                yield self._problem("value-lost", origin.path[:1], message)

    def _is_replaced_by_an_input(self, origin: Origin) -> bool:
        """The person has given the argument another value, or may have, where the code does not show what it gets."""
        instance, change = self._uses.lost[origin]
        whole = instance.arguments.get(change.path.partition(".")[0], change.new)
        new = (change.new if change.sure or whole.is_known else whole).summary.origins
        old_paths = {one.path for one in self._old_leaves}
        return any(one.call == self._new.name and not one.is_default and one.path not in old_paths for one in new)

    def _gone_outputs(self) -> Iterator[Problem]:
        old, label = self._old, self._new.call.label
        if not (old and old.inside and self._inside.resources.whole):
            return
        gone = old.inside.resources.outputs.keys() - self._inside.resources.outputs.keys()
        for file, part in _references(self._new.parent) if gone else ():
            names = [step for step in part.steps if isinstance(step, str) and step != "*"]
            if part.root == "module" and names[:1] == [label] and names[1:] and names[1] in gone:
                message = f"The module no longer has the output `{names[1]}`, which this reads."
                yield Problem("output-gone", call_text(self._new), names[1], message, file, part.line)


def _leaves(call: CallInstance) -> dict[Origin, Value]:
    return {origin: leaf for value in call.inputs().values() for origin, leaf in leaves(value, call.name)}


def _references(module: ModuleInstance) -> Iterator[tuple[str, Traversal]]:
    for file in module.module.files:
        for expression in expressions_in(module.code.document(file).body):
            yield from ((file, part) for part in walk(expression) if isinstance(part, Traversal))


def _call_of(planned: Planned, comparison: Comparison) -> CallInstance | None:
    """The head's call of a fetched module that the row is in."""
    instance = planned.new or planned.old
    assert instance is not None
    calls = (module.called_by for module in comparison.head.along(instance.address)[0])
    return next((call for call in calls if call and call.is_marked), None)


def _losses_by_default(comparison: Comparison) -> Iterator[Problem]:
    lost: dict[tuple[CallInstance, str], list[Planned]] = defaultdict(list)
    for planned in (one for one in comparison.planned if one.row.is_loss and one.row.sure):
        call, causes = _call_of(planned, comparison), planned.row.causes
        old = comparison.calls[call.name][0] if call else None
        # Where the person has changed an input too, the loss may be meant.
        if call and old and not any(not one.is_default and one.input in old.call.inputs for one in causes):
            for cause in (one for one in causes if one.is_default):
                lost[call, cause.input].append(planned)
    for (call, name), own in lost.items():
        cause = next(cause for cause in own[0].row.causes if cause.input == name)
        verb = "replaces" if own[0].row.action == "replace" else "destroys"
        keep = f"; `{name} = {cause.old_default}` would keep the old value" if cause.old_default else ""
        message = f"The {'changed' if cause.had_default else 'new'} default of `{name}` {verb} {_rows_text(own)}{keep}."
        yield Problem("default-causes-loss", call_text(call), name, message, call.call.file, call.call.line)


def _rows_text(planned: Iterable[Planned]) -> str:
    return listed([one.row.address for one in planned], 3)


def _twins(comparison: Comparison) -> Iterator[Problem]:
    """In a fetched module. The repository's own twins are a refactor's."""
    by_call: dict[CallInstance, tuple[list[ResourceInstance], list[ResourceInstance]]] = defaultdict(lambda: ([], []))
    for planned in (one for one in comparison.planned if one.row.sure and one.row.action in ("create", "delete")):
        instance = planned.new or planned.old
        if instance and (call := _call_of(planned, comparison)):
            by_call[call][planned.new is not None].append(instance)
    for call, sides in by_call.items():
        for pair in (pair for pair in pairs(*sides) if pair.are_twins):
            old, move, depth = pair.old.address, pair.move, len(call.parent.steps)
            ends = (replace(one, modules=one.modules[depth:]) for one in (move.source, move.target))
            message = f"`{old}` is now `{pair.new.address}`, and with no `moved` block it is destroyed."
            place = call.call.file, call.call.line
            yield Problem("moved-block-missing", call_text(call), str(old), message, *place, moved_block(*ends))
