import base64
import hmac
import json
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.basics.refs import Job
from bot.forges.gitlab.webhooks import authentic, parse
from bot.records.evidence import Push
from tests.support.places import SHARED

NOW = datetime(2026, 3, 1, tzinfo=UTC)
KEY = bytes(range(32))
SIGNING = f"whsec_{base64.b64encode(KEY).decode()}"
BODY = b'{"object_kind": "push"}'
HEAD = "a" * 40


def signed(age=0, key=KEY):
    timestamp = str(int(time.time()) - age)
    signature = base64.b64encode(hmac.digest(key, f"id.{timestamp}.".encode() + BODY, "sha256")).decode()
    return {"Webhook-Id": "id", "Webhook-Timestamp": timestamp, "Webhook-Signature": f"v1,b3RoZXI= v1,{signature}"}


def status_check(secret):
    return {"X-GitLab-Signature": hmac.digest(secret.encode(), BODY, "sha256").hex()}


@pytest.mark.parametrize("secret", ["old", "new"])
def test_either_secret_is_accepted_during_a_rotation(secret):
    assert authentic({"X-Gitlab-Token": secret}, BODY, ["new", "old"])
    assert authentic(status_check(secret), BODY, ["new", "old"])
    assert authentic(signed(), BODY, [secret, "whsec_not base64", SIGNING])


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"X-Gitlab-Token": ""},
        {"X-Gitlab-Token": "secre"},
        {"X-Gitlab-Token": "sécret\udcff"},
        status_check("other"),
        status_check(""),
        signed(key=b"other"),
        signed(key=b""),
        signed() | {"Webhook-Id": "other"},
        signed() | {"Webhook-Timestamp": "9" * 400},
        signed() | {"Webhook-Timestamp": "soon"},
    ],
)
def test_anything_else_is_refused(headers):
    assert not authentic(headers, BODY, ["secret", SIGNING, "", "whsec_"])


@pytest.mark.parametrize(("age", "accepted"), [(200, True), (-200, True), (400, False), (-400, False)])
def test_a_signature_lasts_five_minutes(age, accepted):
    assert authentic(signed(age), BODY, [SIGNING]) is accepted


def test_a_signature_covers_the_body():
    assert not authentic(signed(), BODY + b" ", [SIGNING])
    assert not authentic(status_check("secret"), BODY + b" ", ["secret"])


@pytest.fixture(params=["plain", SIGNING])
def heard(request, gitlab):
    """Takes an action, and gives the jobs that its webhooks ask for."""
    gitlab.webhooks.secret = request.param

    def jobs_of(action):
        gitlab.webhooks.hold()
        action()
        deliveries = gitlab.webhooks.drop()
        assert all(authentic(each.headers, each.body, [request.param]) for each in deliveries)
        events = [event for each in deliveries for event in parse(each.headers, each.body, gitlab.host, NOW)]
        return {job for event in events for job in event.jobs}

    return jobs_of


def test_pipelines_and_status_checks_ask_for_a_look(heard, project):
    look = Job.for_pull(project.sandbox.pull_ref(project.request))
    check = project.face.require_external_check(project.repo)
    assert heard(lambda: project.ci.start_pipeline(project.request, "merged-result")) == {look}
    assert heard(lambda: project.ci.start_pipeline(project.request, "branch")) == {Job("repo", look.repo)}
    assert heard(lambda: project.face.events.retry_check(project.request, check)) == {look}


def test_a_pipeline_in_a_fork_asks_for_a_look_in_the_target_project(heard, project):
    request = project.from_fork()
    jobs = heard(lambda: project.ci.start_pipeline(request, in_fork=True))
    assert jobs == {Job.for_pull(project.sandbox.pull_ref(request))}


def hook(kind, changes=None, ref=None, **attributes):
    attributes = {"iid": 3, "last_commit": {"id": HEAD}, "target_branch": "main"} | attributes
    project = {"id": 7, "path_with_namespace": "group/infra"}
    return {"object_kind": kind, "project": project, "object_attributes": attributes, "changes": changes, "ref": ref}


def events_of(payload):
    return parse({}, json.dumps(payload).encode(), "gitlab.example.com", NOW)


@pytest.mark.parametrize("text", ["2026-01-16 05:56:22 UTC", "2026-01-16T05:56:22.000Z", "2026-01-16 06:56:22 +0100"])
def test_a_push_has_gitlabs_own_time_however_it_is_spelt(text):
    [event] = events_of(hook("merge_request", {"updated_at": {"current": text}}, oldrev="b" * 40))
    assert event.pushed == (3, Push(HEAD, "main", datetime(2026, 1, 16, 5, 56, 22, tzinfo=UTC)))


def test_a_push_that_left_the_time_of_change_alone_has_no_exact_time():
    [event] = events_of(hook("merge_request", oldrev="b" * 40, updated_at="2020-01-01 00:00:00 UTC"))
    assert event.pushed == (3, Push(HEAD, "main", NOW, exact=False))


@pytest.mark.parametrize(
    "payload",
    [
        hook("issue"),
        hook("note", noteable_type="Issue"),
        hook("tag_push", ref="refs/tags/v1"),
        hook("pipeline", tag=True),
        hook("pipeline", source="parent_pipeline"),
        hook("merge_request", iid=2**70),
    ],
)
def test_other_events_mean_nothing(payload):
    assert events_of(payload) == []


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), lambda inner: st.lists(inner, max_size=2))
FIELDS = st.sampled_from(["iid", "action", "oldrev", "last_commit", "target_branch", "created_at", "source", "tag"])


@given(st.sampled_from(["merge_request", "note", "pipeline", "push"]), st.dictionaries(FIELDS, VALUES, max_size=2))
def test_odd_fields_never_raise(kind, attributes):
    assert len(events_of(hook(kind, **{"action": "open"} | attributes))) <= 1


@pytest.mark.parametrize("body", [b"", b"[]", b"{", b'{"object_kind": "\xff"}', b'{"a":' * 100_000], ids=len)
def test_a_body_that_is_no_event_never_raises(body):
    assert parse({}, body, "gitlab.example.com", NOW) == []


SAMPLES = {
    "merge_request.open.subgroup": ("pull", True),
    "merge_request.open": ("pull", True),
    "merge_request.update.new-commit": ("pull", True),
    "merge_request.update.ready": ("pull", False),
    "merge_request.update.target-branch": ("pull", False),
    "merge_request.update.title": ("pull", False),
    "note.merge_request.create": ("pull", False),
    "note.merge_request.no-action": ("pull", False),
    "pipeline": ("pull", False),
    "push": ("repo", False),
}


@pytest.mark.corpus
@pytest.mark.parametrize("name", SAMPLES)
def test_a_public_sample_asks_for_the_right_look(name):
    body = (SHARED / "reference/webhooks/gitlab" / f"{name}.json").read_bytes()
    sample = json.loads(body)
    [event] = parse({}, body, "gitlab.example.com", NOW)
    [job] = event.jobs
    number = (sample.get("merge_request") or sample.get("object_attributes", {})).get("iid", "")
    assert (job.kind, event.pushed is not None) == SAMPLES[name]
    assert (job.repo.id, job.subject) == (sample["project"]["id"], str(number))
    assert event.repo.path == sample["project"]["path_with_namespace"]
