"""Makes processes for a worker whose own threads make it unsafe to fork, and ends them when that worker ends."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, Pipe

import psutil

from bot.basics.errors import UnavailableError

_log = logging.getLogger(__name__)


class ForkServer:
    """A copy of this process as it is now, which must be before its first thread, connection or use of Go.

    Unlike multiprocessing's, it inherits the settings and the loaded libraries. So a new process starts in
    milliseconds, shares their memory, and does not need Vault to be up.
    """

    def __init__(self, main: Callable[[Connection], None]) -> None:
        self._lock = threading.Lock()
        self._is_closed = False
        self._requests, theirs = socket.socketpair()
        with theirs:
            self._pid = _fork(partial(self._serve, theirs, main))

    def start_process(self) -> Connection:
        """The line to a new process that runs `main`. It reads as closed once the process has ended."""
        ours, theirs = Pipe()
        with self._lock, theirs:
            try:
                socket.send_fds(self._requests, [b"."], [theirs.fileno()])
            except OSError:
                if not self._is_closed:
                    _log.critical("the fork server is gone, so this process stops, to be started again")
                    os.kill(os.getpid(), signal.SIGTERM)
                raise UnavailableError("this worker is stopping") from None
        return ours

    def close(self) -> None:
        """Ends every process."""
        with self._lock:
            self._is_closed = True
            self._requests.close()
        os.waitpid(self._pid, 0)

    def _serve(self, requests: socket.socket, main: Callable[[Connection], None]) -> None:
        self._requests.close()
        signal.set_wakeup_fd(-1)
        # A stop signal can reach the whole group. The worker decides how long its jobs get.
        for ignored in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
            signal.signal(ignored, signal.SIG_IGN)

        def begin(descriptor: int) -> None:
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            main(Connection(descriptor))

        # The socket closes however the worker ends, `kill -9` included.
        while descriptors := socket.recv_fds(requests, 1, 1)[1]:
            try:
                _fork(partial(begin, descriptors[0]))
            except OSError as error:
                _log.error("no process could be started", exc_info=error)
            os.close(descriptors[0])
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        with suppress(ChildProcessError):
            os.wait()  # While SIGCHLD is ignored, this fails once every child has ended.


def _fork(run: Callable[[], None]) -> int:
    if pid := os.fork():
        return pid
    try:
        run()
    except BaseException as error:
        _log.critical("crashed", exc_info=error)
    finally:
        os._exit(0)  # The parent's `finally` blocks and exit handlers are not this process's to run.
