"""Files and bodies that come compressed."""

import gzip
import io
import zlib

from bot.basics.errors import InputError

_GZIP = b"\x1f\x8b"


def unpacked(data: bytes, limit: int, file: str | None = None) -> bytes:
    """`data` itself, unless it is gzip. Unpacking stops one byte past `limit`, so that the caller can refuse it."""
    if not data.startswith(_GZIP) or len(data) > limit:
        return data
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            return stream.read(limit + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("this is compressed with gzip, but is damaged or cut short", file=file) from None
