"""What the expressions of one scope stand for."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import UNSET

from bot.recipes.conditions import InputReading
from bot.terraform.address import format_key
from bot.terraform.evaluator.meaning import meaning
from bot.terraform.evaluator.plain import UNKNOWN, Plain, agreed, is_known, plain
from bot.terraform.evaluator.values import Path, Value
from bot.terraform.hcl.editing import EditableValue, from_plain, read_editable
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
from bot.terraform.module import Variable
from bot.translation.paths import ANY_KEY
from bot.translation.shapes import Shape
from bot.translation.spellings import Evaluate, Spellings

# Past these, an expression is compared as it is written.
_MAX_DEPTH = 24
_MAX_RESOLVED_PARTS = 5_000


@dataclass(eq=False)
class Scoped:
    """The `origin` of an entry whose expressions belong to another scope than the call's."""

    values: "Values"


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
        if depth < _MAX_DEPTH and is_known(value := agreed_on(values)):
            return from_plain(value)
        text = lf(whole.text)
        return EditableValue("expression", f"({text}){''.join(map(format_key, path))}" if path else text)

    def _value(self, entry: EditableValue) -> Plain:
        if entry.kind == "list":
            return [self._value(child) for child in entry.children]
        if entry.kind == "expression":
            return agreed_on(self.shape(entry).values)
        if any(child.key is None or ANY_KEY in child.key for child in entry.children):
            return UNKNOWN
        return {child.key or "": self._value(child) for child in entry.children}

    def _may_be_null(self, expression: Expression) -> bool:
        if isinstance(expression, Traversal) and expression.steps[-1:] in self._optional_steps:
            return True
        for part in walk(expression):
            match part:
                case Traversal(root="var", steps=(str(name), *_)) if name in self._variables:
                    default = self._variables[name].default
                    if isinstance(default, Literal) and default.value is None:
                        return isinstance(expression, Traversal | Operation)
                case Literal(value=None):
                    return True
        return False

    @cached_property
    def _optional_steps(self) -> list[tuple[str | None]]:
        """The attributes that some variable's type leaves null when they are not given."""
        parts = (part for one in self._variables.values() if one.type for part in walk(one.type))
        items = (item for part in parts if isinstance(part, ObjectExpr) for item in part.items)
        return [(item.name,) for item in items if _is_optional_with_no_default(item.value)]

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


def _is_optional_with_no_default(type: Expression) -> bool:
    return isinstance(type, FunctionCall) and type.name == "optional" and len(type.arguments) == 1


def lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def agreed_on(values: Iterable[Value]) -> Plain:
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
