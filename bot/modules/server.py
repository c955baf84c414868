"""Modules for the server, where a `source` is text from a pull request."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from bot.basics.cache import BoundedCache
from bot.basics.errors import InputError
from bot.modules.access import Fetched
from bot.modules.cache import DiskCache
from bot.modules.errors import PassingError
from bot.modules.fetcher import Fetcher
from bot.modules.hosts import AllowedHosts
from bot.modules.locations import Location
from bot.modules.refs import Git
from bot.modules.registry import registry_of
from bot.modules.trust import with_trust
from bot.modules.web import Web
from bot.policy.globs import matches
from bot.terraform.configuration import Configuration
from bot.terraform.packages import ModuleRequest, Package, Unread
from bot.terraform.paths import directory_of
from bot.terraform.sources import Source

SECONDS_FOR_A_MODULE = 30
SECONDS_FOR_A_JOB = 60
_PARSED_BYTES = 64 * 1024 * 1024

ForgeReader = Callable[[Location, Callable[[], bool]], Fetched | None]
"""Reads a repository with a forge's token, if it is on that forge and the callable, which is costly, says yes."""


@dataclass(frozen=True)
class Modules:
    """The operator's settings, and what is kept from one job to the next."""

    hosts: AllowedHosts
    cache: DiskCache
    token: Callable[[str], str | None] = lambda _: None
    """A registry's, by its host."""
    registries: Mapping[str, str] = field(default_factory=dict)
    """The address of `modules.v1`, by host, in place of discovery."""
    readers: tuple[str, ...] = ()
    """Globs of the repositories that may read a private module which their base branch does not call."""
    trusted: tuple[str, ...] = ()
    """Globs of the sources whose published recipes may excuse a loss."""
    parsed: BoundedCache[Configuration] = field(default_factory=lambda: BoundedCache(_PARSED_BYTES))


class ServerFetch:
    """The `Fetch`, and the `Access`, of one pull request in one job.

    What may not be read with a credential is asked for without one, so a refusal does not tell whether it exists.
    """

    is_local = False
    offline = None

    def __init__(
        self, modules: Modules, repository: str, base: Configuration, forge: ForgeReader, *, from_fork: bool
    ) -> None:
        self._modules = modules
        self._forge = forge
        self._from_fork = from_fork
        self._is_reader = any(matches(glob.lower(), repository.lower()) for glob in modules.readers)
        self._callers = [base.leniently]
        """The base branch, and the private modules that it has led to."""
        self._permitted: set[tuple[str, str]] = set()
        self._fetcher = Fetcher(self, modules.cache, modules.parsed)
        self._answers: dict[ModuleRequest, Package | Unread] = {}
        self._asked: Source | None = None
        self._seconds_left: float = SECONDS_FOR_A_JOB

    def __call__(self, request: ModuleRequest) -> Package | Unread:
        if request not in self._answers:
            started, self._asked = time.monotonic(), request.source
            answer = self._answers[request] = with_trust(self._fetcher(request), request.source, self._modules.trusted)
            self._seconds_left -= time.monotonic() - started
            is_private = isinstance(answer, Package) and _package_of(request.source) in self._permitted
            if isinstance(answer, Package) and is_private and answer.code.leniently not in self._callers:
                self._callers.append(answer.code.leniently)
                # What was refused before may be called by this one.
                self._answers = {each: kept for each, kept in self._answers.items() if isinstance(kept, Package)}
        return self._answers[request]

    def web(self) -> Web:
        seconds = min(SECONDS_FOR_A_MODULE, self._seconds_left)
        return Web(self._modules.hosts, self._modules.cache, seconds, is_shared=True)

    def scope(self, source: Source) -> str:
        base, token = self.registry(source)
        return f"{'private' if token else 'public'} {base or ''}"

    def registry(self, source: Source) -> tuple[str | None, str | None]:
        host = registry_of(source)
        token = self._modules.token(host)
        return self._modules.registries.get(host), token if token and self._may_read(source) else None

    def git(self, web: Web, url: str) -> Git:
        from bot.modules.git_http import GitOverHttp

        return GitOverHttp(web, url)

    def through_forge(self, source: Source, location: Location) -> Fetched | None:
        def may_read() -> bool:
            is_permitted = self._may_read(source)
            if is_permitted and self._seconds_left <= 0:
                raise PassingError("the time for fetching modules ran out")
            return is_permitted

        return self._forge(location, may_read)

    def advice(self, source: Source) -> str:
        if self._from_fork:
            return "a private module is never read for a fork's pull request"
        if source.kind == "registry" and not self._modules.token(registry_of(source)):
            return f"if it is private, give {registry_of(source)} a token in STOPBOX_MODULE_TOKENS"
        if source.kind not in ("registry", "git"):
            return "the server has no login for an archive, but the commands use .netrc"
        if not self._may_read(source):
            return "if it is private, the base branch must call it, or STOPBOX_MODULE_READERS must list this repository"
        if source.kind == "registry":
            return "check its name, and the token in STOPBOX_MODULE_TOKENS"
        return "if it is private, it must be on Stopbox's own forge, and Stopbox's App or token must have access to it"

    def _may_read(self, source: Source) -> bool:
        package = _package_of(source)
        if not self._from_fork and package not in self._permitted:
            called = (each for code in self._callers for each in _called(code, source, source is self._asked))
            if self._is_reader or package in called:
                self._permitted.add(package)
        return package in self._permitted


def _package_of(source: Source) -> tuple[str, str]:
    """The same over SSH and HTTPS, whose ports differ."""
    if source.kind == "registry":
        return f"registry {registry_of(source)}", source.path
    return source.host.partition(":")[0], source.path.lower()


def _called(code: Configuration, source: Source, is_thorough: bool) -> Iterator[tuple[str, str]]:
    """The likely directories first. Only they are parsed for the repository behind every public module."""
    name = source.name.lower()
    likely = {directory_of(path) for path in code.files.paths if name in code.files.text(path).lower()}
    for directory in sorted(code.directories if likely or is_thorough else (), key=lambda each: each not in likely):
        with suppress(InputError):
            yield from (_package_of(call.source) for call in code.module(directory).calls)
