"""The module that a person names on the command line: a folder, an archive, or `SOURCE@VERSION`."""

import re
from pathlib import Path

from bot.basics.errors import InputError
from bot.drafting.identity import ModuleVersion, release_of
from bot.modules.module_files import open_module
from bot.terraform.packages import Fetch, ModuleRequest, Package, Unread
from bot.terraform.sources import Source, parse_source, without_credentials
from bot.terraform.versions import parse_version

_AT_A_VERSION = re.compile(r"(.*/.*)@([\w.+-]+)")
"""The `@` of a login comes before any `/` of the path, and has a `:` or a `/` after it."""


class NotAModuleError(InputError):
    """The text has none of the forms that name a module."""


def module_named(text: str, fetch: Fetch, source: str | None = None, version: str | None = None) -> ModuleVersion:
    """`source` and `version` overrule what the name says."""
    if exists(text):
        return ModuleVersion(Package(open_module(Path(text)), "."), release_of(Path(text), source, version))
    requests, reasons = _requests(text), []
    for request in requests:
        package = fetch(request)
        if isinstance(package, Unread):
            reasons.append(package.reason)
            continue
        known = request.version or request.source.version
        return ModuleVersion(package, release_of(None, source or request.source.text, version or known))
    raise InputError(f"`{_shown(text)}` cannot be read: {reasons[0]}")


def exists(text: str) -> bool:
    try:
        return Path(text).exists()
    except OSError:  # Too long for a file's name.
        return False


def _requests(text: str) -> list[ModuleRequest]:
    """To be tried in turn, since a tag may have a `v` or not."""
    found = _AT_A_VERSION.fullmatch(text)
    source, version = parse_source(found[1] if found else text), found[2] if found else None
    if source.kind == "registry" and (version := version or source.version):
        if parse_version(version) is None:
            raise InputError(f"`{version}` is not a version, such as 3.1.0.")
        return [ModuleRequest(source, version.removeprefix("v"), "head")]
    if source.kind == "git" and version and not source.ref:
        other = version.removeprefix("v") if version.startswith("v") else f"v{version}"
        refs = (version, other) if parse_version(version) else (version,)
        return [ModuleRequest(_at(source, ref), None, "head") for ref in refs]
    is_pinned = source.ref if source.kind == "git" else source.kind == "archive" and "://" in text
    if is_pinned and not version:
        return [ModuleRequest(source, None, "head")]
    raise NotAModuleError(
        f"`{_shown(text)}` is neither a folder, an archive, nor a source with one version, such as acme/vpc/aws@3.1.0."
    )


def _at(source: Source, ref: str) -> Source:
    return parse_source(f"{source.text}{'&' if '?' in source.text else '?'}ref={ref}")


def _shown(text: str) -> str:
    found = _AT_A_VERSION.fullmatch(text)
    return f"{without_credentials(found[1])}@{found[2]}" if found else without_credentials(text)
