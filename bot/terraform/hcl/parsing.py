"""Reads HCL into the tree of `syntax`."""

from functools import cache

import tree_sitter_hcl
from tree_sitter import Language, Node, Parser, Query, QueryCursor

from bot.basics.decoding import sniff_encoding
from bot.basics.errors import InputError
from bot.terraform.hcl.builder import Builder
from bot.terraform.hcl.masking import mask, mask_empty_heredocs, mask_keys
from bot.terraform.hcl.syntax import Document, Expression
from bot.terraform.hcl.validation import check_size, line_at, nested_too_deeply, validate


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
    """`to_utf8`, for a file that is valid HCL."""
    check_size(data, file)
    source, mark, codec = to_utf8(data, file)
    validate(source, file)
    return source, mark, codec


def to_utf8(data: bytes, file: str | None = None) -> tuple[bytes, bytes, str]:
    """The content as UTF-8 with its line ends as they are, its byte order mark, and its codec."""
    mark, codec = sniff_encoding(data)
    content = data[len(mark) :]
    try:
        return content.decode(codec).encode(), mark, codec
    except UnicodeDecodeError:
        if codec != "utf-8":
            raise InputError(f"starts as {codec} but is damaged or cut short; save it as UTF-8", file=file) from None
    # Latin-1 gives every byte back on saving, whichever single-byte code page the file really has.
    return content.decode("latin-1").encode(), mark, "latin-1"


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
