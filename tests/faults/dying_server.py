"""`stopbox`, but a request can ask its process to die by `kill -9`, just before or just after its commit."""

import os
import signal

from flask import has_request_context, request
from sqlalchemy import event

from bot.cli.main import main

HEADER = "X-Die"


def die_if_asked(moment):
    if has_request_context() and request.headers.get(HEADER) == moment:
        os.kill(os.getpid(), signal.SIGKILL)


def add_deaths(wiring):
    def on_enqueue(delay):
        die_if_asked("after")
        wiring.queue.wake(delay)

    event.listen(wiring.store.database.engine, "commit", lambda _: die_if_asked("before"))
    wiring.store.jobs.on_enqueue = on_enqueue


if __name__ == "__main__":
    main(obj=[add_deaths], prog_name="stopbox")
