"""From GitLab's webhooks, through the real workflows, to a refused merge."""

import pytest

from bot.sandbox.errors import MergeRefusedError
from tests.support.gitlab import CI_FILE
from tests.support.guide import NO_CHANGES, create_repo, open_migration, post_apply, post_plan
from tests.support.installation import installed


@pytest.fixture
def stopbox(tmp_path):
    with installed("gitlab", tmp_path) as installation:
        yield installation


@pytest.mark.parametrize("kind", ["branch", "merged-result"])
def test_every_new_pipeline_gets_the_check(stopbox, kind):
    ci, repo = stopbox.sandbox.face.ci, create_repo(stopbox.sandbox)
    repo.push("main", CI_FILE)
    pull = open_migration(repo)
    assert stopbox.check(pull) is None
    for _ in range(2):
        pipeline = ci.start_pipeline(pull, kind)
        assert stopbox.check(pull) == "pending"
        ci.finish(pipeline)
        with pytest.raises(MergeRefusedError, match="ci_still_running"):
            pull.merge()


def test_a_merge_request_with_no_terraform_turns_green_once_its_diff_is_there(stopbox):
    repo = create_repo(stopbox.sandbox)
    stopbox.sandbox.face.diffs.hold()
    pull = repo.open_pull("docs", {"README.md": "New\n"})
    stopbox.settle()
    assert pull.check() is None
    stopbox.sandbox.face.diffs.release()
    stopbox.wait(seconds=10)
    assert (stopbox.check(pull), stopbox.comment(pull)) == ("success", None)


def test_every_request_of_the_external_check_is_answered(stopbox):
    face, repo = stopbox.sandbox.face, create_repo(stopbox.sandbox, settings="block_with: external-check")
    check = face.require_external_check(repo)
    pull = repo.open_pull("docs", {"README.md": "New\n"})
    for _ in range(3):
        assert pull.check() is None
        assert stopbox.check(pull) == "success"
        face.events.retry_check(pull, check)


@pytest.mark.stack
@pytest.mark.parametrize("block_with", ["status", "external-check"])
def test_a_stop_after_a_pass_blocks_the_merge_and_a_good_plan_leads_to_the_clean_up(stopbox, block_with):
    face = stopbox.sandbox.face
    repo = create_repo(stopbox.sandbox, ["app"], f"block_with: {block_with}", CI_FILE)
    if block_with == "external-check":
        face.require_external_check(repo)

    def merge_after(pull, *plans):
        face.ci.finish(face.ci.start_pipeline(pull, "merged-result"))
        for plan in plans:
            post_plan(pull, "app", **plan)
            stopbox.settle()
        pull.merge()

    pull = open_migration(repo, ["app"])
    with pytest.raises(MergeRefusedError):
        merge_after(pull, {}, {"scenario": "tainted"})
    merge_after(pull, {})
    post_apply(pull, "app")
    (cleanup,) = stopbox.cleanups(repo)
    merge_after(cleanup, {"text": NO_CHANGES})
    assert "The migration is finished" in stopbox.comment(pull)
