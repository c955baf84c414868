"""The organisation's own git repositories, read as modules with a forge's token."""

from collections.abc import Callable, Sequence
from urllib.parse import urlsplit

from msgspec.structs import replace

from bot.basics.errors import UnavailableError
from bot.forges.errors import ForgeError
from bot.forges.protocol import Forge, Repository
from bot.forges.remote import is_commit_hash
from bot.modules.access import Fetched
from bot.modules.errors import NoAccessError, PassingError
from bot.modules.fetcher import fetched_from
from bot.modules.guides import pages_of
from bot.modules.hosts import AllowedHosts, host_of
from bot.modules.locations import Location
from bot.modules.refs import COMMIT, no_such_ref
from bot.modules.unpacking import MAX_FILES, TooLargeError
from bot.terraform.paths import is_terraform_path


class OwnModules:
    """For one job. The forge's own cache keeps the files, by repository and commit."""

    def __init__(self, forges: Sequence[Forge], hosts: AllowedHosts, web_root: str) -> None:
        """`web_root` is the path below which the job's own forge is served, which is mostly none."""
        self._forges = forges
        self._hosts = hosts
        self._web_root = web_root
        self._repositories: dict[tuple[str, str], Repository | None] = {}
        self._fetched: dict[tuple[Repository, str | None], Fetched] = {}

    def __call__(self, location: Location, may_read: Callable[[], bool]) -> Fetched | None:
        forge = None if location.url.startswith("file:") else self._forge_at(location.url)
        if forge is None or not may_read():
            return None
        path = urlsplit(location.url).path.removeprefix(f"{self._web_root}/").strip("/").removesuffix(".git")
        try:
            repository = self._open(forge, path)
            if repository and (repository, location.ref) not in self._fetched:
                self._fetched[repository, location.ref] = _read(forge, repository, location.ref)
        except UnavailableError:
            raise PassingError(f"{forge.host} did not answer") from None
        except ForgeError:
            raise NoAccessError(f"{forge.host} does not have it, or refuses it") from None
        return self._fetched[repository, location.ref] if repository else None

    def _forge_at(self, url: str) -> Forge | None:
        host = host_of(url)
        for forge in self._forges:
            own = host_of(f"https://{forge.host}")
            if str(own) == str(host) if url.startswith("http") else own.name == host.name:
                self._hosts.check(own)
                return forge
        return None

    def _open(self, forge: Forge, path: str) -> Repository | None:
        """None for one that the token cannot see, which may still be public."""
        if (forge.host, path) not in self._repositories:
            try:
                self._repositories[forge.host, path] = forge.open(forge.find(path))
            except ForgeError:
                self._repositories[forge.host, path] = None
        return self._repositories[forge.host, path]


def _read(forge: Forge, repository: Repository, ref: str | None) -> Fetched:
    commit, is_branch = _resolve(repository, ref)
    tree = repository.tree(commit)
    if len(tree.files) > MAX_FILES:
        raise TooLargeError
    tree.prefetch(filter(is_terraform_path, tree.files))
    pages = pages_of(forge.name, repository.repo.url, commit) if repository.repo.url else None
    return Fetched(tree, replace(fetched_from(tree).origin, is_assumed=is_branch, pages=pages))


def _resolve(repository: Repository, ref: str | None) -> tuple[str, bool]:
    """The commit, and whether a branch led to it."""
    if ref and is_commit_hash(ref.lower()):
        return ref.lower(), False
    name = (ref or "HEAD").removeprefix("refs/")
    may_be_a_tag = name != "HEAD" and not name.startswith("heads/")
    if may_be_a_tag and (commit := repository.tagged(name.removeprefix("tags/"))):
        return commit, False
    if commit := repository.tip(repository.repo.default_branch if name == "HEAD" else name.removeprefix("heads/")):
        return commit, True
    if COMMIT.fullmatch(name):
        return name.lower(), False
    raise no_such_ref()
