import logging

import pytest

from bot.records.evidence import Upload
from bot.workspaces.workspace import Target
from tests.support.issuer import HEAD
from tests.support.upload_api import ATLANTIS_SECRET, HOST, INFRA, UploadApi

REPO = {
    "FullName": "acme/infra",
    "CloneURL": f"https://atlantis:FAKE-forge-token@{HOST}/acme/infra.git",
    "VCSHost": {"Hostname": HOST, "Type": 0},
}
BODY = {
    "Workspace": "default",
    "Repo": REPO,
    "Pull": {"Num": 12, "HeadCommit": HEAD, "BaseBranch": "main", "BaseRepo": REPO},
    "User": {"Username": "author"},
    "Success": True,
    "Directory": "envs/prod",
    "ProjectName": "",
}


@pytest.fixture
def api(tmp_path):
    return UploadApi(tmp_path)


def post(api, secret=ATLANTIS_SECRET, **changes):
    headers = {"Authorization": f"Bearer {secret}"}
    return api.app.test_client().post("/webhooks/atlantis", json={**BODY, **changes}, headers=headers)


@pytest.mark.parametrize("success", [True, False])
def test_an_apply_becomes_a_submission(api, success):
    assert post(api, Success=success).status_code == 200
    (stored,) = api.submissions()
    assert (stored.repo, stored.poster, stored.author) == (INFRA.ref, "atlantis-webhook", "atlantis:author")
    assert stored.upload == Upload(
        kind="apply", commit=HEAD, pull=12, target=Target("envs/prod", "default"), ok=success
    )


def test_only_its_own_secret_is_accepted(api):
    assert [post(api, secret).status_code for secret in ("", "wrong", "é", api.token)] == [401] * 4
    assert api.submissions() == []


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        ({"Success": None}, 400),
        ({"Pull": {"Num": 12, "HeadCommit": "main"}}, 400),
        ({"Directory": "../elsewhere"}, 400),
        ({"Repo": {**REPO, "FullName": "acme/unknown"}}, 404),
        ({"Repo": {**REPO, "VCSHost": {"Hostname": "elsewhere.example.com"}}}, 404),
    ],
)
def test_what_cannot_be_placed_is_refused(api, changes, status):
    assert post(api, **changes).status_code == status
    assert api.submissions() == []


def test_the_forges_token_in_the_body_goes_nowhere(api, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    replies = post(api).text + post(api, Success=REPO["CloneURL"]).text
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert HEAD.encode() in stored
    assert b"FAKE-" not in stored + replies.encode() + caplog.text.encode()
