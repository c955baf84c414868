"""The ways to log in to Vault. Each reads its credential afresh, since files of tokens are replaced in place."""

from dataclasses import dataclass
from typing import Any, Protocol

from hvac import Client
from hvac.exceptions import Forbidden
from msgspec import Struct

from bot.basics.secret import Secret


class Grant(Struct, frozen=True):
    """The life of the token that the client now holds."""

    seconds: float
    """Zero when it does not expire, or may not ask."""
    renewable: bool

    @classmethod
    def of(cls, reply: dict[str, Any]) -> "Grant":
        return cls(reply["auth"]["lease_duration"], reply["auth"]["renewable"])


class Login(Protocol):
    @property
    def path(self) -> str: ...

    def __call__(self, client: Client) -> Grant: ...


@dataclass(frozen=True)
class TokenLogin:
    token: Secret
    path: str = "auth/token/lookup-self"

    def __call__(self, client: Client) -> Grant:
        client.token = self.token()
        try:
            about = client.auth.token.lookup_self()["data"]
        except Forbidden:
            # A token without the default policy can still read secrets. If it is simply wrong, the read will say so.
            return Grant(0, renewable=False)
        return Grant(about["ttl"], about.get("renewable", False))


@dataclass(frozen=True)
class AppRoleLogin:
    role_id: Secret
    secret_id: Secret | None
    mount: str = "approle"

    @property
    def path(self) -> str:
        return f"auth/{self.mount}/login"

    def __call__(self, client: Client) -> Grant:
        secret_id = self.secret_id() if self.secret_id else None
        return Grant.of(client.auth.approle.login(self.role_id(), secret_id, mount_point=self.mount))


@dataclass(frozen=True)
class KubernetesLogin:
    role: str
    pod_token: Secret
    mount: str = "kubernetes"

    @property
    def path(self) -> str:
        return f"auth/{self.mount}/login"

    def __call__(self, client: Client) -> Grant:
        return Grant.of(client.auth.kubernetes.login(self.role, self.pod_token(), mount_point=self.mount))
