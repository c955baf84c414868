"""A call's inputs and what their expressions stand for: in the code alone, in one workspace, or in one instance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from bot.basics.errors import InputError
from bot.recipes.conditions import Condition, InputReading, Side, Truth, holds
from bot.recipes.syntax import WILDCARD, steps_of
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.plain import is_known
from bot.terraform.evaluator.scopes import LenientModuleScope
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value
from bot.terraform.hcl.editing import EditableValue, from_plain, read_editable
from bot.terraform.hcl.syntax import (
    Expression,
    Other,
    walk,
)
from bot.terraform.module import ModuleCall, Variable
from bot.terraform.terragrunt_inputs import given_by_unit, input_names
from bot.translation.paths import Match, find
from bot.translation.spellings import Evaluate
from bot.translation.values import Values, agreed_on, lf
from bot.workspaces.instances import Instance, directories_reaching, instances
from bot.workspaces.workspace import Workspace

_MAX_EXAMPLES = 20

_MAX_WRITTEN_PARTS = 10_000
"""Each costs a copy for every step of a translation."""


@dataclass(frozen=True)
class Inputs:
    """A call's inputs, and the means to tell what their expressions stand for."""

    root: EditableValue
    values: Values

    def readings(self, start: EditableValue, steps: Sequence[str]) -> Iterator[InputReading]:
        found = find(Match(start), steps)
        if found.hidden:
            found = find(Match(self.values.resolved(start)), steps)
        yield from (self.values.reading(match.entry) for match in found.matches)
        yield from (InputReading(is_set=None) for _ in found.hidden)


class _AnyVariables(LenientModuleScope):
    def given(self, variable: Variable) -> Value:
        return term("input", variable.name)


def inputs_anywhere(config: Configuration, call: ModuleCall) -> Inputs:
    """Variables are unknown: rewritten code has to be right for any value."""
    unit = config.unit(call.directory) if call.is_unit else None
    if unit:
        (instance,) = instances(config, Workspace(call.directory), call)
        return _inputs(config, call, lambda expression: iter([instance.evaluate(expression)]))
    scope = _AnyVariables(config.module(call.directory), config.files)
    found = cache(lambda: some_instances(config, call))
    inputs = _inputs(config, call, lambda expression: iter([scope.evaluate(expression)]))
    inputs.values.examples = lambda expression: (one.evaluate(expression) for one in found())
    return inputs


def values_of(config: Configuration, directory: str, unit_file: str | None = None) -> Values:
    """For the expressions of a module, or of one of the files of the unit in that directory."""
    module, unit = config.module(directory), config.unit(directory) if unit_file else None
    scope = unit.scope(unit_file) if unit and unit_file else _AnyVariables(module, config.files)
    locals = locals_in(config, unit_file) if unit_file else module.locals
    return Values((), lambda expression: iter([scope.evaluate(expression)]), locals, module.variables)


def locals_in(config: Configuration, file: str) -> dict[str, Expression]:
    blocks = config.document(file).body.blocks_of("locals")
    return {attribute.name: attribute.value for block in blocks for attribute in block.body.attributes}


def written_out(inputs: Inputs) -> Inputs:
    """With the objects and lists that expressions build. Every other value stays as it is written."""
    root = inputs.root.copy()
    for entry in [entry for entry in root.walk() if entry.kind == "expression" and entry.text[:1] not in '"<']:
        if (resolved := inputs.values.resolved(entry)).kind != "expression":
            entry.assign(resolved)
    return Inputs(root, inputs.values)


def some_instances(config: Configuration, call: ModuleCall) -> list[Instance]:
    """In the root modules that reach the call, and with each of their variable files."""
    roots = sorted(one for one in directories_reaching(config, call.directory) if not config.callers(one))
    passed = ((root, (file,)) for root in roots for file in config.loose_variable_files.get(root, ()))
    some = islice((*((root, ()) for root in roots), *passed), _MAX_EXAMPLES)
    return [one for root, files in some for one in instances(config, Workspace(root, var_files=files), call)]


def inputs_in(config: Configuration, call: ModuleCall, instances: Sequence[Instance]) -> Inputs:
    """A value is known where all the instances agree on it."""
    if not instances:
        return inputs_anywhere(config, call)
    return _inputs(config, call, lambda expression: (instance.evaluate(expression) for instance in instances))


def holds_for(
    condition: Condition | None, sides: Mapping[Side, Inputs], match: Match | None = None, new_keys: Sequence[str] = ()
) -> Truth:
    """With a `match` in the old call, a path that leads through the same wildcards means that very element.

    `new_keys` stand for the first wildcards of a path in the new call.
    """

    def read(side: Side, path: str) -> Iterator[InputReading]:
        inputs = sides[side]
        if side == "old":
            return inputs.readings(*locate(path, inputs.root, inputs.root, match))
        keys = iter(new_keys)
        steps = steps_of(path.removeprefix("/"))
        return inputs.readings(inputs.root, [next(keys, step) if step == WILDCARD else step for step in steps])

    return holds(condition, read)


def locate(
    path: str, root: EditableValue, scope: EditableValue, match: Match | None
) -> tuple[EditableValue, list[str]]:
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


def _inputs(config: Configuration, call: ModuleCall, evaluate: Evaluate) -> Inputs:
    _refuse_if_huge(call)
    root = EditableValue("object")
    for name, attribute in call.inputs.items():
        entry = read_editable(lf(attribute.value.text))
        entry.set_key(name)
        root.add(entry)
    unit = config.unit(call.directory) if call.is_unit and call.doubts else None
    for name in input_names(unit) if unit else ():
        is_merged = name not in call.inputs or isinstance(call.inputs[name].value, Other)
        if unit and is_merged and (given := given_by_unit(unit, name)) and is_known(value := agreed_on([given])):
            if (old := root.get(name)) is None:
                root.add(old := EditableValue("expression"))
                old.set_key(name)
            old.assign(from_plain(value))
    module = config.module(call.directory)
    locals = locals_in(config, call.file) if call.is_unit else module.locals
    return Inputs(root, Values((one.value for one in call.inputs.values()), evaluate, locals, module.variables))


def _refuse_if_huge(call: ModuleCall) -> None:
    if sum(1 for attribute in call.inputs.values() for _ in walk(attribute.value)) > _MAX_WRITTEN_PARTS:
        reason = (
            f"this call's inputs have more than {_MAX_WRITTEN_PARTS:,} keys and values; move the largest into `locals`"
        )
        raise InputError(reason, file=call.file, line=call.line)
