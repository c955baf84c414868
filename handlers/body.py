"""A request's body, up to a limit."""

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge, UnsupportedMediaType

from bot.basics.compression import unpacked

MAX_BODY_BYTES = 25 * 1024 * 1024
"""The most that either forge sends."""


def read_body(limit: int = MAX_BODY_BYTES) -> bytes:
    """Answers 413 past `limit`."""
    # Flask cuts a chunked body off at its limit in silence, so one byte more is let in to show that there was more.
    request.max_content_length = limit + 1
    if (request.content_length or 0) > limit or len(body := request.get_data(cache=False)) > limit:
        raise RequestEntityTooLarge(f"The body is larger than {limit:,} bytes.")
    return body


def read_unpacked_body(limit: int) -> bytes:
    """Unpacks gzip, whether or not a header announces it. `limit` holds before and after."""
    if (request.content_encoding or "gzip").lower() not in ("gzip", "x-gzip", "identity"):
        raise UnsupportedMediaType("The only Content-Encoding that is read is gzip.")
    if len(body := unpacked(read_body(limit), limit)) > limit:
        raise RequestEntityTooLarge(f"The body is larger than {limit:,} bytes once it is unpacked.")
    return body
