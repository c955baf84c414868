"""The names of the attributes that a resource's block in a text plan changes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

_FIRST = re.compile(r"\n([ +~!-]{0,200}+)[A-Za-z_][\w-]*+ ++[={(]")
_FORCES = re.compile(r"# forces replacement *(?:\n|\Z)")
_LOST = re.compile(r" -> (?:null|\(known after apply\))(?: # forces replacement)? *\Z")
_STRING = re.compile(r' ++= "([^"\n]*+)"')
_EMPTY = (" null", ' ""', " 0", " false", " []", " {}", "(known after apply)", "(sensitive value)", "(sensitive)")
_SHALLOWEST = 4


class Attributes(Struct, frozen=True):
    changed: tuple[str, ...] = ()
    forcing: tuple[str, ...] = ()
    filled: tuple[str, ...] = ()


NO_ATTRIBUTES = Attributes()


def read_attributes(body: str, actions: tuple[str, ...]) -> Attributes:
    """From the lines below `resource "type" "name" {`, which have lost their multi-line values."""
    body, column = _indented(body)
    if not column:
        return NO_ATTRIBUTES
    changed_line, any_line = _top_level(column)
    changed = set(changed_line.findall(body))
    if actions == ("update",):
        return Attributes(tuple(sorted(changed)))
    forcing = set(_forcing(body, any_line))
    filled = set()
    if actions == ("create", "delete"):
        pieces = any_line.split(body)
        entries = zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True)
        filled = {name for margin, name, rest in entries if "-" not in margin and _is_filled(rest, column)}
    return Attributes(tuple(sorted(changed | forcing)), tuple(sorted(forcing)), tuple(sorted(filled)))


def old_strings(body: str) -> dict[str, str]:
    """The top-level attributes that the block shows as a string in the state, with that string."""
    body, column = _indented(body)
    pieces = _top_level(column)[1].split(body) if column else []
    entries = zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True)
    return {name: found[1] for margin, name, rest in entries if "+" not in margin and (found := _STRING.match(rest))}


def _indented(body: str) -> tuple[str, int]:
    """The body, and the column of its top-level names. That is 0 if it has none."""
    first = _FIRST.search(body)
    if not first:
        return body, 0
    return (body, len(first[1])) if len(first[1]) >= _SHALLOWEST else (_indent_by_brackets(body), _SHALLOWEST)


@lru_cache(maxsize=256)
def _top_level(column: int) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Patterns for a changed line, and for any line, whose name starts at `column`."""
    margin, name = rf"[ +~!-]{{{column}}}", r"([A-Za-z_][\w-]*+)"
    # Releases before 1.4 mark a change between null and the empty string, which is none.
    changed = rf'\n(?! {{{column}}}){margin}{name} ++(?:[{{(]|=(?! ""(?: -> null)? *+\n))'
    return re.compile(changed), re.compile(rf"\n({margin}){name}(?= ++[={{(])")


def _forcing(body: str, any_line: re.Pattern[str]) -> Iterator[str]:
    """For each mark, the nearest top-level name on or above its line."""
    searched = 0
    for mark in _FORCES.finditer(body):
        start = mark.start()
        while (start := body.rfind("\n", searched, start)) >= 0:
            if owner := any_line.match(body, start):
                yield owner[2]
                break
        searched = mark.start()


def _is_filled(rest: str, column: int) -> bool:
    first, *others = rest.split("\n")
    if _FORCES.sub("", first).rstrip().endswith(_EMPTY):
        return False
    return not any(line[column : column + 1] in ")]}" and _LOST.search(line) for line in others)


def _indent_by_brackets(body: str) -> str:
    """Gives a paste that has lost its indentation just enough to tell the top level from the rest."""
    lines = [""]
    depth = 0
    for line in body.split("\n"):
        code = line.lstrip(" +~!-")
        marker = line[: len(line) - len(code)].strip()[:1]
        depth -= code.startswith((")", "]", "}"))
        lines.append(marker.ljust(_SHALLOWEST * (2 if depth else 1)) + code)
        depth += _FORCES.sub("", code).rstrip().endswith(("(", "[", "{"))
    return "\n".join(lines)
