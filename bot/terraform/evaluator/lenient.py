"""Evaluation for code that has to go on whatever an expression does: what fails, or costs too much, is a term."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from bot.terraform.evaluator.expressions import Budget, Names, Scope, evaluate
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import EvaluationError, NotEvaluatedError, Value
from bot.terraform.hcl.syntax import Expression, Traversal, unwrap, walk

FAILURES = (EvaluationError, NotEvaluatedError, RecursionError)

_MOST_STEPS = 200_000
_CHEAP_STEPS = 5_000
_MOST_COSTLY_STEPS = 1_000_000
_MAY_BE_DEEP = 128


class _Allowance(Budget):
    """Each expression has its own, so one that costs too much spoils no other.

    Once the costly ones have taken `_MOST_COSTLY_STEPS` together, only cheap ones are worked out.
    """

    _costly = 0

    @contextmanager
    def afresh(self) -> Iterator[None]:
        outer = self._left
        self._left = steps = _CHEAP_STEPS if self._costly > _MOST_COSTLY_STEPS else _MOST_STEPS
        try:
            yield
        finally:
            spent, self._left = steps - max(self._left, 0), outer
            self._costly += spent if spent > _CHEAP_STEPS else 0


class LenientScope(Scope):
    def __init__(self) -> None:
        self._allowance = _Allowance()
        self.budget = self._allowance

    def evaluate(self, expression: Expression, names: Names | None = None, file: str = "") -> Value:
        try:
            with self._allowance.afresh():
                value = evaluate(expression, self, names, file)
                # Charging for what is built stops values that double at every step.
                self.budget.spend(0 if isinstance(unwrap(expression), Traversal) else value.size)
                if value.size > _MAY_BE_DEEP:
                    # Both recurse and are kept, so a value that is nested too deeply fails here and not later.
                    _ = value.digest, value.summary
                return value
        except FAILURES:
            return self._failed(expression, names or {})

    def _failed(self, expression: Expression, names: Names) -> Value:
        """A term that changes when the expression does, or anything that it refers to."""
        found = term("failed", "".join(expression.text.split()), may_fail=True)
        for part in walk(expression):
            match part:
                case Traversal(root=str(root), steps=(str(name), *_)):
                    with suppress(*FAILURES):
                        found = term("failed", found, names.get(root) or self.lookup(root, name))
        return found
