"""Reads shell commands for the two that matter: an apply, and the Stopbox command that must come before it."""

import re
from typing import Any

BLOCKS_THE_APPLY = "A stop blocks the apply"

_GATE = re.compile(r"\bstopbox +(?:upload +plan|gate)\b(?P<rest>.*)")
_APPLY = re.compile(r"\b(?:terraform|tofu|terragrunt)(?: +(?:-\S+|run|run-all))* +apply\b")
_PRINTS = re.compile(r"\s*(?:#|echo\b[^;&|]*$)")


def commands_of(script: Any) -> list[str]:
    """The lines of a script that is text, or lists of text. Comments, and lines that only print, are left out."""
    if isinstance(script, list):
        return [line for part in script for line in commands_of(part)]
    lines = script.replace("\\\n", " ").splitlines() if isinstance(script, str) else []
    return [line.partition(" #")[0] for line in lines if not _PRINTS.match(line)]


def is_gate(command: str) -> bool:
    """Not when `|| true`, or a pipe, can hide its exit code."""
    gate = _GATE.search(command)
    return gate is not None and "|" not in gate["rest"]


def mentions_gate(command: str) -> bool:
    return bool(_GATE.search(command))


def is_apply(command: str) -> bool:
    return bool(_APPLY.search(command))


def before_the_apply(commands: list[str]) -> list[str]:
    for index, command in enumerate(commands):
        if apply := _APPLY.search(command):
            return [*commands[:index], command[: apply.start()]]
    return commands


def mapping(value: Any) -> dict[str, Any]:
    """These files are another tool's to validate, so a part of the wrong shape counts as absent."""
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
