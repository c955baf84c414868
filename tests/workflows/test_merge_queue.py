import pytest

from bot.records.evidence import CiRun
from tests.support.guide import create_repo, open_migration, post_plan
from tests.support.installation import installed
from tests.support.team import BAD, KILLS_DB, PROD, TWEAK, bump


@pytest.mark.parametrize(
    ("ahead", "state"), [({"README.md": "New\n"}, "success"), ({"envs/prod/more.tf": "locals {}\n"}, "failure")]
)
def test_a_queue_commit_inherits_the_verdict_only_if_the_workspaces_files_are_the_verified_ones(tmp_path, ahead, state):
    with installed("github", tmp_path) as stopbox:
        repo = create_repo(stopbox.sandbox, PROD)
        first, pull = repo.open_pull("first", ahead), open_migration(repo, PROD)
        post_plan(pull, "envs/prod")
        stopbox.settle()
        commits = first.enqueue(), pull.enqueue()
        stopbox.settle()
        assert [repo.check(commit).state for commit in commits] == ["success", state]


def test_a_queue_commit_follows_its_pull_request_s_check(tmp_path):
    with installed("github", tmp_path) as stopbox:
        pull = bump(stopbox)
        stopbox.settle()
        queued = pull.enqueue()
        stopbox.settle()
        assert pull.repo.check(queued).state == "success"
        post_plan(pull, "app", text=KILLS_DB)
        assert (stopbox.check(pull), pull.repo.check(queued).state) == ("failure", "failure")
        pull.comment("/stopbox waive it is empty", by="maintainer")
        assert (stopbox.check(pull), pull.repo.check(queued).state) == ("success", "success")


@pytest.mark.parametrize("refused", ["/check-runs", "/comments$"])
def test_a_stop_reaches_the_queue_commit_after_a_failed_call(tmp_path, refused):
    with installed("github", tmp_path) as stopbox:
        pull = bump(stopbox)
        stopbox.settle()
        queued = pull.enqueue()
        stopbox.settle()
        stopbox.sandbox.traffic.fail(on=refused, status=404)
        post_plan(pull, "app", text=KILLS_DB)
        stopbox.settle()
        stopbox.wait(seconds=5)
        assert pull.repo.check(queued).state == "failure"


@pytest.fixture(params=[True, pytest.param(False, marks=pytest.mark.stack)], ids=["graphql", "rest"])
def gitlab(request, tmp_path):
    with installed("gitlab", tmp_path, graphql=request.param) as stopbox:
        yield stopbox


def test_a_stop_that_is_uploaded_from_a_merge_train_fails_it(gitlab):
    pull = open_migration(create_repo(gitlab.sandbox, PROD), PROD)
    post_plan(pull, "envs/prod")
    train = gitlab.sandbox.face.ci.start_train(pull)
    gitlab.settle()
    assert pull.repo.check(train.sha).state == "success"
    run = CiRun(train.sha, pipeline=train.id)
    assert gitlab.upload(pull.repo, "envs/prod", pull.head, plan=BAD, pull=pull, run=run).verdict == "stop"
    assert pull.repo.check(train.sha).state == "failure"


def test_a_merge_train_fails_if_a_car_ahead_changes_the_workspace(gitlab):
    repo = create_repo(gitlab.sandbox, PROD)
    first, pull = repo.open_pull("first", TWEAK), open_migration(repo, PROD)
    post_plan(pull, "envs/prod")
    trains = [gitlab.sandbox.face.ci.start_train(one) for one in (first, pull)]
    gitlab.settle()
    assert [repo.check(train.sha).state for train in trains] == ["success", "failure"]
