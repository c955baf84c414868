"""For commands that run with the server's settings, but must leave its database as they found it."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from sqlalchemy import exc

from bot.basics.errors import InputError
from bot.server import setting_forms as forms
from bot.server.settings import PREFIX, Settings, naming
from bot.server.wiring import Wiring, wire
from bot.store.connection import Database
from bot.store.database import Store

_LASTING = (f"{PREFIX}DATABASE_URL", f"{PREFIX}QUEUE_URL")


class NoDatabaseYetError(InputError):
    """The server makes the file and its tables when it first starts."""


@contextmanager
def scratch_wiring(environment: Mapping[str, str]) -> Iterator[Wiring]:
    """Wired as the server would be, but to a database and a queue that are thrown away."""
    kept = {name: value for name, value in environment.items() if not name.startswith(_LASTING)}
    with tempfile.TemporaryDirectory(prefix="stopbox-") as folder:
        wiring = wire(Settings({**kept, f"{PREFIX}DATABASE_URL": f"sqlite:///{folder}/scratch.db"}))
        try:
            yield wiring
        finally:
            wiring.disconnect()


@contextmanager
def scratch_store() -> Iterator[Store]:
    with (
        tempfile.TemporaryDirectory(prefix="stopbox-") as folder,
        closing(Store.open(f"sqlite:///{folder}/scratch.db")) as store,
    ):
        yield store


def database_url(settings: Settings) -> str | None:
    secret = settings.secret("DATABASE_URL", forms.one_line)
    return secret() if secret else None


@contextmanager
def existing_store(url: str) -> Iterator[Store]:
    """Unlike `Store.open`, this makes no file and no table, and upgrades none."""
    with naming("DATABASE_URL"):
        database = Database(url)
    if database.is_sqlite and not Path(str(database.url.database)).is_file():
        raise NoDatabaseYetError(f"There is no database at {database.url.database}.")
    with closing(Store(database)) as store:
        try:
            store.ping()
        except exc.ProgrammingError:
            raise NoDatabaseYetError("The database has no tables of Stopbox's that its user may read.") from None
        except exc.DatabaseError:
            raise InputError(f"{PREFIX}DATABASE_URL: this is not a database of Stopbox's.") from None
        yield store
