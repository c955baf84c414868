"""Outputs that are read through a loop's variable, `each.value`, a local, or a local module's input or output."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bot.terraform.configuration import Configuration
from bot.terraform.hcl.parsing import parse
from bot.terraform.hcl.syntax import (
    Block,
    Body,
    Expression,
    ForExpr,
    FunctionCall,
    ListExpr,
    Literal,
    ObjectExpr,
    Operation,
    Traversal,
    children,
    unwrap,
)
from bot.terraform.hcl.tokens import Token, tokenize, with_depth
from bot.terraform.module import ModuleCall

_EACH = "*"
_DEEPEST = 8
"""Of the steps to an instance, since locals may refer to each other in a circle."""
_KEEPING = ("values", "tolist", "toset", "tomap", "reverse", "slice", "distinct", "sensitive", "nonsensitive")
_JOINING = ("try", "coalesce", "coalescelist", "concat", "merge")
_ONLY_COUNTING = ("keys", "length", "can")


class _Way(NamedTuple):
    """From a value to an instance of the call inside it."""

    steps: tuple[str, ...]
    is_sure: bool = True
    """False if something else may stand there too, as in a `merge` of two calls."""


_Ways = frozenset[_Way]
Names = Mapping[tuple[str, ...], _Ways]
"""By the start of a reference, such as `local.queues`."""
_NONE: _Ways = frozenset()


class Read(NamedTuple):
    start: int
    """Of the reference that ends in the output's name."""
    name: Token
    """A `name` after a dot, or the `text` of a string."""
    is_sure: bool


def names_of_call(config: Configuration, call: ModuleCall) -> Mapping[str, Names]:
    """By directory, the names that hold its instances: in its own module, and in the local ones that it reaches."""
    found: dict[str, dict[tuple[str, ...], _Ways]] = {}
    waiting = [_of_call(call, frozenset({_Way(())}))]
    while waiting:
        directory, name, ways = waiting.pop()
        names = found.setdefault(directory, {})
        if not ways <= names.get(name, _NONE):
            names[name] = names.get(name, _NONE) | ways
            waiting += _handed_on(config.leniently, directory, names)
    return found


_Named = tuple[str, tuple[str, ...], _Ways]
"""A directory, and a name there."""


def _of_call(call: ModuleCall, ways: _Ways) -> _Named:
    return call.directory, ("module", call.label), _inside(_EACH, ways) if call.count or call.for_each else ways


def _handed_on(config: Configuration, directory: str, names: Names) -> Iterator[_Named]:
    module, reader = config.module(directory), _Reader()
    blocks = (
        block for path in module.files if not path.endswith(".json") for block in config.document(path).body.blocks
    )
    for block in blocks:
        own = reader.names_in(block, names)
        for one in block.body.attributes:
            if not (ways := reader.ways(one.value, own)):
                continue
            match block.type, block.labels:
                case "locals", _:
                    yield directory, ("local", one.name), ways
                case "output", (label,) if one.name == "value":
                    yield from (_of_call(each, _inside(label, ways)) for each in _callers(config, directory))
                case "module", (label,) if (call := module.call(label)) and (inner := call.local_directory):
                    if variable := config.module(inner).variables.get(one.name):
                        # A `type` may name the output too, and another caller may pass something else.
                        is_typed = variable.type is not None and "object" in variable.type.text
                        is_sure = not is_typed and len(_callers(config, inner)) == 1
                        yield inner, ("var", one.name), ways if is_sure else _unsure(ways)


def _callers(config: Configuration, directory: str) -> list[ModuleCall]:
    calls = (call for each in config.directories for call in config.module(each).calls)
    return [call for call in calls if call.local_directory == directory]


def reads_in(text: str, names: Names) -> list[Read]:
    return list(_read(text, names).reads)


def passes_on(text: str, names: Names) -> bool:
    """Whether an instance goes as a whole to where it cannot be followed."""
    return _read(text, names).passes_on


def _read(text: str, names: Names) -> "_Reader":
    reader = _Reader(text.encode())
    if any(name in text for _, name in names):
        reader.body(parse(text).body, names)
    return reader


@dataclass
class _Reader:
    source: bytes = b""
    reads: list[Read] = field(default_factory=list)
    passes_on: bool = False

    def body(self, body: Body, names: Names) -> None:
        for block in (block for block in body.blocks if block.type not in ("moved", "removed")):
            own = self.names_in(block, names)
            source = block.body.get("source") if block.type == "module" else None
            is_followed = block.type == "locals" or bool(source and source.text.startswith(('"./', '"../')))
            for one in (one for one in block.body.attributes if one.name not in ("for_each", "depends_on")):
                ways = self.ways(one.value, own)
                self.passes_on |= bool(ways) and not is_followed
            self.body(block.body, own)

    def names_in(self, block: Block, names: Names) -> Names:
        if (collection := block.body.get("for_each")) is None:
            return names
        iterator = block.body.get("iterator")
        name = "each" if block.type != "dynamic" else iterator.text if iterator else "".join(block.labels)
        return {**names, (name, "value"): self._each_of(self.ways(collection, names))}

    def _each_of(self, ways: _Ways) -> _Ways:
        self.passes_on |= any(not way.steps for way in ways)  # A loop over the outputs themselves.
        return _elements(ways)

    def ways(self, expression: Expression, names: Names) -> _Ways:
        match expression := unwrap(expression):
            case Traversal():
                return self._traversal(expression, names)
            case FunctionCall(arguments=(_, *_)):
                return self._function(expression, names)
            case ForExpr():
                elements = self._each_of(self.ways(expression.collection, names))
                own = {**names, (expression.names[0],): _NONE, (expression.names[-1],): elements}
                for part in filter(None, (expression.key, expression.condition)):
                    self.ways(part, own)
                inner = _inside(_EACH, self.ways(expression.value, own))
                return _inside(_EACH, inner) if expression.groups else inner
            case ListExpr(items=items):
                return _inside(_EACH, self._any_of(items, names))
            case ObjectExpr(items=pairs):
                for pair in pairs:
                    self.ways(pair.key, names)
                found = [(pair.name, self.ways(pair.value, names)) for pair in pairs]
                return _NONE.union(*(_inside(key or _EACH, own if key else _unsure(own)) for key, own in found))
            case Operation(operator="?", operands=(condition, *branches)):
                self.ways(condition, names)
                return self._any_of(branches, names)
        is_passed = any([self.ways(child, names) for child in children(expression)])  # noqa: C419 - each is read
        self.passes_on |= is_passed and not isinstance(expression, Operation)
        return _NONE

    def _any_of(self, choices: Sequence[Expression], names: Names) -> _Ways:
        found = [self.ways(one, names) for one in choices if not _is_empty(one)]
        return _NONE.union(*found) if all(found) else _unsure(_NONE.union(*found))

    def _function(self, call: FunctionCall, names: Names) -> _Ways:
        if call.name in _JOINING:
            joined = self._any_of(call.arguments, names)
            return _elements(joined) if call.expands else joined
        first, *others = [self.ways(one, names) for one in call.arguments]
        if call.name == "lookup" and others:
            found = self._step(first, call.arguments[1], call, ())
            return found if all(map(_is_empty, call.arguments[2:])) else _unsure(found.union(*others))
        if call.name in ("one", "element"):
            return _elements(first)
        if call.name == "flatten":
            return frozenset(map(_flattened, first))
        if call.name in _KEEPING:
            return _inside(_EACH, self._each_of(first)) if call.name == "values" else first
        self.passes_on |= call.name not in _ONLY_COUNTING and any((first, *others))
        return _NONE

    def _traversal(self, whole: Traversal, names: Names) -> _Ways:
        root, steps = whole.root, whole.steps
        for index in (step for step in steps if isinstance(step, Expression)):
            self.ways(index, names)
        if isinstance(root, Expression):
            ways = self.ways(root, names)
        elif (root,) in names or not steps or not isinstance(steps[0], str):
            ways = names.get((root,), _NONE)
        else:
            ways, steps = names.get((root, steps[0]), _NONE), steps[1:]
        for at, step in enumerate(steps):
            if step == _EACH:  # A splat makes a list of what is no list.
                ways = frozenset(way._replace(steps=way.steps[way.steps[:1] == (_EACH,) :]) for way in ways)
            else:
                ways = self._step(ways, step, whole, steps[at + 1 :])
        for _ in range(steps.count(_EACH)):
            ways = _inside(_EACH, ways)
        return ways

    def _step(self, ways: _Ways, step: str | Expression, whole: Expression, later: Sequence[str | Expression]) -> _Ways:
        key = step if isinstance(step, str) else step.value if isinstance(step, Literal) else None
        if arrived := [way for way in ways if not way.steps]:
            name = self._name(step, whole, later) if isinstance(key, str) else None
            self.passes_on |= name is None
            self.reads += [Read(self._place(whole), name, all(way.is_sure for way in arrived))] if name else []
        return _elements(way for way in ways if key is None or way.steps[:1] == (_EACH,)) | {
            way._replace(steps=way.steps[1:]) for way in ways if way.steps[:1] == (key,)
        }

    def _name(self, step: str | Expression, whole: Expression, later: Sequence[str | Expression]) -> Token | None:
        if isinstance(step, Expression):
            return Token("text", step.text[1:-1], self._place(step) + 1)
        own = [token for token, depth in with_depth(tokenize(whole.text)) if not depth and token.text == step]
        token = next(iter(own[::-1][later.count(step) :]), None)
        return token and token._replace(start=token.start + self._place(whole))

    def _place(self, expression: Expression) -> int:
        return len(self.source[: expression.span.start].decode())


def _inside(step: str, ways: _Ways) -> _Ways:
    return frozenset(way._replace(steps=(step, *way.steps)) for way in ways if len(way.steps) < _DEEPEST)


def _elements(ways: Iterable[_Way]) -> _Ways:
    """An object's other attributes are something else."""
    return frozenset(_Way(way.steps[1:], way.is_sure and way.steps[0] == _EACH) for way in ways if way.steps)


def _unsure(ways: _Ways) -> _Ways:
    return frozenset(way._replace(is_sure=False) for way in ways)


def _flattened(way: _Way) -> _Way:
    return _flattened(way._replace(steps=way.steps[1:])) if way.steps[:2] == (_EACH, _EACH) else way


def _is_empty(expression: Expression) -> bool:
    return expression.text == "null" or (isinstance(expression, ListExpr | ObjectExpr) and not expression.items)
