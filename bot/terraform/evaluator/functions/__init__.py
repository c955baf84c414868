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
)
from bot.terraform.evaluator.functions.function import Function
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value

_FAMILIES = (collections, documents, encodings, formatting, networks, numbers, patterns, sets, texts)
FUNCTIONS: dict[str, Function] = {name: one for family in _FAMILIES for name, one in family.FUNCTIONS.items()}


def call_function(name: str, arguments: Sequence[Value]) -> Value:
    function = FUNCTIONS.get(name)
    return function.call(name, arguments) if function else term(name, *arguments, may_fail=True)
