"""Pending changes to files. Whatever lies outside them stays byte for byte."""

from collections import defaultdict
from collections.abc import Callable, Hashable

from bot.basics.errors import InputError, StopboxError
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.parsing import check
from bot.terraform.hcl.syntax import Body, Document, Span


class PendingFiles:
    """Texts come with `\\n` line ends, and are saved with those of their file."""

    def __init__(self, config: Configuration) -> None:
        self._config = config
        self._documents: dict[str, Document] = {}
        self._replacements: dict[str, dict[Span, str]] = defaultdict(dict)
        self._appended: dict[str, dict[str, None]] = defaultdict(dict)
        self._passes: dict[str, dict[Hashable, Callable[[str], str]]] = defaultdict(dict)
        self._new_file_ends: dict[str, str] = {}

    def replace(self, path: str, span: Span, text: str) -> None:
        self._replacements[self._open(path)][span] = text

    def append(self, path: str, block: str, *, like: str) -> None:
        """A file that has to be made gets the line ends of `like`."""
        path = self._open(path)
        if not self._documents[path].source:
            self._new_file_ends[path] = self._config.document(like).newline
        self._appended[path][block] = None

    def afterwards(self, path: str, change: Callable[[str], str], *, once_for: Hashable = None) -> None:
        """`change` gets the whole text, once the replacements are in. Of several for one thing, the first counts."""
        self._passes[self._open(path)].setdefault(once_for or object(), change)

    def files(self) -> dict[str, bytes]:
        """Those that change, each checked by HashiCorp's parser."""
        changed = {}
        for path, document in sorted(self._documents.items()):
            source = self._source(path, document)
            if source != document.source:
                changed[path] = _checked(document.encode(source), path)
        return changed

    def _open(self, path: str) -> str:
        if path not in self._config.tree.files:
            self._documents.setdefault(path, Document(b"", Body(Span(0, 0))))
            return path
        real = self._config.files.resolve(path)
        self._documents.setdefault(real, self._config.document(path))
        return real

    def _source(self, path: str, document: Document) -> bytes:
        newline = self._new_file_ends.get(path, document.newline)
        source = document.source
        for span, replacement in sorted(self._replacements[path].items(), reverse=True):
            source = source[: span.start] + replacement.replace("\n", newline).encode() + source[span.end :]
        text = source.decode()
        for change in self._passes[path].values():
            text = change(text)
        if blocks := self._appended[path]:
            while text.strip() and not text.replace("\r", "").endswith("\n\n"):
                text += newline
            text += "\n".join(f"{block}\n" for block in blocks).replace("\n", newline)
        return text.encode()


def _checked(data: bytes, path: str) -> bytes:
    try:
        check(data, path)
    except InputError as error:
        reason = f"the rewritten file {error.reason} (line {error.line})"
        raise StopboxError(f"{path}: {reason}, so nothing was changed. Check the recipe's edits.") from None
    return data
