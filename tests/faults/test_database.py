"""The database goes away, or its disk fills, at the worst moments: while a comment or the clean-up is being made."""

import signal
import sqlite3
import subprocess
import tempfile
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psycopg
import pytest

from bot.report.rendering import MARKER
from bot.sandbox.server import start_sandbox
from tests.faults.deployment import Deployment, at_first_write
from tests.faults.stories import Playing
from tests.support.servers import Postgres, wait_until

pytestmark = pytest.mark.stack

IN_THE_CLEANUP = "| Workspace | Evidence"


class SmallDisk(ExitStack):
    """A file system of its own, which takes root to mount."""

    def __init__(self):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="stopbox-test-")))
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "tmpfs", self.folder], check=True)
        self.callback(subprocess.run, ["umount", "--lazy", self.folder], check=True)

    def fill(self):
        with (self.folder / "filler").open("ab", buffering=0) as filler, suppress(OSError):
            while True:
                filler.write(bytes(2**20))

    def free(self):
        (self.folder / "filler").unlink()


class SqliteOnAFullDisk(SmallDisk):
    forge = "gitlab"

    def __init__(self):
        super().__init__()
        self.url = f"sqlite:///{self.folder}/stopbox.db"

    def begin(self):
        with closing(sqlite3.connect(self.folder / "stopbox.db", timeout=60)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # Or the log would have room of its own.
        self.fill()

    def end(self):
        self.free()


class PostgresOnAFullDisk(SmallDisk):
    forge = "github"

    def __init__(self):
        super().__init__()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(tempfile, "tempdir", str(self.folder))
            self._server = self.enter_context(Postgres())
        self._server.stop_signal = signal.SIGQUIT  # It cannot stop in good order without room.
        self.url = self._server.new_database()

    def begin(self):
        self.fill()
        with suppress(psycopg.OperationalError), psycopg.connect(self.url, autocommit=True) as connection:
            while True:  # The log has room of its own. Once that is used up, the server panics.
                connection.execute("SELECT pg_logical_emit_message(true, 'filler', ''), pg_switch_wal()")

    def end(self):
        self._server.stop()
        self.free()
        self._server.start()


class PostgresCrashing(ExitStack):
    forge = "gitlab"

    def __init__(self):
        super().__init__()
        self._server = self.enter_context(Postgres())
        self._server.stop_signal = signal.SIGQUIT  # No checkpoint and no goodbye.
        self.url = self._server.new_database()
        self.begin, self.end = self._server.stop, self._server.start


class SqliteLocked(ExitStack):
    """It has no server to restart. The nearest thing is another program that keeps it locked."""

    forge = "github"

    def __init__(self):
        super().__init__()
        self._file = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="stopbox-test-")), "stopbox.db")
        self.url = f"sqlite:///{self._file}"

    def begin(self):
        self._connection = sqlite3.connect(self._file, timeout=60, check_same_thread=False)
        self._connection.execute("BEGIN EXCLUSIVE")

    def end(self):
        self._connection.close()


@pytest.mark.parametrize("kind", [PostgresCrashing, PostgresOnAFullDisk, SqliteLocked, SqliteOnAFullDisk])
def test_a_migration_goes_on_after_an_outage_with_no_restart_of_stopbox(kind):
    with kind() as outage, start_sandbox(outage.forge) as sandbox, Deployment(sandbox, outage.url) as deployment:
        server = deployment.start("serve", lease_seconds=4)
        docs = sandbox.world.create_repo("acme/docs", {"README.md": "Old\n"})
        begun, refused = threading.Event(), []

        def end_any_outage():
            if begun.is_set():
                begun.clear()
                docs.push("words", {"README.md": f"{len(refused)}\n"})
                refused.append(sandbox.webhooks.sent[-1].status)
                assert server.get("/healthz").ok
                outage.end()

        for text in (MARKER, IN_THE_CLEANUP):
            at_first_write(sandbox, text, lambda: (outage.begin(), begun.set()))
        deployment.play(Playing(sandbox), meanwhile=end_any_outage)

        assert len(refused) == 2
        assert set(refused) <= {503, None}  # None: the forge gave up waiting.
        wait_until(lambda: server.get("/readyz").ok)
