"""`file()` and the functions that decode what it reads, since a version is often kept in such a file."""

import json
import posixpath
from collections.abc import Sequence
from functools import lru_cache

from bot.basics.decoding import decode
from bot.basics.errors import InputError
from bot.basics.yaml_nodes import Items, Node, Pairs, read_nodes
from bot.terraform.evaluation.values import UNKNOWN, EvaluationError, Value, as_bool, as_number
from bot.terraform.files import Files
from bot.terraform.paths import join

TOP = "/\0top"
"""Stands for the top of the repository in an absolute path."""

FILE_FUNCTIONS = ("file", "fileexists")

_MAX_BYTES = 1_000_000


def absolute(path: str) -> str:
    return join(TOP, path)


def paths_named(written: Value, directories: Sequence[str]) -> list[str]:
    """Where a path leads from each of the directories, if that is inside the repository."""
    if not isinstance(written, str) or written.startswith("~"):
        return []
    found = (join(absolute(directory), written) for directory in directories)
    return [posixpath.relpath(path, TOP) for path in found if path.startswith(f"{TOP}/")]


def call_on_file(name: str, files: Files, paths: Sequence[str]) -> Value:
    """`name` is one of `FILE_FUNCTIONS`, and the first of the paths that exists counts."""
    path = next((each for each in paths if each in files.tree.files), None)
    if not paths:
        return UNKNOWN
    if name == "fileexists":
        return path is not None
    if path is None:
        raise EvaluationError
    try:
        content = files.read_data(path)
        return UNKNOWN if len(content) > _MAX_BYTES or files.is_encrypted(path) else decode(content, path)
    except InputError:
        return UNKNOWN


@lru_cache(maxsize=16)
def from_json(text: str) -> Value:
    try:
        # A version such as 5.1 is a number here, and Terraform gives it back as it was written.
        decoded: Value = json.loads(text, parse_float=lambda number: repr(float(number)).removesuffix(".0"))
    except (ValueError, RecursionError):
        return UNKNOWN
    return decoded


@lru_cache(maxsize=16)
def from_yaml(text: str) -> Value:
    try:
        node = read_nodes(text, "")
    except InputError:
        return UNKNOWN
    return _value(node) if node else None


def _value(node: Node) -> Value:
    if isinstance(node, Pairs):
        return {key: _value(inner) for key, inner in node.values.items()}
    if isinstance(node, Items):
        return [*map(_value, node.items)]
    if node.quoted:
        return node.text
    if node.text in ("", "~", "null"):
        return None
    plain: tuple[Value, ...] = (as_bool(node.text), as_number(node.text), node.text)
    return next(value for value in plain if value is not UNKNOWN)
