"""What can still be read of a broken file. Only the code before a change is read so, since nobody can mend that."""

import re
from collections.abc import Iterator
from itertools import islice

from bot.basics.errors import InputError
from bot.terraform.hcl.parsing import parse

_TOP_LEVEL = re.compile(r'^(?=[\w-]++(?:[ \t]++"?[\w-]++"?){0,2}+[ \t]*+\{|inputs[ \t]*+=)', re.MULTILINE)
_ARGUMENT = re.compile(r"^([ \t]*+)([\w-]++)[ \t]*+=(?!=).*", re.MULTILINE)
_MOST_ARGUMENTS = 200


def salvaged(text: str) -> str:
    """The blocks that are whole, and of each other block the arguments that are whole on one line."""
    kept = []
    for part in _TOP_LEVEL.split(text):
        header, brace, body = part.partition("{")
        if _is_valid(part):
            kept.append(part)
        elif brace and _is_valid(f"{header}{{}}"):
            kept.append("\n".join((f"{header}{{", *_whole_arguments(body), "}\n")))
    return "".join(kept)


def _whole_arguments(body: str) -> Iterator[str]:
    found = list(islice(_ARGUMENT.finditer(body), _MOST_ARGUMENTS))
    seen = set()
    for argument in found:
        line = argument[0].rstrip()
        whole = next(filter(_is_valid, (line, f'{line}"', line.rstrip(",;}"))), None)
        if whole and len(argument[1]) <= len(found[0][1]) and argument[2] not in seen:
            seen.add(argument[2])
            yield whole


def _is_valid(text: str) -> bool:
    try:
        parse(f"{text}\n")
    except InputError:
        return False
    return True
