"""A call's inputs and what their expressions stand for: in the code alone, in one workspace, or in one instance."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec import UNSET

from bot.basics.errors import InputError
from bot.recipes.conditions import Condition, InputReading, Side, Truth, holds
from bot.recipes.syntax import WILDCARD, steps_of
from bot.terraform.address import format_key
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.plain import UNKNOWN, Plain, agreed, as_bool, is_known, value_of
from bot.terraform.evaluator.scopes import LenientModuleScope
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value
from bot.terraform.hcl.editing import EditableValue, from_plain, read_editable
from bot.terraform.hcl.meaning import meaning
from bot.terraform.hcl.parsing import parse_expression
from bot.terraform.hcl.syntax import (
    Expression,
    FunctionCall,
    ListExpr,
    Literal,
    ObjectExpr,
    Operation,
    Traversal,
    unwrap,
    walk,
)
from bot.terraform.module import ModuleCall, Variable
from bot.translation.paths import Match, find
from bot.workspaces.instances import Instance

# Past these, an expression is compared as it is written.
_MAX_DEPTH = 24
_MAX_RESOLVED_PARTS = 5_000

_MAX_WRITTEN_PARTS = 10_000
"""Each costs a copy for every step of a translation."""


@dataclass(frozen=True)
class Inputs:
    """A call's inputs, and the means to tell what their expressions stand for."""

    root: EditableValue
    values: "Values"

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
    scope = unit.scope(unit.file) if unit else _AnyVariables(config.module(call.directory), config.files)
    return _inputs(config, call, lambda expression: value_of(expression, scope))


def inputs_in(config: Configuration, call: ModuleCall, instances: Sequence[Instance]) -> Inputs:
    """A value is known where all the instances agree on it."""
    if not instances:
        return inputs_anywhere(config, call)
    return _inputs(config, call, lambda expression: agreed(instance.value(expression) for instance in instances))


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


def _inputs(config: Configuration, call: ModuleCall, evaluate: Callable[[Expression], Plain]) -> Inputs:
    _refuse_if_huge(call)
    root = EditableValue("object")
    for name, attribute in call.inputs.items():
        entry = read_editable(lf(attribute.value.text))
        entry.set_key(name)
        root.add(entry)
    module = config.module(call.directory)
    locals = module.locals
    if call.is_unit:
        blocks = config.document(call.file).body.blocks_of("locals")
        locals = {attribute.name: attribute.value for block in blocks for attribute in block.body.attributes}
    return Inputs(root, Values(call, evaluate, locals, module.variables))


def _refuse_if_huge(call: ModuleCall) -> None:
    if sum(1 for attribute in call.inputs.values() for _ in walk(attribute.value)) > _MAX_WRITTEN_PARTS:
        reason = (
            f"this call's inputs have more than {_MAX_WRITTEN_PARTS:,} keys and values; move the largest into `locals`"
        )
        raise InputError(reason, file=call.file, line=call.line)


class Values:
    """What the expressions of one call stand for, with its module's locals and variables in reach."""

    def __init__(
        self,
        call: ModuleCall,
        evaluate: Callable[[Expression], Plain],
        locals: Mapping[str, Expression],
        variables: Mapping[str, Variable],
    ) -> None:
        self._evaluator = evaluate
        self._locals = locals
        self._variables = variables
        self._parts_left = _MAX_RESOLVED_PARTS
        self._open_locals: set[str] = set()
        self._readings: dict[str, InputReading] = {}
        self._parsed: dict[str, Expression] = {}
        for attribute in call.inputs.values():
            self._remember(attribute.value)

    def reading(self, entry: EditableValue) -> InputReading:
        if entry.kind != "expression":
            return self._read(entry)
        if entry.text not in self._readings:
            self._readings[entry.text] = self._read(entry)
        return self._readings[entry.text]

    def _read(self, entry: EditableValue) -> InputReading:
        if entry.text == "null":
            return InputReading(is_set=False, value=None)
        value = self._value(entry)
        if value is not None and value is not UNKNOWN:
            return InputReading(is_set=True, value=value if is_known(value) else UNSET)
        final = self._behind_locals(self._expression(entry))
        if isinstance(final, ObjectExpr | ListExpr):
            return InputReading(is_set=True)
        if isinstance(final, Literal):
            return InputReading(is_set=False, value=None)
        # A variable that is null in the code is most often filled from the environment.
        return InputReading(is_set=None if value is None or self._may_be_null(final) else True)

    def meaning(self, entry: EditableValue) -> Hashable:
        return meaning(self._parse(entry.render()))

    def resolved(self, entry: EditableValue) -> EditableValue:
        """A copy with locals put in, and with the objects and lists that expressions build written out."""
        self._parts_left = _MAX_RESOLVED_PARTS
        return self._resolve(entry.copy(), 0)

    def _resolve(self, entry: EditableValue, depth: int) -> EditableValue:
        if entry.kind == "expression" and entry.text:
            entry.assign(self._expand(self._expression(entry), depth + 1))
            return entry
        for child in entry.children:
            self._resolve(child, depth + 1)
        return entry

    def _expand(self, written: Expression, depth: int) -> EditableValue:
        expression = unwrap(written)
        if depth < _MAX_DEPTH and (built := self._build(expression, depth)):
            return built
        text = lf(expression.text)
        self._parsed.setdefault(text, expression)
        value = self._evaluate(expression) if self._parts_left > 0 else UNKNOWN
        if not isinstance(value, dict | list):
            return EditableValue("expression", text)
        self._parts_left -= _count_parts(value)
        return _written_out(value, text)

    def _build(self, expression: Expression, depth: int) -> EditableValue | None:
        match expression:
            case ObjectExpr() | ListExpr():
                self._remember(expression)
                return self._resolve(read_editable(lf(expression.text)), depth)
            case Traversal(root="local", steps=(str(name), *steps)) if name in self._locals:
                return self._local(name, steps, depth)
            case FunctionCall(name="merge", arguments=arguments, expands=False):
                return _merged([self._expand(argument, depth + 1) for argument in arguments])
            case Operation(operator="?", operands=(condition, when_true, when_false)):
                holds = as_bool(self._evaluate(condition))
                chosen = None if holds is UNKNOWN else self._expand(when_true if holds else when_false, depth + 1)
                return chosen if chosen and chosen.kind != "expression" else None
        return None

    def _local(self, name: str, steps: Sequence[str | Expression], depth: int) -> EditableValue | None:
        if name in self._open_locals or self._parts_left <= 0:
            return None
        self._parts_left -= sum(1 for _ in walk(self._locals[name]))
        self._open_locals.add(name)
        found: EditableValue | None = self._expand(self._locals[name], depth + 1)
        self._open_locals.remove(name)
        for step in steps:
            key = step if isinstance(step, str) else self._evaluate(step)
            found = found.get(key) if found and isinstance(key, str) else None
        return found

    def _behind_locals(self, expression: Expression) -> Expression:
        for _ in range(_MAX_DEPTH):
            match unwrap(expression):
                case Traversal(root="local", steps=(str(name),)) if name in self._locals:
                    expression = self._locals[name]
                case _:
                    break
        return unwrap(expression)

    def _evaluate(self, expression: Expression) -> Plain:
        value = self._evaluator(expression)
        return UNKNOWN if _count_parts(value) >= _MAX_RESOLVED_PARTS else value

    def _value(self, entry: EditableValue) -> Plain:
        if entry.kind == "list":
            return [self._value(child) for child in entry.children]
        if entry.kind == "expression":
            return self._evaluate(self._expression(entry))
        if any(child.key is None for child in entry.children):
            return UNKNOWN
        return {child.key or "": self._value(child) for child in entry.children}

    def _may_be_null(self, expression: Expression) -> bool:
        for part in walk(expression):
            match part:
                case Traversal(root="var", steps=(str(name), *_)) if name in self._variables:
                    default = self._variables[name].default
                    if isinstance(default, Literal) and default.value is None:
                        return isinstance(expression, Traversal | Operation)
                case Literal(value=None):
                    return True
        return False

    def _expression(self, entry: EditableValue) -> Expression:
        return self._parse(entry.render())

    def _parse(self, text: str) -> Expression:
        if text not in self._parsed:
            # Brackets let an expression from a list span lines here too.
            self._parsed[text] = unwrap(parse_expression(f"({text}\n)"))
        return self._parsed[text]

    def _remember(self, expression: Expression) -> None:
        for part in walk(expression):
            # A bare key is a literal too, but the same text as a value would be a reference.
            if not (isinstance(part, Literal) and isinstance(part.value, str) and part.text == part.value):
                self._parsed.setdefault(lf(part.text), part)


def lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _count_parts(value: Plain) -> int:
    """Stops at the limit, since values that share their parts can be vast."""
    waiting = [value]
    for count in range(_MAX_RESOLVED_PARTS):
        if not waiting:
            return count
        part = waiting.pop()
        waiting += part.values() if isinstance(part, dict) else part if isinstance(part, list) else ()
    return _MAX_RESOLVED_PARTS


def _merged(parts: list[EditableValue]) -> EditableValue | None:
    objects = [part for part in parts if part.text != "null"]
    children = [child for part in objects for child in part.children]
    if any(part.kind != "object" for part in objects) or any(child.key is None for child in children):
        return None
    return EditableValue("object", children=list({child.key: child for child in children}.values()))


def _written_out(value: Plain, text: str) -> EditableValue:
    """What is not known in `value` becomes a reference into `text`, the expression that gave it."""
    if is_known(value):
        return from_plain(value)
    if not isinstance(value, dict | list):
        return EditableValue("expression", text)
    entry = EditableValue("object" if isinstance(value, dict) else "list")
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        child = _written_out(item, f"({text}){format_key(key)}")
        child.set_key(key if isinstance(key, str) else None)
        entry.add(child)
    return entry
