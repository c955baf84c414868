"""The token that a CI step shows to the server."""

import time
from collections.abc import Callable
from pathlib import Path

import requests
from requests.auth import AuthBase

from bot.basics.decoding import decode
from bot.basics.errors import InputError, UnavailableError
from bot.basics.secret import Secret
from bot.ci.environment import Environment

# A token of GitHub Actions lasts about five minutes, which is less than a step may wait.
_RENEW_SECONDS = 120


class BearerAuth(AuthBase):
    """Passed as `auth`, because requests lets a `.netrc` file override a plain header."""

    def __init__(self, token: str) -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def find_token(env: Environment, audience: str) -> Secret:
    """Never from an argument, which other users of the machine could read."""
    if token := env.get("STOPBOX_TOKEN"):
        return _fixed(token, "STOPBOX_TOKEN")
    if path := env.get("STOPBOX_TOKEN_FILE"):
        try:
            return _fixed(decode(Path(path).read_bytes(), path), "the file in STOPBOX_TOKEN_FILE")
        except OSError as error:
            raise InputError(f"STOPBOX_TOKEN_FILE cannot be read: {error.strerror}", file=path) from None
    if token := env.get("STOPBOX_ID_TOKEN"):
        return _fixed(token, "STOPBOX_ID_TOKEN")
    url, request_token = env.get("ACTIONS_ID_TOKEN_REQUEST_URL"), env.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN")
    if url and request_token:
        return ActionsToken(url, request_token, env.get("STOPBOX_OIDC_AUDIENCE") or audience)
    raise InputError(f"there is no token: {_how_to_get_one(env)}")


class ActionsToken:
    def __init__(
        self, url: str, request_token: str, audience: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._url = url
        self._auth = BearerAuth(request_token)
        self._audience = audience
        self._clock = clock
        self._token = ""
        self._renew_at = float("-inf")

    def __call__(self) -> str:
        if self._clock() >= self._renew_at:
            self._token = self._request()
            self._renew_at = self._clock() + _RENEW_SECONDS
        return self._token

    def _request(self) -> str:
        try:
            response = requests.get(self._url, params={"audience": self._audience}, auth=self._auth, timeout=15)
            response.raise_for_status()
            return str(response.json()["value"])
        except (requests.RequestException, KeyError, TypeError):
            raise UnavailableError("GitHub Actions did not give an identity token") from None


def _fixed(text: str, source: str) -> Secret:
    token = text.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"{source} does not hold one token")
    return lambda: token


def _how_to_get_one(env: Environment) -> str:
    if env.get("GITHUB_ACTIONS"):
        return "give the job `permissions: id-token: write` (a fork's run gets none), or set STOPBOX_TOKEN"
    if env.get("GITLAB_CI"):
        return "give the job `id_tokens: {STOPBOX_ID_TOKEN: {aud: $STOPBOX_URL}}`, or set STOPBOX_TOKEN"
    return "set STOPBOX_TOKEN or STOPBOX_TOKEN_FILE; `stopbox token` on the server makes one"
