"""A request's body, up to a limit."""

from flask import request
from werkzeug.exceptions import RequestEntityTooLarge

MAX_BODY_BYTES = 25 * 1024 * 1024
"""The most that either forge sends."""


def read_body(limit: int = MAX_BODY_BYTES) -> bytes:
    """Answers 413 past `limit`."""
    # Flask cuts a chunked body off at its limit in silence, so one byte more is let in to show that there was more.
    request.max_content_length = limit + 1
    if (request.content_length or 0) > limit or len(body := request.get_data(cache=False)) > limit:
        raise RequestEntityTooLarge(f"The body is larger than {limit:,} bytes.")
    return body
