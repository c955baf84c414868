"""A real server against pull requests that spin, swell or crash. They are made so by `costly_server`."""

import os
import signal
import uuid

import psutil
import pytest

from bot.records.evidence import Submission, Upload
from bot.workspaces.workspace import Target
from tests.faults.costly_server import ENDLESS_FIX, costly_file, crash, hold_the_gil, swell
from tests.support.guide import create_repo, open_migration, source_swapped
from tests.support.servers import wait_until

pytestmark = pytest.mark.stack

PROGRAM = "tests.faults.costly_server"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def start(deployment, **settings):
    """Returns the process that runs the jobs: the server on SQLite, and a worker of its own on PostgreSQL."""
    if deployment.store.database.is_sqlite:
        return deployment.start("serve", program=PROGRAM, **settings)
    deployment.start("serve", "--no-worker")
    return deployment.start("worker", program=PROGRAM, **settings)


def open_costly(repo, action, branch=None):
    return repo.open_pull(branch or action.__name__, {"envs/prod/costly.tf": costly_file(action)})


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@on_sqlite
def test_what_runs_out_fails_with_its_cause_once_and_the_gate_refuses(deployment, sandbox):
    server = start(deployment, job_seconds=1.5, job_megabytes=250)
    repo = create_repo(sandbox)
    causes = {hold_the_gil: "ran out of time (1.5 s)", swell: "ran out of memory (250 MB)", crash: "crashed 3 times"}
    pulls = {cause: open_costly(repo, action) for action, cause in causes.items()}
    wait_until(lambda: all(pull.check() for pull in pulls.values()) and deployment.is_idle(), 120)
    for cause, pull in pulls.items():
        assert (pull.check().state, cause in pull.check().title) == ("failure", True)
        pull.comment("Any news?")
    wait_until(deployment.is_idle)
    assert len(server.logged("job ran out")) == server.metric("stopbox_job_runs_total", outcome="ran-out") == 3

    store, pull = deployment.store, pulls["ran out of memory (250 MB)"]
    upload = Upload(kind="plan", commit=pull.head, pull=pull.number, target=Target("envs/prod", "default"))
    submission = Submission(uuid.uuid4().hex, sandbox.repo(repo).ref, store.now(), "token:ci", upload)
    store.uploads.add(submission)
    answer = wait_until(lambda: store.uploads.answer_of(submission.id), 120)
    assert (answer.verdict, "ran out of memory" in answer.message) == ("incomplete", True)

    repo.push(pull.head_branch, {"envs/prod/costly.tf": "locals {}\n"})
    wait_until(lambda: pull.check() and pull.check().state == "success")


@on_sqlite
def test_a_fix_that_would_run_out_is_given_up_in_time_for_the_verdict(deployment, sandbox):
    server = start(deployment, job_seconds=3)
    pull = create_repo(sandbox).open_pull("migrate", {**source_swapped(), ENDLESS_FIX: "locals {}\n"})

    assert wait_until(pull.check, 120).state == "pending"
    assert "worked out no fix" in pull.stopbox_comments[0].body
    assert not server.logged("job ran out")


def test_several_that_spin_hold_up_nobody_in_their_repository_and_end_with_the_server(deployment, sandbox):
    server = start(deployment, job_seconds=1200)
    repo = create_repo(sandbox)
    spinning = [open_costly(repo, hold_the_gil, f"spin-{number}") for number in range(3)]
    pull = open_migration(repo)

    assert wait_until(pull.check, 120).state == "pending"
    assert server.get("/healthz").ok
    wait_until(lambda: {delivery.status for delivery in sandbox.webhooks.sent} == {202})
    assert not any(one.check() for one in spinning)

    family = psutil.Process(server.process.pid).children(recursive=True)
    assert len(family) >= 4
    worker = family[0] if deployment.store.database.is_sqlite else server.process
    for pid in {server.process.pid, worker.pid}:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, family)))


@on_sqlite
def test_neither_a_slow_forge_nor_a_process_that_was_killed_while_idle_counts_against_a_job(deployment, sandbox):
    server = start(deployment, job_seconds=1.5)
    repo = create_repo(sandbox)
    wait_until(repo.open_pull("words", {"README.md": "New\n"}).check)
    wait_until(deployment.is_idle)
    idle = [one for one in psutil.Process(server.process.pid).children(recursive=True) if not one.children()]
    for process in idle:
        process.kill()
    wait_until(lambda: not any(map(is_alive, idle)))
    sandbox.traffic.latency = 0.25

    assert wait_until(open_migration(repo).check, 120).state == "pending"
    assert wait_until(lambda: [line for line in server.logged("job ran") if line["seconds"] > 1.5])
    assert not server.logged("job ran out") + server.logged("job's process died")
