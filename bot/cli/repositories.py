"""The repository that a command's argument names."""

from collections.abc import Sequence
from contextlib import suppress

from bot.basics.errors import InputError
from bot.basics.refs import Repo
from bot.forges.errors import NotFoundError
from bot.forges.protocol import Forge


def find_repo(forges: Sequence[Forge], path: str, forge_name: str | None = None) -> Repo:
    """Asks the forge and not the store, since a path can pass to another repository."""
    forges = [forge for forge in forges if forge_name in (None, forge.name)]
    if not forges:
        raise InputError("No such forge is configured. Run this with the server's STOPBOX_* variables.")
    found = []
    for forge in forges:
        with suppress(NotFoundError):
            found.append(forge.find(path.strip("/")))
    if not found:
        raise InputError(f"{path} is not a repository that Stopbox can see on {' or '.join(f.host for f in forges)}.")
    if len(found) > 1:
        raise InputError(f"{path} is on more than one forge. Choose with --forge.")
    return found[0]
