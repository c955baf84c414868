from datetime import UTC, datetime, timedelta

import pytest
import responses

from bot.forges.errors import ForgeError
from bot.forges.gitlab.forge import GitLabForge
from bot.forges.model import Permission
from tests.support.gitlab import RED

GATE = {".gitlab-ci.yml": "gate:\n  script: stopbox gate\n"}
EVENTS = ("merge_requests_events", "note_events", "pipeline_events", "push_events")


def line(project, subject, via=None):
    return next(found for found in project.job().diagnose(via) if found.subject == subject)


def blocks(project, via=None):
    return line(project, "A stop blocks the merge", via)


def test_the_status_blocks_only_when_pipelines_must_succeed(project):
    assert blocks(project).ok
    assert "while it is down" in blocks(project).detail
    project.settings.pipelines_must_succeed = False
    assert blocks(project).ok is False
    assert "Pipelines must succeed" in blocks(project).mend


def test_a_skipped_pipeline_must_not_count(project):
    project.settings.skipped_counts_as_success = True
    assert blocks(project).ok is False


def test_the_gate_needs_its_job_and_excludes_the_status(project):
    project.repo.push("main", {".gitlab-ci.yml": "# stopbox gate\n"})
    assert blocks(project, "gate").ok is None
    project.repo.push("main", GATE)
    assert [blocks(project, via).ok for via in (None, "gate", "status")] == [True, True, False]


def test_the_external_check_must_exist_and_be_required(project):
    assert "Ultimate" in blocks(project, "external-check").mend
    project.face.require_external_check(project.repo, "compliance")
    assert "--external-check" in blocks(project, "external-check").mend
    project.face.require_external_check(project.repo)
    assert blocks(project).ok
    assert "external-check" in blocks(project).detail


def test_a_reporter_has_too_few_rights(project):
    assert line(project, "Rights").ok
    project.repo.grant("stopbox", Permission.READ)
    assert line(project, "Rights").ok is False


@pytest.mark.parametrize(
    ("fields", "ok"),
    [({}, True), *(({event: False}, False) for event in EVENTS), ({"alert_status": "disabled"}, False)],
)
def test_a_maintainer_can_tell_whether_the_hook_works(project, fields, ok):
    hook = {"id": 1, "url": "https://stopbox.example.com/webhooks/gitlab", **dict.fromkeys(EVENTS, True), **fields}
    project.face.gitlab.hooks[project.repo.path].append(hook)
    assert line(project, "Webhook").ok is None
    project.repo.grant("stopbox", Permission.MAINTAIN)
    assert line(project, "Webhook").ok is ok


def test_a_refused_token_is_a_line_and_not_an_error(gitlab):
    assert [found.ok for found in GitLabForge(gitlab.face.api_url, lambda: "revoked").diagnose()] == [False]


@responses.activate
def test_a_token_that_can_only_read_and_soon_expires():
    api, soon = "https://gitlab.example.com/api/v4", datetime.now(UTC).date() + timedelta(days=3)
    responses.get(f"{api}/user", json={"id": 1, "username": "stopbox"})
    responses.get(f"{api}/personal_access_tokens/self", json={"scopes": ["read_api"], "expires_at": str(soon)})
    assert [found.ok for found in GitLabForge(api, lambda: "token").diagnose()] == [True, False, False]


def test_a_developer_cannot_block_a_merge_request_from_a_protected_branch(project):
    project.repo.set_branch("production", project.repo.resolve())
    project.settings.maintainers_only |= {"main", "production"}
    assert line(project, "Protected source branches").ok is None
    promotion = project.repo.open_pull("main", {"main.tf": "newer"}, base="production")
    assert line(project, "Protected source branches").ok is False
    with pytest.raises(ForgeError, match="source branch is protected"):
        project.write(RED, promotion)

    project.repo.grant("stopbox", Permission.MAINTAIN)
    project.write(RED, promotion)
    assert promotion.check().state == "failure"
    assert "Protected source branches" not in [found.subject for found in project.job().diagnose()]
