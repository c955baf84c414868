"""The values of a module's variables and locals, and the files that its functions read."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from bot.terraform.address import Key
from bot.terraform.evaluator.constraints import read_type
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.data_files import FILE_FUNCTIONS, absolute, call_on_file, file_set, paths_named
from bot.terraform.evaluator.expressions import Budget, Names, Scope, evaluate
from bot.terraform.evaluator.lenient import FAILURES, LenientScope
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import (
    NUMBER,
    OBJECT,
    SENSITIVE,
    STRING,
    EvaluationError,
    NotEvaluatedError,
    Value,
    known,
)
from bot.terraform.evaluator.variable_files import automatic_files, last_value_in
from bot.terraform.files import Files
from bot.terraform.hcl.syntax import Expression
from bot.terraform.module import Module, Variable
from bot.terraform.paths import TOP, is_within

T = TypeVar("T")

_PACKAGE = "/\0package"
"""Stands for the top of a fetched module's files in an absolute path."""
_MAX_COUNT = 10_000


class Memo:
    """Works each thing out once, an error too, and notices one that depends on itself."""

    def __init__(self) -> None:
        self._found: dict[Hashable, object] = {}

    def get(self, key: Hashable, work_out: Callable[[], T]) -> T:
        if key not in self._found:
            self._found[key] = NotEvaluatedError("a value depends on itself")
            try:
                self._found[key] = work_out()
            except (EvaluationError, NotEvaluatedError) as error:
                self._found[key] = error
            except RecursionError:
                del self._found[key]
                raise
        found = self._found[key]
        if isinstance(found, Exception):
            raise found.with_traceback(None)
        return found  # type: ignore[return-value]


class ModuleScope(Scope):
    """On its own it knows no resource, and a variable is given nothing."""

    def __init__(self, module: Module, files: Files, budget: Budget | None = None) -> None:
        super().__init__(budget)
        self.module = module
        self.files = files
        self.memo = Memo()

    @property
    def root_scope(self) -> "ModuleScope":
        """That of the root module, from whose directory a relative path starts."""
        return self

    def evaluate(self, expression: Expression, names: Names | None = None, file: str = "") -> Value:
        return evaluate(expression, self, names, file)

    def given(self, variable: Variable) -> Value | None:
        return None

    def place_of(self, file: str) -> str:
        """What the literals of a file remember as theirs."""
        return file

    def lookup(self, root: str, name: str) -> Value:
        if root == "var" and name in self.module.variables:
            return self.memo.get((root, name), lambda: self.variable(self.module.variables[name]))
        if root == "local" and name in self.module.locals:
            file = self.place_of(self.module.files_of_locals[name])
            return self.memo.get((root, name), lambda: self.evaluate(self.module.locals[name], file=file))
        if root == "path" and name in ("root", "cwd"):
            return known(absolute(self.root_scope.module.directory))
        if (root, name) == ("path", "module"):
            path = absolute(self.module.directory)
            return known(path if self.files is self.root_scope.files else path.replace(TOP, _PACKAGE))
        return super().lookup(root, name)

    def variable(self, variable: Variable) -> Value:
        return self.accept(variable, self.given(variable))

    def accept(self, variable: Variable, value: Value | None) -> Value:
        """What the variable is worth when it is given this."""
        if value is None or (value.data is None and not variable.nullable):
            value = self.default(variable)
        return convert(value, read_type(variable.type)).traced(frozenset([SENSITIVE] * variable.sensitive))

    def default(self, variable: Variable) -> Value:
        if variable.default is None:
            return super().lookup("var", variable.name)
        return evaluate(variable.default, Scope(self.budget), file=self.place_of(variable.file))

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        if name == "fileset" and len(arguments) == 2:
            return file_set(arguments[0], arguments[1], *self._located(arguments[0]))
        if name not in FILE_FUNCTIONS or len(arguments) != 1:
            return super().call(name, arguments)
        try:
            return self._read(name, arguments[0])
        except EvaluationError:
            return term(name, *arguments, type=STRING, may_fail=True)  # A pipeline may write it before the plan.

    def hashes_under(self, path: Value) -> Value:
        """Those of a file, or of the files in a folder. It reads none."""
        files, places = self._located(path)
        hashes = files.tree.files
        found = ((one, place) for place in places for one in hashes if is_within(one, place))
        return known({one.removeprefix(place): hashes[one] for one, place in found})

    def _read(self, name: str, path: Value) -> Value:
        return call_on_file(name, path, *self._located(path))

    def _located(self, path: Value) -> tuple[Files, list[str]]:
        written, owner = path.data, self.root_scope
        if isinstance(written, str) and written.startswith(_PACKAGE):
            written, owner = written.replace(_PACKAGE, TOP, 1), self
        return owner.files, paths_named(written, [owner.module.directory])


class LenientModuleScope(LenientScope, ModuleScope):
    """A variable or a local that fails is a term. It reads no file, since it does not know where Terraform runs."""

    def __init__(self, module: Module, files: Files) -> None:
        ModuleScope.__init__(self, module, files)
        LenientScope.__init__(self)

    def place_of(self, file: str) -> str:
        return ""

    def lookup(self, root: str, name: str) -> Value:
        return Scope.lookup(self, root, name) if root == "path" else super().lookup(root, name)

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        return Scope.call(self, name, arguments)

    def default(self, variable: Variable) -> Value:
        return LenientScope().evaluate(variable.default) if variable.default else super().default(variable)

    def accept(self, variable: Variable, value: Value | None) -> Value:
        try:
            return super().accept(variable, value)
        except FAILURES:
            return term("failed", value or self.default(variable), may_fail=True)

    def repeats(self, count: Expression | None, for_each: Expression | None) -> dict[Key, Names] | None:
        """Each key of a resource or a call, with the `count` or `each` that goes with it. None if not known."""
        if count:
            try:
                number = convert(self.evaluate(count), NUMBER).data
            except FAILURES:
                return None
            if not isinstance(number, int) or not 0 <= number <= _MAX_COUNT:
                return None
            return {index: {"count": Value({"index": Value(index, NUMBER)}, OBJECT)} for index in range(number)}
        if not for_each:
            return {None: {}}
        collection = self.evaluate(for_each)
        elements = collection.data
        if isinstance(elements, tuple) and collection.type.kind == "set":
            keyed = {element.data: element for element in elements if isinstance(element.data, str)}
            elements = keyed if len(keyed) == len(elements) else None
        if not isinstance(elements, dict):
            return None
        return {key: {"each": known({"key": key, "value": elements[key]})} for key in sorted(elements)}


class DirectoryScope(LenientModuleScope):
    """A module as Terraform would run it in its own directory, with the files that are there."""

    def __init__(self, module: Module, files: Files, variable_file: str | None = None) -> None:
        super().__init__(module, files)
        self._passed = [*automatic_files(files, module.directory), *filter(None, [variable_file])]

    def given(self, variable: Variable) -> Value | None:
        return last_value_in(self.files, self._passed, variable.name)

    def lookup(self, root: str, name: str) -> Value:
        return ModuleScope.lookup(self, root, name)

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        is_read = name in FILE_FUNCTIONS and len(arguments) == 1
        return self._read(name, arguments[0]) if is_read else super().call(name, arguments)
