"""Requests to the hosts that modules come from. Each hop is checked, and each reply is bounded in size and time."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from bot.modules.cache import DiskCache
from bot.modules.errors import NoAccessError, PassingError, UnreadError
from bot.modules.hosts import AllowedHosts, Host, host_of

MAX_DOWNLOAD_BYTES = 100_000_000
MAX_ANSWER_BYTES = 16_000_000
UNREACHABLE_SECONDS = 600
REGISTRY_HEADERS = {"X-Terraform-Version": "1.11.0"}

_MAX_REDIRECTS = 5
_CONNECT_SECONDS = 3.05
_SILENT_SECONDS = 10

Login = tuple[str, str]


class Reply(NamedTuple):
    url: str
    """Where it came from, after any redirects."""
    status: int
    headers: Mapping[str, str]
    body: bytes


class CertificateError(UnreadError):
    pass


class Web:
    """For the fetching of one module, which has until `deadline`. With no `hosts`, any is allowed."""

    def __init__(
        self,
        hosts: AllowedHosts | None,
        cache: DiskCache,
        seconds: float,
        login: Callable[[str], Login | None] = lambda _: None,
        *,
        is_shared: bool = False,
    ) -> None:
        """If it `is_shared`, one person's slow download must not shut a host off for all."""
        self._is_shared = is_shared
        self.hosts = hosts
        self.deadline = time.monotonic() + seconds
        self._cache = cache
        self._login = login

    def admit(self, host: Host) -> None:
        """Raises unless the host may be asked now."""
        if self.hosts:
            self.hosts.check(host)
        failed_at = self._cache.get(("unreachable", host.name, str(host.port)), float)
        if failed_at and 0 <= time.time() - failed_at < UNREACHABLE_SECONDS:
            raise PassingError(f"{host} could not be reached, and is left alone for ten minutes")
        if time.monotonic() >= self.deadline:
            raise PassingError("the time for fetching modules ran out")

    def unreachable(self, host: Host) -> PassingError:
        self._cache.put(("unreachable", host.name, str(host.port)), time.time())
        return PassingError(f"{host} could not be reached, and is left alone for ten minutes")

    def request(
        self,
        url: str,
        *,
        token: str | None = None,
        limit: int = MAX_ANSWER_BYTES,
        headers: Mapping[str, str] | None = None,
        body: bytes | None = None,
    ) -> Reply:
        """A reply with a status of 2xx. The token goes only to the host of `url`."""
        first = host_of(url)
        for _ in range(_MAX_REDIRECTS + 1):
            host = host_of(url)
            if not url.lower().startswith(("https://", "http://")):
                raise UnreadError(f"{first} leads to an address that is not on the web")
            self.admit(host)
            sent = {"User-Agent": "stopbox", "Accept-Encoding": "identity", **(headers or {})}
            sent |= self._authorization(url, host, token if host == first else None)
            reply = self._in_time(url, host, sent, body, limit)
            if reply.status not in (301, 302, 303, 307, 308) or "Location" not in reply.headers:
                return _successful(reply, host)
            url = resolved(url, reply.headers["Location"])
        raise UnreadError(f"{first} redirects more than {_MAX_REDIRECTS} times")

    def _authorization(self, url: str, host: Host, token: str | None) -> dict[str, str]:
        from base64 import b64encode

        parts = urlsplit(url)
        is_private_line = parts.scheme == "https" or host.is_loopback
        if token and is_private_line:
            return {"Authorization": f"Bearer {token}"}
        written = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
        login = written or (self._login(host.name) if is_private_line else None)
        return {"Authorization": f"Basic {b64encode(':'.join(login).encode()).decode()}"} if login else {}

    def _in_time(self, url: str, host: Host, headers: dict[str, str], body: bytes | None, limit: int) -> Reply:
        """In a thread, because no time-out of a socket bounds a name's look-up, or headers that trickle."""
        outcome: list[Reply | Exception] = []

        def send() -> None:
            try:
                outcome.append(self._send(url, host, headers, body, limit))
            except Exception as error:
                outcome.append(error)

        thread = threading.Thread(target=send, daemon=True)
        thread.start()
        thread.join(self.deadline - time.monotonic())
        if not outcome:
            raise PassingError(f"{host} did not send it in time")
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    def _send(self, url: str, host: Host, headers: dict[str, str], body: bytes | None, limit: int) -> Reply:
        import requests
        import urllib3

        parts = urlsplit(url)
        without_login = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        try:
            request = requests.Request("POST" if body else "GET", without_login, headers, data=body).prepare()
            # Not `session.send`, which adds `.netrc` and reads a redirect's body with no limit.
            with requests.Session() as session:
                options: Mapping[str, Any] = session.merge_environment_settings(without_login, {}, True, None, None)
                timeout = (_CONNECT_SECONDS, _SILENT_SECONDS)
                with session.get_adapter(without_login).send(request, timeout=timeout, **options) as response:
                    data = bytearray()
                    while response.status_code < 300 and (piece := response.raw.read1(65536, decode_content=True)):
                        data += piece
                        if len(data) > limit:
                            raise UnreadError(f"{host} sent more than {limit // 10**6} MB")
                        if time.monotonic() > self.deadline:
                            raise PassingError(f"{host} did not send it in time")
                    return Reply(url, response.status_code, response.headers, bytes(data))
        except requests.exceptions.SSLError:
            raise CertificateError(
                f"the certificate of {host} is not trusted; name its authority in REQUESTS_CA_BUNDLE"
            ) from None
        except requests.ReadTimeout:
            if self._is_shared and REGISTRY_HEADERS.keys().isdisjoint(headers):
                raise PassingError(f"{host} did not send it in time") from None
            raise self.unreachable(host) from None
        except requests.ConnectionError as error:
            if not isinstance(error.args[0], urllib3.exceptions.ProtocolError):
                raise self.unreachable(host) from None
            raise PassingError(f"{host} broke off its answer") from None
        except ValueError:
            raise UnreadError(f"its address or its token for {host} is not valid") from None
        except (OSError, urllib3.exceptions.HTTPError):
            raise PassingError(f"{host} broke off its answer") from None


def resolved(url: str, relative: str) -> str:
    with suppress(ValueError):
        return urljoin(url, relative)
    raise UnreadError("its address is not a valid URL")


def _successful(reply: Reply, host: Host) -> Reply:
    if 200 <= reply.status < 300:
        return reply
    if reply.status in (408, 429) or reply.status >= 500:
        raise PassingError(f"{host} answered with the status {reply.status}")
    if reply.status in (401, 403, 404):
        raise NoAccessError(f"{host} does not have it, or refuses it (status {reply.status})")
    raise UnreadError(f"{host} answered with the status {reply.status}")
