"""The modules that `terraform init` has put in `.terraform/modules`, anywhere below a folder."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from bot.modules.access import Fetched, Origin
from bot.modules.guides import PUBLIC_FORGES, pages_of
from bot.modules.registry import constraint_of, is_likely, matches
from bot.terraform.packages import ModuleRequest
from bot.terraform.paths import DOWNLOAD_FOLDERS
from bot.terraform.sources import Source, parse_source
from bot.terraform.tree import DiskTree
from bot.terraform.versions import parse_version


class _Entry(Struct, rename="pascal"):
    key: str
    source: str
    dir: str
    version: str = ""


class _Manifest(Struct, rename="pascal"):
    modules: list[_Entry]


class _Installed(Struct):
    source: Source
    version: str
    folder: Path
    """The package's."""
    directory: str
    """Of the module that a source with no subdirectory means."""


class InstalledModules:
    def __init__(self, directory: Path, data_folder: str | None) -> None:
        self._directory = directory
        self._data_folder = data_folder or ".terraform"

    def find(self, request: ModuleRequest) -> Fetched | None:
        source = request.source
        same = [each for each in self._all if _package_of(each.source) == _package_of(source)]
        if not same:
            return None
        if source.kind != "registry":
            found = next((each for each in same if source.is_commit or each.source.version == source.version), None)
            if found is None:
                return None
            forge = PUBLIC_FORGES.get(source.host) if source.kind == "git" else None
            pages = forge and pages_of(forge, f"https://{source.host}/{source.path}", source.ref or "HEAD")
            return _fetched(found, source.version, not (source.version or source.is_commit), pages)
        constraint, by_version = constraint_of(request), {each.version.removeprefix("v"): each for each in same}
        for text in matches(by_version, constraint, request.side):
            if (version := parse_version(text)) and is_likely(version, constraint, request.side):
                return _fetched(by_version[text], text, constraint.exact is None, None)
        return None

    @cached_property
    def _all(self) -> list[_Installed]:
        found: list[_Installed] = []
        for folder, subfolders, _ in os.walk(self._directory):
            subfolders[:] = sorted(set(subfolders) - DOWNLOAD_FOLDERS - {"node_modules", ".venv"})
            with suppress(OSError, ValueError):
                found += _listed(Path(folder), Path(folder, self._data_folder, "modules"))
        return found


def _listed(workspace: Path, modules: Path) -> Iterator[_Installed]:
    for entry in msgspec.json.decode((modules / "modules.json").read_bytes(), type=_Manifest).modules:
        source, package = parse_source(entry.source), (modules / entry.key).resolve()
        module = (workspace / entry.dir).resolve()
        is_there = package.parent == modules.resolve() and module.is_relative_to(package) and module.is_dir()
        if is_there and source.kind != "local":
            parts = module.relative_to(package).parts
            own = len(source.subdirectory.split("/")) if source.subdirectory else 0
            yield _Installed(source, entry.version.strip(), package, "/".join(parts[: len(parts) - own]))


def _package_of(source: Source) -> tuple[str, str, str, str | None]:
    return source.kind, source.host, source.path, source.ref


def _fetched(found: _Installed, version: str | None, is_assumed: bool, pages: str | None) -> Fetched:
    """Its folder stands for its content, so that no file is read before it is needed."""
    return Fetched(DiskTree(found.folder), Origin(str(found.folder), found.directory, version, is_assumed, pages))
