import gzip
import json
from datetime import timedelta

import pytest

from bot.basics.refs import Job, PullRef
from bot.ci.validation import MAX_UPLOAD_BYTES
from bot.records.evidence import Answer, CiRun
from bot.records.pull import Check, PullState
from tests.support.issuer import ACTIONS, HEAD, TEST_MERGE, start_issuer
from tests.support.upload_api import INFRA, UploadApi

UPLOAD = {"version": 1, "kind": "apply", "commit": HEAD, "pull": 12, "target": {"directory": "envs/prod"}}
PULL = PullRef(INFRA.ref, 12)


@pytest.fixture(scope="module")
def issuer():
    with start_issuer() as started:
        yield started


@pytest.fixture
def api(tmp_path, issuer):
    return UploadApi(tmp_path, issuer)


def post(api, token, upload=UPLOAD, key="", **query):
    headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": key}
    return api.app.test_client().post("/api/v1/uploads", json=upload, headers=headers, query_string=query)


def get(api, token, path):
    return api.app.test_client().get(f"/api/v1/{path}", headers={"Authorization": f"Bearer {token}"})


def test_an_upload_waits_for_a_worker_and_then_has_its_answer(api):
    response = post(api, api.token)
    (stored,) = api.submissions()
    assert (response.status_code, response.json) == (202, {"id": stored.id, "answer": None})
    assert (stored.repo, stored.author, stored.poster, stored.run) == (INFRA.ref, "token:deploy", "upload", None)
    assert get(api, api.token, f"uploads/{stored.id}").json["answer"] is None

    api.store.uploads.answer(stored.id, Answer("pass", "Recorded."))
    assert get(api, api.token, f"uploads/{stored.id}").json["answer"]["verdict"] == "pass"


def test_an_identity_token_ties_the_upload_to_its_run(api, issuer):
    assert post(api, issuer.token(ACTIONS), repository_id=7).status_code == 202
    (stored,) = api.submissions()
    assert (stored.repo, stored.author, stored.run) == (INFRA.ref, "github-actions:author", CiRun(TEST_MERGE, pull=12))


def test_a_retry_is_stored_once_and_its_key_cannot_be_used_for_something_else(api):
    assert post(api, api.token, key="one").json == post(api, api.token, key="one").json
    assert post(api, api.token, {**UPLOAD, "ok": False}, key="one").status_code == 409
    assert len(api.submissions()) == 1
    assert post(api, api.other_token, key="one").status_code == 202
    assert len(api.submissions()) == 2


def test_a_token_that_is_not_good_stores_nothing(api, issuer):
    expired = api.store.tokens.create(INFRA.ref, "old", api.store.now() - timedelta(seconds=1))
    unsigned = issuer.token(ACTIONS).rpartition(".")[0] + "."
    for token in ("", "stopbox_unknown", "eyJ..", expired, unsigned, issuer.token(ACTIONS, exp=1)):
        assert post(api, token).status_code == 401
    assert api.submissions() == []


def test_a_token_for_one_repository_cannot_write_to_another(api, issuer):
    refused = [
        post(api, api.other_token, repository="acme/infra"),
        post(api, api.other_token, repository="acme/other", repository_id=7),
        post(api, issuer.token(ACTIONS, repository_id="8"), repository_id=7),
        post(api, issuer.token(ACTIONS, repository_id="999")),
    ]
    assert [response.status_code for response in refused] == [403] * 4
    assert api.submissions() == []


def test_a_token_for_one_repository_cannot_read_from_another(api):
    upload_id = post(api, api.token).json["id"]
    api.store.pulls.save(PullState(PULL, head=HEAD, check=Check("failure", "Do not apply")))
    assert get(api, api.other_token, f"uploads/{upload_id}").status_code == 404
    assert get(api, api.other_token, f"pulls/12/checks/{HEAD}").json["state"] == "undecided"


def test_an_issuer_that_is_down_is_a_reason_to_try_again(tmp_path):
    with start_issuer() as issuer:
        issuer.down = True
        assert post(UploadApi(tmp_path, issuer), issuer.token(ACTIONS)).status_code == 503


def test_a_bad_or_oversized_upload_is_refused_with_the_reason(api):
    response = post(api, api.token, {**UPLOAD, "poster": "atlantis-webhook"})
    assert (response.status_code, "unknown field 'poster'" in response.json["error"]) == (400, True)
    assert post(api, api.token, {**UPLOAD, "detail": "x" * MAX_UPLOAD_BYTES}).status_code == 413
    assert api.submissions() == []


@pytest.mark.parametrize("enforced", [True, False])
def test_the_gate_reads_the_check_of_the_head(api, enforced):
    api.store.pulls.save(PullState(PULL, head=HEAD, check=Check("failure", "Do not apply"), enforced=enforced))
    assert get(api, api.token, f"pulls/12/checks/{HEAD}").json == {
        "state": "failure",
        "title": "Do not apply",
        "url": None,
        "enforced": enforced,
    }
    assert api.store.jobs.waiting() == []


def test_another_heads_pass_does_not_count_and_a_review_is_asked_for(api):
    api.store.pulls.save(PullState(PULL, head="c" * 40, check=Check("success", "All pass")))
    assert get(api, api.token, f"pulls/12/checks/{HEAD}").json["state"] == "undecided"
    assert api.store.jobs.waiting() == [Job.for_pull(PULL)]


@pytest.mark.parametrize(
    ("stored", "delay", "told"), [("success", 0, "undecided"), ("failure", 0, "pending"), ("success", 3600, "success")]
)
def test_a_check_is_not_final_while_a_newer_event_waits_for_its_review(api, stored, delay, told):
    api.store.pulls.save(PullState(PULL, head=HEAD, check=Check(stored, "As of the last look")))
    api.store.jobs.enqueue(Job.for_pull(PULL), delay)
    assert get(api, api.token, f"pulls/12/checks/{HEAD}").json["state"] == told


@pytest.mark.parametrize("path", ["pulls/12/checks/main", f"pulls/0/checks/{HEAD}", f"pulls/{2**64}/checks/{HEAD}"])
def test_the_gate_refuses_what_is_no_pull_request_or_commit(api, path):
    assert get(api, api.token, path).status_code == 400
    assert api.store.jobs.waiting() == []


def post_bytes(api, body, encoding=None):
    headers = {"Authorization": f"Bearer {api.token}"} | ({"Content-Encoding": encoding} if encoding else {})
    return api.app.test_client().post("/api/v1/uploads", data=body, headers=headers)


def test_an_upload_is_the_same_however_it_was_saved(api):
    text = json.dumps(UPLOAD | {"detail": "größer"}, ensure_ascii=False)
    saved = [text.encode(codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be")]
    for body, encoding in (
        *((one, None) for one in saved),
        *((gzip.compress(saved[2]), one) for one in ("gzip", None)),
    ):
        assert post_bytes(api, body, encoding).status_code == 202
    assert [one.upload.detail for one in api.submissions()] == ["größer"] * 6


def test_a_body_that_cannot_be_read_is_told_why(api):
    for body, encoding, status, words in (
        (gzip.compress(b" " * (MAX_UPLOAD_BYTES + 1), 1), "gzip", 413, "once it is unpacked"),
        (gzip.compress(b"{}")[:-4], "gzip", 400, "damaged or cut short"),
        (b"\x0b\x00\x80{}\x03", "br", 415, "Content-Encoding"),
        (b"PK\x03\x04", None, 400, "a binary plan file"),
        (b'{"format_version": "1.2"}', None, 400, "Terraform's own JSON"),
        (b'{"detail": "gr\xf6"}', None, 400, "byte 14 is not valid utf-8"),
        (b"", None, 400, "it is empty"),
    ):
        response = post_bytes(api, body, encoding)
        assert (response.status_code, words in response.json["error"]) == (status, True), words
    assert not api.submissions()
