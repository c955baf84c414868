"""Which calls a drafted recipe fits. A module's code does not say what it is called, or which version it is."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from bot.basics.errors import InputError
from bot.drafting.lines import slug
from bot.terraform.packages import Package
from bot.terraform.sources import Source, parse_source
from bot.terraform.versions import Version, parse_version

_PUBLISHED = re.compile(r"terraform-([a-z0-9]+)-([\w-]+)")
"""How a registry wants a module's repository to be named."""
_NO_VERSION = "0.0.0"


@dataclass(frozen=True)
class Release:
    source: Source
    version: Version | None
    is_guess: bool

    def named_as(self, other: "Release") -> "Release":
        return Release(other.source, self.version, other.is_guess)

    @property
    def spellings(self) -> dict[str, str]:
        source, name = self.source, self.source.name
        if not self.is_guess:
            spelt = source.path if source.kind in ("registry", "git") else name
            return {source.kind: spelt} | ({"subdir": source.subdirectory} if source.subdirectory else {})
        published = _PUBLISHED.fullmatch(name)
        registry = {"registry": f"*/{published[2]}/{published[1]}", "git": name} if published else {}
        return registry | {"archive": name, "local": name}


@dataclass(frozen=True)
class ModuleVersion:
    package: Package
    release: Release


@dataclass(frozen=True)
class Identity:
    id: str
    title: str
    old: dict[str, str]
    new: dict[str, str]
    unknowns: tuple[str, ...]


def release_of(path: Path | None, source: str | None = None, version: str | None = None) -> Release:
    """What is not given comes from the name of the folder or archive, such as `queue-2.4.0.tar.gz`."""
    guessed = _guessed(path.resolve()) if path else Source("", "unknown")
    given = parse_source(source) if source else None
    if given and given.kind not in ("registry", "git", "archive", "local"):
        raise InputError(f"`{given.safe}` is not a registry, git, archive or local source.")
    if version and parse_version(version) is None:
        raise InputError(f"`{version}` is not a version, such as 3.1.0.")
    number = version or (given and given.version) or guessed.version
    return Release(given or guessed, parse_version(number) if number else None, is_guess=given is None)


def _guessed(path: Path) -> Source:
    name = re.sub(r"[^\w.+/-]+", "-", f"{path.parent.name}/{path.name}")
    return parse_source(f"https://host/{name}{'.zip' if path.is_dir() else ''}")


def identify(old: ModuleVersion, new: ModuleVersion) -> Identity:
    """A bot's bump still names a sub-module that is gone, and a recipe for that folder has to fit it."""
    identity, was, now = _identify(old.release, new.release), old.release.source, new.release.source
    is_one_package = was.path == now.path and old.package.directory == was.subdirectory != now.subdirectory
    if not (is_one_package and was.subdirectory not in new.package.code.directories and new.release.version):
        return identity
    versions = _identify(old.release, new.release.named_as(old.release))
    after = identity.new | {"versions": f"~> {new.release.version.major}.0", "gone_subdir": was.subdirectory}
    return replace(identity, old=versions.old, new=after | versions.new)


def _identify(old: Release, new: Release) -> Identity:
    version = _released(new.version) if new.version else _NO_VERSION
    unknowns = (
        () if new.version else (f"The new module's version: `{_NO_VERSION}` stands in for it. Set `new.version`.",)
    )
    if old.spellings != new.spellings:
        before, after = (Path(each.source.subdirectory).name or each.source.name for each in (old, new))
        spelt = {kind: name for kind, name in new.spellings.items() if "*" not in name}
        was = {kind: name for kind, name in old.spellings.items() if kind in spelt or "*" not in name}
        if set(spelt) == {"local"}:
            return Identity(slug(f"{before}-to-{after}"), f"From {before} to {after}", was, spelt, ())
        return Identity(
            slug(f"{before}-to-{after}"), f"From {before} to {after}", was, spelt | {"version": version}, unknowns
        )
    if old.version and new.version and old.version >= new.version:
        raise InputError(f"The old version, {old.version}, is not below the new one, {new.version}.")
    name = " ".join(filter(None, (old.source.name, Path(old.source.subdirectory).name)))
    if old.version and new.version and old.version.major < new.version.major:
        majors = f"{old.version.major} to {new.version.major}"
        was = old.spellings | {"versions": f"~> {old.version.major}.0"}
        return Identity(slug(f"{name} {majors}"), f"{name}, {majors}", was, {"version": version}, ())
    major = new.version.major if new.version else 0
    lowest = f">= {old.version.major}.0, " if old.version and new.version else ""
    return Identity(
        slug(f"{name} to {version}"),
        f"{name}, to {version}",
        old.spellings | {"versions": f"{lowest}< {version}"},
        {"versions": f">= {version}, < {major + 1}", "version": version},
        unknowns,
    )


def _released(version: Version) -> str:
    return str(Version(version.major, version.minor, version.patch))
