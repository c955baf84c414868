"""Terraform's numbers, which are binary and of 512 bits. Each is kept as the shortest decimal that names it."""

import math
from decimal import Context, Decimal
from fractions import Fraction

from bot.terraform.evaluator.values import NotEvaluatedError

Number = int | Fraction

BITS = 512
_MOST_BITS = 4096
_EXACT = Context(prec=_MOST_BITS)
_DIGITS = [Context(prec=digits) for digits in range(153, 157)]
"""A shorter decimal is one of the first length with zeros at its end."""


def binary(number: Number) -> Number:
    """The nearest that Terraform can hold."""
    sizes = number.numerator.bit_length(), number.denominator.bit_length()
    if max(sizes) > _MOST_BITS:
        raise NotEvaluatedError("a number is too large")
    if sizes[0] <= BITS and number.denominator.bit_count() == 1:
        return number
    scale = Fraction(2) ** (BITS - sizes[0] + sizes[1])
    if abs(Fraction(number)) * scale >= 1 << BITS:
        scale /= 2
    return round(number * scale) / scale


def rounded(number: Number) -> Number:
    """An exact result, as Terraform would print it."""
    held = binary(number)
    if held.denominator == 1 and held.numerator.bit_length() <= BITS:
        return held.numerator
    decimals = (Fraction(digits.divide(*held.as_integer_ratio())) for digits in _DIGITS)
    shortest = next(decimal for decimal in decimals if binary(decimal) == held)
    return shortest.numerator if shortest.denominator == 1 else shortest


def remainder(left: Number, right: Number) -> Number:
    return left - binary(right * math.trunc(binary(Fraction(left) / right))) if right else left


def as_decimal(number: Number) -> Decimal:
    return _EXACT.divide(*number.as_integer_ratio())


def number_text(number: Number) -> str:
    return str(number) if isinstance(number, int) else format(as_decimal(number), "f")
