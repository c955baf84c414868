"""HCL as tokens, comments and line ends included, for formatting and editing. The text must already be valid."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

OPENING = frozenset({"{", "[", "(", "${", "%{"})
CLOSING = frozenset({"}", "]", ")", "end-interpolation"})
TRIVIA = frozenset({"comment", "newline"})

_CODE = re.compile(
    r"""[^\S\n]*?(?:
        (?P<newline>\r?\n)
      | (?P<comment>(?:\#|//)[^\n]*?(?=\r?\n|\Z)|/\*.*?\*/)
      | (?P<heredoc><<-?(?P<marker>[^\W\d][\w-]*)\r?\n)
      | (?P<number>\d(?:\d|\.(?=\d)|[eE][-+]?\d)*)
      | (?P<name>[^\W\d](?:[\w-]|[^\x00-\x7f\s])*)
      | (?P<mark>\.\.\.|::|=>|[=!<>]=|&&|\|\||~\}|\S)
    )""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED_TEXT = re.compile(r'(?:\\.|\$\$\{|%%\{|(?![$%]\{)[^"\\])++', re.DOTALL)
_HEREDOC_TEXT = re.compile(r"(?:\$\$\{|%%\{|(?![$%]\{)[^\n])*+\n?")
_INTERPOLATION = re.compile(r"[$%]\{~?")


class Token(NamedTuple):
    kind: str
    """`name`, `number`, `text`, `comment`, `newline`, `open-string`, `close-string`, `end-interpolation`, or the
    punctuation itself."""
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def nesting(self) -> int:
        return (self.kind in OPENING) - (self.kind in CLOSING)


def tokenize(text: str) -> list[Token]:
    return _Lexer(text).run()


def significant(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if token.kind not in TRIVIA]


def with_depth(tokens: Iterable[Token]) -> Iterator[tuple[Token, int]]:
    """Each token with the number of brackets and strings around it. A bracket is outside itself."""
    depth = 0
    for token in tokens:
        depth -= token.kind in CLOSING or token.kind == "close-string"
        yield token, depth
        depth += token.kind in OPENING or token.kind == "open-string"


def is_enclosed(tokens: list[Token]) -> bool:
    """Whether the first token is closed by the last."""
    return len(tokens) > 1 and all(depth for _, depth in list(with_depth(tokens))[1:-1])


class _Lexer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._tokens: list[Token] = []
        self._open: list[str | re.Pattern[str]] = []
        """What is still open: a brace, an interpolation, a quote, or a heredoc as the pattern that ends it."""

    def run(self) -> list[Token]:
        while self._at < len(self._text):
            inside = self._open[-1] if self._open else ""
            if isinstance(inside, re.Pattern):
                self._in_heredoc(inside)
            elif inside == '"':
                self._in_quotes()
            else:
                self._in_code(inside)
        return self._tokens

    def _in_code(self, inside: str) -> None:
        match = _CODE.match(self._text, self._at)
        if not match or not match.lastgroup:
            self._at = len(self._text)
            return
        kind, text = match.lastgroup, match[match.lastgroup]
        self._at = match.start(kind)
        if kind == "heredoc":
            self._open.append(re.compile(rf"[ \t]*{re.escape(match['marker'])}[ \t]*(?=\r?\n|\Z)"))
            kind = "open-string"
        elif text in ('"', "{"):
            self._open.append(text)
            kind = "open-string" if text == '"' else text
        elif text in ("}", "~}") and inside:
            kind = "}" if self._open.pop() == "{" else "end-interpolation"
        self._emit(text if kind == "mark" else kind, text)

    def _in_quotes(self) -> None:
        if literal := _QUOTED_TEXT.match(self._text, self._at):
            self._emit("text", literal[0])
        elif not self._interpolation():
            self._close_string(self._text[self._at])

    def _in_heredoc(self, end: re.Pattern[str]) -> None:
        if self._text[self._at - 1] == "\n" and (marker := end.match(self._text, self._at)):
            self._close_string(marker[0])
        elif not self._interpolation() and (literal := _HEREDOC_TEXT.match(self._text, self._at)):
            self._emit("text", literal[0])

    def _interpolation(self) -> bool:
        if opening := _INTERPOLATION.match(self._text, self._at):
            self._open.append("${")
            self._emit(opening[0][:2], opening[0])
        return opening is not None

    def _close_string(self, text: str) -> None:
        self._open.pop()
        self._emit("close-string", text)

    def _emit(self, kind: str, text: str) -> None:
        self._tokens.append(Token(kind, text, self._at))
        self._at += len(text)
