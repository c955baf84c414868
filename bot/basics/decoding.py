"""Text files as people really save them."""

import codecs

from bot.basics.errors import InputError

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def sniff_encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that `data` starts with, if any, and the codec of what follows it."""
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return mark, codec
    start = data[:64]
    if len(start) >= 4:
        if not any(start[1::2]) and all(start[::2]):
            return b"", "utf-16-le"
        if not any(start[::2]) and all(start[1::2]):
            return b"", "utf-16-be"
    return b"", "utf-8"


def decode(data: bytes, file: str | None = None) -> str:
    """Text with `\\n` line ends, from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    mark, codec = sniff_encoding(data)
    try:
        text = data[len(mark) :].decode(codec)
    except UnicodeDecodeError:
        if codec != "utf-8":
            raise InputError(f"starts as {codec} but is damaged or cut short; save it as UTF-8", file=file) from None
        text = data[len(mark) :].decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")
