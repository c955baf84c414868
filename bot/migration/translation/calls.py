"""A call's inputs: as the code alone shows them, in one workspace, or in one instance."""

from collections.abc import Callable, Sequence

from bot.basics.errors import InputError
from bot.migration.translation.reading import Inputs
from bot.migration.translation.values import Values, lf
from bot.terraform.configuration import Configuration
from bot.terraform.evaluation import evaluate
from bot.terraform.hcl.editing import Entry
from bot.terraform.hcl.entries import read_entry
from bot.terraform.hcl.syntax import Expression, walk
from bot.terraform.module import ModuleCall
from bot.terraform.values import UNKNOWN, Value, agreed
from bot.terraform.variables import ModuleScope
from bot.workspaces.reach import Instance

MAX_PARTS = 10_000
"""The time to translate a call grows with the square of a list's or an object's length."""


def inputs_anywhere(config: Configuration, call: ModuleCall) -> Inputs:
    """Variables are unknown: rewritten code has to be right for any value."""
    unit = config.unit(call.directory) if call.is_unit else None
    scope = unit.scope(unit.file) if unit else ModuleScope(config.module(call.directory), lambda _: [UNKNOWN])
    return _inputs(config, call, lambda expression: evaluate(expression, scope))


def inputs_in(config: Configuration, call: ModuleCall, instances: Sequence[Instance]) -> Inputs:
    """A value is known where all the instances agree on it."""
    if not instances:
        return inputs_anywhere(config, call)
    return _inputs(config, call, lambda expression: agreed(instance.value(expression) for instance in instances))


def _inputs(config: Configuration, call: ModuleCall, evaluate: Callable[[Expression], Value]) -> Inputs:
    _refuse_if_huge(call)
    root = Entry("object")
    for name, attribute in call.inputs.items():
        entry = read_entry(lf(attribute.value.text))
        entry.set_key(name)
        root.add(entry)
    module = config.module(call.directory)
    locals = module.locals
    if call.is_unit:
        blocks = config.document(call.file).body.blocks_of("locals")
        locals = {attribute.name: attribute.value for block in blocks for attribute in block.body.attributes}
    return Inputs(root, Values(call, evaluate, locals, module.variables))


def _refuse_if_huge(call: ModuleCall) -> None:
    if sum(1 for attribute in call.inputs.values() for _ in walk(attribute.value)) > MAX_PARTS:
        reason = f"this call's inputs have more than {MAX_PARTS:,} keys and values; move the largest into `locals`"
        raise InputError(reason, file=call.file, line=call.line)
