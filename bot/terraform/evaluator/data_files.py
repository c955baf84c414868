"""The functions that read files, and where the paths that they are given lead."""

import posixpath
from collections.abc import Sequence

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.terraform.evaluator.conversion import convert
from bot.terraform.evaluator.functions.encodings import HASHES, to_base64
from bot.terraform.evaluator.functions.patterns import glob_matcher
from bot.terraform.evaluator.terms import term
from bot.terraform.evaluator.values import BOOL, STRING, EvaluationError, Type, Value, known
from bot.terraform.files import Files
from bot.terraform.paths import TOP, join

_OF_BYTES = {"filebase64": to_base64, **{f"file{name}": run for name, run in HASHES.items()}}
FILE_FUNCTIONS = ("file", "fileexists", *_OF_BYTES)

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
            return known(_OF_BYTES[name](content) if name in _OF_BYTES else decode(content, path)).chosen_by(argument)
    except InputError:
        pass
    return term(name, argument, files.tree.files[path], type=STRING)


def file_set(folder: Value, pattern: Value, files: Files, paths: Sequence[str]) -> Value:
    """`fileset`. Where nothing matches it is a term, since a pipeline may write the files before the plan."""
    type = Type("set", STRING)
    starts = [f"{path}/".removeprefix("./") for path in paths[:1]]
    below = sorted(path[len(start) :] for start in starts for path in files.tree.files if path.startswith(start))
    matches = glob_matcher(pattern.data) if isinstance(pattern.data, str) else None
    if matches and (found := [*filter(matches, below)]):
        return convert(known(found), type).chosen_by(folder).chosen_by(pattern)
    return term("fileset", folder, pattern, known([] if matches else below), type=type, is_set=True)
