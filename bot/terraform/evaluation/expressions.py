"""Works out an expression's value as far as the code shows it. What it cannot know is `UNKNOWN`, never a guess."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from bot.terraform.evaluation.functions import call_function, join_texts
from bot.terraform.evaluation.values import (
    UNKNOWN,
    EvaluationError,
    Value,
    agreed,
    as_bool,
    as_list,
    as_number,
    as_text,
    equal,
    is_known,
)
from bot.terraform.hcl.syntax import (
    Expression,
    ForExpr,
    FunctionCall,
    ListExpr,
    Literal,
    ObjectExpr,
    Operation,
    Template,
    Traversal,
    unwrap,
)

_MAX_STEPS = 200_000
_CHEAP_STEPS = 5_000
_COSTLY_STEPS_IN_A_SCOPE = 1_000_000
"""Once a scope's costly expressions have taken this many together, only cheap ones are worked out in it."""
_CHARACTERS_PER_STEP = 64
_ELEMENTS_READ_PER_STEP = 16
_READ_ONE_ELEMENT = ("lookup", "element", "length")
_MAX_NUMBER = 2**53
_OF_NUMBERS: dict[str, Callable[[Any, Any], int | float | bool]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Definition(Struct, frozen=True):
    """Where a value is written: it is what `steps` lead to in the expression."""

    expression: Expression
    scope: "Scope"
    names: Mapping[str, Value]
    steps: tuple[str, ...] = ()


class Scope:
    """Where names get their values. This one knows none."""

    costly_steps = 0

    def lookup(self, root: str, name: str) -> Value:
        """The value of `root.name`, such as `var.region`."""
        return UNKNOWN

    def call(self, name: str, arguments: list[Value]) -> Value:
        return call_function(name, arguments)

    def definition(self, root: str, steps: tuple[str, ...]) -> Definition | None:
        """What a reference stands for, so that a value which is not known can still be compared."""
        return None

    def definition_in(self, call: FunctionCall, steps: tuple[str, ...]) -> Definition | None:
        """The same for a function that reads other code."""
        return None


class _TooMuchWorkError(Exception):
    pass


def evaluate(expression: Expression, scope: Scope | None = None, names: Mapping[str, Value] | None = None) -> Value:
    """`names` holds what is bound around the expression, such as `each` and `count`."""
    scope = scope or Scope()
    evaluation = _Evaluation(scope)
    try:
        return evaluation.value(expression, names or {})
    except (EvaluationError, _TooMuchWorkError, RecursionError):
        return UNKNOWN
    finally:
        scope.costly_steps += evaluation.steps if evaluation.steps > _CHEAP_STEPS else 0


class _Evaluation:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.steps = 0

    def value(self, expression: Expression, names: Mapping[str, Value]) -> Value:
        value = self._value(expression, names)
        # Charging for what is built stops values that double at every step.
        self._spend(1 if isinstance(expression, Traversal) else _size(value, self._steps_left()))
        return value

    def _read(self, values: list[Value]) -> list[Value]:
        """Charges for going through values, which a reference can hand over again and again for one step."""
        self._spend(_size(values, self._steps_left() * _ELEMENTS_READ_PER_STEP) // _ELEMENTS_READ_PER_STEP)
        return values

    def _steps_left(self) -> int:
        is_spent = self._scope.costly_steps > _COSTLY_STEPS_IN_A_SCOPE
        return (_CHEAP_STEPS if is_spent else _MAX_STEPS) - self.steps

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self._steps_left() <= 0:
            raise _TooMuchWorkError

    def _value(self, expression: Expression, names: Mapping[str, Value]) -> Value:
        match unwrap(expression):
            case Literal(value=value):
                return value
            case Template(parts=parts):
                return join_texts([self._step(part, names) for part in parts])
            case ListExpr(items=items):
                return [self.value(item, names) for item in items]
            case ObjectExpr(items=pairs):
                return _object([(self.value(pair.key, names), self.value(pair.value, names)) for pair in pairs])
            case Traversal() as traversal:
                return self._traversal(traversal, names)
            case FunctionCall() as call:
                return self._call(call, names)
            case Operation(operator="?", operands=operands):
                return self._conditional(operands, names)
            case Operation(operator=symbol, operands=operands):
                return _operate(symbol, [self.value(operand, names) for operand in operands])
            case ForExpr() as loop:
                return self._for(loop, names)
        return UNKNOWN

    def _step(self, step: str | Expression, names: Mapping[str, Value]) -> Value:
        return step if isinstance(step, str) else self.value(step, names)

    def _traversal(self, traversal: Traversal, names: Mapping[str, Value]) -> Value:
        if "*" in traversal.steps:
            return UNKNOWN
        root = traversal.root
        keys = [self._step(step, names) for step in traversal.steps]
        if not isinstance(root, str):
            value = self.value(root, names)
        elif root in names:
            value = names[root]
        elif keys and isinstance(keys[0], str):
            value = self._scope.lookup(root, str(keys.pop(0)))
        else:
            return UNKNOWN
        for key in keys:
            value = _element(value, key)
        return value

    def _conditional(self, operands: Sequence[Expression], names: Mapping[str, Value]) -> Value:
        condition, when_true, when_false = operands
        holds = as_bool(self.value(condition, names))
        if holds is UNKNOWN:
            return agreed(self._read([self._or_unknown(branch, names) for branch in (when_true, when_false)]))
        return self.value(when_true if holds else when_false, names)

    def _or_unknown(self, expression: Expression, names: Mapping[str, Value]) -> Value:
        try:
            return self.value(expression, names)
        except EvaluationError:
            return UNKNOWN

    def _call(self, call: FunctionCall, names: Mapping[str, Value]) -> Value:
        if call.name in ("try", "can"):
            return self._try(call, names)
        arguments = [self.value(argument, names) for argument in call.arguments]
        if call.expands:
            rest = as_list(arguments.pop())
            if rest is UNKNOWN:
                return UNKNOWN
            arguments += rest
        return self._scope.call(call.name, arguments if call.name in _READ_ONE_ELEMENT else self._read(arguments))

    def _try(self, call: FunctionCall, names: Mapping[str, Value]) -> Value:
        for argument in call.arguments:
            try:
                value = self.value(argument, names)
            except EvaluationError:
                continue
            if call.name == "try":
                return value
            return True if is_known(self._read([value])) else UNKNOWN
        if call.name == "try":
            raise EvaluationError
        return False

    def _for(self, loop: ForExpr, names: Mapping[str, Value]) -> Value:
        entries = _entries(self.value(loop.collection, names))
        if entries is None or loop.groups:
            return UNKNOWN
        self._spend(len(entries) // _ELEMENTS_READ_PER_STEP)
        results: list[tuple[Value, Value]] = []
        for entry in entries:
            inner = {**names, **dict(zip(loop.names, entry[-len(loop.names) :], strict=True))}
            wanted = as_bool(self.value(loop.condition, inner)) if loop.condition else True
            if wanted is UNKNOWN:
                return UNKNOWN
            if wanted:
                results.append((self.value(loop.key, inner) if loop.key else None, self.value(loop.value, inner)))
        return _object(results) if loop.key else [value for _, value in results]


def _size(value: Value, limit: int) -> int:
    """How many elements a value has at every depth, counted only until they pass `limit`."""
    size = 1
    waiting = [value]
    while waiting and size <= limit:
        current = waiting.pop()
        if isinstance(current, str):
            size += len(current) // _CHARACTERS_PER_STEP
        elif isinstance(current, list | dict | frozenset):
            size += len(current)
            waiting.extend(current.values() if isinstance(current, dict) else current)
    return size


def _entries(collection: Value) -> list[tuple[Value, Value]] | None:
    if isinstance(collection, dict):
        return [(key, collection[key]) for key in sorted(collection)]
    if isinstance(collection, frozenset):
        return [(item, item) for item in sorted(collection)]
    return [*enumerate(collection)] if isinstance(collection, list) else None


def _object(pairs: list[tuple[Value, Value]]) -> Value:
    result = {}
    for key, value in pairs:
        name = as_text(key)
        if name is UNKNOWN:
            return UNKNOWN
        result[name] = value
    return result


def _element(collection: Value, key: Value) -> Value:
    name, index = as_text(key), as_number(key)
    if collection is UNKNOWN or name is UNKNOWN:
        return UNKNOWN
    if isinstance(collection, dict) and name in collection:
        return collection[name]
    if isinstance(collection, list) and index is not UNKNOWN and 0 <= index < len(collection):
        return collection[int(index)]
    raise EvaluationError


def _operate(symbol: str, operands: list[Value]) -> Value:
    if symbol in ("&&", "||", "!"):
        return _logic(symbol, operands)
    if symbol in ("==", "!="):
        same = _compare(*operands)
        return same if same is UNKNOWN else same == (symbol == "==")
    left, right = [0, *map(as_number, operands)][-2:]
    if left is UNKNOWN or right is UNKNOWN or symbol not in _OF_NUMBERS:
        return UNKNOWN
    result = _OF_NUMBERS[symbol](left, right)
    # Terraform's numbers are more exact than floats.
    return result if isinstance(result, int) and abs(result) < _MAX_NUMBER else UNKNOWN


def _compare(left: Value, right: Value) -> Value:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    if left is None or right is None:
        return left is right
    # Collections are equal only if their types are too, and those are not followed here.
    return equal(left, right) if isinstance(left, str | int | float) else UNKNOWN


def _logic(symbol: str, operands: list[Value]) -> Value:
    truths = [as_bool(operand) for operand in operands]
    if symbol == "!":
        return UNKNOWN if truths[0] is UNKNOWN else not truths[0]
    decisive = symbol == "||"
    if decisive in truths:
        return decisive
    return UNKNOWN if UNKNOWN in truths else not decisive
