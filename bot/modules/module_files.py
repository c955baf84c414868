"""A module's own code, from a folder or from the archive that its vendor ships."""

import posixpath
from pathlib import Path

from bot.basics.errors import InputError
from bot.modules.errors import UnreadError
from bot.modules.unpacking import Contents, TooLargeError, unpack
from bot.terraform.configuration import Configuration
from bot.terraform.paths import is_configuration_file
from bot.terraform.tree import DiskTree


def open_module(path: Path) -> Configuration:
    """The module is the directory `.` of the result. Nothing is unpacked to disk."""
    config = Configuration(DiskTree(path) if path.is_dir() else _without_wrapping_folders(_unpack(path)))
    if not config.directories:
        raise InputError("holds no Terraform files", file=str(path))
    return config


def _unpack(path: Path) -> Contents:
    try:
        with path.open("rb") as archive:
            return unpack(archive)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", file=str(path)) from None
    except TooLargeError as error:
        reason = f"{str(error).removeprefix('it ')}; unpack it and give the module's folder"
        raise InputError(reason, file=str(path)) from None
    except UnreadError:
        raise InputError("is neither a folder nor a whole tar or zip archive", file=str(path)) from None


def _without_wrapping_folders(contents: Contents) -> Contents:
    folders = [posixpath.dirname(path) for path in contents.files if is_configuration_file(path)]
    return contents.below(posixpath.commonpath(folders) if folders else "")
