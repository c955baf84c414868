"""What the sandbox's GitHub holds beyond the world: the App, its tokens, and the limits."""

import secrets
import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.forges.github.manifest import EVENTS, PERMISSIONS
from bot.sandbox.records import User
from bot.sandbox.routing import HttpError
from bot.sandbox.world import World

PERSONAL_TOKEN = "sandbox-personal-token"
TOKEN_LIFE = 3600
_JWT_LIFE = 600


@dataclass
class Limits:
    """GitHub's own figures. Rate limits are off, as on a new Enterprise Server; github.com's are 5000 and 80."""

    calls_per_hour: int | None = None
    writes_per_minute: int | None = None
    tree_entries: int = 100_000
    compared_files: int = 300
    pull_files: int = 3000
    content_bytes: int = 1024 * 1024
    graphql_text_bytes: int = 512 * 1024


@dataclass(frozen=True)
class Caller:
    user: User
    is_app: bool = False
    installed_on: str | None = None
    """The account that an installation token is for. None for the App's JWT, and for a personal token."""


@cache
def _key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


@dataclass
class App:
    world: World
    id: int = 7
    slug: str = "stopbox"
    permissions: dict[str, str] = field(default_factory=lambda: dict(PERMISSIONS))
    events: list[str] = field(default_factory=lambda: list(EVENTS))
    uninstalled: set[str] = field(default_factory=set)
    """The App is on every other account that owns a repository which is not a fork."""
    tokens: dict[str, tuple[str, float]] = field(default_factory=dict)
    """The account and the expiry of each installation token."""
    user_tokens: dict[str, str] = field(default_factory=dict)
    """The login of each person's token from signing in."""
    manifests: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By the code that redeems each."""
    _installations: dict[str, int] = field(default_factory=dict)

    @property
    def user(self) -> User:
        return self.world.user(f"{self.slug}[bot]")

    @property
    def private_key(self) -> str:
        form = serialization.PrivateFormat.TraditionalOpenSSL
        return _key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()

    def installations(self) -> dict[str, int]:
        owners = {repo.owner for repo in self.world.repos.values() if not repo.parent} - self.uninstalled
        for owner in sorted(owners - self._installations.keys()):
            self._installations[owner] = self.world.next_id()
        self._installations = {owner: number for owner, number in self._installations.items() if owner in owners}
        return self._installations

    def issue_token(self, owner: str) -> str:
        token = f"ghs_{self.id}_{secrets.token_urlsafe(60)}"
        self.tokens[token] = (owner, time.time() + TOKEN_LIFE)
        return token

    def caller(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() in ("bearer", "token"):
            if token == PERSONAL_TOKEN:
                return Caller(self.world.user(self.slug))
            if token in self.user_tokens:
                return Caller(self.world.user(self.user_tokens[token]))
            owner, expiry = self.tokens.get(token, ("", 0))
            if time.time() < expiry and owner not in self.uninstalled:
                return Caller(self.user, is_app=True, installed_on=owner)
            if scheme.lower() == "bearer" and self._signed(token):
                return Caller(self.user, is_app=True)
        raise HttpError(401, "Bad credentials")

    def _signed(self, token: str) -> bool:
        try:
            claims = jwt.decode(token, _key().public_key(), ["RS256"], options={"require": ["iat", "exp", "iss"]})
        except jwt.InvalidTokenError:
            return False
        return str(claims["iss"]) == str(self.id) and bool(claims["exp"] <= time.time() + _JWT_LIFE)
