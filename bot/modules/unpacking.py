"""A package's files, read from an archive into memory, within limits."""

import hashlib
import io
import posixpath
import stat
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple, cast

from msgspec import Struct

from bot.basics.errors import InputError
from bot.modules.errors import UnreadError
from bot.terraform.paths import is_terraform_path

MAX_FILES = 100_000
MAX_UNPACKED_BYTES = 500_000_000
MAX_CODE_BYTES = 32_000_000
MAX_DATA_BYTES = 16_000_000
MAX_DATA_FILE_BYTES = 1_000_000

_PIECE = 1024 * 1024
_LONGEST_PATH = 1024


class TooLargeError(UnreadError):
    def __init__(self) -> None:
        super().__init__(
            f"it holds more than {MAX_FILES:,} files or {MAX_UNPACKED_BYTES // 10**6} MB, "
            f"or {MAX_CODE_BYTES // 10**6} MB of Terraform code"
        )


class Contents(Struct, frozen=True):
    """A `Tree`. A data file past the limits is listed but cannot be read, so that it is never taken to be missing."""

    files: dict[str, str]
    kept: dict[str, bytes]

    def read(self, path: str) -> bytes:
        if path not in self.kept:
            raise InputError("is too large to be kept with its module", file=path)
        return self.kept[path]

    def prefetch(self, paths: Iterable[str]) -> None:
        """Everything is at hand already."""

    def below(self, folder: str) -> "Contents":
        prefix = f"{folder}/" if folder else ""
        files = {path.removeprefix(prefix): blob for path, blob in self.files.items() if path.startswith(prefix)}
        return Contents(files, {path: self.kept[prefix + path] for path in files if prefix + path in self.kept})


class Member(NamedTuple):
    name: str
    size: int
    stream: IO[bytes] | None
    """None for what is not a file, such as a folder or a device."""


def link(name: str, target: str) -> Member:
    """As git keeps one: a file that holds its target. One that leads out of the package is left out."""
    content = target.encode(errors="replace")
    is_inside = _inside(posixpath.join(posixpath.dirname(name), target))
    return Member(name, len(content), io.BytesIO(content) if is_inside and not target.startswith("/") else None)


def collect(members: Iterable[Member]) -> Contents:
    contents, total, code, data = Contents({}, {}), 0, 0, 0
    for count, (name, size, stream) in enumerate(members, 1):
        path = _inside(name)
        is_code = is_terraform_path(path)
        total, code = total + size, code + size * is_code
        if count > MAX_FILES or total > MAX_UNPACKED_BYTES or code > MAX_CODE_BYTES or size < 0:
            raise TooLargeError
        if stream is None or not path or ".git" in path.split("/"):
            continue
        is_kept = is_code or (size <= MAX_DATA_FILE_BYTES and data + size <= MAX_DATA_BYTES)
        data += size * (is_kept and not is_code)
        blob, pieces = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False), []
        while piece := stream.read(_PIECE):
            blob.update(piece)
            pieces += [piece] * is_kept
        contents.files[path] = blob.hexdigest()
        contents.kept.pop(path, None)
        if is_kept:
            contents.kept[path] = b"".join(pieces)
    return contents


def unpack(archive: IO[bytes]) -> Contents:
    """A zip, or a tar that is plain or compressed, whatever its name says."""
    # These are slow to load, and a cached module needs none of them.
    import bz2
    import gzip
    import lzma
    import tarfile
    import zipfile
    import zlib

    start = archive.read(6)
    archive.seek(0)
    openers: dict[bytes, Callable[[IO[bytes]], object]] = {
        b"\x1f\x8b": gzip.open,
        b"BZh": bz2.open,
        b"\xfd7z": lzma.open,
    }
    try:
        if start.startswith(b"PK"):
            return collect(_zip_members(archive))
        plain = next((opener(archive) for mark, opener in openers.items() if start.startswith(mark)), archive)
        return collect(_tar_members(cast(IO[bytes], _Bounded(cast(IO[bytes], plain)))))
    except (
        *(OSError, EOFError, RuntimeError, ValueError, KeyError, IndexError),
        *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    ):
        raise UnreadError("it is not a whole tar or zip archive") from None


def _inside(name: str) -> str:
    """The normal path, or nothing for one that leads out."""
    path = posixpath.normpath(name.encode(errors="replace").decode().replace("\\", "/")).lstrip("/")
    return "" if path.split("/")[0] in (".", "..") or len(path) > _LONGEST_PATH else path


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    import zipfile

    with zipfile.ZipFile(file) as archive:
        for each in archive.infolist():
            # The other methods are unpacked with no limit, and Terraform reads none of them.
            if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile
            with archive.open(each) as stream:
                if stat.S_ISLNK(each.external_attr >> 16):
                    yield link(each.filename, stream.read(_LONGEST_PATH).decode(errors="replace"))
                else:
                    yield Member(each.filename, each.file_size, None if each.is_dir() else stream)


def _tar_members(file: IO[bytes]) -> Iterator[Member]:
    import tarfile

    with tarfile.open(fileobj=file, mode="r:") as archive:
        for each in archive:
            if each.issym():
                yield link(each.name, each.linkname)
            elif each.islnk():
                folder = posixpath.dirname(_inside(each.name))
                yield link(each.name, "../" * len(folder.split("/")) * bool(folder) + each.linkname)
            else:
                yield Member(each.name, each.size, archive.extractfile(each) if each.isfile() else None)


class _Bounded:
    """`tarfile` reads a header whole and keeps it, however long it says it is, before it gives a member's size."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.tell = stream.tell
        self.seekable = stream.seekable

    def read(self, size: int) -> bytes:
        if not 0 <= size <= 2 * _PIECE or self.tell() > MAX_UNPACKED_BYTES:
            raise TooLargeError
        return self._stream.read(size)

    def seek(self, position: int) -> int:
        if position > MAX_UNPACKED_BYTES:
            raise TooLargeError
        return self._stream.seek(position)
