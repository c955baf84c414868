"""The server's forecast, with a registry that comes and goes."""

import pytest

from tests.support.forecasts import DROPS_A_KEY, LIMITS, SAME, SETTINGS, db, publish
from tests.support.guide import create_repo
from tests.support.installation import installed
from tests.support.registry import Registry
from tests.support.team import plan


@pytest.fixture
def registry():
    with Registry() as started:
        publish(started)
        yield started


@pytest.fixture
def stopbox(tmp_path, registry):
    with installed("github", tmp_path, registry=registry) as installation:
        yield installation


def bump(stopbox, to):
    repo = create_repo(stopbox.sandbox, (), None, {"app/main.tf": db("1.0.0", LIMITS)})
    return repo.open_pull("bump", {"app/main.tf": db(to, LIMITS)})


def fail_to_download(registry, version):
    registry.serve(f"/v1/modules/acme/db/aws/{version}/download", status=503)


def test_a_problem_holds_the_check_and_the_gate_through_a_failed_fetch_until_it_is_accepted(stopbox, registry):
    pull = bump(stopbox, DROPS_A_KEY)
    assert (stopbox.check(pull), "`app/main.tf:5`" in stopbox.comment(pull)) == ("failure", True)
    assert stopbox.upload(pull.repo, "app", pull.head, plan=plan(("~", SETTINGS)), pull=pull).verdict == "unexpected"
    pull.push({"app/main.tf": db("1.9.9", LIMITS)})
    assert (stopbox.check(pull), "was not read" in stopbox.comment(pull)) == ("failure", True)
    pull.comment("/stopbox accept nothing bursts", by="maintainer")
    assert stopbox.check(pull) == "success"


@pytest.mark.stack
def test_a_passing_failure_is_pending_for_a_quarter_of_an_hour(stopbox, registry):
    fail_to_download(registry, SAME)
    pull = bump(stopbox, SAME)
    assert (stopbox.check(pull), stopbox.comment(pull)) == ("pending", None)
    stopbox.wait(minutes=16)
    assert (stopbox.check(pull), "was not read" in pull.check().title) == ("success", True)


@pytest.mark.stack
def test_a_fetch_is_tried_again(stopbox, registry):
    fail_to_download(registry, DROPS_A_KEY)
    pull = bump(stopbox, DROPS_A_KEY)
    assert stopbox.check(pull) == "pending"
    registry.replies.popitem()
    stopbox.wait(seconds=6)
    assert stopbox.check(pull) == "failure"
