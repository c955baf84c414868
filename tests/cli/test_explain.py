import json
import sqlite3

import pytest

from bot.forges.model import Permission
from bot.sandbox.github.state import PERSONAL_TOKEN
from tests.support.ci_job import stopbox
from tests.support.guide import WORKSPACES, code, create_repo, open_migration, post_apply, post_plan, recorded
from tests.support.installation import installed

BAD = "log-group-dropped"


def token_settings(sandbox):
    if sandbox.name == "github":
        return {"STOPBOX_GITHUB_URL": sandbox.face.api_url, "STOPBOX_GITHUB_TOKEN": PERSONAL_TOKEN}
    return {name: value for name, value in sandbox.face.settings().items() if "SECRET" not in name}


def url_of(sandbox, pull):
    kind = "pull" if sandbox.name == "github" else "-/merge_requests"
    return f"{sandbox.url}/{pull.repo.path}/{kind}/{pull.number}"


def explain(sandbox, pull, *options, **settings):
    return stopbox("explain", url_of(sandbox, pull), *options, env={**token_settings(sandbox), **settings})


def planned(repo, prod="guide-example", by="atlantis"):
    pull = open_migration(repo)
    post_plan(pull, "envs/staging", by=by)
    post_plan(pull, "envs/prod", prod, by=by)
    return pull


def test_a_merged_stop_is_explained_even_with_the_mode_off_and_nothing_is_written(sandbox, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pull = planned(create_repo(sandbox, settings="mode: off"), BAD)
    pull.comment("/stopbox fix")
    pull.merge("squash", bypass=True)

    result = explain(sandbox, pull)

    assert result.exit_code == 1
    assert "Do not apply: `envs/prod` would lose `aws_cloudwatch_log_group.logs`" in result.stdout
    assert "envs/staging  pass        +7 ~5 -7, from atlantis" in result.stdout
    assert sandbox.traffic.writes == []
    assert list(tmp_path.iterdir()) == []


def test_several_pull_requests_are_tallied_and_one_that_is_missing_hides_no_other(github):
    repo = create_repo(github)
    pulls = [
        planned(repo),
        repo.open_pull("unplanned", code("after")),
        repo.open_pull("docs", {"README.md": "More"}),
    ]
    urls = [url_of(github, pull) for pull in pulls]

    assert stopbox("explain", f"{urls[0]}/files#diff-1", urls[2], env=token_settings(github)).exit_code == 0
    result = stopbox("explain", f"{urls[0]}99", *urls, env=token_settings(github))

    assert result.exit_code == 2
    assert result.stdout.endswith("4 pull requests: 1 waiting, 1 pass, 1 no migration, 1 not read.\n")


@pytest.mark.parametrize(("order", "check"), [("plan waive", "success"), ("waive plan", "failure")])
def test_an_override_covers_only_plans_that_were_posted_before_it(github, order, check):
    pull = open_migration(create_repo(github))
    post_plan(pull, "envs/staging")
    for action in order.split():
        if action == "plan":
            post_plan(pull, "envs/prod", BAD)
        else:
            pull.comment("/stopbox waive the logs are archived", by="maintainer")
            pull.comment("/stopbox accept as intended", by="maintainer")

    assert json.loads(explain(github, pull, "--json").stdout)["pulls"][0]["check"] == check


def test_an_override_survives_a_push(sandbox):
    pull = planned(create_repo(sandbox), BAD)
    pull.comment("/stopbox waive the logs are archived", by="maintainer")
    pull.push({"README.md": "More"})
    post_plan(pull, "envs/staging")
    post_plan(pull, "envs/prod", BAD)

    result = explain(sandbox, pull)

    assert "`/stopbox waive` by maintainer in `envs/prod`: the logs are archived" in result.stdout
    assert "Do not apply" not in result.stdout


def test_a_poster_or_a_policy_file_can_be_tried(github, tmp_path):
    repo = create_repo(github)
    repo.grant("planner", Permission.READ)
    pull = planned(repo, by="planner")
    (tmp_path / "try.yml").write_text("posters: [planner]\n")
    (tmp_path / "wrong.yml").write_text("mode: enforce\nposter: [planner]\n")

    assert "`planner` has no write access" in explain(github, pull).stdout
    assert explain(github, pull, "--poster", "planner").exit_code == 0
    assert explain(github, pull, "--policy", tmp_path / "try.yml").exit_code == 0
    wrong = explain(github, pull, "--policy", tmp_path / "wrong.yml")
    assert (wrong.exit_code, "wrong.yml:2" in wrong.stderr) == (2, True)


def test_a_token_that_may_not_read_permissions_is_told_what_to_add(github):
    pull = planned(create_repo(github))
    github.traffic.fail(on="/permission", status=403, times=99)

    result = explain(github, pull)

    assert result.exit_code == 1
    assert "add `--poster atlantis`" in result.stdout


def test_no_call_is_made_for_a_url_on_another_host(github, gitlab):
    elsewhere = f"{gitlab.url}/acme/infra/pull/1"
    with_password = elsewhere.replace("//", "//user:hunter2@")

    result = stopbox("explain", elsewhere, with_password, "acme/infra", env=token_settings(github))

    assert result.exit_code == 2
    assert f"The token is for {github.host}, not {gitlab.host}" in result.stderr
    assert "not a pull request's URL" in result.stderr
    assert "hunter2" not in result.stderr
    assert github.traffic.calls == gitlab.traffic.calls == []


def test_control_characters_do_not_reach_the_terminal(github):
    pull = open_migration(create_repo(github), title="Move\x1b]0;title\x07\r\u202e on")

    assert all(line.isprintable() for line in explain(github, pull).stdout.split("\n"))


def test_uploads_are_read_from_the_servers_database_which_stays_as_it_is(tmp_path):
    with installed("github", tmp_path, auth="token") as server:
        repo = create_repo(server.sandbox)
        pull = open_migration(repo)
        for directory in WORKSPACES:
            server.upload(repo, directory, pull.head, plan=recorded("guide-example"), pull=pull)
        post_plan(pull, "envs/prod")  # The server has not looked at this one.
        file = server.store.database.url.database
        before = list(sqlite3.connect(file).iterdump())

        assert explain(server.sandbox, pull).exit_code == 1
        assert explain(server.sandbox, pull, STOPBOX_DATABASE_URL=f"sqlite:///{file}").exit_code == 0
        assert list(sqlite3.connect(file).iterdump()) == before


def test_the_servers_database_tells_of_a_migration_that_the_branch_lacks(tmp_path):
    with installed("github", tmp_path, auth="token") as server:
        repo = create_repo(server.sandbox)
        pull = planned(repo)
        post_apply(pull, "envs/prod")
        hotfix = repo.open_pull("hotfix", {"envs/prod/more.tf": "locals {}\n"})
        assert server.check(hotfix) == "failure"
        url = f"sqlite:///{server.store.database.url.database}"
        assert explain(server.sandbox, hotfix, STOPBOX_DATABASE_URL=url).exit_code == 1
