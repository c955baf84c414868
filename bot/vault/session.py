"""A connection to Vault that stays logged in. Its errors name the path tried, and never quote Vault's reply."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import requests
from hvac import Client, exceptions

from bot.basics.errors import StopboxError, UnavailableError
from bot.vault.login import Grant, Login

_TIMEOUT_SECONDS = 5
_RETRY_SECONDS = 5
_CAUSES: tuple[tuple[type[Exception], str], ...] = (
    (exceptions.VaultDown, "it is sealed or not ready"),
    (exceptions.Forbidden, "permission denied; check the token, the path and its policy"),
    (exceptions.InvalidPath, "nothing is there"),
    (exceptions.InvalidRequest, "it refused the request"),
    (exceptions.RateLimitExceeded, "it is limiting requests"),
    (exceptions.VaultError, "it answered with an error"),
    (requests.exceptions.SSLError, "its certificate is not trusted"),
    (OSError, "it cannot be reached"),
)
_log = logging.getLogger(__name__)


class VaultError(UnavailableError):
    pass


class VaultSession:
    """Safe to share between threads. Making one makes no call."""

    def __init__(self, url: str, login: Login, *, namespace: str | None = None, ca_file: str | None = None) -> None:
        self._url = url
        self._login = login
        # An empty token keeps hvac from using one that it finds in the environment or the home folder.
        self._client = Client(url, token="", namespace=namespace, verify=ca_file, timeout=_TIMEOUT_SECONDS)
        self._lock = threading.RLock()
        self._grant: Grant | None = None
        self._renew_at = math.inf

    def get(self, path: str, **query: object) -> dict[str, Any]:
        return self._call(path, lambda: self._client.adapter.get(f"/v1/{path}", params=query))

    def post(self, path: str, **body: object) -> dict[str, Any]:
        return self._call(path, lambda: self._client.adapter.post(f"/v1/{path}", json=body))

    def keep_alive(self) -> None:
        """Renew the token once half its life is over, or log in again when that does not restore it."""
        with self._lock:
            if time.monotonic() < self._renew_at:
                return
            self._renew_at = time.monotonic() + _RETRY_SECONDS
            try:
                if not self._renewed():
                    self._log_in()
            except StopboxError as error:
                _log.warning("Vault login not renewed", extra={"reason": str(error)})

    def close(self) -> None:
        """Drop the connections and keep the token. A later call makes new ones."""
        self._client.adapter.close()

    def _call(self, path: str, send: Callable[[], Any]) -> dict[str, Any]:
        with self._lock:
            self.keep_alive()
            with self._explained(path):
                if self._grant:
                    # An expired token looks like a denial by policy. A fresh login tells them apart.
                    with suppress(exceptions.Forbidden):
                        return dict(send()["data"])
            self._log_in()
            with self._explained(path):
                return dict(send()["data"])

    def _log_in(self) -> None:
        with self._explained(self._login.path):
            self._grant = self._login(self._client)
        self._plan_renewal(self._grant)

    def _renewed(self) -> bool:
        if not self._grant or not self._grant.renewable:
            return False
        with suppress(VaultError), self._explained("auth/token/renew-self"):
            renewed = Grant.of(self._client.auth.token.renew_self())
            self._plan_renewal(renewed)
            # Near the token's greatest age, renewal succeeds with an ever shorter life.
            return renewed.seconds >= self._grant.seconds
        return False

    def _plan_renewal(self, grant: Grant) -> None:
        self._renew_at = time.monotonic() + grant.seconds / 2 if grant.seconds else math.inf

    @contextmanager
    def _explained(self, path: str) -> Iterator[None]:
        try:
            yield
        except (exceptions.VaultError, OSError, KeyError, TypeError, ValueError) as error:
            cause = next((text for kind, text in _CAUSES if isinstance(error, kind)), "its answer is not Vault's")
            raise VaultError(f"Vault at {self._url} failed on {path}: {cause}.") from None
