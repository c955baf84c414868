"""Functions that rearrange values. Each element keeps its own origins, and may be a term."""

from collections.abc import Iterable, Mapping
from functools import partial

from bot.terraform.evaluator.conversion import convert, has_unknown_order, type_of, unify
from bot.terraform.evaluator.functions.function import LIST, MAP, SET, STRINGS, Function, characters, of_values, whole
from bot.terraform.evaluator.operators import equals, index, required
from bot.terraform.evaluator.terms import or_else, term, with_facts
from bot.terraform.evaluator.values import (
    ANY,
    BOOL,
    FALSE,
    NULL,
    NUMBER,
    SENSITIVE,
    STRING,
    TRUE,
    EvaluationError,
    Type,
    Value,
    known,
)


def elements(value: Value) -> list[Value]:
    if not isinstance(value.data, tuple):
        raise EvaluationError("a list, set or tuple is required")
    return [element.within(value) for element in value.data]


def items(value: Value) -> dict[str, Value]:
    if not isinstance(value.data, dict):
        raise EvaluationError("a map or object is required")
    return {key: value.data[key].within(value) for key in sorted(value.data)}


def _is_blank(value: Value) -> bool | None:
    """None if that is not known."""
    return (False if value.term.is_set else None) if value.term else value.data is None or value.data == ""


def _like(made: Iterable[Value], *sources: Value) -> Value:
    """A list if all the sources are lists, and otherwise a tuple."""
    result = known(list(made)).traced(choices=frozenset().union(*(source.choices for source in sources)))
    if any(source.type.kind != "list" for source in sources):
        return result
    try:
        return convert(result, unify([source.type for source in sources]))
    except EvaluationError:
        return result


def _merge(*maps: Value) -> Value | None:
    if any(one.data is None and one.type.kind not in ("any", "null", "map", "object") for one in maps):
        raise EvaluationError("`merge` takes maps")
    given = [one for one in maps if one.data is not None and one.data != {}]
    if any(one.term for one in given):
        return given[0] if len(given) == 1 else term("merge", *given, is_set=True)
    merged = known({key: element for one in given for key, element in items(one).items()})
    is_map = bool(maps) and all(one.type.kind == "map" and one.type == maps[0].type for one in maps)
    return Value(merged.data, maps[0].type) if is_map else merged


def _lookup(collection: Value, key: Value, *default: Value) -> Value:
    if not collection.term:
        items(known({}) if isinstance(collection.data, dict) else collection)
    if len(default) > 1:
        raise EvaluationError("`lookup` takes one default")
    fallback = convert(default[0], collection.type.element or ANY) if default else NULL
    try:
        found = index(collection, required(key, STRING))
    except EvaluationError:
        if not default or key.data is None:
            raise
        return fallback.traced(choices=collection.choices)
    may_be_missing = (collection.term or key.term) and found.term and found.term.may_fail
    return or_else(found, default[0]) if default and may_be_missing else found


def _coalesce(*values: Value) -> Value:
    shared = unify([type_of(value) for value in values])
    left = [value for value in values if _is_blank(value) is not True]
    if not left:
        raise EvaluationError("every argument of `coalesce` is null or empty")
    sure = next((at for at, value in enumerate(left) if _is_blank(value) is False), len(left) - 1)
    left = [convert(value, shared) for value in left[: sure + 1]]
    may_fail = _is_blank(left[sure]) is None
    if sure:
        return term("coalesce", *left, type=shared, is_set=True, may_fail=may_fail)
    return with_facts(left[0], may_fail=may_fail) if left[0].term else left[0]


def _coalescelist(*lists: Value) -> Value:
    if any(not one.term and one.type.kind not in ("list", "tuple") for one in lists):
        raise EvaluationError("`coalescelist` takes lists")
    left = [one for one in lists if one.data is not None and (one.term or elements(one))]
    if not left:
        raise EvaluationError("every argument of `coalescelist` is empty")
    return term("coalescelist", *left) if left[0].term and len(left) > 1 else left[0]


def _concat(*lists: Value) -> Value | None:
    if any(one.type.kind == "set" for one in lists):
        raise EvaluationError("`concat` takes no set")
    given = [one for one in lists if one.data != ()]
    if any(one.term for one in given):
        return given[0] if len(given) == 1 else term("concat", *given, is_set=True)
    return _like((element for one in lists for element in elements(one)), *lists)


def _flatten(value: Value) -> Value | None:
    flat, waiting = [], [] if value.term else elements(value)[::-1]
    while waiting:
        element = waiting.pop()
        if has_unknown_order(element):
            return None
        if isinstance(element.data, tuple):
            waiting += elements(element)[::-1]
        elif element.term and not element.term.attributes and element.type.kind in ("any", "list", "set", "tuple"):
            return None
        else:
            flat.append(element)
    return None if value.term or has_unknown_order(value) else known(flat)


def _compact(texts: Value) -> Value | None:
    if texts.term:
        return None
    kept = convert(known([text for text in elements(texts) if _is_blank(text) is not True]), STRINGS)
    is_sure = all(_is_blank(text) is not None for text in kept.children)
    return kept if is_sure else term("compact", kept, type=STRINGS)


def _distinct(values: Value) -> Value | None:
    if values.term:
        return None
    kept = _like({element.digest: element for element in elements(values)}.values(), values)
    is_sure = kept.is_known or len(elements(kept)) == 1
    return kept if is_sure else term("distinct", kept, type=kept.type, is_set=True)


def _length(value: Value) -> Value | None:
    data = value.data
    if data is None or not (value.term or isinstance(data, str | tuple | dict)):
        raise EvaluationError("`length` takes a string or a collection")
    if value.term and value.term.keys:
        return term("length", value.term.keys.hex(), type=NUMBER, is_set=True, operands=(value,)).chosen_by(value)
    if isinstance(data, str):
        return known(len(characters(data))).chosen_by(value)
    if not isinstance(data, tuple | dict) or has_unknown_order(value):
        return None
    return known(len(data)).chosen_by(value)


def _element(values: Value, position: Value) -> Value | None:
    if values.term or position.term:
        return None
    if not elements(values) or values.type.kind == "set" or not isinstance(position.data, int):
        raise EvaluationError("`element` takes a list that is not empty, and a whole number")
    return elements(values)[position.data % len(elements(values))].chosen_by(position)


def _contains(values: Value, wanted: Value) -> Value | None:
    required(wanted, ANY)
    if values.term:
        return None
    found = [equals(element, wanted).data for element in elements(values)]
    if True not in found and any(one is not False for one in found):
        return None
    return (TRUE if True in found else FALSE).made_of(values, wanted)


def _one(values: Value) -> Value | None:
    if values.term or has_unknown_order(values):
        return None
    if len(elements(values)) > 1:
        raise EvaluationError("`one` takes at most one element")
    return next(iter(elements(values)), Value(None, values.type.element or NULL.type).within(values))


def _keys(value: Value) -> Value | None:
    keys = None if value.term else known(list(items(value))).within(value)
    return keys and convert(keys, STRINGS if value.type.kind == "map" else ANY)


def _values(value: Value) -> Value | None:
    found = None if value.term else known(list(items(value).values()))
    return found and convert(found, Type("list", value.type.element) if value.type.kind == "map" else ANY)


def _zipmap(keys: Value, values: Value) -> Value | None:
    if not keys.is_known or values.term:
        return None
    if len(elements(keys)) != len(elements(values)):
        raise EvaluationError("`zipmap` takes as many keys as values")
    pairs = zip(elements(keys), elements(values), strict=True)
    made = known({str(required(key, STRING).data): value.chosen_by(key) for key, value in pairs})
    return convert(made, Type("map", values.type.element) if values.type.kind == "list" else ANY)


def _slice(values: Value, start: Value, end: Value) -> Value | None:
    if values.term or start.term or end.term:
        return None
    first, last = start.data, end.data
    if not (isinstance(first, int) and isinstance(last, int) and 0 <= first <= last <= len(elements(values))):
        raise EvaluationError("`slice` is given a range that the list does not have")
    return _like(elements(values)[first:last], values)


def _reverse(values: Value) -> Value | None:
    if values.term:
        return None
    found = known(elements(values)[::-1]).traced(choices=values.choices)
    if values.type.kind == "set":
        return convert(found, Type("list", values.type.element)) if values.is_known else None
    return _like(found.children, values)


def _sort(texts: Value) -> Value | None:
    if not texts.is_known:
        return None
    ordered = sorted(elements(texts), key=lambda text: str(required(text, STRING).data))
    return _like(ordered, texts)


def _index(values: Value, wanted: Value) -> Value | None:
    if values.term:
        return None
    if values.type.kind == "set" or wanted.data is None:
        raise EvaluationError("`index` takes a list and a value")
    for at, element in enumerate(elements(values)):
        found = equals(element, wanted)
        if found.data is not False:
            return None if found.term else known(at).chosen_by(values).chosen_by(wanted)
    raise EvaluationError("`index` does not find the value")


def _any_is(decisive: bool, values: Value) -> Value | None:
    if values.term:
        return None
    deciding = (one for one in elements(values) if not one.term and bool(one.data) is decisive)
    if first := next(deciding, None):
        return known(decisive).made_of(first)
    return known(not decisive).made_of(values) if values.is_known else None


def _chunklist(values: Value, size: Value) -> Value | None:
    if values.term or size.term:
        return None
    found, length = elements(values), whole(required(size, NUMBER).data)
    if length < 0:
        raise EvaluationError("`chunklist` takes no negative size")
    length = length or len(found) or 1
    chunks = tuple(Value(tuple(found[at : at + length]), values.type) for at in range(0, len(found), length))
    return Value(chunks, Type("list", values.type)).chosen_by(size)


def _matchkeys(values: Value, keys: Value, wanted: Value) -> Value | None:
    if values.term or not keys.is_known or not wanted.is_known:
        return None
    if len(elements(values)) != len(elements(keys)):
        raise EvaluationError("`matchkeys` takes as many keys as values")
    shared = unify([keys.type, wanted.type])
    digests = {key.digest for key in elements(convert(wanted, shared))}
    pairs = zip(elements(values), elements(convert(keys, shared)), strict=True)
    return _like((value for value, key in pairs if key.digest in digests), values).chosen_by(keys).chosen_by(wanted)


def _transpose(lists: Mapping[str, list[str | None] | None]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key, texts in lists.items():
        if texts is None or None in texts:
            raise EvaluationError("`transpose` takes no null")
        for text in texts:
            found.setdefault(str(text), []).append(key)
    return found


FUNCTIONS = {
    "alltrue": of_values(partial(_any_is, False), Type("list", BOOL), returns=BOOL),
    "anytrue": of_values(partial(_any_is, True), Type("list", BOOL), returns=BOOL),
    "chunklist": of_values(_chunklist, LIST, NUMBER, returns=LIST),
    "index": of_values(_index, ANY, ANY, returns=NUMBER),
    "matchkeys": of_values(_matchkeys, LIST, LIST, LIST, returns=LIST),
    "reverse": of_values(_reverse, ANY),
    "sort": of_values(_sort, STRINGS, returns=STRINGS),
    "transpose": Function(_transpose, (Type("map", STRINGS),), returns=Type("map", STRINGS)),
    "coalesce": of_values(_coalesce, rest=ANY),
    "coalescelist": of_values(_coalescelist, rest=ANY),
    "compact": of_values(_compact, STRINGS),
    "concat": of_values(_concat, ANY, rest=ANY),
    "contains": of_values(_contains, ANY, ANY),
    "distinct": of_values(_distinct, LIST),
    "element": of_values(_element, ANY, NUMBER),
    "flatten": of_values(_flatten, ANY),
    "keys": of_values(_keys, ANY),
    "length": of_values(_length, ANY),
    "lookup": of_values(_lookup, ANY, STRING, rest=ANY),
    "merge": of_values(_merge, rest=ANY),
    "one": of_values(_one, ANY),
    "slice": of_values(_slice, ANY, NUMBER, NUMBER),
    "values": of_values(_values, ANY),
    "zipmap": of_values(_zipmap, STRINGS, ANY),
    "sensitive": of_values(lambda value: value.traced(frozenset([SENSITIVE])), ANY),
    "nonsensitive": of_values(lambda value: value, ANY),
    **{f"to{type.kind}": of_values(partial(convert, to=type), ANY) for type in (STRING, NUMBER, BOOL, LIST, SET, MAP)},
}
