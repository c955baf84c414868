"""Runs the git program on this machine."""

import os
from pathlib import Path

from bot.basics.errors import StopboxError

TIMEOUT_SECONDS = 120


class GitTimeoutError(StopboxError):
    """Not the same as a failure, which is often git's way to answer "no"."""


def run_git(folder: Path, *arguments: str, stdin: str = "") -> bytes | None:
    """None when git is missing or fails. What it says of that is dropped: it can hold the remote's credentials."""
    import subprocess  # It is slow to load, and two folders are compared without it.

    command = ["git", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(
            command, input=os.fsencode(stdin), capture_output=True, timeout=TIMEOUT_SECONDS, check=False
        )
    except OSError:
        return None
    except subprocess.TimeoutExpired:
        raise GitTimeoutError(f"`git {arguments[0]}` did not finish in {TIMEOUT_SECONDS} seconds") from None
    return None if done.returncode else done.stdout
