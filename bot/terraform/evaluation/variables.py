"""The values of a module's variables and locals, and what `.tfvars` files give to a root module."""

from collections.abc import Callable, Sequence

from bot.basics.errors import InputError
from bot.terraform.address import Key
from bot.terraform.evaluation.data_files import FILE_FUNCTIONS, absolute, call_on_file, paths_named
from bot.terraform.evaluation.expressions import Definition, Scope, evaluate
from bot.terraform.evaluation.values import UNKNOWN, Value, agreed, as_bool, as_list, as_number, as_set, as_text
from bot.terraform.files import Files
from bot.terraform.hcl.syntax import Expression, FunctionCall, ObjectExpr, Traversal
from bot.terraform.module import Module, Variable
from bot.terraform.paths import is_automatic_variable_file, name_of

Given = Callable[[Variable], Sequence[Value]]
"""Every value that a variable may have been given."""

_MAX_COUNT = 10_000
_PRIMITIVES: dict[str, Callable[[Value], Value]] = {"string": as_text, "bool": as_bool, "number": as_number}


class ModuleScope(Scope):
    def __init__(self, module: Module, given: Given, workspace: Value = UNKNOWN, files: Files | None = None) -> None:
        self._files = files
        self._module = module
        self._given = given
        self.workspace = workspace
        self._values: dict[tuple[str, str], Value] = {}

    def lookup(self, root: str, name: str) -> Value:
        if (root, name) not in self._values:
            # A value that depends on itself finds this and stays unknown.
            self._values[root, name] = UNKNOWN
            self._values[root, name] = self._work_out(root, name)
        return self._values[root, name]

    def call(self, name: str, arguments: list[Value]) -> Value:
        if self._files and name in FILE_FUNCTIONS and len(arguments) == 1:
            return call_on_file(name, self._files, paths_named(arguments[0], [self._module.directory]))
        return super().call(name, arguments)

    def definition(self, root: str, steps: tuple[str, ...]) -> Definition | None:
        found = self._module.locals.get(steps[0]) if root == "local" and steps else None
        return Definition(found, self, {}, steps[1:]) if found else None

    def _work_out(self, root: str, name: str) -> Value:
        if root == "var" and name in self._module.variables:
            variable = self._module.variables[name]
            return agreed(_accept(variable, value) for value in self._given(variable))
        if root == "local" and name in self._module.locals:
            return evaluate(self._module.locals[name], self)
        if root == "path" and self._files:
            return absolute(self._module.directory)
        return self.workspace if root in ("terraform", "tofu") and name == "workspace" else UNKNOWN


def repeats(count: Expression | None, for_each: Expression | None, scope: Scope) -> dict[Key, dict[str, Value]] | None:
    """Each key of a resource or a call, with the `count` or `each` that goes with it. None if they are not known."""
    if count:
        number = as_number(evaluate(count, scope))
        if number is UNKNOWN or as_text(number) is UNKNOWN or not 0 <= number <= _MAX_COUNT:
            return None
        return {index: {"count": {"index": index}} for index in range(int(number))}
    if not for_each:
        return {None: {}}
    collection = evaluate(for_each, scope)
    if isinstance(collection, frozenset):
        collection = {key: key for key in collection}
    if not isinstance(collection, dict):
        return None
    return {key: {"each": {"key": key, "value": collection[key]}} for key in sorted(collection)}


def default_of(variable: Variable) -> Value:
    return evaluate(variable.default) if variable.default else UNKNOWN


def _accept(variable: Variable, value: Value) -> Value:
    return _convert(default_of(variable) if value is None and not variable.nullable else value, variable.type)


def _convert(value: Value, to: Expression | None) -> Value:
    """What a type constraint does: converts primitives and sets, and fills in optional attributes."""
    if value is None or to is None:
        return value
    match to:
        case Traversal(root=str(name)):
            return _PRIMITIVES[name](value) if name in _PRIMITIVES else value
        case FunctionCall(name="optional", arguments=(inner, *_)):
            return _convert(value, inner)
        case FunctionCall(name="list" | "set" as kind, arguments=(inner,)) if (items := as_list(value)) is not UNKNOWN:
            converted = [_convert(item, inner) for item in items]
            return as_set(converted) if kind == "set" else converted
        case FunctionCall(name="map", arguments=(inner,)) if isinstance(value, dict):
            return {key: _convert(item, inner) for key, item in value.items()}
        case FunctionCall(name="object", arguments=(ObjectExpr(items=fields),)) if isinstance(value, dict):
            return {each.name: _attribute(value.get(each.name), each.value) for each in fields if each.name}
    return UNKNOWN


def _attribute(value: Value, to: Expression) -> Value:
    match to:
        case FunctionCall(name="optional", arguments=(_, default)) if value is None:
            value = evaluate(default)
    return _convert(value, to)


def automatic_files(files: Files, directory: str) -> list[str]:
    """The files that Terraform reads unasked. A later one wins."""
    found = filter(is_automatic_variable_file, files.by_directory.get(directory, ()))
    return sorted(found, key=lambda path: (name_of(path) not in ("terraform.tfvars", "terraform.tfvars.json"), path))


def given_by_files(
    files: Files, passed: Sequence[str], perhaps_passed: Sequence[str] = (), otherwise: Given | None = None
) -> Given:
    """A variable that no passed file sets gets its value from `otherwise`, or else its default."""

    def given(variable: Variable) -> list[Value]:
        certain = _values(files, passed, variable.name)[-1:]
        fallback = otherwise(variable) if otherwise else [default_of(variable)]
        return [*(certain or fallback), *_values(files, perhaps_passed, variable.name)]

    return given


def _values(files: Files, paths: Sequence[str], name: str) -> list[Value]:
    """A file that is missing or unreadable, as a generated or encrypted one is, may say anything."""
    values: list[Value] = []
    for path in paths:
        try:
            if path not in files.tree.files:
                values.append(UNKNOWN)
            elif expression := files.document(path).body.get(name):
                values.append(evaluate(expression))
        except InputError:
            values.append(UNKNOWN)
    return values
