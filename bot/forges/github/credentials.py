"""Who Stopbox is on GitHub: an App, or an account with a token."""

import base64
import json
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import jwt
from msgspec import Struct

from bot.basics.errors import InputError
from bot.basics.secret import Secret
from bot.forges.errors import NotFoundError
from bot.forges.github import payloads
from bot.forges.github.api import GitHubApi, Host

Signer = Callable[[bytes], bytes]
"""Gives the RS256 signature of its argument."""

_CLOCK_DRIFT = 60
_JWT_LIFE = 8 * 60
_RENEW_EARLY = 2 * 60


class TokenAuth:
    def __init__(self, token: Secret) -> None:
        self._token = token
        self._owner: tuple[str, payloads.User] | None = None

    def token(self) -> str:
        token = self._token().strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError("the GitHub token is empty, or has characters that no token has")
        return token

    def renew(self) -> bool:
        return False

    def owner(self, host: Host) -> payloads.User:
        """Asked once for each token."""
        token = self.token()
        if self._owner is None or self._owner[0] != token:
            self._owner = (token, GitHubApi(host, self).get("/user", payloads.User))
        return self._owner[1]

    def learn_owner(self, writer: payloads.User | None) -> None:
        """GitHub does not tell an installation's token whose it is, but it names the author of what that writes."""
        if writer and writer.id != payloads.GHOST.id:
            self._owner = (self.token(), writer)


@dataclass(frozen=True)
class _Expiring:
    value: str
    until: float

    def __repr__(self) -> str:
        return "<token>"

    @property
    def fresh(self) -> bool:
        return time.time() < self.until - _RENEW_EARLY


class _InstallationToken(Struct):
    token: str
    expires_at: payloads.Time


class AppAuth:
    """Signs with `private_key`, or has `sign` do it so that the key can stay in Vault. Tokens last across jobs."""

    def __init__(self, app_id: str | int, private_key: Secret | None = None, sign: Signer | None = None) -> None:
        if private_key:
            self._sign: Signer = lambda message: _sign_with_key(private_key(), message)
        elif sign:
            self._sign = sign
        else:
            raise InputError("a GitHub App needs a private key, or a key in Vault Transit")
        self.app_id = str(app_id)
        self._jwt: _Expiring | None = None
        self._tokens: dict[int, _Expiring] = {}
        self._installations: dict[str, int] = {}
        self._locks: dict[int, threading.Lock] = {}

    def token(self) -> str:
        """The App's own JWT."""
        current = self._jwt
        if current is None or not current.fresh:
            now = int(time.time())
            claims = {"iat": now - _CLOCK_DRIFT, "exp": now + _JWT_LIFE, "iss": self.app_id}
            message = b".".join(_base64(json.dumps(part).encode()) for part in ({"alg": "RS256", "typ": "JWT"}, claims))
            current = self._jwt = _Expiring((message + b"." + _base64(self._sign(message))).decode(), now + _JWT_LIFE)
        return current.value

    def renew(self) -> bool:
        """The key may have been rotated."""
        self._jwt = None
        return True

    def installation_of(self, host: Host, path: str, *, again: bool = False) -> int:
        """An account has one installation for all of its repositories."""
        owner = path.partition("/")[0].lower()
        if again or owner not in self._installations:
            try:
                self._installations[owner] = (
                    GitHubApi(host, self).get(f"/repos/{path}/installation", payloads.Identified).id
                )
            except NotFoundError:
                raise NotFoundError(f"the GitHub App is not installed on {path}") from None
        return self._installations[owner]

    def installation_token(self, host: Host, installation: int) -> str:
        with self._locks.setdefault(installation, threading.Lock()):
            current = self._tokens.get(installation)
            if current is None or not current.fresh:
                path = f"/app/installations/{installation}/access_tokens"
                made = GitHubApi(host, self).write("POST", path, {}, _InstallationToken)
                current = self._tokens[installation] = _Expiring(made.token, made.expires_at.timestamp())
            return current.value

    def forget_token(self, installation: int) -> None:
        self._tokens.pop(installation, None)


class Installed:
    """The App, as installed on one account. `path` is a repository there, by which to find the installation."""

    def __init__(self, app: AppAuth, host: Host, installation: int | None, path: str = "") -> None:
        self._app = app
        self._host = host
        self._installation = installation
        self._path = path

    def token(self) -> str:
        self._installation = self._installation or self._app.installation_of(self._host, self._path)
        try:
            return self._app.installation_token(self._host, self._installation)
        except NotFoundError:
            if not self._path:
                raise
        # The App may have been removed and installed again, under a new id.
        self._installation = self._app.installation_of(self._host, self._path, again=True)
        return self._app.installation_token(self._host, self._installation)

    def renew(self) -> bool:
        if self._installation:
            self._app.forget_token(self._installation)
        return True


Auth = TokenAuth | AppAuth


def _sign_with_key(pem: str, message: bytes) -> bytes:
    try:
        return _signer_for(pem)(message)
    except (jwt.InvalidKeyError, ValueError, TypeError, AttributeError):
        raise InputError("the GitHub App's private key is not an RSA private key in PEM form") from None


@lru_cache(maxsize=2)
def _signer_for(pem: str) -> Signer:
    algorithm = jwt.get_algorithm_by_name("RS256")
    # A key pasted into a variable often has its line ends spelt out.
    key = algorithm.prepare_key(pem.replace("\\n", "\n"))
    return lambda message: algorithm.sign(message, key)


def _base64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
