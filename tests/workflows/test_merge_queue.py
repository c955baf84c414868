import pytest

from tests.support.guide import create_repo, open_migration, post_plan
from tests.support.installation import installed

PROD = ("envs/prod",)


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
