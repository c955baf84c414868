"""Who is looking, and which repositories they may see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol
from urllib.parse import urlsplit

from flask import Blueprint, abort, request

from bot.basics.loopback import is_loopback
from bot.forges.sign_in import Provider
from bot.workflows.overview import Readable


@dataclass(frozen=True)
class Viewer:
    readable: Readable
    logins: tuple[str, ...] = ()
    other_forges: tuple[Provider, ...] = ()
    """Those that they could sign in to as well."""


class Access(Protocol):
    @property
    def providers(self) -> Sequence[Provider]: ...

    def viewer(self) -> Viewer | None:
        """None when they have to sign in first."""

    def add_routes(self, routes: Blueprint) -> None: ...


class LoopbackAccess:
    """For the demo: everything, with no sign-in, to this machine alone."""

    providers: Sequence[Provider] = ()

    def viewer(self) -> Viewer:
        return Viewer(None)

    def add_routes(self, routes: Blueprint) -> None:
        routes.before_request(_only_from_this_machine)


def _only_from_this_machine() -> None:
    # A proxy on this machine, or a page that has pointed its own name here, comes from loopback too.
    proxied = "Forwarded" in request.headers or "X-Forwarded-For" in request.headers
    if proxied or not (is_loopback(request.remote_addr) and is_loopback(urlsplit(request.host_url).hostname)):
        abort(404)
