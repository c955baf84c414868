"""The values of a module's variables and locals, and the files that its functions read."""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from bot.basics.errors import InputError
from bot.terraform.evaluation.data_files import absolute, call_on_file, paths_named
from bot.terraform.evaluation.values import UNKNOWN
from bot.terraform.evaluation.values import EvaluationError as NoSuchFileError
from bot.terraform.evaluator.constraints import read_type
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.expressions import Budget, Scope, evaluate
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import SENSITIVE, EvaluationError, NotEvaluatedError, Value, known
from bot.terraform.files import Files
from bot.terraform.module import Module, Variable

T = TypeVar("T")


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
            return self.memo.get((root, name), lambda: evaluate(self.module.locals[name], self, file=file))
        if (root, name) == ("path", "module"):
            return known(absolute(self.module.directory))
        return super().lookup(root, name)

    def variable(self, variable: Variable) -> Value:
        value = self.given(variable)
        if value is None or (value.data is None and not variable.nullable):
            value = self.default(variable)
        return convert(value, read_type(variable.type)).traced(frozenset([SENSITIVE] * variable.sensitive))

    def default(self, variable: Variable) -> Value:
        if variable.default is None:
            return super().lookup("var", variable.name)
        return evaluate(variable.default, Scope(self.budget), file=self.place_of(variable.file))

    def call(self, name: str, arguments: Sequence[Value]) -> Value:
        if name not in ("file", "fileexists") or len(arguments) != 1 or not isinstance(arguments[0].data, str):
            return super().call(name, arguments)
        try:
            found = call_on_file(name, self.files, paths_named(arguments[0].data, [self.module.directory]))
        except (NoSuchFileError, InputError):
            found = UNKNOWN  # A pipeline may write it before the plan.
        return term(name, *arguments) if found is UNKNOWN else known(found).chosen_by(arguments[0])
