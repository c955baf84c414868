"""Finds the expression that a value is written as, since what is not known can only be compared as it is written."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from bot.terraform.evaluator.values import Path, Value
from bot.terraform.hcl.syntax import Expression, ListExpr, Literal, ObjectExpr, Traversal, unwrap, walk

Evaluate = Callable[[Expression], Iterator[Value]]
"""Gives the value in each instance of a call, of which there is at least one."""

_Index = dict[tuple[bytes, str | None], Expression]
"""By the digest of its value in the first instance, both with the key that it is written under and with none."""

_MOST_LOCALS = 200
"""That are searched for one expression, the nearest first."""


class Spellings:
    def __init__(self, evaluate: Evaluate, locals: Mapping[str, Expression]) -> None:
        self._evaluate = evaluate
        self._locals = locals
        self._indexes: dict[int, tuple[_Index, list[Expression]]] = {}
        """By identity, since hashing an expression reads all of it. The caller keeps each one alive."""

    def of(self, values: Sequence[Value], whole: Expression, path: Path = ()) -> Expression | None:
        """What gives these values in every instance, among the entries of `whole` and of the locals behind it.

        The values lie at `path` in those of `whole`. An entry with the same key is preferred.
        """
        whole = unwrap(whole)
        if not _local_in(whole) and self._gives(whole, values):
            return whole
        indexes = self._behind(whole)
        steps = path or (whole.steps[1:] if isinstance(whole, Traversal) else ())
        for name in [*(step for step in steps[-1:] if isinstance(step, str)), None]:
            found = filter(None, (index.get((values[0].digest, name)) for index in indexes))
            for expression in sorted(found, key=_is_literal):
                if self._gives(expression, values):
                    return expression
        return None

    def _gives(self, expression: Expression, values: Sequence[Value]) -> bool:
        return all(one.digest == other.digest for one, other in zip(self._evaluate(expression), values, strict=True))

    def _behind(self, whole: Expression) -> list[_Index]:
        reached, indexes = [whole], []
        seen = {id(whole)}
        for expression in reached:
            index, locals = self._index(expression)
            indexes.append(index)
            reached += [each for each in locals if id(each) not in seen][: _MOST_LOCALS - len(reached)]
            seen.update(map(id, reached[len(seen) :]))
        return indexes

    def _index(self, whole: Expression) -> tuple[_Index, list[Expression]]:
        """With the locals that it refers to."""
        if id(whole) not in self._indexes:
            index: _Index = {}
            # A null may be a variable's default, which says less than the literal does.
            for key, part in sorted(_entries(whole), key=lambda entry: _is_literal(entry[1])):
                if not _local_in(part):
                    digest = next(self._evaluate(part)).digest
                    index.setdefault((digest, key), part)
                    index.setdefault((digest, None), part)
            names = dict.fromkeys(map(_local_in, walk(whole)))
            self._indexes[id(whole)] = index, [self._locals[name] for name in names if name in self._locals]
        return self._indexes[id(whole)]


def _entries(whole: Expression) -> Iterator[tuple[str | None, Expression]]:
    yield None, unwrap(whole)
    for part in walk(whole):
        if isinstance(part, ObjectExpr):
            yield from ((item.name, unwrap(item.value)) for item in part.items)
        elif isinstance(part, ListExpr):
            yield from ((None, unwrap(item)) for item in part.items)


def _local_in(expression: Expression) -> str:
    """The name of the local that it is, or is a part of. Empty for any other expression."""
    match expression:
        case Traversal(root="local", steps=(str(name), *_)):
            return name
    return ""


def _is_literal(expression: Expression) -> bool:
    return isinstance(expression, Literal)
