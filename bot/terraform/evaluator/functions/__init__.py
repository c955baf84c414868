"""Terraform's functions. One that is not known here, or that is given a term, gives a term over its arguments."""

from collections.abc import Sequence

from bot.terraform.evaluator.functions import collections, texts
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value

_FUNCTIONS = collections.FUNCTIONS | texts.FUNCTIONS


def call_function(name: str, arguments: Sequence[Value]) -> Value:
    function = _FUNCTIONS.get(name)
    return function.call(name, arguments) if function else term(name, *arguments)
