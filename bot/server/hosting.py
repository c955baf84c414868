"""The processes behind `stopbox serve` and `stopbox worker`. Every setting is checked before either begins work."""

import gc
import logging
import os
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from werkzeug.serving import make_server

from bot.basics.errors import InputError
from bot.basics.logs import log_as_json
from bot.server.settings import Settings
from bot.server.wiring import Part, Wiring, add_reloading, web_app, wire, worker_pool
from bot.worker.pool import Pool
from handlers.app import create_app
from handlers.edge import Edge
from handlers.metrics import share_metrics

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
_log = logging.getLogger(__name__)


def serve(host: str, port: int, *, with_worker: bool, parts: Sequence[Part]) -> None:
    settings = _settings()
    with _metrics_folder() as folder:
        share_metrics(folder)
        wiring = wire(settings, (add_reloading, *parts))
        app, pool = web_app(wiring), worker_pool(wiring, isolated=True)
        options: dict[str, object] = {
            "workers": settings.count("WEB_PROCESSES", 1, most=64),
            "threads": settings.count("WEB_THREADS", 8, most=256),
            "graceful_timeout": int(pool.stop_seconds) + 10,
        }
        _finish_start_up(settings)
        options["bind"] = f"fd://{_listen(host, port).detach()}"
        wiring.disconnect()  # A connection must not be shared across a fork.
        _Gunicorn(app, _Background(wiring, pool if with_worker else None), options).run()


def work(host: str, port: int | None, *, parts: Sequence[Part]) -> None:
    settings = _settings()
    with _metrics_folder() as folder:
        share_metrics(folder)
        wiring = wire(settings, (add_reloading, *parts))
        background = _Background(wiring, worker_pool(wiring, isolated=True))
        _finish_start_up(settings)
        signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)  # Before any thread starts, so that all inherit it.
        probes = None
        if port is not None:
            with _listen(host, port) as listener:
                probes = make_server(host, port, create_app(Edge(wiring.store)), threaded=True, fd=listener.fileno())
        wiring.disconnect()
        background.start([probes.socket] if probes else [])
        if probes:
            threading.Thread(target=probes.serve_forever, daemon=True).start()
        signal.sigwait(_STOP_SIGNALS)
        background.stop()


class _Background:
    """The threads of one process that serve no request."""

    def __init__(self, wiring: Wiring, pool: Pool | None) -> None:
        self._settings = wiring.settings
        self._files = wiring.files
        self._pool = pool
        self._started = False

    def start(self, listeners: Sequence[socket.socket]) -> None:
        for listener in listeners:
            os.register_at_fork(after_in_child=listener.close)  # A job's process must not keep the port open.
        self._files.refresh()  # A process that replaces a dead one begins with the files of the server's start-up.
        if self._pool:
            self._pool.start()
        self._started = True
        threading.Thread(target=self._settings.keep_fresh, daemon=True).start()
        threading.Thread(target=self._files.keep_fresh, daemon=True).start()

    def stop(self) -> None:
        if self._started and self._pool:
            self._pool.stop()


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: Flask, background: _Background, options: dict[str, object]) -> None:
        self._app = app
        self._options = {
            **options,
            "worker_class": "gthread",
            "logger_class": _SharedLog,
            "control_socket_disable": True,
            "keepalive": 75,  # Longer than a load balancer's usual 60, which would else reuse a closed connection.
            "post_worker_init": lambda process: _begin_process(background, process.sockets),
            "worker_exit": lambda _parent, _process: background.stop(),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> Flask:
        return self._app


def _begin_process(background: _Background, listeners: Sequence[socket.socket]) -> None:
    # Ctrl-C reaches this process twice, from the terminal and through its parent. The second would cut the stop short.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    background.start(listeners)


class _SharedLog(Logger):  # type: ignore[misc]
    """Leaves gunicorn's lines to the JSON log."""

    def setup(self, cfg: object) -> None:
        self.error_log.propagate = True


def _settings() -> Settings:
    settings = Settings()
    log_as_json(settings.choice("LOG_LEVEL", "info", "warning", "error"))
    return settings


def _finish_start_up(settings: Settings) -> None:
    gc.freeze()  # What is loaded by now is never garbage. Passing over it keeps pages shared, and the exit quick.
    # Only a warning, because Kubernetes and the CI commands have variables with the same prefix.
    for given, meant in settings.misspelt().items():
        _log.warning("unknown setting", extra={"setting": given, "did_you_mean": meant})


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}") from None
    _log.info("listening", extra={"host": host, "port": listener.getsockname()[1]})
    return listener


@contextmanager
def _metrics_folder() -> Iterator[Path]:
    folder, owner = tempfile.mkdtemp(prefix="stopbox-metrics-"), os.getpid()
    try:
        yield Path(folder)
    finally:
        if os.getpid() == owner:  # Forked processes leave by this way too.
            shutil.rmtree(folder, ignore_errors=True)
