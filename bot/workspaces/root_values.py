"""What a workspace gives to its root module: variable files, a Terragrunt unit's inputs, and its own name."""

from collections.abc import Iterator, Sequence

from bot.basics.errors import InputError
from bot.terraform.configuration import Configuration
from bot.terraform.evaluation import expressions as old
from bot.terraform.evaluation.values import is_known
from bot.terraform.evaluation.variables import automatic_files
from bot.terraform.evaluator.expressions import evaluate
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import EvaluationError, NotEvaluatedError, Value, known
from bot.terraform.terragrunt import Unit
from bot.workspaces.instances import _name_of, perhaps_passed
from bot.workspaces.workspace import Workspace


def given_by_files(config: Configuration, workspace: Workspace, name: str) -> Value | None:
    """None where no file may set the variable. It is a term where it is not known which file does."""
    passed = [*automatic_files(config.files, workspace.directory), *workspace.var_files]
    certain = list(_values(config, passed, name))[-1:]
    perhaps = list(_values(config, perhaps_passed(config, workspace), name))
    return term("one of", name, *certain, *perhaps) if perhaps else next(iter(certain), None)


def _values(config: Configuration, paths: Sequence[str], name: str) -> Iterator[Value]:
    """A file that is missing or unreadable, as a generated or encrypted one is, may say anything."""
    for path in paths:
        try:
            if path not in config.tree.files:
                yield term("variable file", path, name)
            elif expression := config.document(path).body.get(name):
                yield evaluate(expression, file=path)
        except (InputError, EvaluationError, NotEvaluatedError):
            yield term("variable file", config.tree.files[path], name)


def unit_input(unit: Unit, name: str) -> Value:
    path, attribute = unit.inputs()[name]
    value = old.evaluate(attribute.value, unit.scope(path))
    is_plain = is_known(value) and not isinstance(value, frozenset)
    return known(value) if is_plain else evaluate(attribute.value, file=path)


def workspace_name(workspace: Workspace) -> Value:
    name = _name_of(workspace)
    return known(name) if isinstance(name, str) else term("terraform.workspace", is_set=True)
