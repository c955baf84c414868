"""Terms: texts that are equal for equal values, even where only an apply can know those values."""

import hashlib
from collections.abc import Mapping, Sequence

from bot.terraform.evaluation.expressions import Definition, Scope, evaluate
from bot.terraform.evaluation.values import UNKNOWN, Value, as_text, is_known
from bot.terraform.hcl.syntax import (
    Expression,
    FunctionCall,
    ObjectExpr,
    Operation,
    Other,
    Template,
    Traversal,
    children,
    unwrap,
)

_MARK = "\0"
_ANY_INSTANCE = f"{_MARK}*{_MARK}"
_LONGEST = 512


class Terms:
    """A term is the value's own text, with a digest between two marks in place of each part that is not known."""

    def __init__(self) -> None:
        self._followed: dict[tuple[Scope, str, tuple[str, ...]], str] = {}

    def of(self, expression: Expression, scope: Scope, names: Mapping[str, Value] | None = None) -> str:
        try:
            return self._term(Definition(expression, scope, names or {}))
        except RecursionError:
            return opaque(expression.text)

    def _term(self, given: Definition) -> str:
        expression, steps = unwrap(given.expression), given.steps
        whole = Traversal(expression.span, expression.line, "", expression, steps) if steps else expression
        value = evaluate(whole, given.scope, given.names)
        if is_known(value):
            return _of_value(value)

        def inner(part: str | Expression) -> str:
            return part if isinstance(part, str) else self._term(Definition(part, given.scope, given.names))

        match expression:
            case Template(parts=parts) if not steps:
                return _shortened("".join(map(inner, parts)))
            case Traversal(root=str(root)):
                return self._reference(root, (*map(inner, expression.steps), *steps), given.scope)
            case Traversal(root=Expression() as root):
                return self._term(Definition(root, given.scope, given.names, (*map(inner, expression.steps), *steps)))
            case ObjectExpr() if steps and (item := expression.get(steps[0])):
                return self._term(Definition(item, given.scope, given.names, steps[1:]))
            case FunctionCall() if found := given.scope.definition_in(expression, steps):
                return self._term(found)
        return opaque(_operator(expression), *map(inner, children(expression)), *steps)

    def _reference(self, root: str, steps: tuple[str, ...], scope: Scope) -> str:
        if root in ("each", "count"):
            return _ANY_INSTANCE
        key = (scope, root, steps)
        if key not in self._followed:
            # A value that depends on itself finds this.
            self._followed[key] = opaque(root, *steps)
            if found := scope.definition(root, steps):
                self._followed[key] = self._term(found)
        return self._followed[key]


def opaque(*parts: str) -> str:
    digest = hashlib.sha256(repr(parts).encode(errors="replace")).hexdigest()[:24]
    return f"{_MARK}{digest}{_MARK}" + (_ANY_INSTANCE if any(map(differs_by_instance, parts)) else "")


def is_value(term: str) -> bool:
    return _MARK not in term


def differs_by_instance(term: str) -> bool:
    """Whether it depends on a `count` or `for_each` that is not known."""
    return _ANY_INSTANCE in term


def shows_a_word(term: str) -> bool:
    """Whether its known start or end says more than a separator does."""
    return any(map(str.isalpha, term.partition(_MARK)[0] + term.rpartition(_MARK)[2]))


def may_be_equal(one: str, other: str) -> bool:
    """Whether the known start and end of one leave room for the other."""
    if is_value(one) and is_value(other):
        return one == other
    return _leaves_room(one, other) or _leaves_room(other, one)


def _leaves_room(term: str, other: str) -> bool:
    # Two that both depend on an instance, and are spelt differently around it, are taken to differ.
    if is_value(term) or (differs_by_instance(other) and _known_parts(term) != _known_parts(other)):
        return False
    start, end = term.partition(_MARK)[0], term.rpartition(_MARK)[2]
    return other.startswith(start) and other[len(start) :].endswith(end)


def _known_parts(term: str) -> list[str]:
    return [part for part in term.split(_MARK)[::2] if part]


def _of_value(value: Value) -> str:
    if isinstance(value, dict):
        return _joined([f"{key}={_of_value(value[key])}" for key in sorted(value)])
    if isinstance(value, list | frozenset):
        return _joined(sorted(value) if isinstance(value, frozenset) else [*map(_of_value, value)])
    text = as_text(value)
    return "" if value is None else repr(value) if text is UNKNOWN else _shortened(text)


def _joined(items: Sequence[str]) -> str:
    return _shortened(f"[{','.join(items)}]") if items else ""


def _shortened(term: str) -> str:
    return term if len(term) <= _LONGEST else opaque(term)


def _operator(expression: Expression) -> str:
    match expression:
        case FunctionCall(name=name) | Operation(operator=name):
            return name
        case Other(text=text):
            return "".join(text.split())
    return type(expression).__name__
