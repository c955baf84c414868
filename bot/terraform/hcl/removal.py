"""Takes top-level blocks out of a file and leaves every other byte alone."""

import json
import re
from collections.abc import Collection, Iterator, Sequence

from bot.basics.decoding import decode_reversibly, encode
from bot.terraform.hcl.syntax import Block, Document, Span

_LEGAL_NOTICE = re.compile(r"copyright|spdx-|licen[cs]e", re.IGNORECASE)
_BLANK_LINES = re.compile(rb"(?:[ \t]*\r?\n)*")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}]')


def without_hcl_blocks(document: Document, blocks: Sequence[Block]) -> bytes | None:
    """Each block goes with the comments that touch it. None when nothing but comments would be left."""
    if not document.body.attributes and {block.span for block in blocks} >= {b.span for b in document.body.blocks}:
        return None
    source = document.source
    for block in sorted(blocks, key=lambda each: each.span, reverse=True):
        span = _with_comments(document, block)
        source = _close_gap(source[: span.start], source[span.end :])
    return document.encode(source)


def without_json_blocks(data: bytes, ends: Collection[tuple[str, str]]) -> bytes | None:
    """Removes the blocks with these `from` and `to`, of which one may be empty. None when nothing else is left."""
    text, mark, codec = decode_reversibly(data)
    for start, end in reversed(list(_state_blocks_in(text))):
        entry = json.loads(text[start:end])
        if (entry.get("from", ""), entry.get("to", "")) in ends:
            text = _without_element(text[:start], text[end:])
    left = {key for key, value in json.loads(text).items() if key != "//" and value != []}
    return encode(text, mark, codec) if left else None


def _state_blocks_in(text: str) -> Iterator[tuple[int, int]]:
    depth, start, key = 0, 0, ""
    for token in _STRING_OR_BRACE.finditer(text):
        if token[0] == "{":
            depth += 1
            start = token.start() if depth == 2 else start
        elif token[0] == "}":
            depth -= 1
            if depth == 1 and key in ("moved", "removed", "import"):
                yield start, token.end()
        elif depth == 1:
            key = token[0][1:-1]


def _with_comments(document: Document, block: Block) -> Span:
    """Whole lines: from the comments right above the block to the end of its last line."""
    source = document.source
    start, end = block.span.start, block.span.end
    above = start
    for comment in reversed(document.comments_in(Span(0, start))):
        gap = source[comment.span.end : above]
        if (
            gap.strip()
            or gap.count(b"\n") > 1
            or source[_line_start(source, comment.span.start) : comment.span.start].strip()
        ):
            break
        above = comment.span.start
    if not _LEGAL_NOTICE.search(source[above:start].decode()):
        start = above
    for comment in document.comments_in(Span(end, len(source))):
        if source[end : comment.span.start].strip(b" \t"):
            break
        end = comment.span.end
    line_start, line_end = _line_start(source, start), source.find(b"\n", end)
    return Span(
        start if source[line_start:start].strip() else line_start, len(source) if line_end < 0 else line_end + 1
    )


def _line_start(source: bytes, offset: int) -> int:
    return source.rfind(b"\n", 0, offset) + 1


def _close_gap(above: bytes, below: bytes) -> bytes:
    """Leaves the blank lines of one side only, and none at either end of the file."""
    if not below.strip():
        last_line_end = above.find(b"\n", len(above.rstrip()))
        return above if last_line_end < 0 else above[: last_line_end + 1]
    if not above.strip() or _ends_blank(above):
        return above + _BLANK_LINES.sub(b"", below, count=1)
    return above + below


def _ends_blank(text: bytes) -> bool:
    return text[len(text.rstrip()) :].count(b"\n") > 1


def _without_element(before: str, after: str) -> str:
    if after.lstrip().startswith(",") and not before.rstrip().endswith(":"):
        return before + after.lstrip()[1:].lstrip()
    if before.rstrip().endswith(":"):
        return f"{before}[]{after}"
    return before.rstrip().removesuffix(",") + after
