"""Signing with a key that never leaves Vault."""

import base64
import re
from urllib.parse import quote

from bot.basics.errors import InputError
from bot.vault.session import VaultSession

_KEY = re.compile(r"(?:(?P<mount>[^\s/]+(?:/[^\s/]+)*?)/(?:keys/)?)?(?P<name>[\w.-]+)")


class TransitKey:
    def __init__(self, session: VaultSession, key: str) -> None:
        """`key` is `MOUNT/NAME`, or a name in the mount `transit`."""
        match = _KEY.fullmatch(key)
        if not match:
            raise InputError("must be MOUNT/NAME, such as transit/stopbox")
        self._session = session
        self._path = quote(f"{match['mount'] or 'transit'}/sign/{match['name']}")

    def sign(self, message: bytes) -> bytes:
        """The RS256 signature. Vault's default padding is another, which GitHub refuses."""
        reply = self._session.post(
            self._path,
            input=base64.b64encode(message).decode(),
            hash_algorithm="sha2-256",
            signature_algorithm="pkcs1v15",
        )
        return base64.b64decode(reply["signature"].rpartition(":")[2])
