"""Functions of strings."""

import json

from bot.terraform.evaluator.functions.collections import elements
from bot.terraform.evaluator.functions.function import STRINGS, Function
from bot.terraform.evaluator.terms import concatenate
from bot.terraform.evaluator.values import ANY, BOOL, STRING, Value


def _join(separator: Value, *lists: Value) -> Value | None:
    if any(one.term for one in lists):
        return None
    return concatenate([part for one in lists for element in elements(one) for part in (separator, element)][1:])


FUNCTIONS = {
    "endswith": Function(str.endswith, (STRING, STRING), returns=BOOL),
    "join": Function(_join, (STRING, STRINGS), STRINGS, STRING, takes_values=True),
    "jsonencode": Function(lambda value: json.dumps(value, separators=(",", ":"), default=float), (ANY,), None, STRING),
    "lower": Function(str.lower, (STRING,), returns=STRING),
    "startswith": Function(str.startswith, (STRING, STRING), returns=BOOL),
    "trimprefix": Function(str.removeprefix, (STRING, STRING), returns=STRING),
    "trimsuffix": Function(str.removesuffix, (STRING, STRING), returns=STRING),
    "upper": Function(str.upper, (STRING,), returns=STRING),
}
