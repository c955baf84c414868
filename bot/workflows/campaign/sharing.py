"""Lets the repositories of one run, read side by side, fetch and parse each version of a module once."""

from collections.abc import Hashable
from threading import Lock

from msgspec.structs import replace

from bot.basics.cache import BoundedCache
from bot.basics.refs import Repo
from bot.modules.server import ForgeReader, Modules
from bot.terraform.configuration import Configuration
from bot.terraform.packages import Fetch, ModuleRequest, Package, Unread
from bot.workflows.session import Services, Session

_VERSIONS_KEPT_PARSED = 16


class SharedModules:
    """Each repository is still asked whether it may read a module, before anything is shared with it."""

    def __init__(self) -> None:
        self.readers: dict[str, ForgeReader] = {}
        self._locks: dict[Hashable, Lock] = {}
        self._parsed: BoundedCache[Configuration] = BoundedCache(_VERSIONS_KEPT_PARSED)

    def through(self, fetch: Fetch, request: ModuleRequest) -> Package | Unread:
        with self._locks.setdefault(request.source.path.lower(), Lock()):
            found = fetch(request)
            if isinstance(found, Unread):
                return found
            code = self._parsed.get(id(found.code.tree)) or found.code
            self._parsed.put(id(code.tree), code, 1)
            return replace(found, code=code)


class SharingSession(Session):
    def __init__(self, services: Services, repo: Repo, shared: SharedModules) -> None:
        super().__init__(services, repo)
        self._shared = shared

    def own_modules(self, modules: Modules) -> ForgeReader:
        return self._shared.readers.setdefault(self.repo.ref.host, super().own_modules(modules))

    def module_fetch(self, base: Configuration, *, from_fork: bool) -> Fetch:
        fetch = super().module_fetch(base, from_fork=from_fork)
        return lambda request: self._shared.through(fetch, request)
