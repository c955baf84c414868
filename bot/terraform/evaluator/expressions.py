"""Works out an expression's value. It raises `EvaluationError` only where Terraform would certainly fail."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from bot.terraform.evaluator.conversion import convert, type_of, unify
from bot.terraform.evaluator.functions import call_function
from bot.terraform.evaluator.operators import attribute, calculate, equals, index, negate, required
from bot.terraform.evaluator.terms import concatenate, element_of, keys_of, or_else, term
from bot.terraform.evaluator.values import (
    ANY,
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
    Type,
    Value,
    digest,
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
_ELEMENTS_READ_PER_STEP = 16
_READ_ONE_ELEMENT = ("lookup", "element", "length")


class Budget:
    """Shared by all the scopes that work on one thing."""

    def __init__(self, steps: int = MOST_STEPS) -> None:
        self._left = steps

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise NotEvaluatedError("it takes too many steps")


class Scope:
    """Where names get their values. To this one, each is a term."""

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
        raise NotEvaluatedError("too many values are defined by each other") from None


def entries(collection: Value) -> list[tuple[Value, Value]]:
    """The keys and the elements of a collection whose size is known, as a loop meets them."""
    data = collection.data
    if isinstance(data, dict):
        return [(known(key).within(collection), data[key].within(collection)) for key in sorted(data)]
    if not isinstance(data, tuple):
        raise EvaluationError(f"{'null' if data is None else f'a {collection.type.kind}'} cannot be looped over")
    elements = [element.within(collection) for element in data]
    return [(one if collection.type.kind == "set" else known(at), one) for at, one in enumerate(elements)]


class _Evaluation:
    def __init__(self, scope: Scope, file: str) -> None:
        self._scope = scope
        self._spend = scope.budget.spend
        self._file = file
        self._depth = 0
        """Of the loops over unknown collections."""

    def value(self, expression: Expression, names: Names) -> Value:
        self._spend(1)
        method = _METHODS.get(type(expression))
        if method is None:
            raise NotEvaluatedError(f"Stopbox does not know the syntax in line {expression.line}")
        return method(self, expression, names)

    def _placed(self, value: Value, expression: Expression) -> Value:
        return value.traced(frozenset([Origin(self._file, expression.line, expression.span)])) if self._file else value

    def literal(self, literal: Literal, _: Names) -> Value:
        return self._placed(known(literal.value), literal)

    def template(self, template: Template, names: Names) -> Value:
        parts = [known(part) if isinstance(part, str) else self.value(part, names) for part in template.parts]
        if len(parts) == 1 and isinstance(template.parts[0], Expression):
            return parts[0]
        self._spend(sum(part.size for part in parts))
        return self._placed(concatenate(parts), template)

    def tuple_of(self, written: ListExpr, names: Names) -> Value:
        return Value(tuple(self.value(item, names) for item in written.items), TUPLE)

    def object_of(self, written: ObjectExpr, names: Names) -> Value:
        found: dict[str, Value] = {}
        unknown: tuple[Value, ...] = ()
        for item in written.items:
            element = self.value(item.value, names)
            if (name := item.name) is not None:
                found[name] = element
            elif isinstance((key := required(self.value(item.key, names), STRING)).data, str):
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
            name, steps = (first, steps[1:]) if isinstance(first, str) else ("", steps)
            value = self._scope.lookup(root, name)
        return self._follow(value, steps, names)

    def _follow(self, value: Value, steps: Sequence[str | Expression], names: Names) -> Value:
        for at, step in enumerate(steps):
            if step == "*":
                return self._splat(value, partial(self._follow, steps=steps[at + 1 :], names=names))
            value = attribute(value, step) if isinstance(step, str) else index(value, self.value(step, names))
        return value

    def _splat(self, value: Value, follow: Callable[[Value], Value]) -> Value:
        data = value.data
        if value.term and not value.term.attributes:
            return self._unknown_loop(value, lambda _, element: (TRUE, None, follow(element)))
        if data is None and value.type.kind in ("list", "set", "tuple"):
            raise EvaluationError("a null list cannot be looped over")
        elements = data if isinstance(data, tuple) else () if data is None else (value,)
        self._spend(len(elements))
        found = Value(tuple(map(follow, elements)), TUPLE).within(value)
        return convert(found, Type("list", ANY)) if value.type.kind in ("list", "set") else found

    def call(self, call: FunctionCall, names: Names) -> Value:
        name = call.name.removeprefix("core::")
        if name == "try":
            return self._try(call.arguments, names)
        if name == "can" and len(call.arguments) == 1:
            return self._can(call.arguments[0], names)
        arguments = [self.value(argument, names) for argument in call.arguments]
        if call.expands and arguments[-1].term:
            return term(f"{name}...", *arguments)
        if call.expands:
            arguments += [element for _, element in entries(required(arguments.pop(), TUPLE))]
        if name not in _READ_ONE_ELEMENT:
            self._spend(sum(argument.size for argument in arguments) // _ELEMENTS_READ_PER_STEP)
        result = self._scope.call(name, arguments)
        self._spend(0 if name in _READ_ONE_ELEMENT else result.size // _ELEMENTS_READ_PER_STEP)
        return result

    def _try(self, arguments: Sequence[Expression], names: Names) -> Value:
        doubtful = []
        for argument in arguments:
            try:
                doubtful.append(self.value(argument, names))
            except EvaluationError:
                continue
            if doubtful[-1].is_known or not doubtful[-1].summary.may_fail:
                break
        if not doubtful:
            raise EvaluationError("every argument of `try` fails")
        result = doubtful.pop()
        for value in reversed(doubtful):
            result = or_else(value, result)
        return result

    def _can(self, argument: Expression, names: Names) -> Value:
        try:
            value = self.value(argument, names)
        except EvaluationError:
            return FALSE
        return term("can", value, type=BOOL, may_fail=False) if value.summary.may_fail else TRUE.chosen_by(value)

    def operation(self, operation: Operation, names: Names) -> Value:
        symbol, operands = operation.operator, operation.operands
        if symbol == "?":
            return self._conditional(operands, names)
        if symbol in ("&&", "||"):
            return self._logic(symbol, operands, names)
        values = [self.value(operand, names) for operand in operands]
        if symbol == "()":
            return values[0]
        if symbol == "!":
            return negate(values[0])
        if symbol in ("==", "!="):
            self._spend(min(value.size for value in values) // _ELEMENTS_READ_PER_STEP)
            return equals(*values) if symbol == "==" else negate(equals(*values))
        return calculate(symbol, *values) if len(values) == 2 else calculate(symbol, known(0), values[0])

    def _logic(self, symbol: str, operands: Sequence[Expression], names: Names) -> Value:
        decisive, left = symbol == "||", required(self.value(operands[0], names), BOOL)
        if left.data is decisive:
            return left
        try:
            right = required(self.value(operands[1], names), BOOL)
        except EvaluationError:
            if not left.term:
                raise
            return known(decisive).chosen_by(left)  # Valid code does not come to the right side.
        if right.data is decisive:
            return right
        if left.term and right.term:
            return term(symbol, left, right, type=BOOL, is_set=True)
        return left.made_of(right) if left.term else right.made_of(left)

    def _conditional(self, operands: Sequence[Expression], names: Names) -> Value:
        condition = required(self.value(operands[0], names), BOOL)
        if condition.term:
            return self._either(condition, [self._or_none(branch, names) for branch in operands[1:]])
        taken, left = operands[1:] if condition.data else operands[:0:-1]
        value = self.value(taken, names)
        if not (value.term or value.data is None or isinstance(value.data, str)):
            try:
                other = self._or_none(left, names)
            except NotEvaluatedError:
                other = None
            if other is not None:
                self._spend((value.size + other.size) // _ELEMENTS_READ_PER_STEP)
                value = convert(value, unify([type_of(value), type_of(other)]))
        return value.chosen_by(condition)

    def _either(self, condition: Value, branches: Sequence[Value | None]) -> Value:
        """A branch that would fail is not the one that valid code takes."""
        values = [value for value in branches if value is not None]
        if not values:
            raise EvaluationError("both branches of a conditional fail")
        if values[0].digest == values[-1].digest:
            return values[0].made_of(values[-1]).chosen_by(condition)
        is_set = all(value.term.is_set if value.term else value.data not in (None, "") for value in values)
        data = term("?", condition, *values, is_set=is_set).data
        return Value(data, ANY).made_of(*values).chosen_by(condition)

    def _or_none(self, expression: Expression, names: Names) -> Value | None:
        try:
            return self.value(expression, names)
        except EvaluationError:
            return None

    def loop(self, loop: ForExpr, names: Names) -> Value:
        def turn(key: Value, element: Value) -> _Turn:
            inner = {**names, **dict(zip(loop.names, (key, element)[-len(loop.names) :], strict=True))}
            kept = required(self.value(loop.condition, inner), BOOL) if loop.condition else TRUE
            if kept.data is False:
                return kept, None, NULL
            made_key = required(self.value(loop.key, inner), STRING) if loop.key else None
            return kept, made_key, self.value(loop.value, inner)

        collection = self.value(loop.collection, names)
        if collection.term:
            return self._unknown_loop(collection, turn, is_map=loop.key is not None, groups=loop.groups)
        turns = [turn(key, element) for key, element in entries(collection)]
        left_out = known([kept for kept, _, _ in turns if kept.data is False])
        turns = [one for one in turns if one[0].data is not False]
        if any(kept.term or (key and key.term) for kept, key, _ in turns):
            rows = known([[kept, key, value] for kept, key, value in turns])
            keys = known([[kept, key] for kept, key, _ in turns]).digest
            return term("for", rows, str(loop.groups), is_set=True, keys=keys)
        result = _map(turns, loop.groups) if loop.key else known([value.chosen_by(kept) for kept, _, value in turns])
        return result.traced(choices=collection.choices) if turns else result.chosen_by(left_out).within(collection)

    def _unknown_loop(
        self, collection: Value, turn: "Callable[[Value, Value], _Turn]", *, is_map: bool = False, groups: bool = False
    ) -> Value:
        own_key, element = element_of(collection, self._depth)
        self._depth += 1
        try:
            kept, key, value = turn(own_key, element)
        except EvaluationError:
            kept, key, value = FALSE, None, NULL  # Valid code has no element there.
        finally:
            self._depth -= 1
        if kept.data is False:
            return known({} if is_map else []).chosen_by(kept)
        keeps_keys = kept.data is True and not groups and (key is None or key.digest == own_key.digest)
        if keeps_keys and value.digest == element.digest and is_map == (collection.type.kind == "map"):
            return collection
        keys = keys_of(collection) if keeps_keys else digest(keys_of(collection), kept.digest, (key or NULL).digest)
        facts: dict[str, Any] = {"is_set": True, "element": None if groups else value, "keys": keys, "may_fail": False}
        made = term("for", collection, kept, key or NULL, value, str(groups), **facts)
        return Value(made.data, Type("map" if is_map else "list", ANY)).made_of(value).chosen_by(made)


_Turn = tuple[Value, Value | None, Value]
"""Whether a loop keeps an element, and the key and the value that it makes of it."""


def _map(turns: Iterable[_Turn], groups: bool) -> Value:
    found: dict[str, list[Value]] = {}
    for kept, key, value in turns:
        assert key is not None
        found.setdefault(str(key.data), []).append(value.chosen_by(kept).chosen_by(key))
    if not groups and any(len(values) > 1 for values in found.values()):
        raise EvaluationError("a loop gives one key twice")
    return known(found if groups else {key: values[0] for key, values in found.items()})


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
