"""What a value is made of. Drafting follows these through a module, in place of the values themselves."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

KeyPath = tuple[str, ...]
DependencyRole = Literal["whole", "value", "computed", "switch", "negated"]
"""`whole` is the source unchanged, `value` what a function or a template makes of it, and `computed` arithmetic on it.
A `switch` only decides something, and `negated` decides it the other way round."""

EACH = "*"
RESOURCE = "@"
"""The first step of a source that is a resource's attribute, and not an input. The resource's address follows."""

_NAME = re.compile(r"[A-Za-z_][\w-]*")
_DEEPEST = 12
_MOST_DEPENDENCIES = 10_000


class Dependency(NamedTuple):
    source: KeyPath
    at: KeyPath = ()
    """Where in the value it lies."""
    role: DependencyRole = "whole"
    label: str = ""
    """The name that it had in a collection, such as an environment variable's. It tells like arguments apart."""

    @property
    def decides(self) -> bool:
        return self.role in ("switch", "negated")


Dependencies = frozenset[Dependency]
NOTHING: Dependencies = frozenset()


def step_for(key: object) -> str:
    """A key that a recipe's path cannot spell counts as any element."""
    return key if isinstance(key, str) and _NAME.fullmatch(key) else EACH


def joined(values: Iterable[Dependencies]) -> Dependencies:
    dependencies = NOTHING.union(*values)
    # Locals that each nest the one before twice would grow without bound.
    return (
        dependencies
        if len(dependencies) <= _MOST_DEPENDENCIES
        else frozenset(Dependency(each.source, (), "value") for each in dependencies)
    )


def nested(step: str, value: Dependencies) -> Dependencies:
    return frozenset(Dependency(source, (step, *at)[:_DEEPEST], role, label) for source, at, role, label in value)


def labelled(label: object, value: Dependencies) -> Dependencies:
    return frozenset(dependency._replace(label=label) for dependency in value) if isinstance(label, str) else value


def selected(value: Dependencies, step: str) -> Dependencies:
    found = []
    for source, at, role, label in value:
        if not at:
            found.append(Dependency((*source, step)[:_DEEPEST] if role == "whole" else source, (), role, label))
        elif step == at[0] or EACH in (step, at[0]):
            found.append(Dependency(source, at[1:], role, at[0] if step == EACH != at[0] else label))
    return frozenset(found)


def element_of(collection: Dependencies) -> Dependencies:
    """What decides whether there are elements is no part of them."""
    return selected(frozenset(dependency for dependency in collection if dependency.at or not dependency.decides), EACH)


def flattened(value: Dependencies) -> Dependencies:
    def flat(at: KeyPath) -> KeyPath:
        return flat(at[1:]) if at[:2] == (EACH, EACH) else at

    return frozenset(dependency._replace(at=flat(dependency.at)) for dependency in value)


def changed(value: Dependencies, role: DependencyRole = "value") -> Dependencies:
    return frozenset(
        dependency._replace(role=role) if dependency.role in ("whole", "value") else dependency for dependency in value
    )


def deciding(value: Dependencies, *, negate: bool = False) -> Dependencies:
    """The value as a condition. The fields of its elements have no say in that."""
    return frozenset(
        Dependency(dependency.source, (), "negated" if (dependency.role == "negated") != negate else "switch")
        for dependency in value
        if set(dependency.at) <= {EACH}
    )
