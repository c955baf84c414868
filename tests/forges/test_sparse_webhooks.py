"""A webhook that names its repository and pull request asks for a look, whatever else it leaves out."""

import json
from datetime import UTC, datetime

import pytest

from bot.forges.github import webhooks as github
from bot.forges.gitlab import webhooks as gitlab

NOW = datetime(2026, 1, 1, tzinfo=UTC)
REPOSITORY = {"id": 1, "full_name": "acme/infra", "default_branch": None, "html_url": None, "permissions": None}
PROJECT = {"id": 1, "path_with_namespace": "acme/infra", "web_url": None}


def looks(events):
    return [(job.kind, job.subject, event.pushed) for event in events for job in event.jobs]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("pull_request", {"action": "opened", "pull_request": {"number": 7, "head": {}, "base": {"ref": "main"}}}),
        ("pull_request", {"action": "synchronize", "after": None, "pull_request": {"number": 7, "head": None}}),
        ("issue_comment", {"issue": {"number": 7, "pull_request": {}}, "comment": {"user": None}, "sender": {}}),
        ("check_run", {"action": "rerequested", "check_run": {"external_id": "7", "check_suite": {"head_sha": None}}}),
        (
            "check_suite",
            {
                "action": "rerequested",
                "check_suite": {"pull_requests": [None, {"number": 7, "base": {"repo": {"id": 1}}}]},
            },
        ),
    ],
)
def test_a_sparse_github_webhook_asks_for_a_look_and_records_no_push(name, fields):
    body = json.dumps({"repository": REPOSITORY, **fields}).encode()
    assert looks(github.parse({"X-GitHub-Event": name}, body, "github.com", NOW)) == [("pull", "7", None)]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("merge_request", {"object_attributes": {"iid": 7, "action": "open", "last_commit": {}, "target_branch": "a"}}),
        ("note", {"object_attributes": None, "merge_request": {"iid": 7, "url": None}}),
        ("pipeline", {"merge_request": {"iid": 7, "target_project_id": None}}),
    ],
)
def test_a_sparse_gitlab_webhook_asks_for_a_look_and_records_no_push(kind, fields):
    body = json.dumps({"object_kind": kind, "project": PROJECT, **fields}).encode()
    assert looks(gitlab.parse({}, body, "gitlab.com", NOW)) == [("pull", "7", None)]
