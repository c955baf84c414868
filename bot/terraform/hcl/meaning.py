"""Comparing expressions by what they say, whatever their layout, comments, quoting or key order."""

from collections.abc import Hashable

from bot.terraform.hcl.syntax import (
    Expression,
    ForExpr,
    FunctionCall,
    ListExpr,
    Literal,
    ObjectExpr,
    Operation,
    Template,
    Traversal,
    unwrap,
)


def same_meaning(one: Expression | None, other: Expression | None) -> bool:
    return meaning(one) == meaning(other)


def meaning(expression: Expression | str | None) -> Hashable:
    """A value that is equal for two spellings of one expression."""
    if expression is None:
        return None
    if isinstance(expression, str):
        return _literal(expression)
    match unwrap(expression):
        case Literal(value=value):
            return _literal(value)
        case Template(parts=parts):
            return _template(parts)
        case ListExpr(items=items):
            return ("list", *map(meaning, items))
        case ObjectExpr(items=pairs):
            return ("object", frozenset({meaning(pair.key): meaning(pair.value) for pair in pairs}.items()))
        case other:
            return _computed(other)


def _computed(expression: Expression) -> Hashable:
    match expression:
        case Traversal(root=root, steps=steps):
            path = ("*" if step == "*" else meaning(step) for step in steps)
            return ("traversal", root if isinstance(root, str) else meaning(root), *path)
        case FunctionCall(name=name, arguments=arguments, expands=expands):
            return ("call", name, expands, *map(meaning, arguments))
        case Operation(operator=operator, operands=operands):
            return (operator, *map(meaning, operands))
        case ForExpr():
            parts = (expression.collection, expression.key, expression.value, expression.condition)
            return ("for", expression.names, expression.groups, *map(meaning, parts))
    return ("other", expression.text.replace("\r\n", "\n"))


def _template(parts: tuple[str | Expression, ...]) -> Hashable:
    texts = [part for part in parts if isinstance(part, str)]
    return _literal("".join(texts)) if len(texts) == len(parts) else ("template", *map(meaning, parts))


def _literal(value: str | float | bool | None) -> Hashable:
    # Python holds that True == 1; HCL does not.
    return ("literal", isinstance(value, bool), value)
