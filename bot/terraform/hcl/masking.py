"""Hides the valid HCL that tree-sitter rejects or misreads, keeping every byte offset."""

import re

_EXPONENT = re.compile(rb"(?<![\w.])\d++(?:\.\d++)?[eE][+-]?\d++")
_SPACED_SPLAT = re.compile(rb"\[\s*+\*\s*+\]")
_HEREDOC_MARKER = re.compile(rb"<<-?([\w\x80-\xff-]++)\r?\n")
_EMPTY_HEREDOC = re.compile(rb"(?<=[\s=:?,(\[])<<-?([\w-]++)\r?\n[ \t]*+\1(?=[ \t]*\r?$)", re.MULTILINE)
_NON_ASCII_AS_LETTERS = bytes(byte if byte < 128 else ord("a") + byte % 26 for byte in range(256))
_PARENTHESISED_KEY = re.compile(rb"^([ \t]*+)(\([^\n]{1,400}?\))(?=[ \t]*+(?:=(?![=>])|:))", re.MULTILINE)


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
