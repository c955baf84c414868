import json

import pytest

from bot.records.evidence import Answer, CiRun
from bot.records.findings import Finding
from bot.workspaces.workspace import Target
from tests.support.ci_job import stopbox
from tests.support.issuer import AUDIENCE, HEAD, TEST_MERGE, start_issuer
from tests.support.loopback import serving
from tests.support.places import LAB
from tests.support.upload_api import UploadApi

PLAN = LAB / "plans" / "guide-example" / "plan.json"
APPLIED = "Apply complete! Resources: 7 added, 5 changed, 7 destroyed.\n"
TARGETED = "Warning: Applied changes may be incomplete\n\nThe plan was created with the -target option in effect\n"


class Server:
    """The real API, with a worker that gives a set answer and a network that can lose replies."""

    def __init__(self, folder, issuer):
        self.api = UploadApi(folder, issuer)
        self.answer = Answer("pass", "Fine.")
        self.lost_replies = 0
        self.env = {}

    def __call__(self, environ, start_response):
        if environ["REQUEST_METHOD"] == "GET" and self.answer:
            for submission in self.api.submissions():
                self.api.store.uploads.answer(submission.id, self.answer)
        if not self.lost_replies:
            return self.api.app(environ, start_response)
        self.lost_replies -= 1
        self.api.app(environ, lambda *_: None)
        start_response("502 Bad Gateway", [])
        return []

    def upload(self, *arguments, stdin=None, **env):
        return stopbox("upload", *arguments, env={**self.env, **env}, stdin=stdin)


@pytest.fixture(scope="module")
def issuer():
    with start_issuer() as started:
        yield started


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    top = tmp_path / "checkout"
    (top / ".git").mkdir(parents=True)
    (top / "envs" / "prod").mkdir(parents=True)
    (top / "envs" / "prod" / "main.tf").touch()
    (top / "envs" / "prod" / "plan.json").write_bytes(PLAN.read_bytes())
    monkeypatch.chdir(top / "envs" / "prod")
    return top


@pytest.fixture
def server(tmp_path, issuer):
    server = Server(tmp_path, issuer)
    with serving(server) as url:
        server.env = {"STOPBOX_URL": url, "STOPBOX_TOKEN": server.api.token, "GITLAB_CI": "true", "CI_COMMIT_SHA": HEAD}
        yield server


def dry_run(*arguments, stdin=None, **env):
    result = stopbox("upload", *arguments, "--commit", HEAD, "--dry-run", env=env, stdin=stdin)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_plan_is_sent_with_its_actions_and_none_of_its_values(server):
    result = server.upload("plan", "plan.json")
    assert (result.exit_code, result.stdout) == (0, "pass: the plan of envs/prod at aaaaaaa. Fine.\n")
    (stored,) = server.api.submissions()
    assert sum(change.destroys for change in stored.upload.plan.changes) == 7
    for value in ("FAKE-", "my-cluster", "123456789012"):
        assert value in PLAN.read_text()
        assert value not in repr(stored)


@pytest.mark.parametrize("verdict", ["stop", "incomplete", "unexpected"])
def test_any_other_verdict_exits_1_with_the_findings_on_lines_of_their_own(server, verdict):
    server.answer = Answer(verdict, "Do not apply.", (Finding(verdict, "`a.b` goes\n::notice::away."),))
    result = server.upload("plan", "plan.json")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[1:] == [f"  - {verdict}: `a.b` goes ::notice::away."]


def test_an_upload_whose_reply_was_lost_is_sent_again_and_stored_once(server):
    server.lost_replies = 1
    assert server.upload("plan", "plan.json").exit_code == 0
    assert len(server.api.submissions()) == 1


@pytest.mark.parametrize(("lost_replies", "reason"), [(0, "no worker has judged it"), (99, "not uploaded")])
def test_no_verdict_within_the_limit_exits_1(server, lost_replies, reason):
    server.answer, server.lost_replies = None, lost_replies
    result = server.upload("plan", "plan.json", "--timeout", 0)
    assert (result.exit_code, reason in result.stderr) == (1, True)


def test_another_repositorys_token_is_a_wrong_call(server):
    result = server.upload("plan", "plan.json", STOPBOX_TOKEN=server.api.other_token, CI_PROJECT_ID="7")
    assert (result.exit_code, "for another repository" in result.stderr) == (2, True)


def test_in_actions_it_needs_no_secret_and_names_the_head(server, issuer, tmp_path):
    pull = {"number": 12, "head": {"sha": HEAD}, "base": {"sha": "c" * 40}}
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": pull}))
    result = server.upload(
        "plan",
        "plan.json",
        STOPBOX_TOKEN="",
        STOPBOX_OIDC_AUDIENCE=AUDIENCE,
        GITHUB_ACTIONS="true",
        GITHUB_SHA=TEST_MERGE,
        GITHUB_REPOSITORY_ID="7",
        GITHUB_EVENT_PATH=str(tmp_path / "event.json"),
        ACTIONS_ID_TOKEN_REQUEST_URL=f"{issuer.url}/job-token?api-version=2.0",
        ACTIONS_ID_TOKEN_REQUEST_TOKEN="request-token",
    )
    assert result.exit_code == 0, result.output
    (stored,) = server.api.submissions()
    assert (stored.upload.commit, stored.upload.pull, stored.run) == (HEAD, 12, CiRun(TEST_MERGE, pull=12))


def test_in_atlantis_a_target_in_the_comment_makes_the_plan_incomplete(server):
    atlantis = {"HEAD_COMMIT": HEAD, "REPO_REL_DIR": "envs/prod", "WORKSPACE": "blue", "PROJECT_NAME": "prod"}
    server.upload("plan", "plan.json", COMMENT_ARGS=r"\-\t\a\r\g\e\t\=\a\.\b", **atlantis)
    (stored,) = server.api.submissions()
    assert stored.upload.target == Target("envs/prod", "blue", "prod")
    assert [gap.kind for gap in stored.upload.plan.gaps] == ["targeted"]


def test_the_workspace_is_where_the_plan_lies_and_the_one_selected_there(checkout, monkeypatch):
    (checkout / "envs/prod/.terraform").mkdir()
    (checkout / "envs/prod/.terraform/environment").write_text("blue")
    monkeypatch.chdir(checkout)
    for arguments in (["envs/prod/plan.json"], [PLAN, "--dir", "./envs/prod/"]):
        assert dry_run("plan", *arguments)[0]["target"] == {"directory": "envs/prod", "name": "blue"}


def test_a_workspace_that_cannot_be_told_is_not_guessed(checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    result = stopbox("upload", "plan", PLAN, "--commit", HEAD, "--dry-run")
    assert (result.exit_code, "pass --dir" in result.stderr) == (2, True)


def test_each_terragrunt_unit_is_an_upload_of_its_own(checkout, monkeypatch):
    monkeypatch.chdir(checkout / "envs")
    line = "No changes. Your infrastructure matches the configuration."
    log = "".join(f"10:00:00.000 STDOUT [{unit}] terraform: {line}\n" for unit in ("prod", "staging"))
    assert [each["target"]["directory"] for each in dry_run("plan", "-", stdin=log)] == ["envs/prod", "envs/staging"]


@pytest.mark.parametrize(
    ("output", "arguments", "ok", "full"),
    [
        (APPLIED, [], True, True),
        (APPLIED, ["--outcome", "failure"], False, True),
        (APPLIED, ["--partial"], True, False),
        (TARGETED + APPLIED, ["--outcome", "success"], True, False),
        ("a.b: Creating...\n\nError: creating it\n", ["--outcome", "success"], False, True),
        ("", ["--outcome", "canceled"], False, True),
        (None, ["--outcome", "success"], True, True),
        (None, ["--outcome", "failed"], False, True),
    ],
)
def test_an_apply_is_read_from_its_output_or_its_outcome(output, arguments, ok, full):
    (sent,) = dry_run("apply", *([] if output is None else ["-"]), *arguments, stdin=output)
    assert (sent["kind"], sent["ok"], sent["full"]) == ("apply", ok, full)


@pytest.mark.parametrize(
    ("arguments", "stdin", "reason"),
    [
        (["apply"], None, "--outcome"),
        (["apply", "plan.json", "--outcome", "success"], None, "no end of an apply"),
        (["plan", "-"], APPLIED, "stopbox upload apply"),
        (["plan", "-"], "", "empty"),
        (["plan", "plan.json", "--commit", "abc1234"], None, "full hash"),
        (["plan", "plan.json", "--dir", "../elsewhere"], None, "plain path"),
        (["plan", "plan.json", "--url", "stopbox"], None, "must look like"),
    ],
)
def test_a_wrong_call_exits_2_and_sends_nothing(server, arguments, stdin, reason):
    result = server.upload(*arguments, stdin=stdin)
    assert (result.exit_code, reason in result.stderr) == (2, True), result.output
    assert server.api.submissions() == []
