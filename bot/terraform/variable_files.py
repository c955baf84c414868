"""What `.tfvars` files give to a root module's variables."""

from collections.abc import Sequence

from bot.basics.errors import InputError
from bot.terraform.evaluation import evaluate
from bot.terraform.files import Files
from bot.terraform.module import Variable
from bot.terraform.paths import is_automatic_variable_file, name_of
from bot.terraform.values import UNKNOWN, Value
from bot.terraform.variables import Given, default_of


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
