"""A call's inputs and what their expressions stand for: in the code alone, in one workspace, or in one instance."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from msgspec import UNSET

from bot.basics.errors import InputError
from bot.recipes.conditions import Condition, InputReading, Side, Truth, holds
from bot.recipes.syntax import WILDCARD, steps_of
from bot.terraform.address import format_key
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.meaning import meaning
from bot.terraform.evaluator.plain import UNKNOWN, Plain, agreed, is_known, plain
from bot.terraform.evaluator.scopes import LenientModuleScope
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Path, Value
from bot.terraform.hcl.editing import EditableValue, from_plain, read_editable
from bot.terraform.hcl.parsing import parse_expression
from bot.terraform.hcl.syntax import (
    Expression,
    ListExpr,
    Literal,
    ObjectExpr,
    Operation,
    Other,
    Traversal,
    unwrap,
    walk,
)
from bot.terraform.module import ModuleCall, Variable
from bot.terraform.terragrunt_inputs import given_by_unit, input_names
from bot.translation.paths import ANY_KEY, Match, find
from bot.translation.shapes import Shape
from bot.translation.spellings import Evaluate, Spellings
from bot.workspaces.instances import Instance, directories_reaching, instances
from bot.workspaces.workspace import Workspace

# Past these, an expression is compared as it is written.
_MAX_DEPTH = 24
_MAX_RESOLVED_PARTS = 5_000

_MAX_EXAMPLES = 20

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


@dataclass(eq=False)
class Scoped:
    """The `origin` of an entry whose expressions belong to another scope than the call's."""

    values: "Values"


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


def values_of(config: Configuration, directory: str, unit_file: str | None = None) -> "Values":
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
        if unit and is_merged and (given := given_by_unit(unit, name)) and is_known(value := _agreed([given])):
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


class Values:
    """What the expressions of one call stand for, with its module's locals and variables in reach."""

    def __init__(
        self,
        written: Iterable[Expression],
        evaluate: Evaluate,
        locals: Mapping[str, Expression],
        variables: Mapping[str, Variable],
    ) -> None:
        self._evaluate = evaluate
        self.examples: Evaluate = lambda _: iter(())
        """Where variables are unknown, what an expression is with the variable files at hand."""
        self._spellings = Spellings(evaluate, locals)
        self._variables = variables
        self._parts_left = _MAX_RESOLVED_PARTS
        self._readings: dict[str, InputReading] = {}
        self._parsed: dict[str, Expression] = {}
        for expression in written:
            self._remember(expression)

    def _of(self, entry: EditableValue) -> "Values":
        return entry.origin.values if isinstance(entry.origin, Scoped) else self

    def shape(self, entry: EditableValue) -> Shape:
        own = self._of(entry)
        expression = own._expression(entry)
        return Shape([*own._evaluate(expression)], lambda: [*own.examples(expression)])

    def reading(self, entry: EditableValue) -> InputReading:
        if (own := self._of(entry)) is not self:
            return own.reading(entry)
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
        expression = self._expression(entry)
        values = [*self._evaluate(expression)]
        if all(one.term.is_set if one.term else one.data is not None for one in values):
            return InputReading(is_set=True)
        written = self._spellings.of(values, expression) or expression
        if isinstance(written, ObjectExpr | ListExpr | Literal):
            return InputReading(is_set=False, value=None) if value is None else InputReading(is_set=True)
        # A variable that is null in the code is most often filled from the environment.
        return InputReading(is_set=None if value is None or self._may_be_null(written) else True)

    def meaning(self, entry: EditableValue) -> Hashable:
        return meaning(self._parse(entry.render()))

    def resolved(self, entry: EditableValue) -> EditableValue:
        """A copy with locals put in, and with the objects and lists that expressions build written out."""
        self._parts_left = _MAX_RESOLVED_PARTS
        return self._resolve(entry.copy(), 0)

    def _resolve(self, entry: EditableValue, depth: int) -> EditableValue:
        for child in entry.children:
            self._resolve(child, depth + 1)
        if entry.kind == "expression" and entry.text and self._parts_left > 0 and depth < _MAX_DEPTH:
            own = self._of(entry)
            own._parts_left = self._parts_left
            expression = own._expression(entry)
            found = own._entry_for([*own._evaluate(expression)], expression, (), depth)
            for part in found.walk():
                part.origin = entry.origin
            entry.assign(found)
        return entry

    def _entry_for(self, values: Sequence[Value], whole: Expression, path: Path, depth: int) -> EditableValue:
        """`values` are what lies at `path` in the value of `whole`, in each instance."""
        if depth < _MAX_DEPTH and (elements := _elements(values)) is not None:
            self._parts_left -= len(elements)
            entry = EditableValue("object" if isinstance(values[0].data, dict) else "list")
            for step, inner in elements.items():
                child = self._entry_for(inner, whole, (*path, step), depth + 1)
                child.set_key(step if isinstance(step, str) else None)
                entry.add(child)
            return entry
        written = self._spellings.of(values, whole, path)
        if isinstance(written, ObjectExpr | ListExpr):
            # It is too large, has a computed key, or fails in one place. The rest of it can still be read.
            self._parts_left -= sum(1 for _ in walk(written))
            self._remember(written)
            return self._resolve(read_editable(lf(written.text)), depth + 1)
        if written:
            self._parsed.setdefault(lf(written.text), written)
            return EditableValue("expression", lf(written.text))
        if depth < _MAX_DEPTH and is_known(value := _agreed(values)):
            return from_plain(value)
        text = lf(whole.text)
        return EditableValue("expression", f"({text}){''.join(map(format_key, path))}" if path else text)

    def _value(self, entry: EditableValue) -> Plain:
        if entry.kind == "list":
            return [self._value(child) for child in entry.children]
        if entry.kind == "expression":
            return _agreed(self.shape(entry).values)
        if any(child.key is None or ANY_KEY in child.key for child in entry.children):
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


def _agreed(values: Iterable[Value]) -> Plain:
    return agreed(plain(value) if value.size < _MAX_RESOLVED_PARTS else UNKNOWN for value in values)


def _elements(values: Sequence[Value]) -> dict[str | int, list[Value]] | None:
    """By key or position, where all the values are collections that have the same ones."""
    found: list[dict[str | int, Value]] = []
    for value in values:
        data = value.data
        # No expression names one element of a set.
        is_vague = value.type.kind == "set" and not (value.is_known and value.digest == values[0].digest)
        if not isinstance(data, dict | tuple) or is_vague or value.size >= _MAX_RESOLVED_PARTS:
            return None
        found.append(dict(data.items() if isinstance(data, dict) else enumerate(data)))
        if type(data) is not type(values[0].data) or found[-1].keys() != found[0].keys():
            return None
    return {key: [each[key] for each in found] for key in found[0]}
