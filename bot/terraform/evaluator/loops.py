"""What a `for` expression or a splat makes of its turns."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from bot.terraform.evaluator.conversion import convert, has_unknown_order, type_of
from bot.terraform.evaluator.terms import keys_of, term
from bot.terraform.evaluator.values import ANY, NULL, TUPLE, EvaluationError, Type, Value, digest, known

Turn = tuple[Value, Value | None, Value]
"""Whether a loop keeps an element, and the key and the value that it makes of it."""


def collected(collection: Value, turns: Sequence[Turn], *, is_map: bool, groups: bool) -> Value:
    """For a collection whose elements can be told apart."""
    left_out = known([kept for kept, _, _ in turns if kept.data is False])
    turns = [one for one in turns if one[0].data is not False]
    is_unordered = has_unknown_order(collection) and len(turns) > 1
    if is_unordered or any(kept.term or (key and key.term) for kept, key, _ in turns):
        rows = known([[kept, key, value] for kept, key, value in turns])
        keys = known([[kept, key] for kept, key, _ in turns]).digest
        return term("for", rows, str(groups), is_set=True, keys=rows.digest if is_unordered else keys)
    result = _map(turns, groups) if is_map else known([value.chosen_by(kept) for kept, _, value in turns])
    return result.traced(choices=collection.choices) if turns else result.chosen_by(left_out).within(collection)


def _map(turns: Iterable[Turn], groups: bool) -> Value:
    found: dict[str, list[Value]] = {}
    for kept, key, value in turns:
        assert key is not None
        found.setdefault(str(key.data), []).append(value.chosen_by(kept).chosen_by(key))
    if not groups and any(len(values) > 1 for values in found.values()):
        raise EvaluationError("a loop gives one key twice")
    return known(found if groups else {key: values[0] for key, values in found.items()})


def mapped(collection: Value, entry: tuple[Value, Value], turn: Turn, *, is_map: bool, groups: bool) -> Value:
    """For a term, with the one turn that was made for the key and the element that stand in for all."""
    (own_key, element), (kept, key, value) = entry, turn
    if kept.data is False:
        return known({} if is_map else []).chosen_by(kept)
    keeps_keys = kept.data is True and not groups and (key is None or key.digest == own_key.digest)
    if keeps_keys and value.digest == element.digest and is_map == (collection.type.kind == "map"):
        return collection
    keys = keys_of(collection) if keeps_keys else digest(keys_of(collection), kept.digest, (key or NULL).digest)
    facts: dict[str, Any] = {"is_set": True, "element": None if groups else value, "keys": keys, "may_fail": False}
    if value.digest == element.digest and not groups:
        facts |= {"operation": "filter", "operands": (collection, kept)}
    made = term("for", collection, kept, key or NULL, value, str(groups), **facts)
    return Value(made.data, Type("map" if is_map else "list", ANY)).made_of(value).chosen_by(made)


def splat(value: Value, follow: Callable[[Value], Value]) -> Value:
    data, kind = value.data, value.type.kind
    if data is None and kind in ("list", "set", "tuple"):
        raise EvaluationError("a null list cannot be looped over")
    elements = data if isinstance(data, tuple) else () if data is None else (value,)
    found = Value(tuple(map(follow, elements)), TUPLE).within(value)
    if kind not in ("list", "set"):
        return found
    if has_unknown_order(value):
        return term("splat", found, type=Type("list", ANY), is_set=True)
    # The elements that an empty list would have decide its type, and whether the steps are valid.
    element = ANY if elements else type_of(follow(term("element", type=value.type.element or ANY, is_set=True)))
    return convert(found, Type("list", element))
