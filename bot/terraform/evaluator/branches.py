"""What comes of expressions of which only some count: conditionals, `&&` and `||`, `try` and `can`."""

from collections.abc import Iterable, Sequence

from bot.terraform.evaluator.conversion import convert, type_of, unify
from bot.terraform.evaluator.terms import or_else, term, with_facts
from bot.terraform.evaluator.values import ANY, BOOL, FALSE, STRING, TRUE, EvaluationError, Type, Value, known
from bot.terraform.hcl.syntax import Expression, ListExpr, ObjectExpr, Template, unwrap


def like(value: Value, other: Type) -> Value:
    """The branch that is taken, in the type that it shares with the other."""
    return convert(value, unify([type_of(value), other]))


def written_type(expression: Expression) -> Type:
    """Of a branch that fails, since Terraform still sees that much."""
    match unwrap(expression):
        case Template():
            return STRING
        case ListExpr(items=items):
            return Type("tuple", elements=tuple(map(written_type, items)))
        case ObjectExpr(items=pairs) if all(pair.name is not None for pair in pairs):
            return Type("object", attributes={pair.name or "": written_type(pair.value) for pair in pairs})
    return ANY


def either(condition: Value, branches: Sequence[Value]) -> Value:
    """For an unknown condition, with the branches that do not fail. Valid code takes no other."""
    if not branches:
        raise EvaluationError("both branches of a conditional fail")
    try:
        shared = unify([*map(type_of, branches)])
        branches = [convert(branch, shared) for branch in branches]
    except EvaluationError:
        shared = ANY
    if branches[0].digest == branches[-1].digest:
        return branches[0].made_of(branches[-1]).chosen_by(condition)
    is_set = all(value.term.is_set if value.term else value.data not in (None, "") for value in branches)
    data = term("?", condition, *branches, is_set=is_set).data
    return Value(data, shared if shared.kind != "null" else ANY).made_of(*branches).chosen_by(condition)


def both(symbol: str, left: Value | None, right: Value | None) -> Value:
    """`&&` or `||`. A side that fails is None, and does no harm if the other decides."""
    decisive = symbol == "||"
    sides = [convert(side, BOOL) for side in (left, right) if side]
    for side in sides:
        if not side.term and bool(side.data) is decisive:
            return known(decisive).made_of(side)
    sound = [side for side in sides if side.data is not None]
    unknown = [side for side in sound if side.term]
    if len(sound) < 2 and not unknown:
        raise EvaluationError(f"a side of `{symbol}` fails or is null")
    if len(sound) < 2:
        return known(decisive).chosen_by(unknown[0])  # In valid code, the other side decides.
    if len(unknown) == 2:
        return term(symbol, *unknown, type=BOOL, is_set=True)
    return (unknown or sound)[0].made_of(*sound)


def may_not_be(type: Type, values: Iterable[Value]) -> list[Value]:
    """The terms that may be null, or may not convert to this primitive type."""
    kinds = ("string", "number", "bool") if type == STRING else (type.kind,)
    return [value for value in values if value.term and not (value.term.is_set and value.type.kind in kinds)]


def doubted(value: Value, doubts: Sequence[Value]) -> Value:
    """What was worked out before `try` began cannot fail in it, so only its own doubts count."""
    if value.term:
        return with_facts(value, may_fail=bool(doubts))
    return term("unless it fails", value, *doubts, may_fail=True) if doubts else value


def first_of(attempts: Iterable[Value]) -> Value:
    """`try`, of the arguments that do not surely fail."""
    doubtful = []
    for value in attempts:
        doubtful.append(value)
        if not (value.term and value.term.may_fail):
            break
    if not doubtful:
        raise EvaluationError("every argument of `try` fails")
    result = doubtful.pop()
    for value in reversed(doubtful):
        may_fail = bool(result.term and result.term.may_fail)
        result = with_facts(or_else(value, result), may_fail=may_fail)
    return result


def succeeds(attempt: Value | None) -> Value:
    if attempt and attempt.term and attempt.term.may_fail:
        return term("can", attempt, type=BOOL, is_set=True, may_fail=False)
    return TRUE.chosen_by(attempt) if attempt else FALSE
