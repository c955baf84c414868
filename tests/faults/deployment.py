"""Real Stopbox processes on a sandbox, and a way to wait for them that does not depend on the machine's speed."""

import time
from contextlib import ExitStack, suppress

from sqlalchemy import select

from bot.basics.errors import UnavailableError
from bot.basics.refs import Job
from bot.server.settings import Settings
from bot.server.wiring import open_queue, open_store
from bot.store.tables import jobs
from tests.support.processes import Stopbox

_WAIT_SECONDS = 90


class Deployment(ExitStack):
    """Unless a test asks for one, no sweep comes to mend what a fault has lost."""

    def __init__(self, sandbox, database_url):
        super().__init__()
        self.sandbox = sandbox
        self._settings = {
            **sandbox.face.settings(),
            "STOPBOX_DATABASE_URL": database_url,
            "STOPBOX_DISCOVERY_SECONDS": "0",
            "STOPBOX_SWEEP_SECONDS": "86400",
        }
        self.store = open_store(Settings(self._settings))
        self.callback(self.store.close)
        self.callback(open_queue(Settings(self._settings), self.store).huey.storage.close)

    def start(self, command, *arguments, program="bot", **settings):
        settings = {**self._settings, **{f"STOPBOX_{name.upper()}": str(value) for name, value in settings.items()}}
        process = self.enter_context(Stopbox(command, settings, *arguments, program=program))
        if command == "serve":
            self.webhook_url = f"{process.url}/webhooks/{self.sandbox.name}"
            self.sandbox.webhooks.send_to(self.webhook_url)
        return process

    def play(self, playing, meanwhile=lambda: None):
        for _ in playing:
            self.catch_up(playing, meanwhile)

    def catch_up(self, playing, meanwhile=lambda: None):
        """Until the step is reached and no job is left that could spoil it."""
        deadline = time.monotonic() + _WAIT_SECONDS
        while playing.missing() or not self.is_idle():
            assert time.monotonic() < deadline, (playing.step.name, playing.missing())
            meanwhile()
            self.retry_now()
            time.sleep(0.05)

    def is_idle(self):
        with suppress(UnavailableError):
            return not any(map(self.store.jobs.outstanding, self.store.jobs.waiting()))
        return False

    def retry_now(self):
        """Spares the test each back-off. Only a job that is to be tried again anyway is enqueued."""
        resting = select(jobs.c.value).where(jobs.c.failures > 0, jobs.c.holder.is_(None))
        with suppress(UnavailableError):
            self.store.jobs.enqueue_all(self.store.database.values(resting, Job))


def at_first_write(sandbox, text, action):
    """Call `action` once, when a write that holds `text` has reached the forge and has not yet been carried out."""
    answer, pending = sandbox.answer, [action]

    def watched(request):
        if text.encode() in request.body and pending:
            pending.pop()()
        return answer(request)

    sandbox.answer = watched
