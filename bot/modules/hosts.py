"""The hosts that modules may be fetched from."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from msgspec import Struct

from bot.basics.errors import InputError
from bot.modules.errors import UnreadError

SETTING = "STOPBOX_MODULE_HOSTS"
PUBLIC_HOSTS = (
    "registry.terraform.io",
    "registry.opentofu.org",
    "github.com",
    "codeload.github.com",
    "gitlab.com",
    "bitbucket.org",
)

_PORTS = {"https": 443, "http": 80, "ssh": 22, "git": 9418}
_NAME = r"[a-z0-9_][a-z0-9_.-]{0,252}"
_HOST_NAME = re.compile(rf"{_NAME}|[0-9a-f:]{{2,45}}")
_ENTRY = re.compile(rf"(?:((?:\*\.)?{_NAME})|\[([0-9a-f:]+)\])(?::(\d{{1,5}}))?")


class Host(Struct, frozen=True):
    name: str
    port: int

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port in _PORTS.values() else f"{name}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return self.name in ("localhost", "::1") or bool(re.fullmatch(r"127(?:\.\d+){3}", self.name))


def host_of(url: str) -> Host:
    try:
        parts = urlsplit(url)
        # Parsers differ on where a host with a backslash or a space in it ends.
        if not re.search(r"[\\\s]", parts.netloc) and _HOST_NAME.fullmatch(parts.hostname or ""):
            return Host(parts.hostname or "", parts.port or _PORTS[parts.scheme])
    except (ValueError, KeyError):
        pass
    raise UnreadError("its address is not a valid URL")


class AllowedHosts:
    """An entry is `NAME` or `*.DOMAIN`, for any port unless `:PORT` follows, or `default` for all of `default`."""

    def __init__(self, entries: Iterable[str], default: Iterable[str] = PUBLIC_HOSTS) -> None:
        self._entries: list[tuple[str, int | None]] = []
        for entry in (each for word in entries for each in (default if word == "default" else [word])):
            found = _ENTRY.fullmatch(entry.lower())
            if found is None:
                raise InputError(f"{SETTING}: must list hosts such as git.example.com:8443, with no scheme or path")
            self._entries.append((found[1] or found[2], int(found[3]) if found[3] else None))

    def allows(self, host: Host) -> bool:
        return any(
            port in (None, host.port) and (host.name.endswith(name[1:]) if name[0] == "*" else name == host.name)
            for name, port in self._entries
        )

    def check(self, host: Host) -> None:
        if not self.allows(host):
            raise UnreadError(f"{host} is not among the hosts in {SETTING}")
