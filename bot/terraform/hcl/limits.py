"""Refuses HCL that would keep the parsers busy, and spares HashiCorp's parser the text that it is slow on.

That parser joins the pieces of a string one by one, in quadratic time, and each `$`, `%` or line of a heredoc starts a
piece. It is only asked whether a file is valid, so it gets an outline: the same code on the same lines, with less text.
tree-sitter is quadratic in a run of white space, so those are found here too.
"""

import re
from typing import NamedTuple

from bot.basics.errors import InputError

MAX_BYTES = 4 * 1024 * 1024
MAX_NESTING = 64
MAX_OPERATORS = 2000
"""In one expression. Each can be a level of recursion for the parsers, like a bracket."""
MAX_DIGITS = 1000

_CODE = re.compile(
    rb'(?:#|//)[^\n]*|/\*|<<-?(?P<marker>[^\s<"]++)\r?\n|[=!<>]=|=>|["(\[{)\]}?!*+/%<>&|,=.-]'
    rb"|(?P<blank>\s{64,}+)|(?<!\d)(?P<digits>\d{" + b"%d" % (MAX_DIGITS + 1) + rb"})"
)
_QUOTED_TEXT = re.compile(rb'(?:[^\\$%"\n]++|\\.|\$\$\{|%%\{|[$%](?!\{)|\\)*+')
_ESCAPE_OR_SIGN = re.compile(rb"(\\.)|[$%]")
_HEREDOC = re.compile(rb"\$\$\{|%%\{|[$%]\{|^[ \t]*+[\w\x80-\xff-]++[ \t]*+\r?$", re.MULTILINE)
_LONE_CR = re.compile(rb"\r(?!\n)")


class Outline(NamedTuple):
    text: bytes
    """Valid only if the source is, with its first error on the same line."""
    blanks: list[tuple[int, int]]
    """Where the source has long runs of white space, outside its strings and comments."""


def check_size(data: bytes, file: str | None) -> None:
    if len(data) > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES // 1024**2} MiB; split it", file=file)


def outline_within_limits(source: bytes, file: str | None) -> Outline:
    return _Scanner(source, file).outline()


def nested_too_deeply(file: str | None, line: int | None = None) -> InputError:
    return InputError(
        f"is nested more than {MAX_NESTING} levels deep, or chains too many operators; simplify it",
        file=file,
        line=line,
    )


def line_at(source: bytes, offset: int) -> int:
    return source.count(b"\n", 0, offset) + 1


class _Scanner:
    """Follows brackets, strings and heredocs, and no more."""

    def __init__(self, source: bytes, file: str | None) -> None:
        self._source = source
        self._file = file
        self._at = 0
        self._open: list[bytes] = [b"{"]
        """Brackets, quotes, and for a heredoc `<` and its marker."""
        self._operators = [0]
        """For each of those, how many operators and directives lead to the present place."""
        self._outline: list[bytes] = []
        self._copied_to = 0
        self._blanks: list[tuple[int, int]] = []

    def outline(self) -> Outline:
        while self._at < len(self._source):
            if self._open[-1] == b'"':
                self._in_quotes()
            elif self._open[-1].startswith(b"<"):
                self._in_heredoc()
            else:
                self._in_code()
            if len(self._open) > MAX_NESTING or self._operators[-1] > MAX_OPERATORS:
                raise nested_too_deeply(self._file, line_at(self._source, self._at - 1))
        return Outline(b"".join([*self._outline, self._source[self._copied_to :]]), self._blanks)

    def _in_code(self) -> None:
        token = _CODE.search(self._source, self._at)
        if not token:
            self._at = len(self._source)
            return
        text, self._at = token[0], token.end()
        if token["marker"]:
            self._enter(b"<" + token["marker"])
        elif token["blank"]:
            self._blanks.append(token.span())
        elif token["digits"]:
            raise self._error(f"has a number of more than {MAX_DIGITS:,} digits; put it in quotes")
        elif text == b"/*":
            end = self._source.find(b"*/", self._at)
            if end < 0:
                raise self._error("is not valid HCL: unterminated comment")
            self._at = end + 2
        elif text in (b'"', b"(", b"[", b"{"):
            self._operators[-1] += text == b"["
            self._enter(text)
        elif text in (b")", b"]", b"}"):
            self._leave()
        elif text in (b",", b"="):
            self._operators[-1] = self._operators[-2] if len(self._operators) > 1 else 0
        elif not text.startswith((b"#", b"//")):
            self._operators[-1] += 1

    def _in_quotes(self) -> None:
        literal = _QUOTED_TEXT.match(self._source, self._at)
        assert literal, "the pattern matches the empty text"
        if b"$" in literal[0] or b"%" in literal[0]:
            self._replace(literal.end(), _ESCAPE_OR_SIGN.sub(lambda found: found[1] or b".", literal[0]))
        self._at = literal.end()
        following = self._source[self._at : self._at + 2]
        if following.startswith(b'"'):
            self._at += 1
            self._leave()
        elif following in (b"${", b"%{"):
            self._interpolation()
        else:
            # The string is never closed. That is an error, and after it nobody can tell code from text.
            self._replace(len(self._source), b"\n")

    def _in_heredoc(self) -> None:
        closing = self._open[-1][1:]
        tokens = _HEREDOC.finditer(self._source, self._at)
        token = next((each for each in tokens if each[0] in (b"${", b"%{") or each[0].strip() == closing), None)
        end = token.start() if token else len(self._source)
        self._replace(end, _without_text(self._source[self._at : end]))
        if token and token[0].endswith(b"{"):
            self._interpolation()
        elif token:
            self._at = token.end()
            self._leave()

    def _interpolation(self) -> None:
        self._operators[-1] += self._source.startswith(b"%", self._at)
        self._at += 2
        self._enter(b"{")

    def _replace(self, end: int, text: bytes) -> None:
        """Puts `text` in the outline for all from here to `end`."""
        self._outline += [self._source[self._copied_to : self._at], text]
        self._at = self._copied_to = end

    def _error(self, reason: str) -> InputError:
        return InputError(reason, file=self._file, line=line_at(self._source, self._at))

    def _enter(self, opening: bytes) -> None:
        self._open.append(opening)
        self._operators.append(self._operators[-1])

    def _leave(self) -> None:
        if len(self._open) > 1:
            self._open.pop()
            self._operators.pop()


def _without_text(literal: bytes) -> bytes:
    """As many lines of a heredoc, in two pieces at most. A carriage return on its own is an error, and stays one."""
    if stray := _LONE_CR.search(literal):
        return _without_text(literal[: stray.start()]) + b".\r.\n"
    lines = literal.count(b"\n")
    return b"${0" + b"\n" * (lines - 1) + b"}\n" if lines > 1 else b"\n" * lines
