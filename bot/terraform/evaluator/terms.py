"""Makes terms, so that two spellings of one unknown value give the same term wherever that can be seen."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.values import ANY, STRING, EvaluationError, Term, Type, Value, digest, known, summary_of

_MOST_PARTS = 64
"""Of a string that is partly known. They could otherwise double at every step."""


def term(name: str, *arguments: Value | str, type: Type = ANY, **facts: Any) -> Value:
    """The result of `name` on the arguments. `facts` are fields of `Term`."""
    values = tuple(map(known, arguments))
    whole = summary_of(values)
    inherited: dict[str, Any] = {
        "operation": name,
        "operands": values,
        "may_fail": whole.may_fail,
        "is_new": whole.is_new,
    }
    data = Term(digest(name.encode(), *[value.digest for value in values]), **inherited | facts)
    return Value(data, ANY if type.kind == "null" else type, whole.origins, whole.choices)


def with_facts(value: Value, **facts: Any) -> Value:
    """The same term, of which more is known."""
    assert value.term is not None
    return Value(replace(value.term, **facts), value.type, value.origins, value.choices)


def or_else(value: Value, fallback: Value) -> Value:
    """For a value that may fail. `try`, `lookup` and `optional` all say this, and modules go from one to another."""
    if value.term and fallback.data in (None, ""):
        return with_facts(value, may_fail=False, is_set=False, operation="or else", operands=(value, fallback))
    return term("or else", value, fallback, may_fail=fallback.summary.may_fail)


def element_of(collection: Value, depth: int = 0) -> tuple[Value, Value]:
    """The key and the element that stand in for all those of an unknown collection."""
    assert collection.term is not None
    element = collection.term.element or term("element", collection, str(depth), type=collection.type.element or ANY)
    if collection.type.kind == "set":
        return element.within(collection), element.within(collection)
    key = Value(Term(digest(b"key", keys_of(collection), b"%d" % depth), is_set=True), ANY)
    return key.chosen_by(collection), element if collection.term.element else element.within(collection)


def keys_of(collection: Value) -> bytes:
    return (collection.term and collection.term.keys) or collection.digest


def concatenate(values: Iterable[Value]) -> Value:
    """As a template joins its parts."""
    texts = [convert(value, STRING) for value in values]
    parts: list[Value | list[str]] = []
    for part in (part for text in texts for part in (text.term and text.term.parts) or (text,)):
        if part.data is None:
            raise EvaluationError("a null is used in a string")
        if not isinstance(part.data, str):
            parts.append(part)
        elif parts and isinstance(parts[-1], list):
            parts[-1].append(part.data)
        elif part.data:
            parts.append([part.data])
    joined = tuple(known("".join(part)) if isinstance(part, list) else part for part in parts) or (known(""),)
    if len(joined) == 1:
        return joined[0].made_of(*texts)
    if len(joined) > _MOST_PARTS:
        joined = (joined[0], term("concatenate", *joined[1:-1], type=STRING), joined[-1])
    is_set = any(part.term is None or part.term.is_set for part in joined)
    return term("concatenate", *joined, type=STRING, parts=joined, is_set=is_set).made_of(*texts)
