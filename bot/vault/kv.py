"""One field of a secret in a KV engine, version 1 or 2."""

import re
from datetime import UTC, datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

from bot.basics.errors import InputError
from bot.vault.rotation import Replaced
from bot.vault.session import VaultError, VaultSession

_REFERENCE = re.compile(r"/?(?P<path>[^#\s/]+(?:/[^#\s/]+)+)#(?P<field>[^#\s]+)")


class KvField:
    def __init__(self, session: VaultSession, reference: str) -> None:
        """`reference` is `MOUNT/PATH#FIELD`, with the path as `vault kv get` takes it."""
        match = _REFERENCE.fullmatch(reference)
        if not match:
            raise InputError("must be MOUNT/PATH#FIELD, such as secret/stopbox#github_token")
        self._session = session
        self._path = quote(match["path"])
        self._field = match["field"]

    def read(self) -> str:
        if self._data_path:
            return self._pick(self._session.get(self._data_path)["data"])
        return self._pick(self._session.get(self._path))

    def replaced(self, within: float) -> Replaced | None:
        """What the field held before a write in the last `within` seconds. Only KV 2 remembers."""
        if not self._data_path:
            return None
        try:
            about = self._session.get(self._data_path)["metadata"]
            age = (datetime.now(UTC) - datetime.fromisoformat(about["created_time"])).total_seconds()
            if about["version"] == 1 or age >= within:
                return None
            return Replaced(self._pick(self._session.get(self._data_path, version=about["version"] - 1)["data"]), age)
        except (VaultError, InputError):
            return None

    @cached_property
    def _data_path(self) -> str | None:
        """Where KV 2 keeps the secret; None on KV 1."""
        mount = self._session.get(f"sys/internal/ui/mounts/{self._path}")
        if (mount.get("options") or {}).get("version") != "2":
            return None
        return f"{mount['path']}data/{self._path.removeprefix(mount['path'])}"

    def _pick(self, fields: dict[str, Any] | None) -> str:
        value = (fields or {}).get(self._field)
        if isinstance(value, bool) or not isinstance(value, str | int):
            names = ", ".join(sorted(fields or ())) or "none"
            raise InputError(f"{self._path} in Vault has no text field `{self._field}`; its fields are: {names}")
        return str(value)
