"""Upload tokens, each good for one repository. Only a token's hash is kept."""

import re
import secrets
from datetime import datetime

from msgspec import Struct
from sqlalchemy import delete, insert, select

from bot.basics.refs import RepoRef
from bot.store.connection import Database, encode
from bot.store.tables import tokens

_TOKEN_PREFIX = "stopbox_"
_ID = re.compile("[0-9a-f]{12}")


class UploadToken(Struct, frozen=True):
    id: str
    """Not secret. It is also the middle of the token, so that a leaked one can be told from the rest."""
    repo: RepoRef
    name: str
    created: datetime
    expires: datetime | None = None


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, repo: RepoRef, name: str, expires: datetime | None = None) -> str:
        record = UploadToken(secrets.token_hex(6), repo, name, self._database.now(), expires)
        token = f"{_TOKEN_PREFIX}{record.id}_{secrets.token_hex(32)}"
        self._database.change(insert(tokens).values(id=record.id, secret=token, repo=str(repo), value=encode(record)))
        return token

    def verify(self, token: str) -> UploadToken | None:
        """None when it is unknown, revoked or expired."""
        record = self._database.value(select(tokens.c.value).where(tokens.c.secret == token), UploadToken)
        if record and record.expires and record.expires <= self._database.now():
            return None
        return record

    def list(self, repo: RepoRef | None = None) -> list[UploadToken]:
        query = select(tokens.c.value)
        if repo:
            query = query.where(tokens.c.repo == str(repo))
        return sorted(self._database.values(query, UploadToken), key=lambda record: record.created)

    def revoke(self, token_id: str) -> bool:
        """False when there is no such token."""
        if not _ID.fullmatch(token_id):
            return False
        return self._database.change(delete(tokens).where(tokens.c.id == token_id)) > 0
