"""`templatestring` and `templatefile`: template text, which sees only the names that it is given."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache

from bot.basics.errors import InputError
from bot.terraform.evaluator.operators import required
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import STRING, EvaluationError, Value
from bot.terraform.hcl.parsing import parse_template
from bot.terraform.hcl.syntax import Expression, ForExpr, Traversal, children

_parsed = lru_cache(maxsize=32)(parse_template)


def render(text: Value, variables: Value, evaluate: Callable[[Expression, Mapping[str, Value]], Value]) -> Value:
    """A template that is one interpolation gives that value, whatever its type."""
    written, given = required(text, STRING).data, variables.data
    if not variables.term and not isinstance(given, dict):
        raise EvaluationError("the variables of a template must be a map")
    # The parser reads a CRLF as an LF, and Terraform does not.
    if not isinstance(written, str) or not isinstance(given, dict) or "\r" in written:
        return term("template", text, variables, may_fail=True)
    try:
        template = _parsed(written)
    except InputError:
        return term("template", text, variables, may_fail=True)
    if not all(re.fullmatch(r"[^\W\d][\w-]*", name) for name in given) or not _free_names(template) <= given.keys():
        raise EvaluationError("a template is not given the variables that it needs")
    return evaluate(template, {name: value.within(variables) for name, value in given.items()}).made_of(text)


def _free_names(expression: Expression) -> set[str]:
    if isinstance(expression, ForExpr):
        collection, *inside = map(_free_names, children(expression))
        return collection | set().union(*inside).difference(expression.names)
    own = {expression.root} if isinstance(expression, Traversal) and isinstance(expression.root, str) else set()
    return own.union(*map(_free_names, children(expression)))
