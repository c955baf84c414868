"""Values. Each has a type and remembers where it was written. Equal terms are equal values."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from fractions import Fraction
from hashlib import blake2b
from typing import Literal, TypeAlias
from unicodedata import normalize

from msgspec import Struct

from bot.terraform.hcl.syntax import Span

Kind = Literal["any", "null", "string", "number", "bool", "list", "set", "map", "tuple", "object"]
Path = tuple[str | int, ...]

MOST_ELEMENTS = 1_000_000
"""In one value, however deeply. 64 characters of a string count as one."""


class EvaluationError(Exception):
    """Terraform would certainly fail here, so `try` goes on to its next argument. Its text quotes no value."""


class NotEvaluatedError(Exception):
    """Stopbox cannot tell what Terraform would do. Its text quotes no value."""


class TooDeepError(NotEvaluatedError):
    """Too many values are defined by each other."""


class Type(Struct, frozen=True):
    """`null` is the type of a null that has no other. A known tuple or object may leave its parts to its value."""

    kind: Kind
    element: Type | None = None
    elements: tuple[Type, ...] | None = None
    attributes: dict[str, Type] | None = None
    optional: dict[str, Value] = {}
    """The default of each optional attribute, which may be null."""


ANY, NO_TYPE, STRING, NUMBER, BOOL = Type("any"), Type("null"), Type("string"), Type("number"), Type("bool")
TUPLE, OBJECT = Type("tuple"), Type("object")


class Origin(Struct, frozen=True):
    """Where a value is written."""

    file: str
    line: int
    span: Span
    call: str = ""
    """The module instance that was given it, and `path` the input's name and the keys below that."""
    path: Path = ()
    is_default: bool = False


Origins: TypeAlias = frozenset[Origin]
_NONE: Origins = frozenset()
SENSITIVE = Origin("", 0, Span(0, 0))
"""Among the origins of all that is made of a sensitive value."""


class Term(Struct, frozen=True):
    """What only an apply can know."""

    digest: bytes
    text: str = ""
    """The reference that it is, where it is no more than that."""
    is_set: bool = False
    """It is neither null nor an empty string."""
    may_fail: bool = False
    """It may be an error, as an attribute of a value of unknown shape is."""
    is_new: bool = False
    """The plan does not know it either, because it comes from a resource that is created or replaced."""
    parts: tuple[Value, ...] = ()
    """For a string that is partly known."""
    attributes: Callable[[str], Value] | None = None
    """For a resource or a module, of which more is known than the whole."""
    element: Value | None = None
    """For a collection that a loop made: what stands in for each of its elements."""
    keys: bytes | None = None
    """For the same: equal for two that have the same keys."""
    policy: object = None
    """For a policy document, what the forecast has read of it."""
    operation: str = ""
    """What made it of its `operands`. Two equal terms may have been made in different ways."""
    operands: tuple[Value, ...] = ()


Data: TypeAlias = "bool | int | Fraction | str | tuple[Value, ...] | dict[str, Value] | Term | None"


class Value:
    __slots__ = ("_digest", "_summary", "choices", "data", "is_known", "origins", "size", "type")

    def __init__(self, data: Data, type: Type, origins: Origins = _NONE, choices: Origins = _NONE) -> None:
        self.data = data
        self.type = type
        self.origins = origins
        """What it is made of. A collection's hold for all its elements, which have their own besides."""
        self.choices = choices
        """What only chose it, as a condition does."""
        self._digest: bytes | None = None
        self._summary: Summary | None = None
        self.size = 1 + len(data) // 64 if isinstance(data, str) else 1
        self.is_known = not isinstance(data, Term)
        """Whether it has no term in it, however deep."""
        if isinstance(data, tuple | dict):
            for element in data.values() if isinstance(data, dict) else data:
                self.size += element.size
                self.is_known &= element.is_known
        if self.size > MOST_ELEMENTS:
            raise NotEvaluatedError(f"a value has more than {MOST_ELEMENTS:,} elements")

    def __repr__(self) -> str:
        return f"Value({self.type.kind})"  # It may be a secret.

    @property
    def term(self) -> Term | None:
        return self.data if isinstance(self.data, Term) else None

    @property
    def children(self) -> Iterable[Value]:
        data = self.data
        return data.values() if isinstance(data, dict) else data if isinstance(data, tuple) else ()

    @property
    def digest(self) -> bytes:
        """Equal for equal values. It does not tell a list from a tuple, or a map from an object."""
        if self._digest is None:
            self._digest = _digest_of(self.data)
        return self._digest

    @property
    def summary(self) -> Summary:
        if self._summary is None:
            data = self.data
            if isinstance(data, Term):
                self._summary = Summary(self.origins, self.choices, data.may_fail, data.is_new)
            else:
                self._summary = summary_of(self.children, self.origins, self.choices)
        return self._summary

    def traced(self, origins: Origins = _NONE, choices: Origins = _NONE) -> Value:
        if origins <= self.origins and choices <= self.choices:
            return self
        copy = Value.__new__(Value)
        copy.data, copy.type, copy.size, copy.is_known = self.data, self.type, self.size, self.is_known
        copy.origins, copy.choices = self.origins | origins, self.choices | choices
        copy._digest, copy._summary = self._digest, None
        return copy

    def within(self, collection: Value) -> Value:
        """As an element that is taken out of the collection, or a rearrangement of it."""
        return self.traced(collection.origins, collection.choices)

    def made_of(self, *others: Value) -> Value:
        value = self
        for other in others:
            value = value.traced(other.summary.origins, other.summary.choices)
        return value

    def chosen_by(self, other: Value) -> Value:
        return self.traced(choices=other.summary.origins | other.summary.choices)


class Summary(Struct, frozen=True):
    """Of a value and all that is in it."""

    origins: Origins
    choices: Origins
    may_fail: bool
    is_new: bool


def summary_of(values: Iterable[Value], origins: Origins = _NONE, choices: Origins = _NONE) -> Summary:
    may_fail = is_new = False
    more_origins, more_choices = [], []
    for value in values:
        one = value.summary
        more_origins.append(one.origins)
        more_choices.append(one.choices)
        may_fail, is_new = may_fail or one.may_fail, is_new or one.is_new
    return Summary(origins.union(*more_origins), choices.union(*more_choices), may_fail, is_new)


def digest(*parts: bytes) -> bytes:
    return blake2b(b"".join([b"%d:%b" % (len(part), part) for part in parts]), digest_size=16).digest()


def _digest_of(data: Data) -> bytes:
    if isinstance(data, Term):
        return data.digest
    if isinstance(data, tuple):
        return digest(b"[", *(element.digest for element in data))
    if isinstance(data, dict):
        return digest(b"{", *(part for key in sorted(data) for part in (ascii(key).encode(), data[key].digest)))
    return ascii(data).encode()


NULL, TRUE, FALSE = Value(None, NO_TYPE), Value(True, BOOL), Value(False, BOOL)


def known(data: object) -> Value:
    """From Python's own values, among which may be `Value`s. A list gives a tuple, and a dict an object."""
    match data:
        case Value():
            return data
        case None:
            return NULL
        case bool():
            return TRUE if data else FALSE
        case str():
            return Value(data if data.isascii() else normalize("NFC", data), STRING)
        case int():
            return Value(data, NUMBER)
        case float() | Fraction():
            number = Fraction(str(data)) if isinstance(data, float) else data
            return Value(number.numerator if number.denominator == 1 else number, NUMBER)
        case dict():
            return Value({key: known(element) for key, element in data.items()}, OBJECT)
        case list() | tuple():
            return Value(tuple(map(known, data)), TUPLE)
    raise TypeError(type(data))
