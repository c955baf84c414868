"""Base64, URLs and hashes."""

import base64
import hashlib
import re
from collections.abc import Callable
from functools import partial
from urllib.parse import quote_plus

from bot.terraform.evaluator.functions.function import UnsureError, check_length, of_text
from bot.terraform.evaluator.values import EvaluationError

_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})*+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")
_CODECS = {"UTF-8": "utf-8", "UTF-16LE": "utf-16-le", "UTF-16BE": "utf-16-be"}
_NAMESPACES = {"dns": "6ba7b810", "url": "6ba7b811", "oid": "6ba7b812", "x500": "6ba7b814"}


def to_base64(data: bytes) -> str:
    check_length(len(data) * 4 // 3)
    return base64.b64encode(data).decode()


def _from_base64(text: str) -> bytes:
    text = text.replace("\r", "").replace("\n", "")
    if not _BASE64.fullmatch(text):
        raise EvaluationError("a string is not valid Base64")
    return base64.b64decode(text)


def _base64decode(text: str) -> str:
    try:
        return _from_base64(text).decode()
    except UnicodeError:
        raise EvaluationError("what is decoded is not UTF-8") from None


def _codec(name: str) -> str:
    if name.upper() not in _CODECS:
        raise UnsureError("an encoding is a rare one")
    return _CODECS[name.upper()]


def _textdecodebase64(text: str, encoding: str) -> str:
    decoded = _from_base64(text).decode(_codec(encoding), "replace")
    if "\ufffd" in decoded:
        raise EvaluationError("what is decoded is not in that encoding")
    return decoded


def _urlencode(text: str) -> str:
    check_length(len(text.encode()) * 3)
    return quote_plus(text, safe="")


def _uuidv5(namespace: str, name: str) -> str:
    import uuid

    if namespace in _NAMESPACES:
        namespace = f"{_NAMESPACES[namespace]}-9dad-11d1-80b4-00c04fd430c8"
    if not re.fullmatch(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", namespace):
        raise UnsureError("a namespace is written in a rare way")
    return str(uuid.uuid5(uuid.UUID(namespace), name))


def _hash(name: str, spell: Callable[[bytes], str], data: bytes) -> str:
    return spell(hashlib.new(name, data, usedforsecurity=False).digest())


def _of_utf8(run: Callable[[bytes], str], text: str) -> str:
    return run(text.encode())


HASHES: dict[str, Callable[[bytes], str]] = {
    **{name: partial(_hash, name, bytes.hex) for name in ("md5", "sha1", "sha256", "sha512")},
    **{f"base64{name}": partial(_hash, name, to_base64) for name in ("sha256", "sha512")},
}

FUNCTIONS = {
    "base64decode": of_text(_base64decode),
    "base64encode": of_text(partial(_of_utf8, to_base64)),
    "textdecodebase64": of_text(_textdecodebase64, 2),
    "textencodebase64": of_text(lambda text, encoding: to_base64(text.encode(_codec(encoding))), 2),
    "urlencode": of_text(_urlencode),
    "uuidv5": of_text(_uuidv5, 2, is_set=True),
    **{name: of_text(partial(_of_utf8, run), is_set=True) for name, run in HASHES.items()},
}
