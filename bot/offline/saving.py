"""Writes edited files, all or none."""

import os
import shutil
import uuid
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

from bot.basics.errors import InputError


def save(top: Path, files: Mapping[str, bytes], first: Collection[str]) -> None:
    """No file is replaced until all are written beside their places.

    The blocks go in first, because a second run would take a translated call without them for a finished one.
    """
    staged: dict[Path, Path] = {}
    try:
        for path in sorted(files, key=lambda path: path not in first):
            target = (top / path).resolve()
            staged[target] = staged.get(target) or target.with_name(f".stopbox-{uuid.uuid4().hex}.tmp")
            _stage(files[path], staged[target], target)
        for target, temporary in staged.items():
            temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", file=str(target)) from None
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)


def _stage(content: bytes, temporary: Path, target: Path) -> None:
    with temporary.open("wb") as file:
        _copy_owner(target, temporary)
        if target.exists():
            shutil.copymode(target, temporary)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _copy_owner(target: Path, temporary: Path) -> None:
    """Root, as in a container, must not take a checkout's files from their owner. A new file gets its folder's."""
    own = temporary.stat()
    wanted = target.stat() if target.exists() else target.parent.stat()
    if wanted.st_uid != own.st_uid or (target.exists() and wanted.st_gid != own.st_gid):
        with suppress(PermissionError):  # Only root may give a file away, but its group can often be kept.
            os.chown(temporary, -1, wanted.st_gid)
            os.chown(temporary, wanted.st_uid, -1)
