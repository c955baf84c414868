"""`file()` and `fileexists()`, and where the paths that they are given lead."""

import posixpath
from collections.abc import Sequence

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import BOOL, STRING, EvaluationError, Value, known
from bot.terraform.files import Files
from bot.terraform.paths import join

TOP = "/\0top"
"""Stands for the top of the repository in an absolute path."""

FILE_FUNCTIONS = ("file", "fileexists")

_MAX_BYTES = 1_000_000


def absolute(path: str) -> str:
    return join(TOP, path)


def paths_named(written: object, directories: Sequence[str]) -> list[str]:
    """Where a path leads from each of the directories, if that is inside the repository."""
    if not isinstance(written, str) or written.startswith("~"):
        return []
    found = (join(absolute(directory), written) for directory in directories)
    return [posixpath.relpath(path, TOP) for path in found if path.startswith(f"{TOP}/")]


def call_on_file(name: str, argument: Value, files: Files, paths: Sequence[str]) -> Value:
    """`name` is one of `FILE_FUNCTIONS`, and the first of the argument's `paths` that exists counts."""
    path = next((each for each in paths if each in files.tree.files), None)
    if name == "fileexists":
        return known(path is not None).chosen_by(argument) if paths else term(name, argument, type=BOOL)
    if not paths:
        return term(name, argument, type=STRING, may_fail=True)
    if path is None:
        raise EvaluationError("there is no such file")
    try:
        content = files.read_data(path)
        if len(content) <= _MAX_BYTES and not files.is_encrypted(path):
            return known(decode(content, path)).chosen_by(argument)
    except InputError:
        pass
    return term(name, argument, files.tree.files[path], type=STRING)
