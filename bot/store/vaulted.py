"""Short-lived secrets that wait for a worker. Their caller encrypts them."""

from datetime import datetime

from sqlalchemy import delete, select

from bot.store.connection import Database
from bot.store.tables import vaulted


class Vaulted:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, key: str, ciphertext: bytes, expires: datetime) -> None:
        self._database.put(vaulted, key=key, ciphertext=ciphertext, expires_at=expires.timestamp())

    def get(self, key: str) -> bytes | None:
        """None once it has expired."""
        query = select(vaulted.c.ciphertext).where(vaulted.c.key == key, vaulted.c.expires_at > self._database.clock)
        ciphertext: bytes | None = self._database.scalar(query)
        return ciphertext

    def delete(self, key: str) -> None:
        self._database.change(delete(vaulted).where(vaulted.c.key == key))
