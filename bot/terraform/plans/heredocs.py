"""Takes multi-line values out of a plan, so that nothing in them can pass for a part of the plan.

Terraform indents a value deeper than the `EOT` that ends it. That tells the real end from a line of the value that
says `EOT`, and shows where a value was cut.
"""

import re
from functools import lru_cache

CUT_MARK = "\0"
"""Left where a value lacks its start or its end. `clean` removes NUL, so no text can hold it."""
_CUT = f"\n{CUT_MARK}"

_OPENER = re.compile(
    r'(?P<margin>[ +~!-]*+)(?:(?:[\w-]++|"(?:[^"\\]|\\.)*+") *+= (?:.* -> )?)?'
    r"<<(?P<indented>[-~]?)(?P<word>EOT_{0,9}+)(?= # forces replacement| *$)"
)
_TERMINATOR = re.compile(r"( *+)EOT,?(?: -> .*| # forces replacement)? *")
_MARGIN = re.compile(r"[ +~!-]*")
_DEEPEST = 400
_FLATTENED = 2
"""A name that starts by this column has lost its indentation, and so has its value."""


def without_heredocs(text: str) -> str:
    """`text`, as `clean` leaves it, with each multi-line value shrunk to the line that opens it."""
    kept: list[str] = []
    copied = searched = 0
    foreign_column: int | None = None
    unterminated = False
    while (found := text.find("EOT", searched)) >= 0:
        start, searched = text.rfind("\n", 0, found) + 1, _line_end(text, found)
        line = text[start:searched]
        opener = _OPENER.match(line)
        # Only an apply's outputs, which have no diff marker, print a value without indenting it.
        if opener and (opener["indented"] or not opener["margin"].strip()):
            column, word = len(opener["margin"]), opener["word"]
            end, ending = _value_end(text, searched, column, word) if opener["indented"] else (searched, None)
            if ending is None and (column <= _FLATTENED or not opener["indented"]) and not unterminated:
                end, ending = _first_terminator(text, searched, word) or (end, None)
                unterminated = ending is None
            kept += text[copied:start], line[: opener.start("indented")], "value", line[opener.end() :]
            kept.append(_CUT if ending is None else ending)
            copied = searched = end
        elif "<<" in line:
            foreign_column = len(line) - len(line.lstrip(" "))  # A shell script's heredoc, or one in pasted code.
        elif stray := _TERMINATOR.fullmatch(line):
            if foreign_column is None or len(stray[1]) < foreign_column - _FLATTENED:
                kept += text[copied : _value_start(text, copied, start - 1, len(stray[1]))], _CUT
                copied = searched
            foreign_column = None
    return "".join((*kept, text[copied:])) if kept else text


def _value_end(text: str, start: int, column: int, word: str) -> tuple[int, str | None]:
    """Where an indented value ends, and what follows its terminator; None if it has none there."""
    value = _indented_value(min(column, _DEEPEST), word).match(text, start)
    if value and value[1] is None and column == _FLATTENED:
        # Atlantis takes two spaces from the line that opens an output's value, and none from the rest.
        value = _indented_value(column + 2, word).match(text, start)
    return (value.end(), value[1]) if value else (start, None)


@lru_cache(maxsize=512)
def _indented_value(column: int, word: str) -> re.Pattern[str]:
    # Some posters move a line's diff marker, or a `#`, to the first column.
    deeper = rf"\n(?:[ +~!#-][ +~!-]{{{column}}}[^\n]*+|[ +~!-]*+(?=\n))"
    return re.compile(rf"(?:{deeper})*+(?:\n {{0,{column}}}{word}\b([^\n]*+))?")


def _first_terminator(text: str, start: int, word: str) -> tuple[int, str] | None:
    terminator = re.compile(rf"\n *+{word}(,?(?: -> [^\n]*+| # forces replacement)?) *+(?=\n|\Z)").search(text, start)
    return (terminator.end(), terminator[1]) if terminator else None


def _value_start(text: str, floor: int, end: int, column: int) -> int:
    """Where the lines before `end` that are indented deeper than `column` begin."""
    while (start := text.rfind("\n", floor, end)) >= 0:
        margin = _MARGIN.match(text, start + 1, end)
        if margin and margin.end() < end and len(margin[0]) <= column + 1:
            break
        end = start
    return end


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
