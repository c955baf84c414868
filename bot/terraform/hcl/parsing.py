"""Reads HCL into the tree of `syntax`.

HashiCorp's own parser says whether a file is valid. tree-sitter gives the spans, once the valid HCL that it rejects or
misreads has been masked with text of the same length.
"""

import re
from functools import cache

import tree_sitter_hcl
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from bot.basics.decoding import decode_reversibly
from bot.basics.errors import InputError
from bot.terraform.hcl.builder import Builder
from bot.terraform.hcl.syntax import Document, Expression

_EXPONENT = re.compile(rb"(?<![\w.])\d++(?:\.\d++)?[eE][+-]?\d++")
_SPACED_SPLAT = re.compile(rb"\[\s*+\*\s*+\]")
_HEREDOC_MARKER = re.compile(rb"<<-?([\w\x80-\xff-]++)\r?\n")
_EMPTY_HEREDOC = re.compile(rb"(?<=[\s=:?,(\[])<<-?([\w-]++)\r?\n[ \t]*+\1(?=[ \t]*\r?$)", re.MULTILINE)
_NON_ASCII_AS_LETTERS = bytes(byte if byte < 128 else ord("a") + byte % 26 for byte in range(256))
_PARENTHESISED_KEY = re.compile(rb"^([ \t]*+)(\([^\n]{1,400}?\))(?=[ \t]*+(?:=(?![=>])|:))", re.MULTILINE)

MAX_BYTES = 4 * 1024 * 1024
MAX_NESTING = 64
MAX_HEREDOC_LINES = 10_000
"""In one file. The time that HashiCorp's parser takes grows with the square of a heredoc's length."""
MAX_OPERATORS = 2000
"""In one expression. Each can be a level of recursion for the parsers, like a bracket."""

# After a clean parse pygohcl goes on to evaluate, which can take for ever (`1e99999999`). A planted error stops it.
_PLANTED_LINES = 2
_PLANTED = b"stopbox-planted = 0\n" * _PLANTED_LINES
_DIAGNOSTIC = re.compile(r"tmp\.hcl:(\d+),[\d,-]+: ([\w '/-]+)")
_CODE = re.compile(rb'(?:#|//)[^\n]*|/\*|<<-?([^\s<"]{1,200})\r?\n|[=!<>]=|=>|["(\[{)\]}?!*+/%<>&|,=.-]')
_QUOTED = re.compile(rb'\\.|\$\$\{|%%\{|[$%]\{|["\n]')
_HEREDOC = re.compile(rb"\$\$\{|%%\{|[$%]\{|^[ \t]*+[\w\x80-\xff-]++[ \t]*+\r?$", re.MULTILINE)


def mask(source: bytes) -> bytes:
    """Always needed: the grammar takes the `e3` of `1e3` for the start of a block, and swallows the next one."""
    masked = _EXPONENT.sub(lambda found: b"0" * len(found[0]), source)
    masked = _SPACED_SPLAT.sub(lambda found: b"[*]".rjust(len(found[0])), masked)
    masked = masked.replace(b"$${", b"...").replace(b"%%{", b"...")
    if not all(marker.isascii() for marker in _HEREDOC_MARKER.findall(masked)):
        masked = masked.translate(_NON_ASCII_AS_LETTERS)
    return masked


def mask_empty_heredocs(source: bytes) -> bytes:
    return _EMPTY_HEREDOC.sub(lambda found: b'"%b"' % (b"x" * (len(found[0]) - 2)), source)


def mask_keys(source: bytes) -> bytes:
    """`(k) = 1` on the line after `a = b` reads as the call `b(k)`.

    Apart from the other masks, because a line of a conditional, `(a) : b`, looks the same.
    """
    return _PARENTHESISED_KEY.sub(lambda found: found[1] + b"k" * len(found[2]), source)


def check_size(data: bytes, file: str | None) -> None:
    if len(data) > MAX_BYTES:
        raise InputError(f"is larger than the limit of {MAX_BYTES // 1024**2} MiB; split it", file=file)


def validate(source: bytes, file: str | None) -> None:
    """Raises an error that names the line and quotes nothing from it."""
    if b"\0" in source:
        raise InputError("holds a NUL byte, so it is not HCL", file=file, line=line_at(source, source.index(b"\0")))
    if b"\r" in source and b"\n" not in source:
        raise InputError("has CR alone for line ends, which Terraform refuses; save it with LF or CRLF", file=file)
    _Limits(source, file).check()
    # Not before it is needed: the server forks after start-up, and a Go runtime that has been forked deadlocks.
    import pygohcl

    try:
        pygohcl.loadb(_PLANTED + source + b"\n")
    except pygohcl.HCLParseError as error:
        for line, title in _DIAGNOSTIC.findall(str(error)):
            if int(line) > _PLANTED_LINES:
                last_line = line_at(source, len(source.rstrip()))
                reason = f"is not valid HCL: {title[0].lower()}{title[1:]}"
                raise InputError(reason, file=file, line=min(int(line) - _PLANTED_LINES, last_line)) from None


def nested_too_deeply(file: str | None, line: int | None = None) -> InputError:
    return InputError(
        f"is nested more than {MAX_NESTING} levels deep, or chains too many operators; simplify it",
        file=file,
        line=line,
    )


def line_at(source: bytes, offset: int) -> int:
    return source.count(b"\n", 0, offset) + 1


class _Limits:
    """Follows brackets, strings and heredocs just far enough to refuse what would keep the parsers busy."""

    def __init__(self, source: bytes, file: str | None) -> None:
        self._source = source
        self._file = file
        self._heredoc_lines = 0
        self._at = 0
        self._open: list[bytes] = [b"{"]
        """Brackets, quotes, and for a heredoc `<` and its marker."""
        self._operators = [0]
        """For each of those, how many operators and directives lead to the present place."""

    def check(self) -> None:
        while True:
            inside = self._open[-1]
            pattern = _QUOTED if inside == b'"' else _HEREDOC if inside.startswith(b"<") else _CODE
            token = pattern.search(self._source, self._at)
            if pattern is _HEREDOC:
                self._count_heredoc_lines(token.end() if token else len(self._source))
            if not token:
                return
            self._at = token.end()
            if pattern is _CODE:
                self._in_code(token)
            else:
                self._in_template(token[0])
            if len(self._open) > MAX_NESTING or self._operators[-1] > MAX_OPERATORS:
                raise nested_too_deeply(self._file, line_at(self._source, token.start()))

    def _count_heredoc_lines(self, end: int) -> None:
        self._heredoc_lines += self._source.count(b"\n", self._at, end)
        if self._heredoc_lines > MAX_HEREDOC_LINES:
            raise self._error(f"has more than {MAX_HEREDOC_LINES:,} lines in heredocs; read that text with `file()`")

    def _error(self, reason: str) -> InputError:
        return InputError(reason, file=self._file, line=line_at(self._source, self._at))

    def _in_code(self, token: re.Match[bytes]) -> None:
        text = token[0]
        if token[1]:
            self._enter(b"<" + token[1])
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

    def _in_template(self, text: bytes) -> None:
        if text in (b"${", b"%{"):
            self._operators[-1] += text == b"%{"
            self._enter(b"{")
        elif text in (b'"', b"\n") or b"<" + text.strip() == self._open[-1]:
            self._leave()

    def _enter(self, opening: bytes) -> None:
        self._open.append(opening)
        self._operators.append(self._operators[-1])

    def _leave(self) -> None:
        if len(self._open) > 1:
            self._open.pop()
            self._operators.pop()


def parse(data: bytes | str, file: str | None = None) -> Document:
    """Raises `InputError`, with the line, for whatever Terraform would not parse."""
    source, mark, codec = check(data.encode() if isinstance(data, str) else data, file)
    root = _syntax_tree(source, file)
    builder = Builder(source)
    try:
        body = builder.file(root)
    except RecursionError:
        raise nested_too_deeply(file) from None
    comments = QueryCursor(_comment_query()).captures(root).get("comment", [])
    in_order = sorted(comments, key=lambda node: node.start_byte)
    return Document(source, body, tuple(map(builder.comment, in_order)), mark, codec)


def parse_expression(text: str, file: str | None = None) -> Expression:
    """One expression on its own. Its spans count from four bytes before `text`."""
    body = parse(f"x = {text.strip()}\n", file).body
    if body.blocks or len(body.attributes) != 1:
        raise InputError("is not a single HCL expression", file=file)
    return body.attributes[0].value


def check(data: bytes, file: str | None = None) -> tuple[bytes, bytes, str]:
    """A valid HCL file as UTF-8 with its line ends as they are, its byte order mark, and its codec."""
    check_size(data, file)
    text, mark, codec = decode_reversibly(data, file)
    source = text.encode()
    validate(source, file)
    return source, mark, codec


def _syntax_tree(source: bytes, file: str | None) -> Node:
    parser = Parser(_language())
    masked = mask(source)
    root = parser.parse(masked + b"\n").root_node
    for hide in (mask_empty_heredocs, mask_keys):
        if root.has_error:
            masked = hide(masked)
            root = parser.parse(masked + b"\n").root_node
    if root.has_error:
        reason = "is valid HCL that Stopbox cannot read; write this line another way"
        raise InputError(reason, file=file, line=line_at(source, _first_error(root).start_byte))
    return root


def _first_error(node: Node) -> Node:
    while faulty := next((child for child in node.children if child.has_error), None):
        node = faulty
    return node


@cache
def _language() -> Language:
    return Language(tree_sitter_hcl.language())


@cache
def _comment_query() -> Query:
    return Query(_language(), "(comment) @comment")
