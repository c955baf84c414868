"""What the text of a module shows, though no value of today does."""

from collections import defaultdict
from collections.abc import Iterator

from bot.terraform.configuration import Configuration
from bot.terraform.hcl.syntax import (
    Expression,
    FunctionCall,
    ListExpr,
    Literal,
    ObjectExpr,
    Operation,
    Traversal,
    expressions_in,
    unwrap,
    walk,
)
from bot.terraform.module import Module, ModuleCall


def words_by_input(config: Configuration, directory: str) -> dict[str, list[str]]:
    """The strings that the module compares each input with, or looks it up among."""
    module, found = config.module(directory), defaultdict[str, dict[str, None]](dict)
    written = (one for file in module.files for one in expressions_in(config.document(file).body))
    for subject, among in (pair for one in written for part in walk(one) for pair in _comparisons(part)):
        if name := _input_in(subject):
            found[name] |= dict.fromkeys(_words_in(among, module))
    return {name: list(own) for name, own in found.items()}


def _comparisons(part: Expression) -> Iterator[tuple[Expression, Expression]]:
    match part:
        case Operation(operator="==" | "!=", operands=(left, right)):
            yield from ((left, right), (right, left))
        case FunctionCall(name="contains" | "lookup", arguments=(among, subject, *_)):
            yield subject, among
        case Traversal(root=Expression() as among, steps=(Expression() as subject, *_)):
            yield subject, among
        case Traversal(root="local", steps=(str(), Expression() as subject, *_)):
            yield subject, part


def _input_in(expression: Expression) -> str | None:
    match unwrap(expression):
        case Traversal(root="var", steps=(str() as name,)):
            return name
    return None


def _words_in(among: Expression, module: Module) -> Iterator[str]:
    among = unwrap(among)
    if isinstance(among, Traversal) and among.root == "local":
        among = module.locals.get(str(among.steps[0]), among)
    keys = [item.key for item in among.items] if isinstance(among, ObjectExpr) else [among]
    for one in among.items if isinstance(among, ListExpr) else keys:
        if isinstance(one, Literal) and isinstance(one.value, str) and one.value:
            yield one.value


def keys_behind(module: Module, call: ModuleCall, name: str) -> set[str]:
    """Those of every object that the input may be made of: in locals, and in variables' types and defaults."""
    keys: set[str] = set()
    waiting, seen = [call.input(name)], set()
    for part in (part for expression in waiting if expression for part in walk(expression)):
        if isinstance(part, ObjectExpr):
            keys.update(item.name for item in part.items if item.name)
        elif isinstance(part, Traversal) and part.steps and (place := (part.root, part.steps[0])) not in seen:
            seen.add(place)
            variable = module.variables.get(str(place[1])) if part.root == "var" else None
            waiting += [variable.type, variable.default] if variable else []
            waiting += [module.locals.get(str(place[1]))] if part.root == "local" else []
            waiting += [call.for_each] if part.root == "each" else []
    return keys
