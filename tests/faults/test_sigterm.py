"""SIGTERM while a worker's write is at the forge, and not yet carried out."""

import threading

import pytest
from sqlalchemy import update

from bot.report.rendering import MARKER
from bot.store.tables import jobs
from tests.faults.deployment import at_first_write
from tests.faults.stories import Playing
from tests.support.servers import wait_until

pytestmark = pytest.mark.stack


def test_a_comment_that_lands_after_its_worker_has_gone_is_not_posted_again(deployment, sandbox):
    arrived, carry_on = threading.Event(), threading.Event()
    at_first_write(sandbox, MARKER, lambda: (arrived.set(), carry_on.wait(120)))
    deployment.start("serve", "--no-worker")
    first = deployment.start("worker", stop_seconds=0.1, lease_seconds=3600)
    playing = Playing(sandbox)
    for step in playing:
        if step.name == "opened":
            assert arrived.wait(60)
            assert first.stop() == 0
            deployment.start("worker")
            wait_until(lambda: not deployment.store.jobs.backlog().due and not deployment.store.jobs.backlog().running)
            carry_on.set()
            wait_until(lambda: playing.repo.pulls[1].stopbox_comments)
            deployment.store.database.change(update(jobs).values(not_before=0))  # Its rest is half the lease.
            deployment.store.jobs.on_enqueue(0)
        deployment.catch_up(playing)
        if step.name == "fixed":
            break
    assert len(playing.repo.pulls[1].stopbox_comments) == 1
