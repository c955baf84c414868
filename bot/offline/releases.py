"""The two releases of a module that `stopbox breaking` compares. Beside what names any module, a git ref names one."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from bot.basics.errors import InputError
from bot.basics.git import run_git
from bot.offline.module_arguments import NotAModuleError, exists, module_named
from bot.terraform.configuration import Configuration
from bot.terraform.packages import Fetch, Package
from bot.terraform.paths import is_within, join
from bot.terraform.tree import DiskTree, GitTree, repository_top
from bot.terraform.versions import Version, parse_version

_TAG = re.compile(r"(?:.*?[/_-])??(v?\d+\.\d+(?:\.\d+)?(?:-[\w.]+)?)")
"""In a repository of several modules, a tag starts with the module's name."""


@dataclass(frozen=True)
class NamedRelease:
    package: Package
    version: Version | None
    top: Path | None = None
    """Where the package starts on disk, if it is a folder."""


def release_named(text: str, other: str, fetch: Fetch) -> NamedRelease:
    """A ref with no `:FOLDER` stands for the folder that the `other` release names, or else for the current one."""
    if not exists(text) and (commit := _commit(ref := text.partition(":")[0])):
        top = (repository_top(".") or Path()).resolve()
        folder = _folder(text, top) or _folder(other, top) or Path.cwd().resolve().relative_to(top).as_posix()
        tag = _TAG.fullmatch(ref)
        return NamedRelease(
            Package(Configuration(GitTree(top, commit)), folder), parse_version(tag[1]) if tag else None
        )
    try:
        found = module_named(text, fetch)
    except NotAModuleError as error:
        raise InputError(f"{error} Nor is it a git ref here; in CI, fetch the history and the tags.") from None
    if not (exists(text) and Path(text).is_dir()):
        return NamedRelease(found.package, found.release.version)
    package, top = _with_what_it_calls(found.package, Path(text).resolve())
    return NamedRelease(package, found.release.version, top)


def _commit(ref: str) -> str | None:
    found = run_git(Path(), "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    return found.decode().strip() if found else None


def _folder(text: str, top: Path) -> str | None:
    """As in git, `REF:FOLDER` is from the top of the repository, and `REF:./FOLDER` from the current folder."""
    ref, has_folder, folder = text.partition(":")
    if exists(text):
        path = Path(text).resolve()
        if not path.is_dir() or (repository_top(path) or path).resolve() != top:
            return None
    elif has_folder and _commit(ref):
        path = Path(os.path.normpath((Path.cwd().resolve() if folder.startswith(".") else top) / folder))
    else:
        return None
    if not path.is_relative_to(top):
        raise InputError(f"`{folder}` lies outside the repository.")
    return path.relative_to(top).as_posix()


def _with_what_it_calls(package: Package, folder: Path) -> tuple[Package, Path]:
    """A module may call `../shared`, which a git ref's side has too."""
    top = folder
    while top != top.parent and not (top / ".git").exists() and _leads_outside(package):
        top = top.parent
        package = Package(Configuration(DiskTree(top)), folder.relative_to(top).as_posix())
    return package, top


def _leads_outside(package: Package) -> bool:
    code = package.code.leniently
    reached = [one for one in code.directories if is_within(one, package.directory)]
    for directory in reached:
        called = (
            join(directory, one.source.path) for one in code.module(directory).calls if one.source.kind == "local"
        )
        reached += [one for one in dict.fromkeys(called) if one not in reached]
    return any(one.partition("/")[0] == ".." for one in reached)
