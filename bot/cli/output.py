"""All that a command prints. No name from a repository can act in it as a command to the CI runner or the terminal."""

import json
import re

import click
import msgspec

from bot.basics.wording import CONTROL, one_line

# GitHub Actions obeys `::name::` at the start of a line. It, Azure Pipelines and TeamCity obey `##name[` anywhere.
_AT_THE_START = re.compile(r"\A(\s*+:)(?=:[A-Za-z].*::)")
_ANYWHERE = re.compile(r"(?<=##)(?=\w{0,20}\[)")
_UNSAFE_IN_JSON = re.compile(rf"(?!\n)[{CONTROL}]|#(?=#\w{{0,20}}\[)")


def say(*lines: str, err: bool = False, colour: str | None = None) -> None:
    """Each of `lines` stays one line, whatever it holds."""
    text = "\n".join(map(harmless, lines))
    click.echo(click.style(text, fg=colour) if colour else text, err=err)


def say_json(value: object, *, indent: int | None = None) -> None:
    """JSON's own escapes keep every value as it is."""
    # Unlike msgspec's, this encoder takes a file's name that is not UTF-8.
    separators = (",", ": " if indent else ":")
    text = json.dumps(msgspec.to_builtins(value), ensure_ascii=False, indent=indent, separators=separators)
    click.echo(_UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def harmless(line: str) -> str:
    return _ANYWHERE.sub(" ", _AT_THE_START.sub(r"\1 ", one_line(line)))
