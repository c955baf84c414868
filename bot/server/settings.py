"""The `STOPBOX_*` variables. Each is checked as it is read, and no error quotes a value.

Names are given without the prefix. An empty variable counts as not set, except to `is_empty`.
"""

import math
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, overload

from bot.basics.errors import InputError, StopboxError
from bot.basics.suggestions import closest
from bot.server import setting_forms as forms
from bot.vault.rotation import Replaced, RotatingSecret, SecretState, Timing

if TYPE_CHECKING:
    from bot.vault.login import Login
    from bot.vault.session import VaultSession

PREFIX = "STOPBOX_"

_POD_TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"


class Settings:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self._given = {
            name.removeprefix(PREFIX): value.strip()
            for name, value in environment.items()
            if name.startswith(PREFIX) and value.strip()
        }
        self._empty = {name for name, value in environment.items() if not value.strip()}
        self._asked: set[str] = set()
        self._secrets: dict[str, RotatingSecret] = {}
        self._vault: VaultSession | None = None

    @overload
    def text(self, name: str) -> str | None: ...
    @overload
    def text(self, name: str, default: str) -> str: ...
    def text(self, name: str, default: str | None = None) -> str | None:
        self._asked.add(name)
        return self._given.get(name, default)

    @overload
    def url(self, name: str) -> str | None: ...
    @overload
    def url(self, name: str, default: str) -> str: ...
    def url(self, name: str, default: str | None = None) -> str | None:
        """The base of further URLs, with no slash at its end."""
        text = self.text(name) or default
        with naming(name):
            return text and forms.base_url(text)

    def is_empty(self, name: str) -> bool:
        """Whether it is set, and to nothing."""
        return PREFIX + name in self._empty or (name in self._given and not self.words(name))

    def words(self, name: str) -> tuple[str, ...]:
        return tuple(self.text(name, "").replace(",", " ").split())

    def choice(self, name: str, default: str, *others: str) -> str:
        if (chosen := self.text(name, default).lower()) not in (default, *others):
            raise InputError(f"{PREFIX}{name}: must be one of {', '.join((default, *others))}")
        return chosen

    def number(self, name: str, default: float, *, least: float = 0, most: float = 1e8) -> float:
        try:
            number = float(self.text(name) or default)
        except ValueError:
            number = math.nan
        if not least <= number <= most:
            raise InputError(f"{PREFIX}{name}: must be a number from {least:g} to {most:,.0f}")
        return number

    def count(self, name: str, default: int, *, least: int = 1, most: int) -> int:
        number = self.number(name, default, least=least, most=most)
        if not number.is_integer():
            raise InputError(f"{PREFIX}{name}: must be a whole number")
        return int(number)

    def secret(self, name: str, form: Callable[[str], str] = str) -> RotatingSecret | None:
        """From `NAME`, the file `NAME_FILE`, or the Vault reference `NAME_VAULT`. `form` checks each value."""
        if name not in self._secrets and (variable := self._one_of(name, f"{name}_FILE", f"{name}_VAULT")):
            with naming(variable):
                read, replaced = self._source(name, variable)
                secret = RotatingSecret(PREFIX + name, lambda: form(forms.filled(read())), self._timing, replaced)
            self._secrets[name] = secret
        return self._secrets.get(name)

    def vault(self) -> "VaultSession":
        from bot.vault.session import VaultSession

        if self._vault is None:
            url, ca_file = self.url("VAULT_URL"), self.text("VAULT_CA_FILE")
            if not url:
                raise InputError(f"needs {PREFIX}VAULT_URL")
            if ca_file and not Path(ca_file).is_file():
                raise InputError(f"{PREFIX}VAULT_CA_FILE: {ca_file} is not a file")
            self._vault = VaultSession(
                url, self._vault_login(), namespace=self.text("VAULT_NAMESPACE"), ca_file=ca_file
            )
        return self._vault

    def keep_fresh(self) -> None:
        """Read the secrets again, and renew the Vault login, for as long as the process lives."""
        while True:
            if self._vault:
                self._vault.keep_alive()
            for secret in list(self._secrets.values()):
                secret.refresh(older_than=self._timing.refresh_seconds)
            time.sleep(min(1, self._timing.refresh_seconds))

    def current_secrets(self) -> dict[str, SecretState]:
        return {name: secret.state() for name, secret in self._secrets.items()}

    def adopt_secrets(self, secrets: Mapping[str, SecretState]) -> None:
        for name, state in secrets.items():
            self._secrets[name].adopt(state)

    def misspelt(self) -> dict[str, str]:
        """Variables that nothing has read, each with the setting that it resembles."""
        unread = sorted(self._given.keys() - self._asked)
        return {PREFIX + name: PREFIX + meant for name in unread if (meant := closest(name, self._asked, cutoff=0.85))}

    def close(self) -> None:
        if self._vault:
            self._vault.close()

    @cached_property
    def _timing(self) -> Timing:
        usual = Timing()
        return Timing(
            self.number("SECRET_REFRESH_SECONDS", usual.refresh_seconds, least=0.1),
            self.number("SECRET_OVERLAP_SECONDS", usual.overlap_seconds),
        )

    def _one_of(self, *names: str) -> str | None:
        given = [name for name in names if self.text(name)]
        if len(given) > 1:
            raise InputError(f"Set only one of {' and '.join(PREFIX + name for name in given)}.")
        return given[0] if given else None

    def _source(self, name: str, variable: str) -> tuple[Callable[[], str], Replaced | None]:
        given = self._given[variable]
        if variable == f"{name}_VAULT":
            from bot.vault.kv import KvField

            field = KvField(self.vault(), given)
            try:
                field.read()
            except StopboxError as error:
                raise InputError(f"cannot read {given}. {error}") from None
            return field.read, field.replaced(within=self._timing.overlap_seconds)
        if variable == f"{name}_FILE":
            return partial(forms.secret_file, given), None
        if given.startswith("vault:"):
            raise InputError(f"looks like a Vault reference; put MOUNT/PATH#FIELD in {PREFIX}{name}_VAULT instead")
        return lambda: given, None

    def _vault_login(self) -> "Login":
        from bot.vault.login import AppRoleLogin, KubernetesLogin, TokenLogin

        token, role_id, role = self._local("VAULT_TOKEN"), self._local("VAULT_ROLE_ID"), self.text("VAULT_ROLE")
        mount = self.text("VAULT_AUTH_MOUNT", "").strip("/")
        if token and not (role_id or role):
            return TokenLogin(token)
        if role_id and not (token or role):
            return AppRoleLogin(role_id, self._local("VAULT_SECRET_ID"), mount or "approle")
        if role and not (token or role_id):
            pod_token = partial(forms.secret_file, self.text("VAULT_POD_TOKEN_FILE", _POD_TOKEN))
            return KubernetesLogin(role, pod_token, mount or "kubernetes")
        raise InputError(
            f"needs exactly one way to log in to Vault: {PREFIX}VAULT_TOKEN, "
            f"{PREFIX}VAULT_ROLE_ID for AppRole, or {PREFIX}VAULT_ROLE for Kubernetes"
        )

    def _local(self, name: str) -> Callable[[], str] | None:
        """A credential for Vault itself, read at each login."""
        variable = self._one_of(name, f"{name}_FILE")
        if variable is None:
            return None
        source, _ = self._source(name, variable)

        def read() -> str:
            with naming(variable):
                return forms.token(source())

        return read


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the setting's name in front of any error inside."""
    try:
        yield
    except StopboxError as error:
        raise InputError(f"{PREFIX}{name}: {error}") from None
