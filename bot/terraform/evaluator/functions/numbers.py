"""Functions of numbers."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce

from bot.terraform.evaluator.arithmetic import Number, binary, rounded
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.functions.collections import elements
from bot.terraform.evaluator.functions.function import Function, UnsureError, of_values, whole
from bot.terraform.evaluator.operators import calculate, required
from bot.terraform.evaluator.values import ANY, NUMBER, STRING, EvaluationError, Type, Value

_LONGEST_RANGE = 1024
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
_MOST_DIGITS = 80


def _range(*numbers: Number) -> list[Number]:
    if len(numbers) > 3:
        raise EvaluationError("`range` takes at most three numbers")
    start, end = numbers[:2] if len(numbers) > 1 else (0, numbers[0])
    step = numbers[2] if len(numbers) == 3 else -1 if end < start else 1
    if step == 0:
        raise UnsureError("`range` has a step of zero")
    if (end - start) * step < 0:
        raise EvaluationError("the step of `range` leads away from its end")
    found: list[Number] = []
    while (end - start) * step > 0:
        if len(found) == _LONGEST_RANGE:
            raise EvaluationError(f"`range` gives at most {_LONGEST_RANGE} numbers")
        found.append(start)
        start = rounded(binary(start) + binary(step))
    return found


def _sum(numbers: Value) -> Value | None:
    if not numbers.is_known:
        return None
    if not elements(numbers):
        raise EvaluationError("`sum` takes a list that is not empty")
    first, *rest = elements(numbers)
    return reduce(lambda total, number: calculate("+", total, number), rest, required(first, NUMBER))


def _pow(base: Number, exponent: Number) -> Number:
    """Terraform works with 64 bits here, and rounds in its own way."""
    if isinstance(base, int) and isinstance(exponent, int) and 0 <= exponent <= 64 and abs(base**exponent) < 2**53:
        return int(base**exponent)
    raise UnsureError("a power is not exact")


def _log(number: Number, base: Number) -> Number:
    if number == 1 < base or 1 < number == base < 2**53:
        return int(number != 1)
    raise UnsureError("a logarithm is not exact")


def _parseint(written: Value, base: Value) -> Value | None:
    if written.term or base.term:
        return None
    text, radix = written.data, whole(base.data)
    if not isinstance(text, str) or not 2 <= radix <= len(_DIGITS):
        raise EvaluationError("`parseint` takes a string, and a base from 2 to 62")
    if len(text) > _MOST_DIGITS:
        raise UnsureError("a number is too large")
    unsigned = text[1:] if text.startswith(("+", "-")) else text
    digits = [_DIGITS.find(digit.lower() if radix <= 36 and digit.isascii() else digit) for digit in unsigned]
    if not digits or not all(0 <= digit < radix for digit in digits):
        raise EvaluationError("`parseint` is not given a number in that base")
    number = reduce(lambda total, digit: total * radix + digit, digits)
    return Value(-number if text[0] == "-" else number, NUMBER).made_of(convert(written, STRING), base)


def _of_numbers(run: Callable[..., int | Fraction], count: int = 1, rest: Type | None = None) -> Function:
    return Function(run, (NUMBER,) * count, rest, NUMBER)


FUNCTIONS = {
    "abs": _of_numbers(abs),
    "ceil": _of_numbers(math.ceil),
    "floor": _of_numbers(math.floor),
    "log": _of_numbers(_log, 2),
    "max": _of_numbers(lambda *numbers: max(numbers), rest=NUMBER),
    "min": _of_numbers(lambda *numbers: min(numbers), rest=NUMBER),
    "parseint": of_values(_parseint, ANY, NUMBER, returns=NUMBER),
    "pow": _of_numbers(_pow, 2),
    "range": Function(_range, (NUMBER,), NUMBER, Type("list", NUMBER)),
    "signum": _of_numbers(lambda number: (whole(number) > 0) - (number < 0)),
    "sum": of_values(_sum, ANY, returns=NUMBER),
}
