"""The literal parts of quoted strings and heredocs, as Terraform reads them."""

import re

_QUOTED_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\U([0-9a-fA-F]{8})|\\(.)|\$(\$\{)|%(%\{)")
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def unescape_quoted(text: str) -> str:
    return _QUOTED_ESCAPE.sub(_unescape, text)


def unescape_heredoc(text: str) -> str:
    return text.replace("\r\n", "\n").replace("$${", "${").replace("%%{", "%{")


def strip_first_line(text: str) -> str:
    """In a heredoc, `~` reaches no further than the line beside it."""
    lines = _LINE.findall(text)
    return "".join([*map(str.lstrip, lines[:1]), *lines[1:]])


def strip_last_line(text: str) -> str:
    lines = _LINE.findall(text)
    return "".join([*lines[:-1], *map(str.rstrip, lines[-1:])])


def dedent(texts: list[str]) -> list[str]:
    """What `<<-` does, given the texts between a heredoc's interpolations."""
    pieces = [_LINE.findall(text) for text in texts]
    # Only the first text starts on a fresh line, and blank lines have no say.
    starts = [
        (lines, at)
        for index, lines in enumerate(pieces)
        for at, line in enumerate(lines)
        if (at or not index) and not (line.isspace() and line.endswith("\n"))
    ]
    interpolation_starts_a_line = len(texts) > 1 and (not texts[0] or any(text.endswith("\n") for text in texts[:-1]))
    if starts and not interpolation_starts_a_line:
        margin = min(len(lines[at]) - len(lines[at].lstrip()) for lines, at in starts)
        for lines, at in starts:
            lines[at] = lines[at][margin:]
    return ["".join(lines) for lines in pieces]


def _unescape(escape: re.Match[str]) -> str:
    short, long, letter, dollar, percent = escape.groups()
    if short or long:
        code = int(short or long, 16)
        return chr(code) if code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"
    return _LETTERS.get(letter, letter) if letter else dollar or percent
