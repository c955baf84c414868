import pytest

from bot.sandbox.errors import MergeRefusedError
from tests.support.guide import NO_CHANGES, WORKSPACES, code, create_repo, post_apply, post_plan, source_swapped
from tests.support.installation import installed


@pytest.mark.parametrize(
    ("forge", "options"),
    [
        ("github", {"auth": "app"}),
        ("github", {"auth": "token"}),
        ("gitlab", {}),
        pytest.param("github", {"auth": "token", "graphql": False}, marks=pytest.mark.stack),
        pytest.param("gitlab", {"graphql": False}, marks=pytest.mark.stack),
    ],
)
def test_a_migration_from_pull_request_to_clean_up(forge, options, tmp_path):
    with installed(forge, tmp_path, **options) as stopbox:
        repo = create_repo(stopbox.sandbox)
        pull = repo.open_pull("migrate", source_swapped())
        assert stopbox.check(pull) == "pending"
        assert "Comment `/stopbox fix`" in stopbox.comment(pull)

        pull.comment("/stopbox fix")
        assert stopbox.check(pull) == "pending"
        assert pull.files()["envs/prod/main.tf"].decode() == code("after")["envs/prod/main.tf"]
        assert pull.files()["envs/prod/moved.tf"].count(b"moved {") == 6

        post_plan(pull, "envs/staging")
        post_plan(pull, "envs/prod", "log-group-dropped")
        assert stopbox.check(pull) == "failure"
        assert "Do not apply: `envs/prod` would lose `aws_cloudwatch_log_group.logs`" in stopbox.comment(pull)
        with pytest.raises(MergeRefusedError):
            pull.merge()

        post_plan(pull, "envs/prod")
        assert stopbox.check(pull) == "success"
        pull.merge("squash")
        post_apply(pull, "envs/staging")
        assert stopbox.cleanups(repo) == []
        assert "waiting for `envs/prod` to apply" in stopbox.comment(pull)

        post_apply(pull, "envs/prod")
        [cleanup] = stopbox.cleanups(repo)
        assert set(cleanup.changes()) == {(f"{directory}/moved.tf", None) for directory in WORKSPACES}
        assert cleanup.reviewers == ["author"]
        assert stopbox.check(cleanup) == "pending"

        for directory in WORKSPACES:
            post_plan(cleanup, directory, text=NO_CHANGES)
        assert stopbox.check(cleanup) == "success"
        cleanup.merge()
        assert "The migration is finished" in stopbox.comment(pull)
        assert stopbox.store.rollouts.live(stopbox.sandbox.repo(repo).ref) == []
