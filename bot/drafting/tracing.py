"""What an expression depends on."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from bot.drafting import dependencies
from bot.drafting.dependencies import EACH, NOTHING, Dependencies, changed, deciding, joined, nested, selected, step_for
from bot.terraform.evaluator.plain import UNKNOWN, value_of
from bot.terraform.hcl import syntax
from bot.terraform.hcl.syntax import Expression, children, unwrap

Names = Mapping[str, Dependencies]

_PASSING_ON = frozenset(
    {"merge", "concat", "coalescelist", "compact", "distinct", "sort", "reverse", "setunion", "values"}
    | {"tolist", "toset", "tomap", "tostring", "tonumber", "tobool", "sensitive", "nonsensitive"}
    | {"jsonencode", "yamlencode"}
)
_TESTS = frozenset({"length", "can", "contains", "alltrue", "anytrue", "startswith", "endswith", "strcontains"})
_ARITHMETIC = frozenset("+-*/%")


class Namespace(Protocol):
    def look_up(self, names: Sequence[str]) -> tuple[Dependencies, int]:
        """What a reference such as `var.a.b` starts from, and how many of its names that took."""

    def note_fallback(self, value: Dependencies, fallback: Expression) -> None:
        """Told when the code says what stands in for an absent value."""


class Tracer:
    def __init__(self, namespace: Namespace, names: Names | None = None) -> None:
        self._namespace = namespace
        self._names = names or {}

    def binding(self, names: Names) -> "Tracer":
        return Tracer(self._namespace, {**self._names, **names})

    def iterating(self, name: str, collection: Dependencies) -> "Tracer":
        """Inside a `for_each`, whose iterator is `name`."""
        return self.binding({name: nested("value", dependencies.element_of(collection))})

    def trace(self, expression: Expression | None) -> Dependencies:
        match expression and unwrap(expression):
            case syntax.Traversal() as traversal:
                return self._traversal(traversal)
            case syntax.ListExpr(items=items):
                return nested(EACH, self._all(items))
            case syntax.ObjectExpr(items=items) as entries:
                value = joined(nested(step_for(item.name), self.trace(item.value)) for item in items)
                return dependencies.labelled(label_in(entries), value)
            case syntax.FunctionCall() as call:
                return self._call(call)
            case syntax.Operation() as operation:
                return self._operation(operation)
            case syntax.ForExpr() as loop:
                return self._loop(loop)
            case Expression() as other:
                return changed(self._all(children(other)))
        return NOTHING

    def _all(self, expressions: Sequence[Expression]) -> Dependencies:
        return joined(map(self.trace, expressions))

    def _traversal(self, traversal: syntax.Traversal) -> Dependencies:
        steps = [_step(step) for step in traversal.steps]
        if isinstance(traversal.root, Expression):
            value = self.trace(traversal.root)
        elif traversal.root in self._names:
            value = self._names[traversal.root]
        else:
            value, taken = self._namespace.look_up([traversal.root, *steps])
            steps = steps[taken - 1 :]
        for step in steps:
            value = selected(value, step)
        return nested(EACH, value) if EACH in traversal.steps else value

    def _call(self, call: syntax.FunctionCall) -> Dependencies:
        match call.name, call.arguments:
            case "lookup", (collection, key, *fallback):
                return self._first_of(selected(self.trace(collection), _step(key)), fallback)
            case "try" | "coalesce", (first, *others):
                return self._first_of(self.trace(first), others)
            case "element" | "one", (collection, *_):
                return selected(self.trace(collection), EACH)
        value = self._all(call.arguments)
        if call.expands:
            value = selected(value, EACH)
        if call.name == "flatten":
            return dependencies.flattened(value)
        if call.name in _TESTS:
            return deciding(value)
        return value if call.name in _PASSING_ON else changed(value)

    def _first_of(self, value: Dependencies, others: Sequence[Expression]) -> Dependencies:
        if others:
            self._namespace.note_fallback(value, others[-1])
        return value | self._all(others)

    def _operation(self, operation: syntax.Operation) -> Dependencies:
        operator, operands = operation.operator, operation.operands
        if operator == "?":
            condition, chosen, otherwise = operands
            negate = _is_off(chosen) and not _is_off(otherwise)
            return deciding(self.trace(condition), negate=negate) | self._all([chosen, otherwise])
        if operator in _ARITHMETIC:
            return changed(self._all(operands), "computed")
        negate = operator == "!" or (operator == "==" and any(map(_is_off, operands)))
        return deciding(self._all(operands), negate=negate)

    def _loop(self, loop: syntax.ForExpr) -> Dependencies:
        collection = self.trace(loop.collection)
        inside = self.binding({loop.names[0]: NOTHING, loop.names[-1]: dependencies.element_of(collection)})
        only_filters = loop.value.text == loop.names[-1] and not loop.groups
        made = collection if only_filters else nested(EACH, inside.trace(loop.value)) | deciding(collection)
        return made | deciding(inside.trace(loop.condition))


def label_in(entries: syntax.ObjectExpr | syntax.Body) -> object:
    """The `"X"` of `{ name = "X", value = ... }`."""
    name = entries.get("name") or entries.get("key")
    return name.value if isinstance(name, syntax.Literal) and entries.get("value") else None


def _step(step: str | Expression) -> str:
    if isinstance(step, str):
        return step_for(step)
    return step_for(step.value) if isinstance(step, syntax.Literal) else EACH


def _is_off(expression: Expression) -> bool:
    value = value_of(expression)
    return value is not UNKNOWN and not value
