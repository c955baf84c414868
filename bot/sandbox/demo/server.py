"""The real `stopbox serve`, as a process of its own that knows only the sandbox."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from bot.basics.errors import StopboxError
from bot.store.database import Store

_PATIENCE_SECONDS = 60
_LOG_LINES = 8


class DemoError(StopboxError):
    """The story did not go as it should."""


class Server:
    def __init__(self, process: subprocess.Popen[bytes], log: Path, store: Store) -> None:
        self._process = process
        self._log = log
        self._store = store
        self._wait_until(lambda: self._port() is not None, "did not start")
        self.url = f"http://127.0.0.1:{self._port()}"

    def settle(self) -> None:
        """Wait until no job is due. A webhook marks its job before it is answered, so none can be missed."""
        jobs = self._store.jobs
        self._wait_until(lambda: self._is_idle() and not any(map(jobs.outstanding, jobs.waiting())), "did not catch up")

    def _is_idle(self) -> bool:
        backlog = self._store.jobs.backlog()
        return not backlog.due and not backlog.running

    def _wait_until(self, condition: Callable[[], bool], otherwise: str) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if self._process.poll() is not None or time.monotonic() > deadline:
                last_lines = "\n".join(self._log_lines()[-_LOG_LINES:])
                raise DemoError(f"The server {otherwise}. Its log ends:\n{last_lines}")
            time.sleep(0.03)

    def _port(self) -> int | None:
        entries = (json.loads(line) for line in self._log_lines() if line.startswith("{") and line.endswith("}"))
        return next((entry["port"] for entry in entries if entry["message"] == "listening"), None)

    def _log_lines(self) -> list[str]:
        return self._log.read_text(encoding="utf-8", errors="replace").splitlines()


@contextmanager
def start_server(program: str, settings: Mapping[str, str]) -> Iterator[Server]:
    """`program` is the module to run. Every file of the server's is in one temporary folder, which goes with it."""
    with tempfile.TemporaryDirectory(prefix="stopbox-demo-") as folder:
        database, log = f"sqlite:///{folder}/stopbox.db", Path(folder, "server.log")
        own = {"STOPBOX_DATABASE_URL": database, "STOPBOX_STOP_SECONDS": "1", "TMPDIR": folder, "NO_PROXY": "*"}
        own["STOPBOX_MODULE_CACHE_DIR"] = f"{folder}/modules"
        with closing(Store.open(database)) as store, log.open("wb") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", program, "serve", "--port", "0"],
                env={**_inherited_environment(), **settings, **own},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            try:
                yield Server(process, log, store)
            finally:
                _stop(process)


def _inherited_environment() -> dict[str, str]:
    """Without the settings of a real installation, whose forge, database or Vault the demo must never reach."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("STOPBOX_", "PROMETHEUS_")) and not name.lower().endswith("_proxy")
    }


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
