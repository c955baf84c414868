"""Functions of sets."""

import math
from collections.abc import Callable
from functools import partial
from itertools import product

from bot.terraform.evaluator.conversion import convert, unify
from bot.terraform.evaluator.functions.collections import elements
from bot.terraform.evaluator.functions.function import LIST, SET, of_values
from bot.terraform.evaluator.operators import required
from bot.terraform.evaluator.values import (
    ANY,
    MOST_ELEMENTS,
    TUPLE,
    EvaluationError,
    NotEvaluatedError,
    Type,
    Value,
    known,
)


def _alike(sets: tuple[Value, ...]) -> list[Value]:
    shared = unify([required(one, SET).type for one in sets])
    return [convert(one, shared) for one in sets]


def _union(*sets: Value) -> Value | None:
    if any(one.term for one in sets):
        return None
    alike = _alike(sets)
    return convert(known([element for one in alike for element in elements(one)]), alike[0].type)


def _filtered(keeps: Callable[[list[bool]], bool], *sets: Value) -> Value | None:
    """The elements of the first, by whether each of the others has them."""
    if not all(one.is_known for one in sets):
        return None
    first, *others = _alike(sets)
    digests = [{element.digest for element in one.children} for one in others]
    kept = tuple(element for element in elements(first) if keeps([element.digest in one for one in digests]))
    return Value(kept, first.type, choices=first.choices).chosen_by(known(others))


def _product(*collections: Value) -> Value | None:
    if any(one.term or (one.type.kind == "set" and not one.is_known) for one in collections):
        return None
    if not all(isinstance(one.data, tuple) for one in collections):
        raise EvaluationError("`setproduct` takes sets and lists")
    lists = [convert(one, LIST) for one in collections]
    columns = [*map(elements, lists)]
    if math.prod(map(len, columns)) * len(columns) > MOST_ELEMENTS // 8:
        raise NotEvaluatedError("`setproduct` gives too many elements")
    row = Type("tuple", elements=tuple(one.type.element or ANY for one in lists))
    rows = Value(tuple(Value(one, TUPLE) for one in product(*columns)), Type("list", row))
    return convert(rows, Type("set", row)) if any(one.type.kind == "set" for one in collections) else rows


FUNCTIONS = {
    "setintersection": of_values(partial(_filtered, all), SET, rest=SET, returns=SET),
    "setproduct": of_values(_product, ANY, ANY, rest=ANY),
    "setsubtract": of_values(partial(_filtered, lambda found: not any(found)), SET, SET, returns=SET),
    "setunion": of_values(_union, SET, rest=SET, returns=SET),
}
