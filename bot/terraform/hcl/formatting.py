"""The layout that `terraform fmt` gives: indentation, spacing, and aligned `=` signs and comments."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from bot.terraform.hcl.lexing import Token, is_enclosed, tokenize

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
