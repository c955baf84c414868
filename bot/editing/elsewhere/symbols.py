"""Where the value of a local, a variable or an included name is written."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.basics.errors import InputError
from bot.editing.elsewhere.places import ClosedError, Symbol, Written
from bot.editing.generated import why_generated
from bot.recipes.conditions import InputReading
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.variable_files import automatic_files
from bot.terraform.hcl.editing import EditableValue
from bot.terraform.hcl.syntax import Expression, ListExpr, Literal, ObjectExpr
from bot.terraform.module import ModuleCall, Variable
from bot.terraform.paths import ancestors, directory_of, is_within
from bot.translation.inputs import locals_in, values_of
from bot.translation.values import Values
from bot.workspaces.roots import may_be_root
from bot.workspaces.variable_files import may_be_a_state


class _Types(Values):
    """A type does not say what will be given."""

    def reading(self, entry: EditableValue) -> InputReading:
        return InputReading(is_set=None)


class Symbols:
    def __init__(self, config: Configuration) -> None:
        self._config = config
        self._values: dict[tuple[str, str | None], Values] = {}
        self._variables: dict[tuple[str, str], list[Written | None]] = {}

    def find(
        self, written: Written, root: str, steps: Sequence[str]
    ) -> tuple[Symbol, list[str], Sequence[Written | None]] | None:
        """The symbol that a reference starts with, the steps after it, and each value that it can have."""
        directory, file = written.directory, written.file
        module, unit = self._config.module(directory), self._config.unit(directory) if written.in_unit else None
        for include in unit.includes if unit and root == "include" else ():
            if list(steps[: len(start := [*filter(None, [include.label]), "locals"])]) == start:
                root, steps, file = "local", steps[len(start) :], include.path
        name, *rest = steps or [""]
        if root == "local" and name in (locals := locals_in(self._config, file) if unit else module.locals):
            found = self.written(locals[name], file if unit else module.files_of_locals[name], directory, bool(unit))
            return Symbol("local", file if unit else directory, name), rest, [found]
        if root == "var" and not unit and name in module.variables:
            if (directory, name) not in self._variables:
                self._variables[directory, name] = self._given_to(module.variables[name], directory)
            return Symbol("var", directory, name), rest, self._variables[directory, name]
        return None

    def written(self, expression: Expression, file: str, directory: str, in_unit: bool = False) -> Written:
        """Raises `ClosedError` for a file that is not Stopbox's to edit."""
        files = self._config.files
        if why := why_generated(self._config, file):
            raise ClosedError(why)
        if files.resolve(file) != file or files.links_to(file):
            raise ClosedError(f"`{file}` is shared by a symbolic link")
        source = self._config.document(file).source
        if file.endswith(".json") or source[expression.span.start : expression.span.end] != expression.text.encode():
            raise ClosedError(f"it is written in JSON, or in an override of `{file}`")
        if (key := (directory, file if in_unit else None)) not in self._values:
            self._values[key] = values_of(self._config, *key)
        return Written(expression, file, directory, self._values[key], in_unit)

    def _given_to(self, variable: Variable, directory: str) -> list[Written | None]:
        """Every variable of a module has as many, so that one choice picks a file or a caller for all of them."""
        config, subject = self._config, f"`var.{variable.name}`"
        callers, files = config.callers(directory), self._variable_files(directory)
        given = [self._in_file(file, variable.name, directory) for file in files]
        setting = {file for file, one in zip(files, given, strict=True) if one}
        if why := self._set_unseen(variable, directory, files, setting):
            raise ClosedError(f"{subject} {why}")
        given += [self._passed_by(caller, variable.name) for caller in callers]
        default = self.written(variable.default, variable.file, directory) if variable.default else None
        default = default or next(filter(None, given), None)
        values = [*(one or default for one in given), default]
        if variable.type is None or variable.type.text == "any":
            return [*values, default]
        values = [one and replace(one, only_keys=True) for one in values]
        type = self.written(variable.type, variable.file, directory)
        return [
            *values,
            replace(type, values=_Types((), lambda _: iter([term("type")]), {}, {}), only_keys=True, is_type=True),
        ]

    def _set_unseen(self, variable: Variable, directory: str, files: Sequence[str], setting: set[str]) -> str:
        config, name = self._config, variable.name
        if config.unit(directory) or config.module(directory).remote_workspace:
            return "may be set by Terragrunt or HCP Terraform"
        if other := next(self._other_users(directory, name, setting), None):
            return f"may have to do with `{other}` too"
        if config.callers(directory) and not may_be_root(config, directory):
            return ""
        states = {file for file in files if may_be_a_state(config, file)}
        is_set = not setting.isdisjoint(automatic_files(config.files, directory)) or bool(states and states <= setting)
        has_default = variable.default is not None and (bool(setting) or not _is_blank(variable.default))
        return "" if may_be_root(config, directory) and (is_set or has_default) else "may be set from outside"

    def _other_users(self, directory: str, name: str, setting: set[str]) -> Iterator[str]:
        """Variable files that other root modules may read, tests, and code that calls this module by a tag."""
        config, files = self._config, self._config.files
        is_called = bool(config.callers(directory))
        for owner in () if is_called else (*ancestors(directory), None):
            yield from (path for path in config.loose_variable_files.get(owner, ()) if name in files.text(path))
        for other in config.directories if setting - {*automatic_files(files, directory)} else ():
            is_below = other != directory and is_within(other, directory) and may_be_root(config, other)
            yield from [other] if is_below and name in config.module(other).variables else ()
        for path in files.paths:
            if path.endswith((".tftest.hcl", ".tofutest.hcl")):
                yield from [path] if is_within(directory_of(path), directory) and name in files.text(path) else ()
            elif is_called and f"//{directory}?" in files.text(path):
                yield path

    def _variable_files(self, directory: str) -> list[str]:
        loose = self._config.loose_variable_files.get(directory, ())
        return [*automatic_files(self._config.files, directory), *loose]

    def _in_file(self, file: str, name: str, directory: str) -> Written | None:
        try:
            expression = self._config.document(file).body.get(name)
        except InputError:
            raise ClosedError(f"`{file}` cannot be read, and may set `var.{name}`") from None
        return self.written(expression, file, directory) if expression else None

    def _passed_by(self, caller: ModuleCall, name: str) -> Written | None:
        if caller.doubts or name in caller.written_in or caller.is_generated:
            raise ClosedError(f"`{caller.file}` takes `var.{name}` from another file")
        expression = caller.input(name)
        found = self.written(expression, caller.file, caller.directory, caller.is_unit) if expression else None
        return found and replace(found, call=caller)


def _is_blank(default: Expression) -> bool:
    """Such a default only says that the value is given from somewhere else."""
    return isinstance(default, Literal) or (isinstance(default, ObjectExpr | ListExpr) and not default.items)
