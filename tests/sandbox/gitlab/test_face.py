"""The sandbox keeps GitLab's traps, as python-gitlab's own objects meet them."""

import gitlab
import pytest

from bot.sandbox.server import start_sandbox
from tests.support.gitlab import Project


@pytest.fixture
def project():
    with start_sandbox("gitlab") as sandbox:
        yield Project(sandbox)


@pytest.fixture
def api(project):
    client = gitlab.Gitlab(project.sandbox.url, private_token=project.face.token_for("stopbox"), timeout=5)
    return client.projects.get("platform/aws/infra")


def post(api, sha, state, **fields):
    return api.commits.get(sha, lazy=True).statuses.create({"state": state, "name": "stopbox/plan", **fields})


def refusal(call, *arguments, **fields):
    with pytest.raises(gitlab.GitlabError) as raised:
        call(*arguments, **fields)
    return raised.value.response_code


@pytest.mark.parametrize(("first", "second"), [("pending", "pending"), ("running", "running"), ("running", "pending")])
def test_an_unfinished_status_cannot_go_back(project, api, first, second):
    post(api, project.request.head, first)
    assert refusal(post, api, project.request.head, second) == 400


def test_an_unfinished_job_is_reused_and_a_finished_one_hidden(project, api):
    for state in ("pending", "failed", "success"):
        post(api, project.request.head, state)
    statuses = api.commits.get(project.request.head, lazy=True).statuses
    assert [job.status for job in statuses.list(query_parameters={"all": "true"})] == ["failed", "success"]
    assert [job.status for job in statuses.list()] == ["success"]


@pytest.mark.parametrize(
    ("fields", "code"), [({"state": "failure"}, 400), ({"description": "a" * 256}, 400), ({"pipeline_id": 1}, 404)]
)
def test_a_bad_status_is_refused(project, api, fields, code):
    assert refusal(post, api, project.request.head, **{"state": "failed"} | fields) == code


def test_a_status_for_the_branch_misses_the_merge_requests_pipeline(project, api):
    project.ci.finish(project.ci.start_pipeline(project.request))
    post(api, project.request.head, "failed", ref="change")
    assert project.request.merge()


def test_a_lone_green_status_satisfies_pipelines_must_succeed(project, api):
    project.assert_blocked()
    post(api, project.request.head, "success")
    assert project.request.merge()


def test_a_forks_head_is_on_no_branch_of_the_project(project, api):
    assert refusal(post, api, project.from_fork().head, "failed") == 404


def test_quick_actions_are_recorded_and_stripped(project, api):
    note = api.mergerequests.get(1, lazy=True).notes.create({"body": "Hello\r\n/close\n"})
    assert (note.body, project.face.gitlab.quick_actions) == ("Hello", ["/close"])


def test_notes_come_newest_first_with_system_notes_and_short_pages(project, api):
    project.request.comment("first")
    project.request.push({"main.tf": "newer"})
    notes = api.mergerequests.get(1, lazy=True).notes
    assert [note.system for note in notes.list(get_all=True, per_page=2)] == [True, False]
    assert len(notes.list(page=1, per_page=2)) == 1


def test_more_than_thirty_diffs_a_page_is_a_server_error(api):
    path = f"/projects/{api.id}/merge_requests/1/diffs"
    assert len(api.manager.gitlab.http_list(path, per_page=30)) == 1
    assert refusal(api.manager.gitlab.http_list, path, per_page=31) == 500


def test_a_slash_in_a_path_must_be_encoded(api):
    assert refusal(api.manager.gitlab.http_get, "/projects/platform/aws/infra") == 404


def test_a_failing_hook_is_paused_and_what_it_misses_is_lost(project):
    webhooks = project.sandbox.webhooks
    webhooks.send_to(lambda delivery: setattr(delivery, "status", 400))
    for _ in range(6):
        project.request.comment("Hello")
    assert (len(webhooks.sent), project.face.events.disabled) == (4, True)

    webhooks.send_to(lambda delivery: setattr(delivery, "status", 202))
    project.sandbox.world.clock.advance(minutes=1)
    project.request.comment("Hello")
    assert (len(webhooks.sent), project.face.events.disabled) == (5, False)
