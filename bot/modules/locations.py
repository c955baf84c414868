"""Where a source that is not a registry's says that its package is."""

import posixpath
import re
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from bot.modules.errors import UnreadError
from bot.terraform.sources import parse_source

_PARTS = re.compile(r"(?:([a-z0-9]+)::)?(?:([a-z][a-z0-9+]*)://)?([^?]*?)(?://([^?]*))?(?:\?(.*))?", re.IGNORECASE)
_ARCHIVE = re.compile(r"\.(?:zip|tgz|tbz2|txz|tar(?:\.(?:gz|bz2|xz))?)\Z", re.IGNORECASE)
_STORES = {"s3": "S3", "gcs": "Google Cloud Storage", "oci": "an OCI registry", "hg": "Mercurial"}
_BARE_STORES = {"s3": re.compile(r"[^/]*\.amazonaws\.com/"), "gcs": re.compile(r"[^/]*\.googleapis\.com/")}
_REF = re.compile(r"(?!.*\.\.)\w[^\s~^:?*\[\\\0]{0,254}")


class Location(Struct, frozen=True):
    kind: Literal["git", "archive", "pointer"]
    url: str
    """It may hold a credential."""
    subdirectory: str = ""
    ref: str | None = None
    checksum: str | None = None

    def __repr__(self) -> str:
        return f"Location({self.kind})"


def locate(text: str) -> Location:
    source = parse_source(text)
    parts = _PARTS.fullmatch(text) if source.kind != "unknown" and text.isprintable() else None
    if parts is None:
        raise UnreadError("its source is not an address that Terraform takes")
    getter, scheme, place, subdirectory, query = (part or "" for part in parts.groups())
    getter, scheme = getter.lower(), scheme.lower()
    bare = next((name for name, pattern in _BARE_STORES.items() if pattern.match(place)), "")
    if store := _STORES.get(getter or scheme or bare):
        raise UnreadError(
            f"Stopbox does not fetch from {store}; after `terraform init`, the commands read it from .terraform/modules"
        )
    is_web = scheme in ("http", "https") and getter in ("", "http", "https")
    if is_web and not place.endswith(".git"):
        return _on_the_web(f"{scheme}://{place}", subdirectory, query)
    if source.kind != "git":
        raise UnreadError("its source is not a registry's module, a git repository or a web address")
    if source.ref and not _REF.fullmatch(source.ref):
        raise UnreadError("its `ref` is not the name of a tag, a branch or a commit")
    if scheme or place.startswith("/"):
        url = f"{scheme or 'file'}://{place}"
    elif re.match(r"[^/:]+@[^/:]+:", place):
        url = "ssh://" + re.sub(":/?", "/", place, count=1)
    else:
        url = f"https://{source.host}/{source.path}.git"
    return Location("git", url, source.subdirectory, source.ref or None)


def _on_the_web(url: str, subdirectory: str, query: str) -> Location:
    """The rest of the query stays as it is written, since it may be signed."""
    pairs = [pair for pair in query.split("&") if pair]
    ours = {name: unquote(value) for name, _, value in (pair.partition("=") for pair in pairs)}
    rest = "&".join(pair for pair in pairs if pair.partition("=")[0] not in ("archive", "checksum"))
    is_archive = ours["archive"] != "false" if "archive" in ours else _ARCHIVE.search(url)
    kind: Literal["archive", "pointer"] = "archive" if is_archive else "pointer"
    return Location(kind, f"{url}?{rest}" if rest else url, subdirectory, checksum=ours.get("checksum"))


def joined(*subdirectories: str) -> str:
    directory = posixpath.normpath("/".join((".", *subdirectories)))
    if directory.split("/")[0] == "..":
        raise UnreadError("its subdirectory leads out of its package")
    return directory
