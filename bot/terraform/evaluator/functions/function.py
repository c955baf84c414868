"""What all functions share: their parameters, and what they give for a term."""

from collections.abc import Callable, Sequence
from itertools import chain, repeat
from typing import Any

from msgspec import Struct

from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.operators import required
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import ANY, STRING, EvaluationError, Type, Value, known

STRINGS, LIST, SET, MAP = Type("list", STRING), Type("list", ANY), Type("set", ANY), Type("map", ANY)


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

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        if len(arguments) < len(self.parameters) or (len(arguments) > len(self.parameters) and not self.rest):
            raise EvaluationError(f"`{name}` is given the wrong number of arguments")
        types = chain(self.parameters, repeat(self.rest or ANY))
        values = list(map(convert if self.takes_values else required, arguments, types))
        result: Value | None = None
        if self.takes_values:
            result = self.run(*values)
        elif all(value.is_known for value in values):
            result = convert(known(self.run(*map(plain, values))), self.returns).made_of(*values)
        return result or term(name, *values, type=self.returns, is_set=self.returns.kind not in ("any", "string"))


def plain(value: Value) -> Any:
    """Python's own form of a known value."""
    data = value.data
    if isinstance(data, dict):
        return {key: plain(data[key]) for key in sorted(data)}
    return [*map(plain, data)] if isinstance(data, tuple) else data
