"""Evaluates the body of a block: its `count` or `for_each`, its arguments, and its nested and dynamic blocks."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Final, Literal

from msgspec import Struct

from bot.terraform.address import Key
from bot.terraform.evaluator.expressions import Names, Scope, entries, evaluate
from bot.terraform.evaluator.operators import required
from bot.terraform.evaluator.terms import element_of, keys_of, term
from bot.terraform.evaluator.values import (
    NULL,
    NUMBER,
    OBJECT,
    EvaluationError,
    NotEvaluatedError,
    Type,
    Value,
    known,
)
from bot.terraform.hcl.syntax import Block, Body, Expression, Traversal, walk

ANY_KEY: Final = "\0any"
"""The key of the instance that stands in for all those of an unknown `for_each`."""
REPEATS: Final = ""
"""The attribute that says how often a dynamic block's stand-in is there."""
BLOCKS: Final = Type("tuple")
"""The type of nested blocks, told from a tuple's by `is`."""
NOT_EVALUATED: Final = "not evaluated"
META_ARGUMENTS = ("count", "for_each", "provider", "depends_on", "lifecycle", "provisioner", "connection")

_MOST_INSTANCES = 10_000


class Context(Struct, frozen=True):
    """Where expressions are written."""

    scope: Scope
    names: Names
    file: str
    errors: set[str] | None = None
    """Gets each expression that Terraform would fail on."""

    def value(self, expression: Expression) -> Value:
        """What cannot be evaluated is a term over its text and all that it reads, so that no change to it is missed."""
        try:
            return evaluate(expression, self.scope, self.names, self.file)
        except (EvaluationError, NotEvaluatedError) as error:
            if isinstance(error, EvaluationError):
                self.note_error(expression)
            return term(NOT_EVALUATED, "".join(expression.text.split()), *self._read_by(expression), text=NOT_EVALUATED)

    def note_error(self, expression: Expression) -> None:
        if self.errors is not None:
            self.errors.add(" ".join(expression.text.split()))

    def with_names(self, names: Names) -> "Context":
        return Context(self.scope, {**self.names, **names}, self.file, self.errors)

    def _read_by(self, expression: Expression) -> Iterator[Value]:
        for part in walk(expression):
            if isinstance(part, Traversal) and isinstance(part.root, str):
                for length in range(len(part.steps), -1, -1):
                    with suppress(EvaluationError, NotEvaluatedError):
                        start = Traversal(part.span, part.line, "", part.root, part.steps[:length])
                        yield evaluate(start, self.scope, self.names)
                        break


class Repetition(Struct, frozen=True):
    """The instances of a resource or a call."""

    kind: Literal["count", "for_each"] | None
    names: dict[Key, Names]
    """Each key, with the `count` or `each` that goes with it."""
    value: Value = NULL
    unknown: bytes = b""
    """Where one instance stands in for any number: equal for two that have the same keys."""

    def with_a_stand_in(self) -> "Repetition":
        """For one that has no instance."""
        if self.kind == "count":
            return Repetition("count", {0: {"count": known({"index": 0})}})
        return Repetition("for_each", {ANY_KEY: {"each": _each(*element_of(term("for_each")))}})

    def collected(self, instances: Mapping[Key, Value]) -> Value:
        """What a reference to the whole resource or call gives."""
        if self.unknown:
            (only,) = instances.values()
            return term("instances", only, self.unknown.hex(), is_set=True, element=only, keys=self.unknown)
        whole = known(
            instances[None] if self.kind is None else [*instances.values()] if self.kind == "count" else instances
        )
        return whole if self.kind is None else whole.chosen_by(self.value)


def repetition(count: Expression | None, for_each: Expression | None, context: Context) -> Repetition:
    if count:
        value = context.value(count)
        with suppress(EvaluationError):
            if isinstance(number := required(value, NUMBER).data, int) and 0 <= number <= _MOST_INSTANCES:
                return Repetition("count", {at: {"count": known({"index": at})} for at in range(number)}, value)
        if not value.term and not isinstance(value.data, int):
            context.note_error(count)
        index = term("count.index", type=NUMBER, is_set=True)
        return Repetition("count", {0: {"count": known({"index": index})}}, value, value.digest)
    if not for_each:
        return Repetition(None, {None: {}})
    value = context.value(for_each)
    if isinstance(value.data, dict) or (value.is_known and value.type.kind == "set"):
        keyed: dict[Key, Names] = {str(key.data): {"each": _each(key, one)} for key, one in entries(value)}
        return Repetition("for_each", keyed, known([key for key, _ in entries(value)]).within(value))
    if not value.term and value.type.kind != "set":
        context.note_error(for_each)
    whole = value if value.term else term("for_each", value)
    return Repetition("for_each", {ANY_KEY: {"each": _each(*element_of(whole))}}, value, keys_of(whole))


def _each(key: Value, value: Value) -> Value:
    return known({"key": key, "value": value})


def arguments(body: Body, context: Context, but: Collection[str] = ()) -> dict[str, Value]:
    found = {one.name: context.value(one.value) for one in body.attributes if one.name not in but}
    blocks: dict[str, list[Value]] = defaultdict(list)
    for block in body.blocks:
        if block.type == "dynamic" and block.labels:
            blocks[block.labels[0]] += _generated(block, context)
        elif block.type not in but:
            blocks[block.type].append(Value(arguments(block.body, context), OBJECT))
    return found | {name: Value(tuple(own), BLOCKS) for name, own in blocks.items() if own}


def _generated(dynamic: Block, context: Context) -> Iterator[Value]:
    written, iterator = dynamic.body.get("for_each"), dynamic.body.get("iterator")
    name = iterator.text if iterator else dynamic.labels[0]
    collection = context.value(written) if written else NULL
    if written and not collection.term and not isinstance(collection.data, tuple | dict):
        context.note_error(written)
    for content in dynamic.body.blocks_of("content"):
        if isinstance(collection.data, tuple | dict):
            for key, element in entries(collection):
                own = arguments(content.body, context.with_names({name: _each(key, element)}))
                yield Value(own, OBJECT, choices=collection.choices | element.choices)
        elif collection.term:
            own = arguments(content.body, context.with_names({name: _each(*element_of(collection))}))
            repeats = term("keys", keys_of(collection).hex(), is_new=collection.term.is_new, operands=(collection,))
            yield Value(own | {REPEATS: repeats.chosen_by(collection)}, OBJECT)
