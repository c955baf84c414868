"""The names of the attributes that a resource's block in a text plan changes."""

import re
from functools import lru_cache
from typing import NamedTuple

_FIRST = re.compile(r"\n([ +~!-]{0,200}+)[A-Za-z_][\w-]*+ ++[={(]")
_FORCES = re.compile(r"# forces replacement *(?:\n|\Z)")
_LOST = re.compile(r" -> (?:null|\(known after apply\))(?: # forces replacement)? *\Z")
_EMPTY = (" null", ' ""', " 0", " false", " []", " {}", "(known after apply)", "(sensitive value)", "(sensitive)")
_SHALLOWEST = 4


class Attributes(NamedTuple):
    changed: tuple[str, ...] = ()
    forcing: tuple[str, ...] = ()
    filled: tuple[str, ...] = ()


def read_attributes(body: str, actions: tuple[str, ...]) -> Attributes:
    """From the lines below `resource "type" "name" {`, which have lost their multi-line values."""
    first = _FIRST.search(body)
    if not first:
        return Attributes()
    column = len(first[1])
    if column < _SHALLOWEST:
        body, column = _indent_by_brackets(body), _SHALLOWEST
    changed_lines, all_lines = _top_level(column)
    changed = set(changed_lines.findall(body))
    if actions == ("update",):
        return Attributes(tuple(sorted(changed)))
    pieces = all_lines.split(body)
    entries = list(zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True))
    forcing = {name for _, name, rest in entries if "# forces" in rest and _FORCES.search(rest)}
    filled = set()
    if actions == ("create", "delete"):
        filled = {name for margin, name, rest in entries if "-" not in margin and _is_filled(rest, column)}
    return Attributes(tuple(sorted(changed | forcing)), tuple(sorted(forcing)), tuple(sorted(filled)))


@lru_cache(maxsize=32)
def _top_level(column: int) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Patterns for the changed lines, and for all lines, whose name starts at `column`."""
    margin, name = rf"[ +~!-]{{{column}}}", r"([A-Za-z_][\w-]*+)(?= ++[={(])"
    return re.compile(rf"\n(?! {{{column}}}){margin}{name}"), re.compile(rf"\n({margin}){name}")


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
