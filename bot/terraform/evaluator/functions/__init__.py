"""Terraform's functions. One that is not known here, or that is given a term, gives a term over its arguments."""

from collections.abc import Sequence

from bot.terraform.evaluator.functions import (
    collections,
    documents,
    encodings,
    formatting,
    networks,
    numbers,
    patterns,
    sets,
    texts,
    times,
)
from bot.terraform.evaluator.functions.function import Function
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import STRING, Value

_FAMILIES = (collections, documents, encodings, formatting, networks, numbers, patterns, sets, texts, times)
FUNCTIONS: dict[str, Function] = {name: one for family in _FAMILIES for name, one in family.FUNCTIONS.items()}
_DIFFER_EACH_TIME = ("bcrypt", "timestamp", "uuid")
_IGNORE_ELEMENTS = frozenset(
    {"coalescelist", "element", "flatten", "keys", "length", "lookup", "merge", "nonsensitive", "sensitive", "values"}
    | {"concat", "jsonencode", "slice"}
)


def call_function(name: str, arguments: Sequence[Value]) -> Value:
    if name in _DIFFER_EACH_TIME:
        return term(name, *arguments, type=STRING, is_set=True, is_new=True)
    function = FUNCTIONS.get(name)
    return function.call(name, arguments) if function else term(name, *arguments, may_fail=True)


def may_fail(name: str, arguments: Sequence[Value], result: Value) -> bool:
    """Whether Terraform may fail in the call that gave this result, once it knows what the terms are."""
    is_doubtful = bool(result.term and result.term.may_fail)
    if all(argument.is_known for argument in arguments) or name == "coalesce":
        return is_doubtful
    looked_at = arguments[:2] if name == "lookup" else arguments
    return name not in _IGNORE_ELEMENTS or any(argument.term for argument in looked_at)
