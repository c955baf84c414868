"""Which inputs and resource attributes an evaluated value is made of, as its terms tell."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from bot.terraform.evaluator.expressions import Budget
from bot.terraform.evaluator.plain import Plain, plain
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Term, Value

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
_DEPENDENCIES_PER_STEP = 4

_PASSING_ON = frozenset(
    {"merge", "concat", "coalescelist", "compact", "distinct", "sort", "reverse", "setunion", "values", "tolist"}
    | {"jsonencode", "yamlencode", "splat", "[*]", "()"}
)
_TESTS = frozenset(
    {"length", "can", "contains", "alltrue", "anytrue", "startswith", "endswith", "strcontains"}
    | {"&&", "||", "<", "<=", ">", ">="}
)

DECIDING = ("switch", "negated")


class Dependency(NamedTuple):
    source: KeyPath
    at: KeyPath = ()
    """Where in the value it lies."""
    role: DependencyRole = "whole"
    label: str = ""
    """The name that it had in a collection, such as an environment variable's. It tells like arguments apart."""

    @property
    def decides(self) -> bool:
        return self.role in DECIDING


Dependencies = frozenset[Dependency]
NOTHING: Dependencies = frozenset()


def step_for(key: object) -> str:
    """A key that a recipe's path cannot spell counts as any element."""
    return key if isinstance(key, str) and _NAME.fullmatch(key) else EACH


def source(*path: str) -> Value:
    """The term for an input, or for all the attributes of a resource."""
    return term("source", *path)


class DependencyReader:
    def __init__(self, budget: Budget) -> None:
        self.fallbacks: dict[KeyPath, list[Plain]] = defaultdict(list)
        """What stands in for an absent source, in the values that were read."""
        self._budget = budget
        self._read: dict[int, tuple[Value, Dependencies]] = {}

    def read(self, value: Value) -> Dependencies:
        if value.is_known:
            return NOTHING
        data, key = value.data, id(value.data)
        if key not in self._read:
            self._read[key] = value, NOTHING  # Ends a cycle, and keeps the id in use.
            if isinstance(data, Term):
                found = self._of_term(data)
            elif isinstance(data, dict):
                parts = (_nested(step_for(name), self.read(part)) for name, part in data.items())
                found = labelled(data, _joined(parts))
            else:
                found = _nested(EACH, self._all(value.children))
            self._budget.spend(len(found) // _DEPENDENCIES_PER_STEP)
            self._read[key] = value, found
        return self._read[key][1]

    def deciding(self, *values: Value, negate: bool = False) -> Dependencies:
        """The values as a condition. The fields of their elements have no say in that."""
        return frozenset(
            Dependency(each.source, (), "negated" if (each.role == "negated") != negate else "switch")
            for each in self._all(values)
            if set(each.at) <= {EACH}
        )

    def _all(self, values: Iterable[Value]) -> Dependencies:
        return _joined(map(self.read, values))

    def _of_term(self, made: Term) -> Dependencies:
        match made.operation, made.operands:
            case "source", path:
                return frozenset({Dependency(tuple(str(step.data) for step in path))})
            case "module", (_, *names) if output := made.attributes:
                return _joined(_nested(str(name.data), self.read(output(str(name.data)))) for name in names)
            case "[]", (collection, key):
                return self._part(collection, key)
            case "element" | "one", (collection, *_):
                return _element_of(self.read(collection))
            case "or else" | "coalesce", (first, *others):
                self._note_fallback(first, others)
                return self._all(made.operands)
            case "unless it fails", (value, *_):
                return self.read(value)
            case "?", (condition, *branches):
                negate = _is_off(branches[0]) and not _is_off(branches[-1])
                return self.deciding(condition, negate=negate) | self._all(branches)
            case "!" | "==", operands:
                return self.deciding(*operands, negate=made.operation == "!" or any(map(_is_off, operands)))
        return self._of_collection(made.operation, made.operands)

    def _of_collection(self, operation: str, operands: Sequence[Value]) -> Dependencies:
        match operation, operands:
            case "instances", (instance, _):
                return _nested(EACH, self.read(instance))
            case "filter", (collection, kept):
                return self.read(collection) | self.deciding(kept)
            case "for", (collection, kept, _, value, _):
                return _nested(EACH, self.read(value)) | self.deciding(collection, kept)
            case "for", (turns, _):
                return _joined(
                    _nested(step_for(key.data), self.read(value)) | self.deciding(kept)
                    for kept, key, value in (turn.children for turn in turns.children)
                )
            case "{}", (named, *pairs):
                return self.read(named) | _nested(EACH, self._all(pairs[1::2]))
        return self._of_call(operation, operands)

    def _of_call(self, name: str, arguments: Sequence[Value]) -> Dependencies:
        if name in _TESTS:
            return self.deciding(*arguments)
        found = self._all(arguments)
        if name.endswith("..."):
            name, found = (
                name.removesuffix("..."),
                self._all(arguments[:-1]) | _selected(self.read(arguments[-1]), EACH),
            )
        if name == "flatten":
            return frozenset(each._replace(at=_flat(each.at)) for each in found)
        if name in _PASSING_ON:
            return found
        role: DependencyRole = "computed" if name in ("+", "-", "*", "/", "%") else "value"
        return frozenset(each._replace(role=role) if each.role in ("whole", "value") else each for each in found)

    def _part(self, collection: Value, key: Value) -> Dependencies:
        instances = collection.term.operands[0].term if collection.term and collection.term.operation == "[]" else None
        module = instances.element.term if instances and instances.element else None
        if module and module.attributes and isinstance(key.data, str):
            # One output of `module.x[0]` alone, since the others may well depend on what is being read.
            return self.read(module.attributes(key.data))
        return _selected(self.read(collection), step_for(key.data))

    def _note_fallback(self, value: Value, others: Sequence[Value]) -> None:
        last = others[-1] if others else value
        while last.term and last.term.operation == "or else":
            last = last.term.operands[-1]
        for dependency in self.read(value):
            if dependency.role == "whole" and not dependency.at:
                self.fallbacks[dependency.source].append(plain(last))


def labelled(entries: dict[str, Value], value: Dependencies) -> Dependencies:
    """With the `"X"` of `{ name = "X", value = ... }`."""
    name = entries.get("name") or entries.get("key")
    if name and isinstance(name.data, str) and "value" in entries:
        return frozenset(dependency._replace(label=name.data) for dependency in value)
    return value


def _joined(values: Iterable[Dependencies]) -> Dependencies:
    found = NOTHING.union(*values)
    # Locals that each nest the one before twice would grow without bound.
    return (
        found if len(found) <= _MOST_DEPENDENCIES else frozenset(Dependency(one.source, (), "value") for one in found)
    )


def _nested(step: str, value: Dependencies) -> Dependencies:
    return frozenset(Dependency(path, (step, *at)[:_DEEPEST], role, label) for path, at, role, label in value)


def _selected(value: Dependencies, step: str) -> Dependencies:
    found = []
    for path, at, role, label in value:
        if not at:
            found.append(Dependency((*path, step)[:_DEEPEST] if role == "whole" else path, (), role, label))
        elif step == at[0] or EACH in (step, at[0]):
            found.append(Dependency(path, at[1:], role, at[0] if step == EACH != at[0] else label))
    return frozenset(found)


def _element_of(collection: Dependencies) -> Dependencies:
    """What decides whether there are elements is no part of them."""
    return _selected(frozenset(each for each in collection if each.at or not each.decides), EACH)


def _flat(at: KeyPath) -> KeyPath:
    return _flat(at[1:]) if at[:2] == (EACH, EACH) else at


def _is_off(value: Value) -> bool:
    return not value.term and not value.data
