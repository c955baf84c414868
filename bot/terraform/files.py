"""The files of a tree that matter to Terraform: fetched once, and parsed once for each content."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Protocol

from bot.basics.cache import BoundedCache
from bot.basics.decoding import decode_leniently
from bot.basics.errors import InputError
from bot.terraform.hcl.json_syntax import LABELS_OF_BLOCKS, configuration_as_hcl, resources_as_hcl, variables_as_hcl
from bot.terraform.hcl.limits import check_size
from bot.terraform.hcl.parsing import check, parse
from bot.terraform.hcl.syntax import Block, Body, Document, HclComment, Span
from bot.terraform.paths import VARIABLE_SUFFIXES, ancestors, directory_of, is_terraform_path, join, name_of
from bot.terraform.salvage import salvaged
from bot.terraform.tree import Tree

SETTINGS_FILES = (".stopbox.yml", "atlantis.yaml", "atlantis.yml", "digger.yml", "digger.yaml")

_CACHED_SOURCE_BYTES = 4 * 1024 * 1024
_LINK = re.compile(rb"[^\s={}\"#\0]{1,1024}")
_MAX_LINKS = 8
_GIT_CRYPT = b"\0GITCRYPT"
_BLOCK_OF_INTEREST = re.compile(
    r"(?:^|\*/)[ \t]*+(?:module|moved|removed|import|variable|locals|terraform|provider)\b(?!\s*+[=.])", re.MULTILINE
)
_NO_DOCUMENT = Document(b"", Body(Span(0, 0)))
_BYTES_PER_ENTRY = 32
_AS_HCL = {"json": configuration_as_hcl, "variables": variables_as_hcl, "resources": resources_as_hcl}

# Most files are the same before and after a change, and from one look at a pull request to the next.
_documents: BoundedCache[Document] = BoundedCache(_CACHED_SOURCE_BYTES)


class SavedDocuments(Protocol):
    """Parsed files that outlive the process."""

    def get(self, key: str) -> Document | None: ...

    def put(self, key: str, document: Document) -> None: ...


class Files:
    def __init__(
        self,
        tree: Tree,
        is_excluded: Callable[[str], bool] | None = None,
        *,
        lenient: bool = False,
        saved: SavedDocuments | None = None,
    ) -> None:
        self._saved = saved
        self.tree = tree
        self.is_excluded = is_excluded
        self.lenient = lenient
        """Whether to read what can be read of broken code, in place of raising an error."""
        self.unread: set[str] = set()
        """The files of code met so far that were taken to be empty: encrypted, or broken past reading."""
        self._fetched_names: set[str] = set()
        self._fetched = False
        self._refused: dict[str, InputError] = {}
        """Variable files, which are asked for once for each variable."""
        self._comments: dict[str, dict[int, HclComment]] = {}

    @cached_property
    def by_directory(self) -> dict[str, list[str]]:
        """The paths for which `is_terraform_path` holds, sorted."""
        found = defaultdict(list)
        for path in sorted(filter(is_terraform_path, self.tree.files)):
            if not (self.is_excluded and self.is_excluded(path)):
                found[directory_of(path)].append(path)
        return dict(found)

    @cached_property
    def paths(self) -> list[str]:
        return [path for paths in self.by_directory.values() for path in paths]

    def read(self, path: str) -> bytes:
        return self.tree.read(self.resolve(path))

    def read_data(self, path: str) -> bytes:
        """A file that code reads with a function. Each environment tends to have one of the same name."""
        if (name := name_of(path)) not in self._fetched_names:
            self._fetched_names.add(name)
            self.tree.prefetch(self._by_name[name])
        return self.read(path)

    def comment_on(self, path: str, line: int) -> str:
        """The comment at the end of a line or, failing that, the one that stands alone just above it."""
        document = self.document(path)
        if path not in self._comments:
            self._comments[path] = {comment.line: comment for comment in document.comments}
        beside, above = (self._comments[path].get(each) for each in (line, line - 1))
        if above and not beside:
            start = document.source.rfind(b"\n", 0, above.span.start) + 1
            beside = None if document.source[start : above.span.start].strip() else above
        return beside.text if beside else ""

    def text(self, path: str) -> str:
        """For searching a file that may be too damaged to parse."""
        return decode_leniently(self.read(path))

    def is_encrypted(self, path: str) -> bool:
        return self.read(path).startswith(_GIT_CRYPT)

    def links_to(self, path: str) -> list[str]:
        return self._links.get(path, [])

    def resolve(self, path: str) -> str:
        """The file that a symbolic link leads to, or else the path itself.

        Git keeps a link as a file that holds a path. No valid configuration looks like that.
        """
        self._fetch()
        for _ in range(_MAX_LINKS):
            target = self._link_target(path)
            if target is None or target not in self.tree.files:
                break
            path = target
        return path

    def follow_directory(self, directory: str) -> str:
        """The real path of a directory that is reached through symbolic links."""
        for _ in range(_MAX_LINKS):
            if directory in self.by_directory or directory.split("/")[0] == "..":
                break
            # Only a link can be a file and have something below it.
            link = next((each for each in ancestors(directory) if each in self.tree.files), directory)
            is_link = link in self.tree.files and "." not in name_of(link)[1:]
            target = self._link_target(link) if is_link else None
            if target is None:
                break
            directory = join(target, directory.removeprefix(link).lstrip("/"))
        return directory

    def document(self, path: str) -> Document:
        """A JSON file comes as the HCL that means the same."""
        return self._document(
            path, "variables" if path.endswith(".tfvars.json") else "json" if path.endswith(".json") else "hcl"
        )

    def resource_blocks(self, path: str) -> tuple[Block, ...]:
        """Those of resources, data sources and outputs, among others."""
        text = self.text(path)
        if not any(kind in text for kind in LABELS_OF_BLOCKS):
            return ()
        return self._document(path, "resources" if path.endswith(".json") else "hcl").body.blocks

    def _document(self, path: str, syntax: str) -> Document:
        if path in self._refused:
            raise self._refused[path].with_traceback(None)
        try:
            return self._parsed(path, syntax)
        except InputError as error:
            # A variable file that cannot be read may say anything, which its readers allow for.
            if path.endswith(VARIABLE_SUFFIXES):
                self._refused[path] = error
                raise
            if not (self.lenient or self.is_encrypted(path)):
                raise
        if syntax == "hcl" and not self.is_encrypted(path):
            with suppress(InputError):
                return self._salvaged(path)
        self.unread.add(path)
        return _NO_DOCUMENT

    def _salvaged(self, path: str) -> Document:
        key = f"salvaged:{self.tree.files[self.resolve(path)]}"
        document = _documents.get(key)
        if document is None:
            check_size(self.read(path), path)
            document = parse(salvaged(self.text(path)), path)
            _documents.put(key, document, len(document.source) + _BYTES_PER_ENTRY)
        return document

    def _parsed(self, path: str, syntax: str) -> Document:
        real = self.resolve(path)
        key = f"{syntax}:{self.tree.files[real]}"
        document = _documents.get(key)
        if document is None:
            document = self._saved.get(key) if self._saved else None
            if document is None:
                data = self.tree.read(real)
                document = parse(data, real) if syntax == "hcl" else _parse_json(data, real, syntax)
                if self._saved:
                    self._saved.put(key, document)
            _documents.put(key, document, len(document.source) + _BYTES_PER_ENTRY)
        return document

    def blocks(self, path: str) -> tuple[Block, ...]:
        """The top-level blocks. A file with none that Stopbox reads is only checked, which is much quicker."""
        real = self.resolve(path)
        if (
            self._saved
            or path.endswith(".json")
            or self.is_encrypted(path)
            or _BLOCK_OF_INTEREST.search(self.text(real))
        ):
            return self.document(path).body.blocks
        key = f"checked:{self.tree.files[real]}"
        if not self.lenient and _documents.get(key) is None:
            check(self.tree.read(real), real)
            _documents.put(key, _NO_DOCUMENT, _BYTES_PER_ENTRY)
        return ()

    def _link_target(self, path: str) -> str | None:
        content = self.tree.read(path)
        if not _LINK.fullmatch(content) or content.startswith(b"/"):
            return None
        return join(directory_of(path), content.decode(errors="replace"))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.tree.files:
            found[name_of(path)].append(path)
        return found

    @cached_property
    def _links(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.paths:
            if (target := self.resolve(path)) != path:
                found[target].append(path)
        return found

    def _fetch(self) -> None:
        if not self._fetched:
            self.tree.prefetch([*self.paths, *(path for path in SETTINGS_FILES if path in self.tree.files)])
            self._fetched = True


def _parse_json(data: bytes, file: str, syntax: str) -> Document:
    text = _AS_HCL[syntax](data, file)
    try:
        return parse(text, file)
    except InputError as error:
        # The line would be that of the rewritten text.
        raise InputError(error.reason.replace("valid HCL", "valid Terraform JSON"), file=file) from None
