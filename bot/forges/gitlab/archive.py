"""A large tree from one archive, since GitLab lists and reads only a hundred files to a call.

Git's attributes can leave files out of an archive or alter them. So it counts only if its hashes are GitLab's own.
"""

import hashlib
import io
import tarfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from bot.terraform.paths import is_terraform_path
from bot.terraform.tree import blob_hash

MAX_BYTES = 32 * 1024 * 1024
"""Packed, and also unpacked. A larger tree is listed page by page."""

_BYTES_PER_MEMBER = 256


class _Entry(NamedTuple):
    mode: str
    hash: str


class Unpacked(NamedTuple):
    files: dict[str, str]
    """Blob hashes by path, for all but the files at the top."""
    contents: dict[str, bytes]
    """Terraform's files, by blob hash."""


def unpack(archive: bytes, top_directories: Mapping[str, str]) -> Unpacked | None:
    """None unless the archive holds just these directories, each with its tree's hash."""
    entries: dict[str, _Entry] = {}
    contents: dict[str, bytes] = {}
    size = 0
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz", encoding="utf-8") as members:
            for member in members:
                if (size := size + member.size + _BYTES_PER_MEMBER) > MAX_BYTES:
                    return None
                path = member.name.partition("/")[2]
                if "/" in path and (member.isfile() or member.issym()):
                    mode, content = _read(members, member)
                    entries[path] = _Entry(mode, blob_hash(content))
                    if is_terraform_path(path):
                        contents[entries[path].hash] = content
        found = {name: entry.hash for name, entry in _top_level(entries).items()}
    except (tarfile.TarError, zlib.error, EOFError, OSError, UnicodeError, RecursionError):
        return None
    files = {path: entry.hash for path, entry in entries.items()}
    return Unpacked(files, contents) if found == top_directories else None


def _read(members: tarfile.TarFile, member: tarfile.TarInfo) -> tuple[str, bytes]:
    if member.isfile() and (file := members.extractfile(member)):
        return "100755" if member.mode & 0o100 else "100644", file.read()
    return "120000", member.linkname.encode()


def _top_level(entries: Mapping[str, _Entry]) -> dict[str, _Entry]:
    level: dict[str, _Entry] = {}
    directories: dict[str, dict[str, _Entry]] = defaultdict(dict)
    for path, entry in entries.items():
        name, _, rest = path.partition("/")
        if rest:
            directories[name][rest] = entry
        else:
            level[name] = entry
    return level | {name: _Entry("40000", _tree_hash(_top_level(inner))) for name, inner in directories.items()}


def _tree_hash(level: Mapping[str, _Entry]) -> str:
    names = sorted(level, key=lambda name: f"{name}/" if level[name].mode == "40000" else name)
    body = b"".join(f"{level[name].mode} {name}\0".encode() + bytes.fromhex(level[name].hash) for name in names)
    return hashlib.sha1(b"tree %d\0%b" % (len(body), body), usedforsecurity=False).hexdigest()
