"""An issuer's public keys, found through OpenID Connect discovery and cached."""

import threading
import time
from collections.abc import Callable
from typing import Any

import jwt
import requests

from bot.basics.errors import UnavailableError

FRESH_SECONDS = 3600
USABLE_SECONDS = 24 * 3600
"""How long the last keys serve while the issuer is down."""
REFETCH_SECONDS = 30
"""Anyone can send a token with an unknown key id, so that must not cost a call each time."""
_TIMEOUT_SECONDS = 5


class SigningKeys:
    def __init__(self, issuer: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._issuer = issuer
        self._clock = clock
        self._lock = threading.Lock()
        self._keys: dict[str, jwt.PyJWK] = {}
        self._fetched_at = self._tried_at = float("-inf")

    def get(self, key_id: str) -> jwt.PyJWK | None:
        """None if the issuer has no such key. Raises `UnavailableError` if the issuer cannot be asked."""
        if key := self._cached(key_id, FRESH_SECONDS):
            return key
        with self._lock:
            if self._clock() - self._tried_at >= REFETCH_SECONDS:
                self._refresh()
            key = self._cached(key_id, USABLE_SECONDS)
            if key is None and self._fetched_at < self._tried_at:
                raise UnavailableError(f"the signing keys of {self._issuer} cannot be read")
            return key

    def _cached(self, key_id: str, max_age: float) -> jwt.PyJWK | None:
        return self._keys.get(key_id) if self._clock() - self._fetched_at < max_age else None

    def _refresh(self) -> None:
        self._tried_at = self._clock()
        try:
            discovery = _get_json(f"{self._issuer}/.well-known/openid-configuration")
            published = jwt.PyJWKSet.from_dict(_get_json(discovery["jwks_uri"]))
        except (requests.RequestException, jwt.PyJWTError, AttributeError, KeyError, TypeError):
            return
        self._keys = {key.key_id: key for key in published.keys if key.key_id and key.key_type == "RSA"}
        self._fetched_at = self._tried_at


def _get_json(url: str) -> Any:
    response = requests.get(url, timeout=_TIMEOUT_SECONDS)
    response.raise_for_status()
    return response.json()
