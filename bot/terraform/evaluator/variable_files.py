"""What `.tfvars` files give to a root module."""

from collections.abc import Iterator, Sequence

from bot.basics.errors import InputError
from bot.terraform.evaluator.lenient import LenientScope
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import Value
from bot.terraform.files import Files
from bot.terraform.paths import is_automatic_variable_file, name_of


def automatic_files(files: Files, directory: str) -> list[str]:
    """The files that Terraform reads unasked. A later one wins."""
    found = filter(is_automatic_variable_file, files.by_directory.get(directory, ()))
    return sorted(found, key=lambda path: (name_of(path) not in ("terraform.tfvars", "terraform.tfvars.json"), path))


def last_value_in(files: Files, paths: Sequence[str], name: str) -> Value | None:
    return next(values_in(files, paths[::-1], name), None)


def values_in(files: Files, paths: Sequence[str], name: str) -> Iterator[Value]:
    """A file that is missing or unreadable, as a generated or encrypted one is, may say anything."""
    for path in paths:
        try:
            if path not in files.tree.files:
                yield term("variable file", path, name)
            elif expression := files.document(path).body.get(name):
                yield LenientScope().evaluate(expression, file=path)
        except InputError:
            yield term("variable file", files.tree.files[path], name)
