"""What all functions share: their parameters, and what they give for a term."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import Any
from unicodedata import category

from msgspec import Struct

from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.operators import required
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import ANY, STRING, EvaluationError, NotEvaluatedError, Type, Value, known

STRINGS, LIST, SET, MAP = Type("list", STRING), Type("list", ANY), Type("set", ANY), Type("map", ANY)

MOST_CHARACTERS = 4_000_000
_JOINS_ITS_NEIGHBOUR = re.compile(
    "[\u0d4e\u0e33\u0eb3\u1100-\u11ff\ua960-\ua97f\ud7b0-\ud7ff\uff9e\uff9f\U00011000-\U00011fff"
    "\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff]"
)


class UnsureError(NotEvaluatedError):
    """Terraform's result cannot be told for these arguments, so the call is a term."""


class Function(Struct, frozen=True):
    run: Callable[..., Any]
    parameters: tuple[Type, ...]
    rest: Type | None = None
    """The type of any further arguments."""
    returns: Type = ANY
    takes_values: bool = False
    """It gets `Value`s, nulls and terms among them, and gives one, or None for a term over its arguments.

    Any other gets and gives Python's own values, and is run only when all is known.
    """
    is_set: bool = False
    """It gives no null and no empty string, though `returns` allows one."""

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        if len(arguments) < len(self.parameters) or (len(arguments) > len(self.parameters) and not self.rest):
            raise EvaluationError(f"`{name}` is given the wrong number of arguments")
        types = chain(self.parameters, repeat(self.rest or ANY))
        values = list(map(convert if self.takes_values else required, arguments, types))
        result: Value | None = None
        try:
            if self.takes_values:
                result = self.run(*values)
            elif all(value.is_known for value in values):
                result = convert(known(self.run(*map(exact, values))), self.returns).made_of(*values)
        except UnsureError:
            result = None
        is_set = self.is_set or self.returns.kind not in ("any", "string")
        return result or term(name, *values, type=self.returns, is_set=is_set, may_fail=True)


def of_values(
    run: Callable[..., Value | None], *parameters: Type, rest: Type | None = None, returns: Type = ANY
) -> Function:
    return Function(run, parameters, rest, returns, takes_values=True)


def of_text(run: Callable[..., object], strings: int = 1, returns: Type = STRING, *, is_set: bool = False) -> Function:
    return Function(run, (STRING,) * strings, returns=returns, is_set=is_set)


def exact(value: Value) -> Any:
    """A known value as a function gets it, with exact fractions and sorted keys."""
    data = value.data
    if isinstance(data, dict):
        return {key: exact(data[key]) for key in sorted(data)}
    return [*map(exact, data)] if isinstance(data, tuple) else data


def whole(number: object) -> int:
    if not isinstance(number, int) or not -(2**63) <= number < 2**63:
        raise EvaluationError("a whole number is required")
    return number


def check_length(length: int) -> None:
    """Before a string is built."""
    if length > MOST_CHARACTERS:
        raise NotEvaluatedError(f"a string has more than {MOST_CHARACTERS:,} characters")


def characters(text: str) -> Sequence[str]:
    """As Terraform counts them, which is by what a reader sees as one."""
    if not text.isascii() and (
        _JOINS_ITS_NEIGHBOUR.search(text) or any(category(one) in ("Mn", "Mc", "Me", "Cf", "Cn") for one in set(text))
    ):
        raise UnsureError("a string has characters that combine")
    return re.findall(r"\r\n|.", text, re.DOTALL) if "\r\n" in text else text
