"""Transactions and the clock, alike on SQLite and PostgreSQL."""

import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Executable,
    Table,
    bindparam,
    cast,
    create_engine,
    event,
    exc,
    extract,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite

from bot.basics.errors import InputError, UnavailableError
from bot.basics.secret import Secret

Clock = Callable[[], datetime]
Value = TypeVar("Value")

_WAIT_SECONDS = 8  # Under the ten seconds that a forge gives a webhook.
_LOCKED_WAIT_SECONDS = 0.25
"""Once a write has waited in vain, the next ones give up soon, so that they cannot take up every web thread."""
_COMPARE_CLOCKS_SECONDS = 10
_LOCK = int.from_bytes(b"stopbox")
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
_EXAMPLES = "sqlite:///stopbox.db or postgresql://user:password@host/stopbox"


class _Shared(threading.local):
    """The transaction that this thread has open in `together`, if any."""

    connection: Connection | None = None
    after_commit: list[Callable[[], None]]


class Database:
    """Safe to share between threads. An outage or a full disk is `UnavailableError`."""

    def __init__(self, url: str | Secret, clock: Clock | None = None) -> None:
        self.url = _parse_url(url() if callable(url) else url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgres_engine(self.url)
        if callable(url) and not self.is_sqlite:
            _follow_rotation(self.engine, url)
        # SQLite's own waiting for its one writer sleeps for far longer than a write takes.
        self._writer = threading.Lock()
        self._was_locked = False
        self._seconds: Callable[[], float] | None = time.time if self.is_sqlite else None
        if clock:
            self._seconds = lambda: clock().timestamp()
        self.clock: ColumnElement[float] = (
            bindparam("clock", callable_=self._seconds, type_=Double)
            if self._seconds
            else cast(extract("epoch", func.statement_timestamp()), Double)
        )
        """The time, for use inside a statement."""
        self._ahead_of_monotonic = 0.0
        self._compared_at = -math.inf
        self._shared = _Shared()

    def now(self) -> datetime:
        return datetime.fromtimestamp(self._seconds() if self._seconds else self._server_seconds(), UTC)

    def _server_seconds(self) -> float:
        """The server's clock is read now and then and followed in between, which spares each webhook a query."""
        if time.monotonic() - self._compared_at > _COMPARE_CLOCKS_SECONDS:
            self._ahead_of_monotonic = self.scalar(select(self.clock)) - time.monotonic()
            self._compared_at = time.monotonic()
        return time.monotonic() + self._ahead_of_monotonic

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        if self._shared.connection:
            yield self._shared.connection
            return
        try:
            with self.engine.connect() as connection:
                yield connection
        except _OUTAGES as error:
            raise UnavailableError(f"The database is unavailable: {_cause(error)}.") from None

    @contextmanager
    def writing(self, wait_seconds: float = _WAIT_SECONDS) -> Iterator[Connection]:
        """`wait_seconds` is for SQLite's one lock."""
        if self._shared.connection:
            yield self._shared.connection
            return
        with self._sqlite_turn(wait_seconds) if self.is_sqlite else self.reading() as connection:
            yield connection
            connection.commit()

    @contextmanager
    def _sqlite_turn(self, seconds: float) -> Iterator[Connection]:
        if not self._writer.acquire(timeout=_LOCKED_WAIT_SECONDS if self._was_locked else seconds):
            raise UnavailableError("The database is unavailable: SQLITE_BUSY.")
        try:
            with self.reading() as connection:
                seconds = _LOCKED_WAIT_SECONDS if self._was_locked else seconds
                if connection.info.get("wait", _WAIT_SECONDS) != seconds:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(seconds * 1000)}")
                    connection.info["wait"] = seconds
                try:
                    yield connection
                except exc.OperationalError as error:
                    self._was_locked = _cause(error) == "SQLITE_BUSY"
                    raise
                self._was_locked = False
        finally:
            self._writer.release()

    @contextmanager
    def together(self) -> Iterator[None]:
        """Whatever this thread does inside is one transaction. It must not be nested."""
        with self.writing() as connection:
            self._shared.connection, self._shared.after_commit = connection, []
            try:
                yield
            finally:
                self._shared.connection = None
        for call in self._shared.after_commit:
            call()

    def once_committed(self, call: Callable[[], None]) -> None:
        if self._shared.connection:
            self._shared.after_commit.append(call)
        else:
            call()

    @contextmanager
    def exclusively(self) -> Iterator[Connection]:
        """A transaction that waits for any other replica's of this kind, for making tables."""
        with self.writing() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self.is_sqlite else f"SELECT pg_advisory_xact_lock({_LOCK})"
            )
            yield connection

    def own_connection(self) -> Any:
        """A new connection of the driver's, outside the pool, for a library that manages its own."""
        pooled = self.engine.raw_connection()
        connection = pooled.driver_connection
        pooled.detach()
        return connection

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def put(self, table: Table, **row: object) -> None:
        """Insert a row, or replace the one with its primary key."""
        insert = self.insert(table).values(row)
        self.change(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=row))

    def change(self, statement: Executable) -> int:
        """Run one statement, and count the rows that it changed."""
        with self.writing() as connection:
            return connection.execute(statement, execution_options={"preserve_rowcount": True}).rowcount

    def scalar(self, query: Executable) -> Any:
        with self.reading() as connection:
            return connection.scalar(query)

    def value(self, query: Executable, kind: type[Value]) -> Value | None:
        text = self.scalar(query)
        return None if text is None else msgspec.json.decode(text, type=kind)

    def values(self, query: Executable, kind: type[Value]) -> list[Value]:
        with self.reading() as connection:
            return [msgspec.json.decode(text, type=kind) for text in connection.scalars(query)]


def encode(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _parse_url(text: str) -> URL:
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise InputError(f"The database URL cannot be read. Write it like {_EXAMPLES}.") from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InputError(f"The database must be SQLite or PostgreSQL, like {_EXAMPLES}.")
    if not url.database or url.database == ":memory:":
        raise InputError("An SQLite database must be a file, like sqlite:///stopbox.db.")
    return url.set(drivername="sqlite", database=str(Path(url.database).absolute()))


def _sqlite_engine(url: URL) -> Engine:
    folder = Path(str(url.database)).parent
    if not folder.is_dir():
        raise InputError(f"The database's folder {folder} does not exist.")
    engine = create_engine(url, hide_parameters=True, max_overflow=-1, connect_args={"timeout": _WAIT_SECONDS})
    event.listen(engine, "connect", _make_durable)
    return engine


def _make_durable(connection: sqlite3.Connection, _record: object) -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # Changing the journal does not wait for a replica that is doing the same.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = FULL")


def _postgres_engine(url: URL) -> Engine:
    timeouts = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10"}
    try:
        return create_engine(
            url.set(query={**timeouts, **url.query}),
            hide_parameters=True,
            pool_pre_ping=True,
            pool_size=8,
            pool_timeout=_WAIT_SECONDS,
        )
    except ImportError:
        raise InputError("PostgreSQL needs its driver: install stopbox[postgres].") from None


def _follow_rotation(engine: Engine, url: Secret) -> None:
    @event.listens_for(engine, "do_connect")
    def use_current_login(_dialect: object, _record: object, _arguments: object, options: dict[str, Any]) -> None:
        current = _parse_url(url())
        if current.password:
            options.update(user=current.username, password=current.password)


def _cause(error: exc.SQLAlchemyError) -> str:
    """The driver's own words are left out, since they can quote a row or a part of the URL."""
    driver_error = getattr(error, "orig", error)
    if isinstance(driver_error, sqlite3.Error):
        return getattr(driver_error, "sqlite_errorname", "SQLITE_ERROR")
    known = ("password authentication failed", "does not exist", "Connection refused", "resolve host", "timeout")
    return next((phrase for phrase in known if phrase in str(driver_error)), type(driver_error).__name__)
