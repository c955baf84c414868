"""The repository that a command's argument names."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from bot.basics.errors import InputError
from bot.basics.refs import Repo
from bot.forges.errors import NotFoundError
from bot.forges.protocol import Forge
from bot.policy.globs import is_glob, matches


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


def names_many(text: str) -> bool:
    """A glob, or an organisation. A GitLab group within another looks like a repository, and needs `/*`."""
    return is_glob(text) or "/" not in text.strip("/")


def repos_matching(forge: Forge, text: str) -> list[Repo]:
    """The forge lists only the organisation or group that stands before the first wildcard."""
    glob = text.strip("/") if is_glob(text) else f"{text.strip('/')}/*"
    owner = "/".join(takewhile(lambda part: not is_glob(part), glob.split("/")[:-1]))
    try:
        found = [repo for repo in forge.repos(owner or None) if matches(glob.lower(), repo.path.lower())]
    except NotFoundError:
        return []
    return sorted(found, key=lambda repo: repo.path.lower())
