"""Tells a person's browser from a program."""

from flask import request


def wants_a_page() -> bool:
    """The API answers JSON whoever asks, and so does every route to a client that takes anything."""
    accepted = request.accept_mimetypes
    return not request.path.startswith("/api/") and accepted["text/html"] > accepted["application/json"]
