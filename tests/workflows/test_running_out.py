"""What people see when a review runs out of its budget or cannot be made, and what brings the next one."""

import math

import pytest

from bot.basics.refs import Job
from bot.worker.periodic import PeriodicTasks
from bot.workflows import jobs
from bot.workflows.failures import give_up
from tests.support.guide import WORKSPACES, create_repo, open_migration, post_plan

CAUSE = "ran out of time (30 s)"


@pytest.fixture
def pull(stopbox):
    pull = open_migration(create_repo(stopbox.sandbox))
    for directory in WORKSPACES:
        post_plan(pull, directory)
    assert stopbox.check(pull) == "success"
    return pull


def run_out(stopbox, pull, commit=None):
    give_up(stopbox.services, Job.for_pull(stopbox.sandbox.pull_ref(pull)), CAUSE, commit or pull.head)


def test_it_fails_the_check_and_only_a_recheck_by_a_writer_brings_one_more_try(stopbox, pull, monkeypatch):
    reviews = []
    run_out(stopbox, pull)
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "review_pull", lambda *_: reviews.append(run_out(stopbox, pull)))
        pull.comment("/stopbox recheck", by="stranger")
        post_plan(pull, "envs/prod")
        stopbox.sweep(pull.repo)
        assert (stopbox.check(pull), reviews) == ("failure", [])
        assert CAUSE in pull.check().title
        assert "/stopbox recheck" in stopbox.comment(pull)

        for text in ("/stopbox recheck", "Still?"):
            pull.comment(text)
            assert (stopbox.check(pull), len(reviews)) == ("failure", 1)

        pull.close()
        stopbox.sweep(pull.repo)
        assert (len(reviews), stopbox.store.pulls.open_in(stopbox.sandbox.repo(pull.repo).ref)) == (1, [])
        pull.reopen()
        assert (stopbox.check(pull), len(reviews)) == ("failure", 1)

    pull.comment("/stopbox recheck")
    assert stopbox.check(pull) == "success"
    assert CAUSE not in stopbox.comment(pull)


def test_a_push_during_the_run_is_not_blamed_for_it(stopbox, pull):
    old_head = pull.head
    pull.repo.push(pull.head_branch, {"README.md": "New\n"})
    run_out(stopbox, pull, old_head)

    assert stopbox.check(pull) != "failure"
    assert CAUSE not in stopbox.comment(pull)


@pytest.mark.parametrize("fault", ["rate-limit", "error"])
def test_green_does_not_stand_while_the_comments_cannot_be_read(stopbox, pull, fault):
    stopbox.sandbox.traffic.fail(fault, on="GET .*/(comments|notes)$", times=math.inf, seconds=3600)
    post_plan(pull, "envs/prod", "log-group-dropped")
    stopbox.settle()
    stopbox.wait(seconds=1)
    assert stopbox.check(pull) != "success"

    stopbox.sandbox.traffic.faults.clear()
    stopbox.wait(hours=1)
    assert stopbox.check(pull) == "failure"


def test_a_stop_that_was_posted_while_no_worker_could_write_is_found_without_a_sweep(stopbox, pull):
    periodic = PeriodicTasks(stopbox.store, stopbox.services.forges)
    periodic.catch_up()
    stopbox.settle()
    stopbox.sandbox.webhooks.hold()
    post_plan(pull, "envs/prod", "log-group-dropped")
    stopbox.clock.advance(seconds=5)
    periodic.catch_up()
    assert stopbox.check(pull) == "success"

    stopbox.clock.advance(seconds=20)
    periodic.catch_up()
    assert stopbox.check(pull) == "failure"
