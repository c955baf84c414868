"""Indexing, and the unary and binary operators."""

import operator
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from bot.terraform.evaluator.arithmetic import binary, remainder, rounded
from bot.terraform.evaluator.conversion import convert, type_of
from bot.terraform.evaluator.terms import or_else, term, with_facts
from bot.terraform.evaluator.values import (
    ANY,
    BOOL,
    FALSE,
    NUMBER,
    STRING,
    TRUE,
    EvaluationError,
    NotEvaluatedError,
    Term,
    Type,
    Value,
    known,
)

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda left, right: Fraction(left) / right,
    "%": remainder,
}
_ORDER: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def required(value: Value, type: Type) -> Value:
    if value.data is None:
        raise EvaluationError(f"a {type.kind} is required, not null")
    return convert(value, type)


def attribute(value: Value, name: str) -> Value:
    data = value.data
    if isinstance(data, dict):
        if name not in data:
            raise EvaluationError("there is no element of that name")
        return data[name].within(value)
    if not isinstance(data, Term) or value.type.kind not in ("any", "map", "object"):
        raise EvaluationError(f"{'null' if data is None else f'a {value.type.kind}'} has no attributes")
    if data.attributes:
        return data.attributes(name).within(value)
    types, text = value.type.attributes, data.text and f"{data.text}.{name}"
    if types is None:
        return term("[]", value, name, type=value.type.element or ANY, may_fail=True, text=text)
    if name not in types:
        raise EvaluationError("there is no attribute of that name")
    found = term("[]", value, name, type=types[name], may_fail=not data.is_set, text=text)
    if name not in value.type.optional:
        return found
    return with_facts(convert(or_else(found, value.type.optional[name]), types[name]), may_fail=not data.is_set)


def index(value: Value, key: Value) -> Value:
    data = value.data
    if key.data is None or not isinstance(data, tuple | dict | Term) or value.type.kind == "set":
        raise EvaluationError(f"{'null' if data is None else f'a {value.type.kind}'} cannot be indexed so")
    if data in ((), {}):
        raise EvaluationError("an empty collection has no element")
    if key.term or (isinstance(data, Term) and not isinstance(key.data, str)):
        types = dict(enumerate(value.type.elements or ()))
        type = types.get(key.data, value.type.element) if isinstance(key.data, int) else value.type.element
        return term("[]", value, key, type=type or ANY, may_fail=True)
    if not isinstance(data, tuple):
        return attribute(value, str(convert(key, STRING).data)).chosen_by(key)
    position = convert(key, NUMBER).data
    if not isinstance(position, int) or not 0 <= position < len(data):
        raise EvaluationError("there is no element at that index")
    return data[position].within(value).chosen_by(key)


def operate(symbol: str, *values: Value) -> Value:
    """For an operator that needs all its operands."""
    if symbol in ("==", "!="):
        return equals(*values) if symbol == "==" else negate(equals(*values))
    if len(values) == 2:
        return calculate(symbol, *values)
    return negate(*values) if symbol == "!" else calculate("*", known(-1), *values)


def negate(value: Value) -> Value:
    value = required(value, BOOL)
    return term("!", value, type=BOOL, is_set=True) if value.term else known(not value.data).made_of(value)


def calculate(symbol: str, left: Value, right: Value) -> Value:
    left, right = required(left, NUMBER), required(right, NUMBER)
    if left.term or right.term:
        return term(symbol, left, right, type=BOOL if symbol in _ORDER else NUMBER, is_set=True)
    if symbol == "/" and right.data == 0:
        raise NotEvaluatedError("a number is divided by zero")
    assert isinstance(left.data, int | Fraction)
    assert isinstance(right.data, int | Fraction)
    if symbol == "%" and not (isinstance(left.data, int) and isinstance(right.data, int)):
        # Terraform rounds it by where the left number came from.
        return term(symbol, left, right, type=NUMBER, is_set=True)
    numbers = binary(left.data), binary(right.data)
    result = _ORDER[symbol](*numbers) if symbol in _ORDER else rounded(_ARITHMETIC[symbol](*numbers))
    if result == 0 and symbol in ("*", "/") and min(numbers) < 0:
        return term("-0", type=NUMBER, is_set=True).made_of(left, right)  # Terraform prints the sign.
    return known(result).made_of(left, right)


def equals(left: Value, right: Value) -> Value:
    if left.is_known and right.is_known:
        result = known(left.digest == right.digest and _are_of_one_type(left, right))
    elif left.term and left.digest == right.digest and left.type.kind == right.type.kind:
        result = TRUE
    elif surely_differ(left, right):
        result = FALSE
    else:
        return term("==", *sorted((left, right), key=lambda side: side.digest), type=BOOL, is_set=True)
    return result.made_of(left, right)


def _are_of_one_type(left: Value, right: Value) -> bool:
    return left.data is None or _bare(type_of(left)) == _bare(type_of(right))


def _bare(type: Type) -> object:
    attributes = {name: _bare(inner) for name, inner in (type.attributes or {}).items()}
    kind = "any" if type.kind == "null" else type.kind
    return kind, type.element and _bare(type.element), [*map(_bare, type.elements or ())], attributes


def surely_differ(left: Value, right: Value) -> bool:
    """For values of which one is not wholly known."""
    for one, other in ((left, right), (right, left)):
        is_set = one.term.is_set if one.term else isinstance(one.data, tuple | dict)
        if is_set and (other.data is None or other.data == ""):
            return True
    (start, end), (other_start, other_end) = _known_ends(left), _known_ends(right)
    return not (
        (start.startswith(other_start) or other_start.startswith(start))
        and (end.endswith(other_end) or other_end.endswith(end))
    )


def _known_ends(value: Value) -> list[str]:
    parts = (value.term and value.term.parts) or (value,)
    return [part.data if isinstance(part.data, str) else "" for part in (parts[0], parts[-1])]
