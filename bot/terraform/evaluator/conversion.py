"""Terraform's conversions from one type to another, and the type that several values can share."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction

from msgspec.structs import replace

from bot.terraform.evaluator.arithmetic import as_decimal, number_text, rounded
from bot.terraform.evaluator.values import (
    ANY,
    NO_TYPE,
    NULL,
    NUMBER,
    OBJECT,
    TUPLE,
    Data,
    EvaluationError,
    NotEvaluatedError,
    Term,
    Type,
    Value,
    known,
)

_PRIMITIVES = ("string", "number", "bool")
_SEQUENCES = ("list", "set", "tuple")
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,999}+\.?+[0-9]{0,999}+|\.[0-9]{1,999}+)(?:[eE][+-]?[0-9]{1,3})?")
_ANY_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eEpP][+-]?[0-9]++)?|[Ii]nf)")


def convert(value: Value, to: Type) -> Value:
    """It fills in optional attributes, and drops those that an object type does not have, as Terraform does."""
    data, kind = value.data, to.kind
    if kind in ("any", "null") or (kind == value.type.kind and kind in _PRIMITIVES):
        return value
    if isinstance(data, Term) and data.attributes and to.attributes:
        data = {name: data.attributes(name) for name in to.attributes}
    if kind == "list" and has_unknown_order(value):
        listed = Term(value.digest, is_set=True, is_new=value.summary.is_new, operation="tolist", operands=(value,))
        return Value(listed, to).made_of(value)
    if isinstance(data, Term) and data.element and to.element:
        with suppress(EvaluationError):  # The collection may turn out to be empty.
            data = replace(data, element=convert(data.element, to.element))
    converted: Value
    if data is None or isinstance(data, Term):
        converted = Value(data, _filled(to, value.type, NO_TYPE if data is None else ANY))
    elif kind in _PRIMITIVES:
        converted = Value(_primitive(data, to), to)
    elif isinstance(data, tuple) and kind == "tuple":
        converted = _tuple(data, to)
    elif isinstance(data, tuple) and kind in _SEQUENCES:
        elements, element = _alike(data, to.element or ANY, value.type)
        converted = Value(_in_set_order(elements) if kind == "set" else elements, Type(kind, element))
    elif isinstance(data, dict) and kind == "map":
        elements, element = _alike(data.values(), to.element or ANY, value.type)
        converted = Value(dict(zip(data, elements, strict=True)), Type(kind, element))
    elif isinstance(data, dict) and kind == "object":
        converted = Value(data if to.attributes is None else _attributes(data, to.attributes, to.optional), OBJECT)
    else:
        raise _mismatch(value.type, to)
    return converted.within(value)


def _mismatch(given: Type, wanted: Type) -> EvaluationError:
    given_kind, wanted_kind = (f"{'an' if one.kind == 'object' else 'a'} {one.kind}" for one in (given, wanted))
    return EvaluationError(f"{wanted_kind} is required, not {given_kind}")


def _primitive(data: Data, to: Type) -> Data:
    match to.kind, data:
        case "string", bool():
            return "true" if data else "false"
        case "string", int() | Fraction():
            return number_text(data)
        case "bool", "true" | "1" | "false" | "0":
            return data in ("true", "1")
        case "number", str() if _ANY_NUMBER.fullmatch(data):
            return read_number(data).data
    raise _mismatch(known(data).type, to)


def read_number(text: str) -> Value:
    if not _NUMBER.fullmatch(text):
        raise NotEvaluatedError("a number is too large, or is written in a rare way")
    return Value(rounded(Fraction(text)), NUMBER)


def has_unknown_order(value: Value) -> bool:
    """Nor is its length known, since a term may turn out to equal another element."""
    return value.type.kind == "set" and not value.is_known and isinstance(value.data, tuple) and len(value.data) > 1


def _tuple(elements: Sequence[Value], to: Type) -> Value:
    if to.elements is not None and len(elements) != len(to.elements):
        raise EvaluationError(f"a tuple of {len(to.elements)} elements is required")
    return Value(tuple(elements if to.elements is None else map(convert, elements, to.elements)), TUPLE)


def _alike(elements: Iterable[Value], to: Type, collection: Type) -> tuple[tuple[Value, ...], Type]:
    """The elements of a list, set or map must share one type, even where any is allowed."""
    converted = tuple(convert(element, to) for element in elements)
    if converted and not _has_any(to):
        return converted, to
    if not converted:
        return converted, _filled(to, collection.element or NO_TYPE, NO_TYPE)
    shared = unify([type_of(element) for element in converted])
    if shared.kind == "null" and any(element.data is not None for element in converted):
        raise EvaluationError("the values are not of one type")
    return tuple(convert(element, shared) for element in converted), shared


def _filled(to: Type, given: Type, missing: Type) -> Type:
    """For a value with no elements to tell by: `to`, with the parts of the given type where it allows any."""
    if to.kind in ("any", "null"):
        return missing if given.kind == "null" else given
    kinds = {to.kind, given.kind} - {"any", "null"}
    fits = kinds <= {"string", "number"} or kinds <= {"string", "bool"} or kinds <= {"map", "object"}
    if missing is NO_TYPE and not (fits or kinds.issubset(_SEQUENCES)):
        raise _mismatch(given, to)
    if to.element:
        return Type(to.kind, _filled(to.element, unify([*_parts(given)]) if _has_any(to) else missing, missing))
    if to.attributes and _has_any(to):
        parts = given.attributes or {}
        inner = {name: _filled(type, parts.get(name, missing), missing) for name, type in to.attributes.items()}
        return Type("object", attributes=inner, optional=to.optional)
    return to


def _has_any(type: Type) -> bool:
    inner = (*filter(None, [type.element]), *(type.elements or ()), *(type.attributes or {}).values())
    return type.kind in ("any", "null") or any(map(_has_any, inner))


def _attributes(
    given: Mapping[str, Value], types: Mapping[str, Type], optional: Mapping[str, Value]
) -> dict[str, Value]:
    found = {}
    for name, type in types.items():
        if name not in given and name not in optional:
            raise EvaluationError(f"the attribute `{name}` is required")
        value = given.get(name, NULL)
        try:
            found[name] = convert(optional.get(name, value) if value.data is None else value, type)
        except EvaluationError as error:
            raise EvaluationError(f"for `{name}`, {error}") from None
    return found


def _in_set_order(elements: Iterable[Value]) -> tuple[Value, ...]:
    distinct: dict[bytes, Value] = {}
    for element in elements:
        distinct[element.digest] = element.made_of(distinct[element.digest]) if element.digest in distinct else element

    def place(element: Value) -> tuple[int, object]:
        data = element.data
        if not element.is_known:
            return 1, element.digest
        return (0, data) if isinstance(data, str | int | Fraction) else (3 if data is None else 2, _spelling(element))

    return tuple(sorted(distinct.values(), key=place))


def _spelling(value: Value) -> str:
    """What Terraform sorts a set of collections by."""
    data, kind = value.data, value.type.kind
    if isinstance(data, dict):
        labels = {key: f"{_spelling(known(key))}:" if kind == "map" else "" for key in sorted(data)}
        inner = "".join(f"{label}{_spelling(data[key])};" for key, label in labels.items())
        return f"{{{inner}}}" if kind == "map" else f"<{inner}>"
    if isinstance(data, tuple):
        inner = "".join(f"{_spelling(element)};" for element in data)
        return f"<{inner}>" if kind == "tuple" else f"[{inner}]"
    if isinstance(data, bool) or data is None:
        return {True: "T", False: "F", None: "~"}[data]
    return (
        f"{float(as_decimal(data)):.10g}" if isinstance(data, int | Fraction) else json.dumps(data, ensure_ascii=False)
    )


def type_of(value: Value) -> Type:
    """With the parts of a tuple or an object spelt out."""
    data = value.data
    if isinstance(data, tuple) and value.type.kind == "tuple":
        return Type("tuple", elements=tuple(map(type_of, data)))
    if isinstance(data, dict) and value.type.kind == "object":
        return Type("object", attributes={name: type_of(element) for name, element in data.items()})
    return value.type


def unify(types: Sequence[Type]) -> Type:
    """The type that all of them convert to. It is `any` where a term keeps that from being known."""
    typed = [type for type in types if type.kind != "null"]
    try:
        return _unified(typed)
    except EvaluationError:
        if len(typed) == len(types) or {"object", "tuple"} <= {type.kind for type in typed}:
            raise
        return NO_TYPE  # Terraform falls back on that of the null.


def _unified(types: Sequence[Type]) -> Type:
    kinds = {type.kind for type in types}
    if not types or "any" in kinds:
        return ANY if types else NO_TYPE
    first = types[0]
    if kinds.issubset(_PRIMITIVES) and (len(kinds) == 1 or "string" in kinds):
        return first if len(kinds) == 1 else Type("string")
    if kinds == {"object"} and len({frozenset(type.attributes or ()) for type in types}) == 1:
        columns = {name: [(type.attributes or {})[name] for type in types] for name in first.attributes or ()}
        return Type("object", attributes={name: unify(column) for name, column in columns.items()})
    if kinds == {"tuple"} and len({len(type.elements or ()) for type in types}) == 1:
        return Type("tuple", elements=tuple(map(unify, zip(*(type.elements or () for type in types), strict=True))))
    parts = [part for type in types for part in _parts(type)]
    inner = {part.kind for part in parts}
    if len(kinds) == 1 and first.element and "null" in inner and inner.isdisjoint((*_PRIMITIVES, "any")):
        return Type(first.kind, NO_TYPE)  # An empty collection takes on only a primitive type from another.
    if kinds <= {"object", "map"}:
        return Type("map", unify(parts))
    if kinds.issubset(_SEQUENCES):
        shared = Type("set" if "set" in kinds and "list" not in kinds else "list", unify(parts))
        # A set shares no new type with a list or a tuple: one of them wins as it is.
        is_mixed = "set" in kinds and len(kinds) > 1
        return next(type for type in types if type.kind == shared.kind) if is_mixed else shared
    raise EvaluationError("the values are not of one type")


def _parts(type: Type) -> Iterable[Type]:
    return (type.element,) if type.element else (type.attributes or {}).values() or type.elements or ()
