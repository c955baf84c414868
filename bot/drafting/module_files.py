"""A module's own code, from a folder or from the archive that its vendor ships."""

import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from bot.basics.errors import InputError
from bot.terraform.configuration import Configuration
from bot.terraform.paths import is_configuration_file
from bot.terraform.tree import DiskTree, MemoryTree

_MAX_UNPACKED_BYTES = 500_000_000
_MAX_MEMBERS = 100_000


def open_module(path: Path) -> Configuration:
    """The module is the directory `.` of the result. Nothing is unpacked to disk."""
    config = Configuration(DiskTree(path) if path.is_dir() else MemoryTree(_without_wrapping_folders(_unpack(path))))
    if not config.directories:
        raise InputError("holds no Terraform files", file=str(path))
    return config


def _unpack(path: Path) -> dict[str, bytes]:
    try:
        members = _zip_members(path) if zipfile.is_zipfile(path) else _tar_members(path)
        return {posixpath.normpath(name).lstrip("/"): content for name, content in members}
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path)) from None
    except (OSError, EOFError, RuntimeError, tarfile.TarError, zipfile.BadZipFile, zlib.error):
        raise InputError("is neither a folder nor a whole tar or zip archive", file=str(path)) from None


def _zip_members(path: Path) -> Iterator[tuple[str, bytes]]:
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        _check_size(path, len(members), sum(member.file_size for member in members))
        yield from ((each.filename, archive.read(each)) for each in members if is_configuration_file(each.filename))


def _tar_members(path: Path) -> Iterator[tuple[str, bytes]]:
    size = 0
    with tarfile.open(path) as archive:
        for count, member in enumerate(archive, 1):
            size += member.size
            _check_size(path, count, size)
            if member.isfile() and is_configuration_file(member.name) and (file := archive.extractfile(member)):
                yield member.name, file.read()


def _check_size(path: Path, members: int, size: int) -> None:
    if members > _MAX_MEMBERS or size > _MAX_UNPACKED_BYTES:
        limit = f"{_MAX_MEMBERS:,} files or {_MAX_UNPACKED_BYTES // 1_000_000} MB"
        raise InputError(f"holds more than {limit}; unpack it and give the module's folder", file=str(path))


def _without_wrapping_folders(files: dict[str, bytes]) -> dict[str, bytes]:
    common = posixpath.commonpath([posixpath.dirname(name) for name in files]) if files else ""
    return {name.removeprefix(f"{common}/"): content for name, content in files.items()}
