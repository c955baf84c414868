import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import text

from bot.basics.errors import InputError, UnavailableError
from bot.store.database import Store
from bot.store.migrations import upgrade
from bot.store.tables import metadata
from tests.support.servers import Postgres


def test_the_revisions_make_exactly_the_tables(store):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    assert ScriptDirectory(str(Path(upgrade.__file__).parent)).get_heads() == [upgrade.HEAD]


def test_a_database_from_a_newer_version_is_refused(store, database_url):
    store.database.change(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(InputError, match="revision 9999"):
        Store.open(database_url)


def test_the_clock_is_the_databases_own_in_utc(database_url):
    store = Store.open(database_url)

    assert abs(store.now() - datetime.now(UTC)) < timedelta(minutes=1)
    store.close()


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("hunter2", "cannot be read"),
        ("postgresql://user:hunter2@host:port/db", "cannot be read"),
        ("mysql://user:hunter2@host/db", "SQLite or PostgreSQL"),
        ("sqlite://", "must be a file"),
        ("sqlite:///{folder}/absent/stopbox.db", "does not exist"),
        ("sqlite:///{folder}/notes.txt", "Is the file a database"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(url, advice, tmp_path):
    (tmp_path / "notes.txt").write_text("not a database " * 20)

    with pytest.raises(InputError, match=advice) as raised:
        Store.open(url.format(folder=tmp_path))
    assert "hunter2" not in str(raised.value)


@pytest.mark.stack
def test_replicas_can_start_together(database_url):
    program = (
        "import sys, alembic.command; from bot.store.database import Store; print(flush=True); sys.stdin.read();"
        "Store.open(sys.argv[1]).notices.record('up')"
    )
    command = [sys.executable, "-c", program, database_url]
    replicas = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(4)]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        replica.stdin.close()

    assert [replica.wait(60) for replica in replicas] == [0] * 4


@pytest.mark.stack
def test_the_store_outlives_a_restart_of_postgresql():
    with Postgres() as postgres:
        store = Store.open(postgres.new_database())
        store.notices.record("before")
        postgres.stop()
        with pytest.raises(UnavailableError, match="Connection refused"):
            store.notices.seen("before")
        postgres.start()

        assert store.notices.seen("before")
        store.close()


@pytest.mark.stack
def test_new_connections_use_a_rotated_login(postgres):
    urls = [postgres.new_database()]
    store = Store.open(lambda: urls[-1])
    store.database.change(text("CREATE ROLE rotated LOGIN PASSWORD 'new'"))

    urls.append(urls[0].replace("stopbox@", "rotated:new@"))
    store.close()

    assert store.database.scalar(text("SELECT current_user")) == "rotated"
    store.close()
