"""HCL as tokens, comments and line ends included, and the layout that `terraform fmt` gives them.

The text must already be valid.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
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


_START = Token("start", "", 0)
_BEFORE_A_SIGN = frozenset("start ( { [ = : , ? + * / % - == != > >= < <= && || !".split())  # noqa: SIM905


@dataclass
class _Line:
    lead: str
    assignment: str
    comment: str
    end: str


def format_hcl(text: str) -> str:
    """Changes only the white space between tokens."""
    open_brackets: list[int] = []
    lines = [_lay_out(tokens, end, open_brackets) for tokens, end in _split_lines(tokenize(text))]
    for run in _runs(lines, lambda line: line.assignment):
        column = max(_width(line.lead) for line in run)
        for line in run:
            line.lead += " " * (column - _width(line.lead) + 1) + line.assignment
    for run in _runs(lines, lambda line: line.comment):
        column = max(_width(line.lead) for line in run)
        for line in run:
            line.lead += " " * (column - _width(line.lead) + 1) + line.comment
    return "".join(line.lead + line.end for line in lines)


def without_needless_quotes(expression: str) -> str:
    """`"${var.x}"` as `var.x`, which `terraform fmt` does to a block's own arguments."""
    tokens = tokenize(expression)
    if len(tokens) < 5 or tokens[0].text != '"' or tokens[1].kind != "${" or tokens[-1].text != '"':
        return expression
    if not is_enclosed(tokens) or not is_enclosed(tokens[1:-1]):
        return expression
    inside = expression[tokens[1].end : tokens[-2].start].strip()
    inner = tokenize(inside)
    spans_lines = any(token.kind == "newline" for token in inner) or inner[-1].kind == "comment"
    if spans_lines and not (inner[0].kind == "(" and inner[-1].kind == ")"):
        return f"({inside}\n)" if inner[-1].kind == "comment" else f"({inside})"
    return without_needless_quotes(inside)


def _split_lines(tokens: list[Token]) -> Iterator[tuple[list[Token], str]]:
    line: list[Token] = []
    for token in tokens:
        if token.kind == "newline":
            yield line, token.text
            line = []
        else:
            line.append(token)
    yield line, ""


def _lay_out(tokens: list[Token], end: str, open_brackets: list[int]) -> _Line:
    if not tokens:
        return _Line("", "", "", end)
    comment = ""
    if len(tokens) > 1 and tokens[-1].kind == "comment" and not tokens[-1].text.startswith("/*"):
        comment = tokens.pop().text
    split = next((at for at, token in enumerate(tokens) if at and token.kind == "="), len(tokens))
    if sum(token.nesting for token in tokens[split:]):
        split = len(tokens)
    indent = "  " * _indent_level(_bracket_change(tokens[:split]), open_brackets)
    return _Line(indent + _join(tokens[:split]), _join(tokens[split:]), comment, end)


def _bracket_change(tokens: list[Token]) -> int:
    change = 0
    for token in tokens:
        if token.kind == "open-string" and token.text != '"':
            break
        change += token.nesting
    return change


def _indent_level(change: int, open_brackets: list[int]) -> int:
    """A line indents what follows by one level, however many brackets it opens."""
    if change > 0:
        open_brackets.append(change)
        return len(open_brackets) - 1
    while change < 0 and open_brackets:
        change += open_brackets.pop()
    if change > 0:
        open_brackets.append(change)
    return len(open_brackets)


def _join(tokens: list[Token]) -> str:
    parts = [token.text for token in tokens[:1]]
    for before, token, after in zip([_START, *tokens], tokens, tokens[1:], strict=False):
        parts.append(" " + after.text if _has_space(before, token, after) else after.text)
    return "".join(parts)


def _has_space(before: Token, token: Token, after: Token) -> bool:
    pair = (token.kind, after.kind)
    if pair in {("name", "("), ("name", "::"), ("::", "name")} or "." in pair or after.kind in (",", "..."):
        return False
    if token.kind == ",":
        return True
    if token.kind in ("text", "open-string") or after.kind in ("text", "close-string"):
        return False
    if token.text == "in" and before.kind == "name":
        return True
    if token.kind == "!" or (after.kind == "[" and (token.kind in ("name", "number") or token.nesting < 0)):
        return False
    if token.kind == "-":
        return before.kind not in _BEFORE_A_SIGN
    if token.kind == "{" or after.kind == "}":
        return pair != ("{", "}")
    if pair in {("${", "{"), ("%{", "{"), ("}", "end-interpolation")}:
        return True
    if token.kind == "end-interpolation" and after.kind in ("${", "%{"):
        return False
    return token.nesting <= 0 <= after.nesting


def _runs(lines: list[_Line], cell: Callable[[_Line], str]) -> list[list[_Line]]:
    return [list(run) for filled, run in groupby(lines, lambda line: bool(cell(line))) if filled]


def _width(text: str) -> int:
    """In characters as a reader counts them: marks and joined emoji add nothing."""
    if text.isascii():
        return len(text) - text.count("\r\n")
    joined = 2 * text.count("\u200d")
    return sum(unicodedata.category(char) not in ("Mn", "Me") for char in text) - joined - text.count("\r\n")
