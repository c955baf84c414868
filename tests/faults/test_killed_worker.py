"""`kill -9` of a worker before each of its writes in turn, to the database or to the forge. No sweep comes to help."""

import gc
import itertools
import multiprocessing
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pygohcl
import pytest
import requests
from sqlalchemy import delete, event

from bot.store.tables import jobs
from bot.worker.runner import Reporting, Runner
from bot.workflows.jobs import run_job
from tests.faults.stories import Playing, evidence_on_other_pull_requests, whole_migration
from tests.support.installation import Installation

pytestmark = pytest.mark.stack

LEASE_SECONDS = 60


@pytest.fixture(autouse=True)
def remembered_validation(monkeypatch):
    """The validator is Go, which cannot run after a fork. The rehearsal asks it all that the forks will ask."""
    load, errors = pygohcl.loadb, {}

    def load_once(source):
        if source not in errors:
            assert multiprocessing.parent_process() is None
            with pytest.raises(pygohcl.HCLParseError) as planted:
                load(source)
            errors[source] = planted.value.args
        raise pygohcl.HCLParseError(*errors[source])

    monkeypatch.setattr(pygohcl, "loadb", load_once)


@pytest.mark.parametrize(
    ("database_url", "story"),
    [("sqlite", whole_migration), ("postgresql", evidence_on_other_pull_requests)],
    indirect=["database_url"],
)
def test_a_worker_can_die_between_any_two_writes(sandbox, database_url, story):
    stopbox = Installation(sandbox, database_url)
    unfinished = []
    for step in Playing(sandbox, story):  # The rehearsal.
        stopbox.settle()
        unfinished.append(step.name)

    # Each round kills every step once, one write later than the round before, until no step has that many writes.
    for write in itertools.count(1):
        stopbox.store.database.change(delete(jobs))
        is_done = False
        for step in Playing(sandbox, story):
            if is_done:
                break
            is_done = step.name == unfinished[-1]
            if step.name in unfinished and not dies_before(write, stopbox):
                assert write > 2, "every step writes to the database and to the forge"
                unfinished.remove(step.name)
            stopbox.wait(seconds=LEASE_SECONDS + 1)
            print(f"killed before write {write} of {step.name}")
        if not unfinished:
            break
    stopbox.store.close()


def dies_before(write, stopbox):
    """Run the due jobs in a forked process. False if they were done before they came to that write."""
    stopbox.store.close()  # A connection must not be shared across a fork.
    worker = multiprocessing.get_context("fork").Process(target=work_until, args=(write, stopbox.services), daemon=True)
    worker.start()
    worker.join(120)
    assert worker.exitcode in (0, -signal.SIGKILL)
    return worker.exitcode != 0


def work_until(write, services):
    gc.disable()  # A collection would copy every page of the parent.
    writes = itertools.count(1)
    send = requests.Session.send

    changes = []

    def before_write():
        if next(writes) == write:
            os.kill(os.getpid(), signal.SIGKILL)

    def counted_send(session, request, **options):
        is_query = request.url.endswith("/graphql") and "mutation" not in str(request.body)
        if request.method not in ("GET", "HEAD") and not is_query:
            before_write()
        return send(session, request, **options)

    def note_statement(_connection, _cursor, statement, *_):
        # To die before taking a lease is to stop between two jobs, which is no fault.
        if not statement.startswith(("SELECT", "UPDATE jobs")):
            changes.append(statement)

    def before_commit(_):
        if changes:
            changes.clear()
            before_write()

    requests.Session.send = counted_send
    event.listen(services.store.database.engine, "before_cursor_execute", note_statement)
    event.listen(services.store.database.engine, "commit", before_commit)
    run, report = partial(run_job, services), Reporting.in_process(services)
    with ThreadPoolExecutor(1) as thread:  # A new thread makes its own connection to the forge.
        thread.submit(Runner(services.store, run, report, lease_seconds=LEASE_SECONDS).drain).result()
