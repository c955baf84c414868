"""Works out an expression's value. It raises `EvaluationError` only where Terraform would certainly fail."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from bot.basics.optional_work import give_up_if_due
from bot.terraform.evaluator.branches import both, doubted, either, first_of, like, may_not_be, succeeds, written_type
from bot.terraform.evaluator.conversion import has_unknown_order, read_number, type_of
from bot.terraform.evaluator.functions import call_function, may_fail
from bot.terraform.evaluator.functions.collections import elements
from bot.terraform.evaluator.loops import Turn, collected, mapped, splat
from bot.terraform.evaluator.operators import attribute, index, operate, required
from bot.terraform.evaluator.templates import render
from bot.terraform.evaluator.terms import concatenate, element_of, term
from bot.terraform.evaluator.values import (
    BOOL,
    FALSE,
    NULL,
    OBJECT,
    STRING,
    TRUE,
    TUPLE,
    EvaluationError,
    NotEvaluatedError,
    Origin,
    TooDeepError,
    Type,
    Value,
    known,
)
from bot.terraform.hcl.syntax import (
    Expression,
    ForExpr,
    FunctionCall,
    Heredoc,
    ListExpr,
    Literal,
    ObjectExpr,
    Operation,
    Template,
    Traversal,
)

Names = Mapping[str, Value]
"""What is bound around an expression, such as `each` and `count`."""

MOST_STEPS = 2_000_000
_STEPS_BETWEEN_LOOKS = 5000
_ELEMENTS_READ_PER_STEP = 16
_STEPS_TO_PARSE = 64
"""For 64 characters of a template."""
_READ_ONE_ELEMENT = ("lookup", "element", "length")


class Budget:
    """Shared by all the scopes that work on one thing."""

    def __init__(self, steps: int = MOST_STEPS) -> None:
        self._left = self._next_look = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < self._next_look:
            if self._left < 0:
                raise NotEvaluatedError("it takes too many steps")
            give_up_if_due()
            self._next_look = max(self._left - _STEPS_BETWEEN_LOOKS, 0)


class Scope:
    """Where names get their values. To this one, each is a term."""

    simplifies = True
    """Whether `try(x, null)` and `[for v in x : v]` are taken for `x`, which they nearly always are."""

    def __init__(self, budget: Budget | None = None) -> None:
        self.budget = budget or Budget()

    def lookup(self, root: str, name: str) -> Value:
        """The value of `root.name`, such as `var.region`. For a root on its own, the name is empty."""
        return term("reference", root, name, text=f"{root}.{name}".rstrip("."))

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        return call_function(name, arguments)


def evaluate(expression: Expression, scope: Scope | None = None, names: Names | None = None, file: str = "") -> Value:
    """With the expression's `file`, each literal remembers its place."""
    try:
        return _Evaluation(scope or Scope(), file).value(expression, names or {})
    except RecursionError:
        raise TooDeepError("too many values are defined by each other") from None


def entries(collection: Value) -> list[tuple[Value, Value]]:
    """The keys and the elements of a collection whose size is known, as a loop meets them."""
    data = collection.data
    if isinstance(data, dict):
        return [(known(key).within(collection), data[key].within(collection)) for key in sorted(data)]
    if not isinstance(data, tuple):
        raise EvaluationError(f"{'null' if data is None else f'a {collection.type.kind}'} cannot be looped over")
    return [(one if collection.type.kind == "set" else known(at), one) for at, one in enumerate(elements(collection))]


class _Evaluation:
    def __init__(self, scope: Scope, file: str, depth: int = 0) -> None:
        self._scope = scope
        self._spend = scope.budget.spend
        self._file = file
        self._depth = depth
        """Of the loops over unknown collections."""
        self._doubts: list[Value] | None = None
        """Inside `try` and `can`: the terms that decide whether the argument fails."""

    def value(self, expression: Expression, names: Names) -> Value:
        self._spend(1)
        method = _METHODS.get(type(expression))
        if method is None:
            raise NotEvaluatedError(f"Stopbox does not know the syntax in line {expression.line}")
        return method(self, expression, names)

    def _placed(self, value: Value, expression: Expression) -> Value:
        return value.traced(frozenset([Origin(self._file, expression.line, expression.span)])) if self._file else value

    def literal(self, literal: Literal, _: Names) -> Value:
        return self._placed(read_number(literal.digits) if literal.digits else known(literal.value), literal)

    def template(self, template: Template, names: Names) -> Value:
        parts = [known(part) if isinstance(part, str) else self.value(part, names) for part in template.parts]
        if len(parts) == 1 and isinstance(template.parts[0], Expression):
            return parts[0]
        self._spend(sum(part.size for part in parts))
        self._doubt(*may_not_be(STRING, parts))
        return self._placed(concatenate(parts), template)

    def tuple_of(self, written: ListExpr, names: Names) -> Value:
        return Value(tuple(self.value(item, names) for item in written.items), TUPLE)

    def object_of(self, written: ObjectExpr, names: Names) -> Value:
        found: dict[str, Value] = {}
        unknown: tuple[Value, ...] = ()
        for item in written.items:
            element = self.value(item.value, names)
            if (name := item.name) is not None:
                found[str(known(name).data)] = element
            elif isinstance((key := self._required(item.key, names, STRING)).data, str):
                found[key.data] = element.chosen_by(key)
            else:
                unknown += (key, element)
        return term("{}", Value(found, OBJECT), *unknown, is_set=True) if unknown else Value(found, OBJECT)

    def traversal(self, traversal: Traversal, names: Names) -> Value:
        root, steps = traversal.root, traversal.steps
        if not isinstance(root, str):
            value = self.value(root, names)
        elif root in names:
            value = names[root]
        else:
            first = steps[0].value if steps and isinstance(steps[0], Literal) else next(iter(steps), None)
            name, steps = (first, steps[1:]) if isinstance(first, str) and steps[0] != "*" else ("", steps)
            value = self._scope.lookup(root, name)
        return self._follow(value, steps, names)

    def _follow(self, value: Value, steps: Sequence[str | Expression], names: Names) -> Value:
        for at, step in enumerate(steps):
            if step == "*":
                return self._splat(value, partial(self._follow, steps=steps[at + 1 :], names=names))
            key = None if isinstance(step, str) else self.value(step, names)
            is_blind = value.term or (key and key.term)
            value = index(value, key) if key else attribute(value, str(step))
            if is_blind and value.term and value.term.may_fail:
                self._doubt(value)
        return value

    def _splat(self, value: Value, follow: Callable[[Value], Value]) -> Value:
        if value.term and not value.term.attributes:
            if value.type.kind not in ("any", "list", "set", "tuple"):
                value = term("[*]", value, type=Type("list", value.type), is_set=True)
            return self._unknown_loop(value, lambda _, element: (TRUE, None, follow(element)))
        self._spend(len(value.data) if isinstance(value.data, tuple) else 1)
        return splat(value, follow)

    def call(self, call: FunctionCall, names: Names) -> Value:
        name = call.name.removeprefix("core::")
        match name, call.arguments:
            case "try" | "can", _ if not self._scope.simplifies:
                return term(name, *(self._or_none(argument, names) or term("fails") for argument in call.arguments))
            case "try", _:
                return self._try(call.arguments, names)
            case "can", (argument,):
                return succeeds(self._attempt(argument, names))
        arguments = [self.value(argument, names) for argument in call.arguments]
        if call.expands and (arguments[-1].term or has_unknown_order(arguments[-1])):
            self._doubt(arguments[-1])
            return term(f"{name}...", *arguments)
        if call.expands:
            arguments += elements(arguments.pop())
        if name not in _READ_ONE_ELEMENT:
            self._spend(sum(argument.size for argument in arguments) // _ELEMENTS_READ_PER_STEP)
        is_template = name in ("templatefile", "templatestring") and len(arguments) == 2
        result = self._render(name, *arguments) if is_template else self._scope.call(name, arguments)
        self._spend(0 if name in _READ_ONE_ELEMENT else result.size // _ELEMENTS_READ_PER_STEP)
        if self._doubts is not None and may_fail(name, arguments, result):
            self._doubt(result if result.term else term(name, *arguments))
        return result

    def _render(self, name: str, source: Value, variables: Value) -> Value:
        text = self._scope.call("file", [source]) if name == "templatefile" else source
        self._spend(text.size * _STEPS_TO_PARSE)
        result = render(text, variables, _Evaluation(self._scope, "", self._depth).value)
        return result if name == "templatefile" else required(result, STRING)

    def _try(self, arguments: Sequence[Expression], names: Names) -> Value:
        result = first_of(filter(None, (self._attempt(argument, names) for argument in arguments)))
        self._doubt(*[result] * bool(result.term and result.term.may_fail))
        return result

    def _attempt(self, expression: Expression, names: Names) -> Value | None:
        """None if it fails. Otherwise it is a term that `may_fail` if, and only if, it may."""
        outer, self._doubts = self._doubts, []
        try:
            value = self._or_none(expression, names)
            return value and doubted(value, self._doubts)
        finally:
            self._doubts = outer

    def _aside(self, expression: Expression, names: Names) -> Value | None:
        """For what Terraform works out only to see its type."""
        outer, self._doubts = self._doubts, None
        try:
            return self._or_none(expression, names)
        except NotEvaluatedError:
            return term("not evaluated")
        finally:
            self._doubts = outer

    def _doubt(self, *values: Value) -> None:
        if self._doubts is not None:
            self._doubts += values

    def _required(self, expression: Expression, names: Names, type: Type) -> Value:
        value = self.value(expression, names)
        self._doubt(*may_not_be(type, [value]))
        return required(value, type)

    def operation(self, operation: Operation, names: Names) -> Value:
        symbol, operands = operation.operator, operation.operands
        if symbol == "?":
            return self._conditional(operands, names)
        if symbol in ("&&", "||"):
            return self._logic(symbol, operands, names)
        values = [self.value(operand, names) for operand in operands]
        if symbol == "()":
            return values[0]
        if symbol in ("==", "!="):
            self._spend(min(value.size for value in values) // _ELEMENTS_READ_PER_STEP)
        else:
            self._doubt(*(may_not_be(BOOL, values) if symbol == "!" else (value for value in values if value.term)))
        return operate(symbol, *values)

    def _logic(self, symbol: str, operands: Sequence[Expression], names: Names) -> Value:
        left = self._or_none(operands[0], names)
        if left and left.data is (symbol == "||"):
            return both(symbol, left, self._aside(operands[1], names))
        right = self._or_none(operands[1], names)
        self._doubt(*(side for side in (left, right) if side and side.term and not (left and right)))
        self._doubt(*may_not_be(BOOL, filter(None, (left, right))))
        return both(symbol, left, right)

    def _conditional(self, operands: Sequence[Expression], names: Names) -> Value:
        condition = self._required(operands[0], names, BOOL)
        if condition.term:
            branches = [value for branch in operands[1:] if (value := self._or_none(branch, names))]
            self._doubt(*[condition] * (len(branches) < 2))
            return either(condition, branches)
        taken, left = operands[1:] if condition.data else operands[:0:-1]
        value = self.value(taken, names)
        if value.term:
            return value.chosen_by(condition)
        other = self._aside(left, names)
        self._spend((value.size + (other.size if other else 0)) // _ELEMENTS_READ_PER_STEP)
        return like(value, type_of(other) if other else written_type(left)).chosen_by(condition)

    def _or_none(self, expression: Expression, names: Names) -> Value | None:
        try:
            return self.value(expression, names)
        except EvaluationError:
            return None

    def loop(self, loop: ForExpr, names: Names) -> Value:
        def turn(key: Value, element: Value) -> Turn:
            inner = {**names, **dict(zip(loop.names, (key, element)[-len(loop.names) :], strict=True))}
            kept = self._required(loop.condition, inner, BOOL) if loop.condition else TRUE
            if kept.data is False:
                return kept, None, NULL
            try:
                made_key = self._required(loop.key, inner, STRING) if loop.key else None
                return kept, made_key, self.value(loop.value, inner)
            except EvaluationError:
                if not kept.term:
                    raise
                self._doubt(kept)
                return FALSE.chosen_by(kept), None, NULL  # Valid code leaves this element out.

        collection = self.value(loop.collection, names)
        if collection.term:
            return self._unknown_loop(collection, turn, is_map=loop.key is not None, groups=loop.groups)
        turns = [turn(key, element) for key, element in entries(collection)]
        if loop.condition and not turns:  # Terraform checks it all the same.
            stand_ins = {**names, **dict.fromkeys(loop.names, term("element"))}
            required(self._aside(loop.condition, stand_ins) or NULL, BOOL)
        result = collected(collection, turns, is_map=loop.key is not None, groups=loop.groups)
        self._doubt(*[result] * bool(result.term and loop.key and not loop.groups))
        return result

    def _unknown_loop(
        self, collection: Value, turn: Callable[[Value, Value], Turn], *, is_map: bool = False, groups: bool = False
    ) -> Value:
        self._doubt(collection)
        entry = element_of(collection, self._depth)
        self._depth += 1
        try:
            made = turn(*entry)
        except EvaluationError:
            made = FALSE, None, NULL  # Valid code has no element there.
        finally:
            self._depth -= 1
        result = mapped(collection, entry, made, is_map=is_map, groups=groups)
        return result if self._scope.simplifies else term("loop", result)


_METHODS: dict[type, Callable[[_Evaluation, Any, Names], Value]] = {
    Literal: _Evaluation.literal,
    Template: _Evaluation.template,
    Heredoc: _Evaluation.template,
    ListExpr: _Evaluation.tuple_of,
    ObjectExpr: _Evaluation.object_of,
    Traversal: _Evaluation.traversal,
    FunctionCall: _Evaluation.call,
    Operation: _Evaluation.operation,
    ForExpr: _Evaluation.loop,
}
