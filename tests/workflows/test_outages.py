"""Whichever call fails, a posted `stop` soon ends the green check, and is notified once."""

import itertools
import math
from dataclasses import replace

import pytest

from bot.basics.errors import UnavailableError
from bot.basics.refs import Job
from tests.support.guide import create_repo, open_migration, post_plan
from tests.support.installation import installed
from tests.support.team import DB, KILLS_DB, bump, call, plan

FAULTS = {"404": {"status": 404}, "lost-reply": {"kind": "lost-reply"}}


def green_bump(stopbox, settings=None):
    pull = bump(stopbox, settings=settings, to="1.1.0")
    post_plan(pull, "app", text=plan(("~", DB)))
    stopbox.settle()
    return pull


def wait_a_minute(stopbox):
    stopbox.settle()
    for seconds in (2, 4, 8, 16, 30):
        stopbox.wait(seconds=seconds)


def assert_stopped(stopbox, pull, why):
    assert (pull.check().state, len(stopbox.notices)) == ("failure", 1), why
    assert "Do not apply" in pull.check().title, why
    assert "Do not apply" in stopbox.comment(pull), why


def review(stopbox, pull):
    stopbox.store.repos.remember(stopbox.sandbox.repo(pull.repo))
    stopbox.store.jobs.enqueue(Job.for_pull(stopbox.sandbox.pull_ref(pull)))
    stopbox.settle()


def fail_each_call(stopbox, stopped_pull, fault, at_least):
    """`stopped_pull` makes one whose `stop` Stopbox has yet to read."""
    traffic = stopbox.sandbox.traffic
    stopbox.sandbox.webhooks.hold()  # So that no other event brings a review that would hide the fault.
    for position in itertools.count():
        pull = stopped_pull()
        stopbox.notices.clear()
        traffic.clear()
        traffic.fail(skip=position, **FAULTS[fault])
        review(stopbox, pull)
        if traffic.faults.pop().times:
            break
        failed = traffic.calls[position]
        wait_a_minute(stopbox)
        assert_stopped(stopbox, pull, failed)
    assert position >= at_least


@pytest.mark.parametrize("fault", ["404", pytest.param("lost-reply", marks=pytest.mark.stack)])
def test_each_forge_call_of_a_review_fails_in_turn(stopbox, fault, monkeypatch):
    monkeypatch.setattr("bot.forges.graphql_pauses.PAUSE_SECONDS", 0)  # Each review is to make the same calls.
    repo = create_repo(stopbox.sandbox, (), more={"app/main.tf": call("db", "1.0.0")})

    def stopped_pull():
        minor = len(repo.pulls) + 1
        pull = repo.open_pull(f"bump-{minor}", {"app/main.tf": call("db", f"1.{minor}.0")})
        review(stopbox, pull)
        stopbox.wait(minutes=20)
        assert pull.check().state == "success"
        post_plan(pull, "app", text=KILLS_DB)
        return pull

    fail_each_call(stopbox, stopped_pull, fault, at_least=6)


@pytest.mark.stack
def test_each_forge_call_of_a_first_review_fails_in_turn(stopbox):
    def stopped_pull():
        files = {"app/main.tf": call("db", "1.0.0")}
        repo = create_repo(stopbox.sandbox, (), "team: a", files, path=f"acme/r{len(stopbox.sandbox.world.repos)}")
        pull = repo.open_pull("bump", {"app/main.tf": call("db", "1.1.0")})
        pull.post_status("lint", "success")  # GitLab then has a pipeline for the check to go to.
        post_plan(pull, "app", text=KILLS_DB)
        return pull

    fail_each_call(stopbox, stopped_pull, "404", at_least=10)


@pytest.mark.parametrize(
    ("writes", "check", "comments"),
    [("comments|notes", "failure", 0), ("check-runs|statuses", "success", 1)],
    ids=["comment", "check"],
)
def test_a_write_that_keeps_failing_holds_back_neither_the_other_nor_the_notification(stopbox, writes, check, comments):
    pull = green_bump(stopbox)
    stopbox.sandbox.traffic.fail(on=f"^(POST|PATCH|PUT) .*/({writes})", times=math.inf)
    post_plan(pull, "app", text=KILLS_DB)
    assert (stopbox.check(pull), len(pull.stopbox_comments), len(stopbox.notices)) == (check, comments, 1)
    stopbox.wait(seconds=2)
    stopbox.sandbox.traffic.faults.clear()
    wait_a_minute(stopbox)
    assert_stopped(stopbox, pull, writes)


@pytest.mark.parametrize("broken", ["pulls.save", "progress.replace", "notices.seen notices.record"])
def test_a_store_that_fails_midway_holds_back_neither_the_check_nor_the_notification(stopbox, monkeypatch, broken):
    def down(*_):
        raise UnavailableError("The database did not answer.")

    pull = green_bump(stopbox)
    post_plan(pull, "app", text=KILLS_DB)
    with monkeypatch.context() as patch:
        for table, method in (name.split(".") for name in broken.split()):
            patch.setattr(getattr(stopbox.store, table), method, down)
        stopbox.settle()
        assert_stopped(stopbox, pull, broken)
        stopbox.wait(seconds=2)
    wait_a_minute(stopbox)
    assert_stopped(stopbox, pull, broken)


def test_a_notification_that_was_not_taken_is_soon_sent_again(stopbox):
    refusals = [UnavailableError("The notification webhook answered 503.")]

    def notify(text):
        if refusals:
            raise refusals.pop()
        stopbox.notices.append(text)

    pull = green_bump(stopbox)
    stopbox.services = replace(stopbox.services, notify=notify)
    post_plan(pull, "app", text=KILLS_DB)
    wait_a_minute(stopbox)
    assert_stopped(stopbox, pull, "the webhook")


def test_a_refusal_that_lasts_is_asked_about_only_a_few_times(stopbox):
    pull = green_bump(stopbox)
    stopbox.sandbox.traffic.fail(on="^GET .*/statuses$", status=403, times=math.inf)
    post_plan(pull, "app", text=KILLS_DB)
    for _ in range(9):
        stopbox.wait(minutes=10)
    assert stopbox.store.jobs.waiting() == []


def test_in_observe_mode_a_stop_is_notified_and_nothing_is_written(stopbox):
    pull = green_bump(stopbox, "mode: observe")
    post_plan(pull, "app", text=KILLS_DB)
    stopbox.settle()
    assert (len(stopbox.notices), stopbox.sandbox.traffic.writes) == (1, [])


@pytest.mark.parametrize("lost", [0, 1])
def test_no_check_run_is_left_unfinished(tmp_path, lost):
    with installed("github", tmp_path) as stopbox:
        pull = open_migration(create_repo(stopbox.sandbox))
        assert stopbox.check(pull) == "pending"
        post_plan(pull, "envs/prod")
        assert stopbox.check(pull) == "pending"
        stopbox.sandbox.traffic.fail(on="/check-runs", times=lost)
        post_plan(pull, "envs/staging")
        wait_a_minute(stopbox)
        assert {run.state for run in pull.repo.statuses[pull.head] if run.is_run} == {"success"}
