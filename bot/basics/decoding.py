"""Text files as people really save them.

`json.detect_encoding` tells UTF-8, UTF-16 and UTF-32 apart, with or without a byte order mark. It knows no code page,
so bytes that are not UTF-8 are taken for Windows'. `UnicodeDammit` would do that too, but it misses UTF-16 that has no
mark, and importing it makes start-up a third slower or more.
"""

import codecs
import json

from bot.basics.errors import InputError

_WINDOWS_1252 = "stopbox.windows-1252"
# Python's own `utf-16` and `utf-32` write in this machine's byte order, whatever the file had.
_CODECS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_CODEC_AFTER = {"\ufeff".encode(codec): codec for codec in _CODECS}


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that `data` starts with, if any, and the codec of what follows it."""
    codec = json.detect_encoding(data)
    mark = data[: len("".encode(codec))]
    return mark, _CODEC_AFTER.get(mark, codec)


def decode(data: bytes, file: str | None = None) -> str:
    """Text with `\\n` line ends. Damaged UTF-16 or UTF-32 is refused."""
    mark, codec = encoding_of(data)
    try:
        text = data[len(mark) :].decode(codec, _WINDOWS_1252 if codec == "utf-8" else "strict")
    except UnicodeDecodeError:
        raise _damaged(codec, file) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_leniently(data: bytes) -> str:
    """All that can be read of a file that may be damaged or cut short, with its own line ends."""
    mark, codec = encoding_of(data)
    return str(memoryview(data)[len(mark) :], codec, _WINDOWS_1252 if codec == "utf-8" else "replace")


def decode_reversibly(data: bytes, file: str | None = None) -> tuple[str, bytes, str]:
    """For a file to be edited: the `text, mark, codec` for which `mark + text.encode(codec)` is `data`."""
    mark, codec = encoding_of(data)
    content = data[len(mark) :]
    try:
        return content.decode(codec), mark, codec
    except UnicodeDecodeError:
        if codec != "utf-8":
            raise _damaged(codec, file) from None
    # Latin-1 gives every byte back on saving. So would `surrogateescape`, but HashiCorp's parser takes only UTF-8.
    return content.decode("latin-1"), mark, "latin-1"


def _damaged(codec: str, file: str | None) -> InputError:
    return InputError(f"starts as {codec} but is damaged or cut short; save it as UTF-8", file=file)


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_WINDOWS_1252, _as_windows_1252)
