"""Where a person can read what changed in a module."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from bot.terraform.paths import ancestors, directory_of, join, name_of
from bot.terraform.versions import parse_version

_FILE_PAGES = {"github": "blob", "gitlab": "-/blob", "bitbucket": "src"}
PUBLIC_FORGES = {"github.com": "github", "gitlab.com": "gitlab", "bitbucket.org": "bitbucket"}

_DOCUMENT = re.compile(r"(.*?)(?:\.(?:md|markdown|rst|adoc|txt))|([A-Z_-]+)", re.IGNORECASE)
_UPGRADE = re.compile(r"upgrad|migrat", re.IGNORECASE)
_CHANGELOG = re.compile(r"change-?log|changes|history|release[-_]?notes", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![a-uw-z\d.])(\d{1,9})(?:\.(\d{1,9}))?[.\d]*", re.IGNORECASE)


def pages_of(forge: str, repository_url: str, ref: str) -> str | None:
    """The address below which a forge shows a repository's files."""
    return f"{repository_url}/{_FILE_PAGES[forge]}/{quote(ref)}" if forge in _FILE_PAGES else None


def guide(pages: str, paths: Iterable[str], directory: str, version: str | None) -> str | None:
    """The upgrade guide for this major, else one for all versions, else the changelog; the nearest of each."""
    homes = [directory, *ancestors(directory)]
    distances = {
        join(home, folder): distance
        for distance, home in reversed(list(enumerate(homes)))
        for folder in (".", "docs", "doc", "docs/upgrading", "docs/upgrades", "docs/guides")
    }
    ranked = [
        (rank, distances[directory_of(path)], len(path), path)
        for path in paths
        if directory_of(path) in distances and (rank := _rank(path, version)) is not None
    ]
    return f"{pages}/{quote(min(ranked)[-1])}" if ranked else None


def _rank(path: str, version: str | None) -> int | None:
    document = _DOCUMENT.fullmatch(name_of(path))
    stem = (document[1] or document[2] or "") if document else ""
    if _CHANGELOG.fullmatch(stem):
        return 2
    if not _UPGRADE.search(stem):
        return None
    numbers, wanted = _NUMBER.findall(stem), parse_version(version or "")
    if not numbers:
        return 1
    major, minor = (int(part or 0) for part in numbers[-1])
    is_for_it = wanted and major == wanted.major and (minor <= wanted.minor if major else minor == wanted.minor)
    return 0 if is_for_it else None
