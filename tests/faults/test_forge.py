"""A real server against a forge that fails, hangs, limits its rate, and loses replies and webhooks."""

import math
import time

import pytest

from bot.sandbox.traffic import Fault
from tests.faults.stories import Playing
from tests.support.guide import WORKSPACES, create_repo, open_migration, post_plan
from tests.support.servers import wait_until

pytestmark = pytest.mark.stack


def state_of(pull):
    return pull.check() and pull.check().state


def test_every_write_is_done_and_its_reply_lost_and_every_call_fails_once(deployment, sandbox):
    met, lost = set(), set()

    def fault_for(call):
        name = repr(call)
        if name not in met:
            met.add(name)
            return Fault("error" if len(met) % 3 else "hang", name, 1, 0, (500, 502, 503)[len(met) % 3], 0)
        if call.is_write and name not in lost:
            lost.add(name)
            return Fault("lost-reply", name, 1, 0, 0, 0)
        return None

    deployment.start("serve")
    sandbox.traffic.fault_for = fault_for
    playing, losses = Playing(sandbox), 0
    for _ in playing:
        deployment.catch_up(playing)
        losses += len(lost)
        met.difference_update(lost)
        lost.clear()
    assert losses >= 15


def test_a_forge_that_never_answers_is_hung_up_on_and_holds_up_nobody_else(deployment, sandbox):
    deployment.start("serve")
    stuck, other = create_repo(sandbox), create_repo(sandbox, path="acme/other")
    sandbox.traffic.fail("hang", on="POST .*/(comments|notes)$", seconds=3600)
    pull = open_migration(stuck)
    wait_until(lambda: not sandbox.traffic.faults[0].times)

    unrelated = other.open_pull("words", {"README.md": "New\n"})
    wait_until(lambda: state_of(unrelated) == "success")
    wait_until(lambda: pull.stopbox_comments and deployment.is_idle(), 90)
    assert (len(pull.stopbox_comments), state_of(pull)) == (1, "pending")


def test_a_rate_limit_is_waited_out_and_a_job_that_keeps_failing_shows(deployment, sandbox):
    server = deployment.start("serve")
    pull = open_migration(create_repo(sandbox))
    wait_until(lambda: state_of(pull) == "pending" and deployment.is_idle())

    sandbox.traffic.fail("rate-limit", seconds=2)
    started = time.monotonic()
    for directory in WORKSPACES:
        post_plan(pull, directory)
    wait_until(lambda: state_of(pull) == "success" and deployment.is_idle())
    assert time.monotonic() - started >= 2

    # Stopbox cannot read this plan, so the green check from before it must not stand.
    sandbox.traffic.fail("error", on="GET .*/(comments|notes)$", times=math.inf)
    post_plan(pull, "envs/prod", "log-group-dropped")
    wait_until(lambda: deployment.retry_now() or state_of(pull) == "failure")
    assert "502" in pull.check().title + pull.check().summary
    assert server.metric("stopbox_jobs_failing") == 1
    assert server.metric("stopbox_job_runs_total", kind="pull", outcome="unavailable") >= 2

    sandbox.traffic.faults.clear()
    wait_until(lambda: deployment.retry_now() or deployment.is_idle())
    assert "Do not apply" in pull.stopbox_comments[0].body
    assert "502" not in pull.check().title + pull.check().summary
    assert (state_of(pull), server.metric("stopbox_jobs_failing")) == ("failure", 0)


def test_the_sweep_alone_carries_a_migration_through_an_hour_of_lost_webhooks(deployment, sandbox):
    sandbox.webhooks.hold()
    playing = Playing(sandbox)
    deployment.start("serve", sweep_seconds=0.5, discovery_seconds=0.5)
    for step in playing:
        deployment.catch_up(playing)
        if step.name == "planned again":
            sandbox.world.clock.advance(hours=1)
    assert sandbox.webhooks.sent == []
