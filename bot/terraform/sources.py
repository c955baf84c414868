"""Module sources: which module a `source` names, at which version, however it is spelt."""

import hashlib
import re
from itertools import pairwise
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.masking import is_plain_name

SourceKind = Literal["local", "registry", "git", "archive", "other", "unknown"]

_PUBLIC_REGISTRIES = ("registry.terraform.io", "registry.opentofu.org")
_GIT_HOSTS = ("github.com", "bitbucket.org", "gitlab.com")
_SPELLING = re.compile(
    r"(?:(?P<getter>[a-z0-9]+)::)?(?:(?P<scheme>[a-z][a-z0-9+]*)://)?"
    r"(?P<user>[^/?]*@)?(?P<place>[^?]*?)(?://(?P<subdirectory>[^?]*))?(?:\?(?P<query>.*))?",
    re.DOTALL | re.IGNORECASE,
)
_REGISTRY = re.compile(r"(?:(?P<host>[^/][^/.:]*+[.:][^/]++)/)?(?P<path>[\w-]+/[\w-]+/[0-9A-Za-z]+)")
_ARCHIVE_SUFFIX = re.compile(r"\.(?:zip|tar|tgz|tbz2|txz|tzst|tar\.(?:gz|bz2|xz|zst))\Z", re.IGNORECASE)
_VERSION_AT_END = re.compile(r"(?:\A|[-_/])v?(\d+\.\d+(?:\.\d+)?(?:-[0-9A-Za-z.]+)?)\Z")
_MAJOR_TAG = re.compile(r"v(\d+)")
_COMMIT = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)
_VERSION_IN_COMMENT = re.compile(r"(?<![\w.])(?:v?(\d++\.\d++(?:\.\d++)?+(?:-[0-9A-Za-z.]++)?+)|v(\d++))(?!\w|\.\d)")
_SELECTORS = ("ref", "version", "versionId", "v", "tag", "digest", "rev", "generation", "checksum")
"""The parameters that choose which code is fetched. Any other may be a credential."""
_SAFE_PARAMETERS = (*_SELECTORS, "archive", "depth")
_LONGEST_SOURCE = 8192
_URL_PATH = re.compile(r"((?:[^/]*://|[^/]*::|[^/]*\.[^/.]*(?=/))[^/]*+)((?:/[^/]++)*+)(.*)", re.DOTALL)
_MASKED_SEGMENT = re.compile(r"masked-[0-9a-f]{8}")
_PLAIN_SEGMENT = re.compile(r"(?!.*(?:[A-Z]{4}|token|\d{5}))[\w.%~+-]*")
_BEFORE_A_TOKEN = ("t", "token", "tokens", "key", "auth", "secret")


class Source(Struct, frozen=True):
    text: str
    """As written. It may hold a credential: show `safe` instead."""
    kind: SourceKind
    host: str = ""
    """In lower case. Empty for the public registry."""
    path: str = ""
    """`namespace/name/provider`, a repository without `.git`, or an archive's path without suffix and version."""
    subdirectory: str = ""
    version: str | None = None
    """From a tag, a commit's comment, an archive's name or `?version=`, without a leading `v`."""
    ref: str | None = None

    def __repr__(self) -> str:
        return f"Source({self.safe!r})"

    @property
    def name(self) -> str:
        """The module's short name: the registry's middle part, or the last part of the path."""
        parts = self.path.split("/")
        return parts[1] if self.kind == "registry" else parts[-1]

    @property
    def safe_name(self) -> str:
        """`name`, unless the path ends in what may be a token."""
        return parse_source(self.safe).name if self.kind != "unknown" else ""

    @property
    def identity(self) -> tuple[str, str, str, str]:
        """Equal for two spellings, or two versions, of one module in one place."""
        return self.kind, self.host, self.path, self.subdirectory

    @property
    def safe(self) -> str:
        """The source without user, password, token or signature."""
        if self.kind in ("local", "unknown"):
            return self.text if self.kind == "local" else "(computed)"
        return without_credentials(self.text)

    @property
    def is_commit(self) -> bool:
        return self.kind == "git" and bool(_COMMIT.fullmatch(self.ref or ""))

    def with_comment(self, comment: str) -> "Source":
        """A commit counts as the version that its comment names, if that names just one."""
        versions = {dotted or major for dotted, major in _VERSION_IN_COMMENT.findall(comment[:_LONGEST_SOURCE])}
        return replace(self, version=versions.pop()) if self.is_commit and len(versions) == 1 else self

    def with_version(self, version: str, *, name: str | None = None) -> str:
        """This source at another version, and under another name, with the caller's host and spelling.

        A plain registry source has no version in it: that is the call's `version` argument.
        """
        parts = _split(self.text)
        start, end = parts.span("place")
        place = parts["place"]
        host = "" if self.kind == "registry" and not self.host else re.split("[/:]", place)[0]
        path = place[len(host) :]
        if name and self.name:
            path = _rename(path, self.name, name, self.kind)
        if self.kind == "archive" and self.version:
            path = re.sub(rf"(?<![\d.]){re.escape(self.version)}(?!\.?\d)", lambda _: version, path)
        rest = self.text[end:]
        if self.kind == "git":
            known = self.ref and self.version and self.ref.endswith(self.version)
            prefix = self.ref.removesuffix(self.version) if self.ref and self.version and known else "v"
            rest = _with_parameter(rest, "ref", prefix + version)
        elif self.kind == "registry" and parts["scheme"]:
            rest = _with_parameter(rest, "version", version)
        return self.text[:start] + host + path + rest

    def with_ref(self, ref: str) -> str:
        """A git source at a branch, a tag or a commit."""
        return _with_parameter(self.text, "ref", ref)


def parse_source(text: str) -> Source:
    if len(text) > _LONGEST_SOURCE:
        return Source(text, "unknown")
    if text in (".", "..") or text.startswith(("./", "../", ".\\", "..\\")):
        return Source(text, "local", path=re.sub(r"[\\/]+", "/", text).rstrip("/"))
    parts = _split(text)
    query = _parameters(parts["query"])
    subdirectory = "/".join(part for part in (parts["subdirectory"] or "").split("/") if part not in ("", "."))
    if registry := _registry(parts):
        return Source(text, "registry", *registry, subdirectory, query.get("version"))
    host, path = _host_and_path(parts)
    suffix = _ARCHIVE_SUFFIX.search(path)
    if parts["getter"] == "git" or (not suffix and not parts["getter"] and _looks_like_git(parts, host, path)):
        if not parts["scheme"] and not parts["user"] and host in _GIT_HOSTS[:2]:
            path, subdirectory = _shorthand(path, subdirectory)
        ref = query.get("ref")
        return Source(text, "git", host, path.removesuffix(".git"), subdirectory, _tag_version(ref), ref)
    selected = " ".join(query[name] for name in _SELECTORS if name in query) or None
    if suffix or "archive" in query:
        path, version = _without_version(path[: suffix.start()] if suffix else path)
        return Source(text, "archive", host, path, subdirectory, version, selected)
    return Source(text, "other", host, path, subdirectory, ref=selected)


def without_credentials(text: str) -> str:
    # A password may hold a slash that nobody escaped, so drop all up to the last `@` before the query.
    place, _, query = text.partition("?")
    if re.search(r"://[^/:]*+:[^/]*+\Z", place) and "@" in query:
        place, _, query = re.sub(r"(?<=://).*@", "", text, count=1, flags=re.DOTALL).partition("?")
    place = re.sub(r"(?<=://)(?!git@[^@]*\Z).*@", "", place, count=1, flags=re.DOTALL)
    place = re.sub(r"\A((?:\w+::)?+)(?!git@)[^/]*@", r"\1", place)
    kept = "&".join(pair for pair in query.split("&") if pair.partition("=")[0] in _SAFE_PARAMETERS)
    place = _without_tokens(place)
    return f"{place}?{kept}" if kept else place


def _without_tokens(place: str) -> str:
    """A part of a URL's path that may be a token gives way to a short digest, which still tells two modules apart."""
    url = _URL_PATH.fullmatch(place)
    parts = _split(place)
    if url is None or place.startswith(".") or _registry(parts) or _host_and_path(parts)[0] in _GIT_HOSTS:
        return place
    host, path, subdirectory = url.groups()
    shown = (
        f"masked-{hashlib.sha256(segment.encode(errors='replace')).hexdigest()[:8]}"
        if _may_be_a_token(segment, previous)
        else segment
        for previous, segment in pairwise(path.split("/"))
    )
    return "/".join([host, *shown]) + subdirectory


def _may_be_a_token(segment: str, previous: str) -> bool:
    is_plain = is_plain_name(segment) and _PLAIN_SEGMENT.fullmatch(segment) and previous.lower() not in _BEFORE_A_TOKEN
    return not (is_plain or segment.endswith(".git") or _MASKED_SEGMENT.fullmatch(segment))


def _split(text: str) -> re.Match[str]:
    parts = _SPELLING.fullmatch(text)
    assert parts, "every part of the pattern is optional"
    return parts


def _parameters(query: str | None) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in (query or "").split("&"))
    return {name: unquote(value) for name, _, value in pairs}


def _registry(parts: re.Match[str]) -> tuple[str, str] | None:
    if parts["getter"] or parts["user"] or parts["scheme"] not in (None, "tfr"):
        return None
    found = _REGISTRY.fullmatch(parts["place"].removeprefix("/") if parts["scheme"] else parts["place"])
    host = (found["host"] or "").lower() if found else ""
    if not found or host in _GIT_HOSTS[:2]:
        return None
    return "" if host in _PUBLIC_REGISTRIES else host, found["path"].lower()


def _host_and_path(parts: re.Match[str]) -> tuple[str, str]:
    place = parts["place"].rpartition("@")[2]
    host, _, path = place.partition(":" if parts["user"] and not parts["scheme"] and ":" in place else "/")
    return host.lower(), path.strip("/")


def _looks_like_git(parts: re.Match[str], host: str, path: str) -> bool:
    over_ssh = parts["scheme"] in ("ssh", "git") or (parts["user"] and not parts["scheme"])
    return bool(over_ssh) or host in _GIT_HOSTS or path.endswith(".git")


def _shorthand(path: str, subdirectory: str) -> tuple[str, str]:
    """In `github.com/org/repo/modules/x`, what follows the repository is a subdirectory."""
    parts = path.split("/")
    return "/".join(parts[:2]), "/".join(filter(None, (*parts[2:], subdirectory)))


def _tag_version(ref: str | None) -> str | None:
    found = _VERSION_AT_END.search(ref or "") or _MAJOR_TAG.fullmatch(ref or "")
    return found[1] if found else None


def _without_version(path: str) -> tuple[str, str | None]:
    """The version is at the end of the file's name, or is a folder of its own, or both."""
    folders = path.split("/")
    versions = (found for part in reversed(folders) if (found := _VERSION_AT_END.search(part)))
    last = next(versions, None)
    if last is None or (last.string != folders[-1] and last.start()):
        return path, None
    ending = re.compile(rf"(?:\A|[-_])v?{re.escape(last[1])}\Z")
    return "/".join(filter(None, (ending.sub("", part) for part in folders))), last[1]


def _rename(path: str, old: str, new: str, kind: SourceKind) -> str:
    if kind == "registry":
        return re.sub(r"[^/]+(?=/[^/]+\Z)", lambda _: new, path)
    whole_name = rf"(?<=[/:]){re.escape(old)}(?=[-_]v?\d|\.|/|\Z)"
    if kind == "archive":
        return re.sub(whole_name, lambda _: new, path)
    return re.sub(rf"{whole_name}(?=[^/]*/?\Z)", lambda _: new, path)


def _with_parameter(rest: str, name: str, value: str) -> str:
    replaced, count = re.subn(rf"(?<=[?&]){name}=[^&]*", lambda _: f"{name}={value}", rest)
    return replaced if count else f"{rest}{'&' if '?' in rest else '?'}{name}={value}"
