"""Comparing expressions by what they say, whatever their layout, comments, quoting, key order or loop variables."""

from collections.abc import Sequence

from bot.terraform.evaluator.expressions import Budget, Scope, evaluate
from bot.terraform.evaluator.lenient import FAILURES
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value
from bot.terraform.hcl.syntax import Expression

_STEPS_PER_CHARACTER = 8
"""Every input in a repository may be compared, so none may cost much more than reading it did."""


class _Uninterpreted(Scope):
    """Every reference and every call is a term, so `toset(x)` differs from `x`."""

    simplifies = False

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        return term("call", name, *arguments)


def same_meaning(one: Expression | None, other: Expression | None) -> bool:
    return meaning(one) == meaning(other)


def meaning(expression: Expression | None) -> bytes | None:
    """Equal for two spellings of one expression. One that fails, or costs too much, equals only its own text."""
    if expression is None:
        return None
    try:
        return evaluate(expression, _Uninterpreted(Budget(_STEPS_PER_CHARACTER * len(expression.text)))).digest
    except FAILURES:
        return b"failed " + expression.text.replace("\r\n", "\n").encode(errors="surrogatepass")
