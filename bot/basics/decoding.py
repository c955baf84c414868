"""Bytes to text and back. `json.detect_encoding` tells UTF-8, UTF-16 and UTF-32 apart, and nothing else is guessed."""

import json
import re

from bot.basics.errors import InputError

# Python's own `utf-16` and `utf-32` write in this machine's byte order, whatever the file had.
_CODEC_AFTER = {
    "\ufeff".encode(codec): codec for codec in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
}
# `surrogateescape` keeps a byte that is no text, but parsers refuse surrogates. They take private-use characters.
_ESCAPED, _PRIVATE = re.compile("[\udc80-\udcff]"), re.compile("[\U0010fe80-\U0010feff]")
_DISTANCE = 0x10FE80 - 0xDC80


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that `data` starts with, if any, and the codec of what follows it."""
    codec = json.detect_encoding(data)
    mark = data[: len("".encode(codec))]
    return mark, _CODEC_AFTER.get(mark, codec)


def decode(data: bytes, file: str | None = None) -> str:
    """Text with `\\n` line ends."""
    return decode_reversibly(data, file)[0].replace("\r\n", "\n").replace("\r", "\n")


def decode_leniently(data: bytes) -> str:
    """All that can be read of a file that may be damaged or cut short, with its own line ends."""
    return data.decode(json.detect_encoding(data), "replace")


def decode_reversibly(data: bytes, file: str | None = None) -> tuple[str, bytes, str]:
    """The text, mark and codec from which `encode` gives every byte back."""
    mark, codec = encoding_of(data)
    try:
        text = data[len(mark) :].decode(codec, "surrogateescape")
    except UnicodeDecodeError:
        raise InputError(f"starts as {codec} but is damaged or cut short; save it as UTF-8", file=file) from None
    return text if text.isascii() else _ESCAPED.sub(lambda found: chr(ord(found[0]) + _DISTANCE), text), mark, codec


def encode(text: str, mark: bytes, codec: str) -> bytes:
    return mark + _PRIVATE.sub(lambda found: chr(ord(found[0]) - _DISTANCE), text).encode(codec, "surrogateescape")
