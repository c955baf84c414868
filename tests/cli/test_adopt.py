import pytest

from bot.cli import adopt as adopt_command
from bot.records.pull import PullState
from bot.store.database import Store
from tests.support.ci_job import stopbox
from tests.support.guide import WORKSPACES, create_repo, open_migration, post_apply, post_plan
from tests.support.old_blocks import old_repo, recorded


@pytest.fixture
def adopt(tmp_path):
    def run(sandbox, *arguments):
        settings = {**sandbox.face.settings(), "STOPBOX_DATABASE_URL": f"sqlite:///{tmp_path}/stopbox.db"}
        return stopbox("adopt", *arguments, env=settings)

    return run


def merged_long_ago(sandbox, applied, **options):
    sandbox.world.clock.advance(days=-30)
    repo = create_repo(sandbox, **options)
    pull = open_migration(repo)
    for directory in WORKSPACES:
        post_plan(pull, directory)
    for directory in applied:
        post_apply(pull, directory)
    pull.merge(bypass=True)
    repo.open_pull("docs", {"README.md": "More"}).merge(bypass=True)
    sandbox.world.clock.advance(days=30, minutes=-1)
    return repo, pull


def test_an_old_migration_is_followed_from_where_it_stands_and_only_once(sandbox, adopt):
    repo, pull = merged_long_ago(sandbox, applied=["envs/staging"])
    assert "0 rollouts in 0 pull requests merged in the last 7 days" in adopt(sandbox, repo.path, "--days", 7).stdout

    first = adopt(sandbox, repo.path)
    sandbox.traffic.clear()
    again = adopt(sandbox, repo.path)

    assert (first.exit_code, again.exit_code) == (0, 0)
    assert "1 rollout in 2 pull requests" in first.stdout
    assert "adopted, live" in first.stdout
    assert "envs/prod     merged       waiting for an apply" in first.stdout
    assert "envs/staging  applied" in first.stdout
    assert again.stdout == first.stdout.replace("adopted", "followed already")
    assert (len(pull.stopbox_comments), len(repo.pulls), sandbox.traffic.writes) == (1, 2, [])


def test_one_that_has_applied_everywhere_gets_one_clean_up(github, adopt):
    repo, _ = merged_long_ago(github, applied=WORKSPACES)

    adopt(github, repo.path)
    adopt(github, repo.path)

    assert [pull.number for pull in repo.pulls.values() if pull.author.is_stopbox] == [3]


def test_one_that_people_have_cleaned_up_long_since_is_not_disturbed(github, adopt):
    repo, pull = merged_long_ago(github, applied=WORKSPACES)
    repo.push("main", {f"{directory}/moved.tf": None for directory in WORKSPACES})

    result = adopt(github, repo.path)

    assert "adopted, cleaned up" in result.stdout
    assert pull.stopbox_comments == []


def test_one_that_was_passed_over_while_the_mode_was_off_is_adopted_once_it_is_on(github, adopt, tmp_path):
    repo, pull = merged_long_ago(github, applied=[], settings="mode: off")
    refused = adopt(github, repo.path)
    Store.open(f"sqlite:///{tmp_path}/stopbox.db").pulls.save(PullState(github.pull_ref(pull), open=False, merged=True))
    repo.push("main", {".stopbox.yml": None})

    assert (refused.exit_code, "`mode` is `off`" in refused.stderr) == (2, True)
    assert "adopted, live" in adopt(github, repo.path).stdout


def test_a_failure_is_told_and_hides_no_other_repository(github, adopt):
    repo, _ = merged_long_ago(github, applied=[])
    github.traffic.fail(on="/pulls/2$", times=99)

    result = adopt(github, "acme/missing", repo.path)

    assert result.exit_code == 2
    assert "acme/missing is not a repository that Stopbox can see" in result.stderr
    assert "adopted, live" in result.stdout
    assert "pull/2  not done, and left for the server to try again" in result.stdout


def test_it_waits_while_checks_need_the_rate_limit(gitlab, adopt, monkeypatch):
    repo, _ = merged_long_ago(gitlab, applied=[])
    monkeypatch.setattr(adopt_command, "_QUOTA_PAUSE_SECONDS", 0)
    gitlab.face.quota = 8  # Each call takes one, and the sandbox refills it at none.

    result = adopt(gitlab, repo.path)

    assert "Waiting: 0% of the rate limit is left" in result.stderr
    assert "adopted, live" in result.stdout


@pytest.mark.stack
def test_old_blocks_are_adopted_across_an_organisation_from_the_plans_already_there(sandbox, adopt):
    sandbox.world.clock.advance(hours=-1)
    repo = old_repo(sandbox, "app", "db")
    old_repo(sandbox, "app", path="acme/other", settings="mode: off")
    post_plan(repo.open_pull("docs", {"README.md": "More"}), "app", text=recorded("ordinary"))

    first, again = adopt(sandbox, "acme"), adopt(sandbox, "acme/*")

    assert (first.exit_code, again.stdout) == (0, first.stdout.replace("adopted", "followed already"))
    assert "acme/other: passed over" in first.stdout
    assert "acme/infra: 10 old blocks in 2 root modules." in first.stdout
    assert "app  1 import block, 2 moved blocks, 2 removed blocks: adopted\n    app  applied" in first.stdout
    assert "db  merged       waiting for a whole plan" in first.stdout
    mistyped = adopt(sandbox, repo.path, "--applied", "bd")
    assert (mistyped.exit_code, "Those are: `app`, `db`" in mistyped.stderr) == (2, True)
    assert "the clean-up, pull request 2, to be merged" in adopt(sandbox, repo.path, "--applied", "db").stdout
    assert repo.pulls[2].check().state == "pending"


def test_old_blocks_can_be_left_alone(github, adopt):
    repo = old_repo(github, "app")
    assert "app" not in adopt(github, repo.path, "--merges-only").stdout
    assert adopt(github, repo.path, "--merges-only", "--applied", "app").exit_code == 2
    assert "app" in adopt(github, repo.path).stdout
