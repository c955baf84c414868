"""What a value is made of. Drafting follows these through a module, in place of the values themselves."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Path = tuple[str, ...]
Role = Literal["whole", "value", "computed", "switch", "negated"]
"""`whole` is the source unchanged, `value` what a function or a template makes of it, and `computed` arithmetic on it.
A `switch` only decides something, and `negated` decides it the other way round."""

EACH = "*"
RESOURCE = "@"
"""The first step of a source that is a resource's attribute, and not an input. The resource's address follows."""

_NAME = re.compile(r"[A-Za-z_][\w-]*")
_DEEPEST = 12
_MOST_STRANDS = 10_000


class Dependency(NamedTuple):
    source: Path
    at: Path = ()
    """Where in the value it lies."""
    role: Role = "whole"
    label: str = ""
    """The name that it had in a collection, such as an environment variable's. It tells like arguments apart."""

    @property
    def decides(self) -> bool:
        return self.role in ("switch", "negated")


Strands = frozenset[Dependency]
NOTHING: Strands = frozenset()


def step_for(key: object) -> str:
    """A key that a recipe's path cannot spell counts as any element."""
    return key if isinstance(key, str) and _NAME.fullmatch(key) else EACH


def joined(values: Iterable[Strands]) -> Strands:
    strands = NOTHING.union(*values)
    # Locals that each nest the one before twice would grow without bound.
    return (
        strands
        if len(strands) <= _MOST_STRANDS
        else frozenset(Dependency(each.source, (), "value") for each in strands)
    )


def nested(step: str, value: Strands) -> Strands:
    return frozenset(Dependency(source, (step, *at)[:_DEEPEST], role, label) for source, at, role, label in value)


def labelled(label: object, value: Strands) -> Strands:
    return frozenset(strand._replace(label=label) for strand in value) if isinstance(label, str) else value


def selected(value: Strands, step: str) -> Strands:
    found = []
    for source, at, role, label in value:
        if not at:
            found.append(Dependency((*source, step)[:_DEEPEST] if role == "whole" else source, (), role, label))
        elif step == at[0] or EACH in (step, at[0]):
            found.append(Dependency(source, at[1:], role, at[0] if step == EACH != at[0] else label))
    return frozenset(found)


def element_of(collection: Strands) -> Strands:
    """What decides whether there are elements is no part of them."""
    return selected(frozenset(strand for strand in collection if strand.at or not strand.decides), EACH)


def flattened(value: Strands) -> Strands:
    def flat(at: Path) -> Path:
        return flat(at[1:]) if at[:2] == (EACH, EACH) else at

    return frozenset(strand._replace(at=flat(strand.at)) for strand in value)


def changed(value: Strands, role: Role = "value") -> Strands:
    return frozenset(strand._replace(role=role) if strand.role in ("whole", "value") else strand for strand in value)


def deciding(value: Strands, *, negate: bool = False) -> Strands:
    """The value as a condition. The fields of its elements have no say in that."""
    return frozenset(
        Dependency(strand.source, (), "negated" if (strand.role == "negated") != negate else "switch")
        for strand in value
        if set(strand.at) <= {EACH}
    )
