"""Bring a database's tables up to date, safely when replicas start together."""

import threading
from pathlib import Path

from sqlalchemy import Connection, exc, inspect, text

from bot.basics.errors import InputError
from bot.store.connection import Database

HEAD = "0003"
"""The newest revision. Knowing it spares most starts the import of Alembic."""

_ALEMBIC = threading.Lock()  # Alembic keeps its context in globals.


def upgrade(database: Database) -> None:
    try:
        with database.reading() as connection:
            if _revision(connection) == HEAD:
                return
        with _ALEMBIC, database.exclusively() as connection:
            _run_alembic(connection)
    except exc.DatabaseError as error:
        advice = "Is the file a database of Stopbox's?" if database.is_sqlite else "May its user create tables?"
        raise InputError(f"The database cannot be set up ({type(error.orig).__name__}). {advice}") from None


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _run_alembic(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        command.upgrade(config, HEAD)
    except CommandError:
        raise InputError(
            f"The database is at revision {_revision(connection)}, which this version of Stopbox does not know. "
            "Run the newer version, or restore the backup from before the upgrade."
        ) from None
