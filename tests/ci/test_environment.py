import json

import pytest

from bot.basics.errors import InputError
from bot.ci.credentials import ActionsToken, find_token
from bot.ci.environment import CiEnvironment, argument_gaps, find_ci_environment, is_full_apply
from bot.workspaces.workspace import Target
from tests.support.issuer import AUDIENCE, HEAD, TEST_MERGE, start_issuer


def actions(tmp_path, event):
    (tmp_path / "event.json").write_text(json.dumps(event))
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_EVENT_PATH": str(tmp_path / "event.json"),
        "GITHUB_SHA": TEST_MERGE,
        "GITHUB_REPOSITORY": "acme/infra",
        "GITHUB_REPOSITORY_ID": "7",
        "GITHUB_SERVER_URL": "https://git.example.com",
        "GITHUB_RUN_ID": "55",
    }


def pull_event(**more):
    return {"pull_request": {"number": 12, "head": {"sha": HEAD}, "base": {"sha": "c" * 40, "ref": "main"}, **more}}


def test_actions_gives_the_head_and_not_the_test_merge(tmp_path):
    assert find_ci_environment(actions(tmp_path, pull_event(merged=False))) == CiEnvironment(
        repository="acme/infra",
        repository_id=7,
        commit=HEAD,
        pull=12,
        base_branch="main",
        url="https://git.example.com/acme/infra/actions/runs/55",
    )


@pytest.mark.parametrize(("event", "pull"), [({"ref": "refs/heads/main"}, None), (pull_event(merged=True), 12)])
def test_after_the_merge_actions_gives_the_commit_that_is_checked_out(tmp_path, event, pull):
    found = find_ci_environment(actions(tmp_path, event))
    assert (found.commit, found.pull) == (TEST_MERGE, pull)


def test_a_missing_event_is_an_error_and_not_a_guess(tmp_path):
    with pytest.raises(InputError, match="GITHUB_EVENT_PATH"):
        find_ci_environment({**actions(tmp_path, {}), "GITHUB_EVENT_PATH": str(tmp_path / "absent")})


@pytest.mark.parametrize(("checked_out", "source"), [(HEAD, ""), (TEST_MERGE, HEAD)])
def test_gitlab_gives_the_head_in_plain_and_merged_results_pipelines(checked_out, source):
    found = find_ci_environment(
        {
            "GITLAB_CI": "true",
            "CI_COMMIT_SHA": checked_out,
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": source,
            "CI_MERGE_REQUEST_IID": "12",
            "CI_MERGE_REQUEST_PROJECT_ID": "7",
            "CI_PROJECT_ID": "8",
        }
    )
    assert (found.commit, found.pull, found.repository_id) == (HEAD, 12, 7)


def test_atlantis_names_the_workspace_too():
    found = find_ci_environment(
        {
            "HEAD_COMMIT": HEAD,
            "PULL_NUM": "12",
            "BASE_REPO_OWNER": "acme/platform",
            "BASE_REPO_NAME": "infra",
            "REPO_REL_DIR": "./envs/prod/",
            "WORKSPACE": "default",
            "PROJECT_NAME": "",
        }
    )
    assert found == CiEnvironment(
        repository="acme/platform/infra", commit=HEAD, pull=12, target=Target("envs/prod", "default")
    )


def as_atlantis_passes(*arguments):
    return {"COMMENT_ARGS": ",".join("".join(f"\\{char}" for char in argument) for argument in arguments)}


@pytest.mark.parametrize(
    ("env", "kinds"),
    [
        (as_atlantis_passes("-target=module.a"), ["targeted"]),
        (as_atlantis_passes("-lock=false", "--target", "module.a"), ["targeted"]),
        (as_atlantis_passes("-exclude-file=skip.txt"), ["targeted"]),
        (as_atlantis_passes("-refresh-only"), ["refresh-only"]),
        (as_atlantis_passes("-var=lb-target=x", "-refresh-only=false"), []),
        ({"COMMENT_ARGS": "-target=module.a"}, ["targeted"]),
        ({"TF_CLI_ARGS_plan": "-no-color '-target=module.a'"}, ["targeted"]),
        ({}, []),
    ],
)
def test_arguments_that_narrow_a_plan_are_noticed(env, kinds):
    assert [gap.kind for gap in argument_gaps(env, "plan")] == kinds
    assert is_full_apply(env) == (not kinds)


def test_a_destroy_is_not_a_full_apply():
    assert not is_full_apply({"TF_CLI_ARGS_apply": "-destroy"})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_file_is_read_as_people_save_it(tmp_path, encoding):
    (tmp_path / "token").write_bytes("stopbox_abc\r\n".encode(encoding))
    assert find_token({"STOPBOX_TOKEN_FILE": str(tmp_path / "token")}, AUDIENCE)() == "stopbox_abc"


@pytest.mark.parametrize(
    ("env", "advice"),
    [({"GITHUB_ACTIONS": "true"}, "id-token: write"), ({"GITLAB_CI": "true"}, "id_tokens"), ({}, "stopbox token")],
)
def test_with_no_token_the_advice_fits_the_ci_system(env, advice):
    with pytest.raises(InputError, match=advice):
        find_token(env, AUDIENCE)


def test_an_actions_token_is_renewed_during_a_long_wait():
    now = 0
    with start_issuer() as issuer:
        token = ActionsToken(f"{issuer.url}/job-token?api-version=2.0", "request-token", AUDIENCE, lambda: now)
        first = token()
        issuer.job_claims = {"jti": "later"}
        assert token() == first
        now = 200
        assert token() != first
