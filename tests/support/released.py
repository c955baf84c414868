"""What a release stored, and the type that reads each stored JSON value today."""

import sqlite3
from contextlib import closing

from sqlalchemy import MetaData, create_engine, event, make_url

from bot.basics.refs import Job, Repo
from bot.records.campaign import Campaign
from bot.records.evidence import Answer, Evidence, Push, Submission
from bot.records.overrides import Override
from bot.records.progress import Progress, Tally
from bot.records.pull import PullState
from bot.records.rollout import Rollout
from bot.store.tokens import UploadToken
from bot.workspaces.workspace import Target
from tests.support.places import ROOT

RELEASE = ROOT / "tests" / "released" / "7a0e93a"

STORED = {
    ("campaigns", "value"): Campaign,
    ("evidence", "value"): Evidence,
    ("jobs", "value"): Job,
    ("overrides", "value"): Override,
    ("progress", "value"): Progress,
    ("progress_lists", "value"): Progress,
    ("progress_tallies", "value"): Tally,
    ("pulls", "value"): PullState,
    ("pushes", "value"): Push,
    ("repos", "value"): Repo,
    ("rollouts", "value"): Rollout,
    ("targets", "value"): Target,
    ("tokens", "value"): UploadToken,
    ("uploads", "value"): Submission,
    ("uploads", "answer"): Answer,
}


def as_released(dump):
    """A connection to the dump's rows, which today's code has not touched."""
    connection = sqlite3.connect(":memory:")
    connection.executescript(dump.read_text())
    return connection


def stored_texts(dump, table, column="value"):
    with closing(as_released(dump)) as connection:
        if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
            return []  # A later release added it.
        return [text for (text,) in connection.execute(f"SELECT {column} FROM {table}") if text is not None]


def restore(dump, database_url):
    """Fills an empty database with the dump's tables and rows."""
    url = make_url(database_url)
    with closing(as_released(dump)) as released:
        if url.get_backend_name() == "sqlite":
            with closing(sqlite3.connect(url.database)) as target:
                released.backup(target)
        else:
            _copy_to_postgres(released, url)


def _copy_to_postgres(released, url):
    tables = MetaData()

    @event.listens_for(tables, "column_reflect")
    def without_sqlites_types(inspector, table, column):
        column["type"] = column["type"].as_generic()

    engine = create_engine(url.set(drivername="postgresql+psycopg"))
    with create_engine("sqlite://", creator=lambda: released).connect() as source, engine.begin() as target:
        tables.reflect(source)
        tables.create_all(target)
        for table in tables.sorted_tables:
            if rows := source.execute(table.select()).mappings().all():
                target.execute(table.insert(), rows)
    engine.dispose()
