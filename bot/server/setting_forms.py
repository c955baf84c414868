"""The forms that a setting can be required to have. Each returns the value as it is used, and never quotes it."""

import os
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from bot.basics.decoding import decode
from bot.basics.errors import InputError

_MAX_SECRET_BYTES = 64 * 1024
_PRINTABLE = re.compile(r"[!-~]+")


def filled(text: str) -> str:
    if not text.strip():
        raise InputError("is empty")
    return text.strip()


def token(text: str) -> str:
    if not _PRINTABLE.fullmatch(text):
        raise InputError("must be one word of ASCII, with no space or line break in it")
    return text


def one_line(text: str) -> str:
    if not text.isprintable():
        raise InputError("must be one line of text, with no control character in it")
    return text


def app_id(text: str) -> str:
    """GitHub takes an App's number or its client id."""
    if not re.fullmatch(r"[0-9]+|Iv[\w.]+", text):
        raise InputError("must be the App's numeric id, or its client id")
    return text


def signing_token(text: str) -> str:
    if not re.fullmatch(r"whsec_[A-Za-z0-9+/]+=*", text):
        raise InputError("must be `whsec_` and then base64, as GitLab shows it")
    return text


def web_url(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and _PRINTABLE.fullmatch(text)
    except ValueError:
        usable = False
    if not usable:
        raise InputError("must be a URL that starts with https:// or http://")
    return text


def base_url(text: str) -> str:
    parts = urlsplit(web_url(text))
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError("must have no user, password, query or fragment in it")
    return text.rstrip("/")


@lru_cache(maxsize=1)  # To check an RSA key takes longer than a whole review.
def private_key(text: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    pem = text.replace("\\n", "\n")  # How a key is written where a variable must be one line.
    try:
        if isinstance(load_pem_private_key(pem.encode(), password=None), RSAPrivateKey):
            return pem
    except (ValueError, TypeError, UnsupportedAlgorithm):
        pass
    raise InputError("must be an RSA private key in PEM form with no passphrase, as GitHub gives it")


def secret_file(path: str) -> str:
    if not (path.startswith(("/", ".")) or os.path.lexists(path)):
        # Not quoted, since it may be the secret itself.
        raise InputError("must be the path of a file, and there is none by that name")
    return decode(file_bytes(path, _MAX_SECRET_BYTES), path).strip()


def file_bytes(path: str, limit: int) -> bytes:
    try:
        with Path(path).open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=path) from None
    if len(data) > limit:
        raise InputError(f"is larger than {limit // 1024:,} KiB", file=path)
    return data
