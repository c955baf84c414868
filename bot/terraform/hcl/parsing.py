"""Reads HCL into the tree of `syntax`.

HashiCorp's own parser says whether a file is valid. tree-sitter gives the spans, once the valid HCL that it rejects or
misreads has been masked with text of the same length.
"""

import re
from functools import cache
from hashlib import blake2b

import tree_sitter_hcl
from msgspec.structs import replace
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from bot.basics.decoding import decode_reversibly
from bot.basics.errors import InputError
from bot.terraform.hcl.builder import Builder
from bot.terraform.hcl.limits import Outline, check_size, line_at, nested_too_deeply, outline_within_limits
from bot.terraform.hcl.syntax import Document, Expression, Template

_EXPONENT = re.compile(rb"(?<![\w.])\d++(?:\.\d++)?[eE][+-]?\d++")
_SPACED_SPLAT = re.compile(rb"\[\s*+\*\s*+\]")
_HEREDOC_MARKER = re.compile(rb"<<-?([\w\x80-\xff-]++)\r?\n")
_EMPTY_HEREDOC = re.compile(rb"(?<=[\s=:?,(\[])<<-?([\w-]++)\r?\n[ \t]*+\1(?=[ \t]*\r?$)", re.MULTILINE)
_NON_ASCII_AS_LETTERS = bytes(byte if byte < 128 else ord("a") + byte % 26 for byte in range(256))
_PARENTHESISED_KEY = re.compile(rb"^([ \t]*+)(\([^\n]{1,400}?\))(?=[ \t]*+(?:=(?![=>])|:))", re.MULTILINE)

# After a clean parse pygohcl goes on to evaluate, which can take for ever (`1e99999999`). A planted error stops it.
_PLANTED_LINES = 2
_PLANTED = b"stopbox-planted = 0\n" * _PLANTED_LINES
_DIAGNOSTIC = re.compile(r"tmp\.hcl:(\d+),[\d,-]+: ([\w '/-]+)")


def mask(source: bytes) -> bytes:
    """Always needed: the grammar takes the `e3` of `1e3` for the start of a block, and swallows the next one."""
    masked = _EXPONENT.sub(lambda found: b"0" * len(found[0]), source)
    masked = _SPACED_SPLAT.sub(lambda found: b"[*]".rjust(len(found[0])), masked)
    masked = masked.replace(b"$${", b"...").replace(b"%%{", b"...")
    if not all(marker.isascii() for marker in _HEREDOC_MARKER.findall(masked)):
        masked = masked.translate(_NON_ASCII_AS_LETTERS)
    return masked


def mask_blanks(source: bytes, outline: Outline) -> bytes:
    """As comments. The ends stay, since they may end a line."""
    masked = bytearray(source)
    for start, end in outline.blanks:
        masked[start + 2 : end - 2] = b"/*" + b"." * (end - start - 8) + b"*/"
    return bytes(masked)


def mask_empty_heredocs(source: bytes) -> bytes:
    return _EMPTY_HEREDOC.sub(lambda found: b'"%b"' % (b"x" * (len(found[0]) - 2)), source)


def mask_keys(source: bytes) -> bytes:
    """`(k) = 1` on the line after `a = b` reads as the call `b(k)`.

    Apart from the other masks, because a line of a conditional, `(a) : b`, looks the same.
    """
    return _PARENTHESISED_KEY.sub(lambda found: found[1] + b"k" * len(found[2]), source)


def validate(source: bytes, file: str | None) -> Outline:
    """Raises an error that names the line and quotes nothing from it."""
    if b"\0" in source:
        raise InputError("holds a NUL byte, so it is not HCL", file=file, line=line_at(source, source.index(b"\0")))
    if b"\r" in source and b"\n" not in source:
        raise InputError("has CR alone for line ends, which Terraform refuses; save it with LF or CRLF", file=file)
    outline = outline_within_limits(source, file)
    # Not before it is needed: the server forks after start-up, and a Go runtime that has been forked deadlocks.
    import pygohcl

    try:
        pygohcl.loadb(_PLANTED + outline.text + b"\n")
    except pygohcl.HCLParseError as error:
        for line, title in _DIAGNOSTIC.findall(str(error)):
            if int(line) > _PLANTED_LINES:
                last_line = line_at(source, len(source.rstrip()))
                reason = f"is not valid HCL: {title[0].lower()}{title[1:]}"
                raise InputError(reason, file=file, line=min(int(line) - _PLANTED_LINES, last_line)) from None
    return outline


def parse(data: bytes | str, file: str | None = None) -> Document:
    """Raises `InputError`, with the line, for whatever Terraform would not parse."""
    source, mark, codec = _decoded(data.encode() if isinstance(data, str) else data, file)
    root = _syntax_tree(source, validate(source, file), file)
    builder = Builder(source)
    try:
        body = builder.file(root)
    except RecursionError:
        raise nested_too_deeply(file) from None
    comments = QueryCursor(_comment_query()).captures(root).get("comment", [])
    in_order = sorted(comments, key=lambda node: node.start_byte)
    written = tuple(comment for comment in map(builder.comment, in_order) if comment.text.strip())
    return Document(source, body, written, mark, codec)


def parse_expression(text: str, file: str | None = None) -> Expression:
    """One expression on its own. Its spans count from four bytes before `text`."""
    body = parse(f"x = {text.strip()}\n", file).body
    if body.blocks or len(body.attributes) != 1:
        raise InputError("is not a single HCL expression", file=file)
    return body.attributes[0].value


def parse_template(text: str) -> Template:
    """A template on its own, as `templatefile` reads it. A CRLF in it becomes an LF."""
    marker = f"END{blake2b(text.encode(), digest_size=8).hexdigest()}"
    # The full stop keeps a `~` from the line end that a heredoc needs.
    template = parse_expression(f"<<{marker}\n{text}.\n{marker}")
    assert isinstance(template, Template)
    *parts, last = template.parts
    is_one_interpolation = len(parts) == 1 and text.startswith("${") and text.endswith("}") and last == ".\n"
    return replace(template, parts=(*parts, str(last)[:-2])[: 1 if is_one_interpolation else None])


def check(data: bytes, file: str | None = None) -> tuple[bytes, bytes, str]:
    """A valid HCL file as UTF-8 with its line ends as they are, its byte order mark, and its codec."""
    source, mark, codec = _decoded(data, file)
    validate(source, file)
    return source, mark, codec


def _decoded(data: bytes, file: str | None) -> tuple[bytes, bytes, str]:
    check_size(data, file)
    text, mark, codec = decode_reversibly(data, file)
    return text.encode(), mark, codec


def _syntax_tree(source: bytes, outline: Outline, file: str | None) -> Node:
    parser = Parser(_language())
    masked = mask_blanks(mask(source), outline)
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
