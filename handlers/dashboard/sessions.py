"""Who is signed in. The cookie is a random key that finds and decrypts a row, so replicas share only the database."""

from datetime import timedelta
from functools import lru_cache

import msgspec
from cryptography.fernet import Fernet

from bot.basics.refs import RepoRef
from bot.forges.sign_in import SignedInUser
from bot.store.database import Store

LIFETIME = timedelta(hours=1)
"""Also how long someone who has lost access to a repository can still see it."""


class Sessions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._readers = lru_cache(256)(self._read)

    def start(self, reader: SignedInUser) -> str:
        key = Fernet.generate_key().decode()
        expires = self._store.now() + LIFETIME
        self._store.encrypted_blobs.put(f"reader:{key}", Fernet(key).encrypt(msgspec.msgpack.encode(reader)), expires)
        # Each page asks for this empty row, and not for the list of repositories, which may be long.
        self._store.encrypted_blobs.put(f"session:{key}", b"", expires)
        return key

    def reader(self, key: str | None) -> SignedInUser | None:
        return self._readers(key) if key and self._store.encrypted_blobs.get(f"session:{key}") is not None else None

    def end(self, key: str) -> None:
        self._store.encrypted_blobs.delete(f"session:{key}")
        self._store.encrypted_blobs.delete(f"reader:{key}")

    def _read(self, key: str) -> SignedInUser | None:
        sealed = self._store.encrypted_blobs.get(f"reader:{key}")
        return None if sealed is None else msgspec.msgpack.decode(Fernet(key).decrypt(sealed), type=SignedInUser)


@lru_cache(64)
def readable_by(*readers: SignedInUser) -> frozenset[RepoRef]:
    return frozenset(repo for reader in readers for repo in reader.repos)
