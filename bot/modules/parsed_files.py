"""The parsed files of fetched modules, on disk. To parse a large one takes longer than the rest of a forecast."""

import io
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path

from bot.modules.cache import DiskCache, Key
from bot.terraform.hcl import syntax
from bot.terraform.hcl.syntax import Document
from bot.terraform.tree import blob_hash


class ParsedFiles:
    def __init__(self, disk: DiskCache) -> None:
        self._disk = disk

    def get(self, key: str) -> Document | None:
        data = self._disk.get(_key(key), bytes)
        with suppress(Exception):  # A damaged pickle can raise anything.
            found = _SyntaxOnly(io.BytesIO(data)).load() if data else None
            return found if isinstance(found, Document) else None
        return None

    def put(self, key: str, document: Document) -> None:
        with suppress(RecursionError):
            self._disk.put(_key(key), pickle.dumps(document, pickle.HIGHEST_PROTOCOL))


class _SyntaxOnly(pickle.Unpickler):
    """It makes nothing but nodes of the syntax tree, whatever the file holds."""

    def find_class(self, module: str, name: str) -> type:
        found = vars(syntax).get(name) if module == syntax.__name__ else None
        if not isinstance(found, type) or found.__module__ != module:
            raise pickle.UnpicklingError(name)
        return found


def _key(key: str) -> Key:
    return "parsed", _parser_version(), key


@cache
def _parser_version() -> str:
    return blob_hash(b"".join(path.read_bytes() for path in sorted(Path(syntax.__file__).parent.glob("*.py"))))
