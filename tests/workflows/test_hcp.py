"""From HCP Terraform's request to its callback, through the real routes, store, workflows and sandbox."""

import json
import logging
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.basics.refs import Job, PullRef
from bot.hcp.jobs import task_job
from bot.hcp.webhooks import NOTIFICATION_SIGNATURE, TASK_SIGNATURE
from bot.sandbox.server import start_sandbox
from bot.server.settings import Settings
from bot.server.wiring import web_app, wire
from bot.workflows import hcp as workflow
from bot.workflows.failures import give_up
from bot.workspaces.workspace import Target
from tests.support.hcp import API_TOKEN, HMAC_KEY, sign, start_hcp
from tests.support.jobs import drain
from tests.support.places import LAB

EXAMPLE = LAB / "plans" / "guide-example"
GOOD_PLAN = (EXAMPLE / "plan.json").read_bytes()
BAD_PLAN = (LAB / "plans" / "log-group-dropped" / "plan.json").read_bytes()
EMPTY_PLAN = (EXAMPLE / "replan.json").read_bytes()


def files(side):
    return {f"envs/prod/{path.name}": path.read_text() for path in (EXAMPLE / side).iterdir()}


class Scene:
    def __init__(self, folder, sandbox, hcp):
        self.hcp = hcp
        self.repo = sandbox.world.create_repo("acme/infra", files("before"))
        self.url = sandbox.repo(self.repo).url
        self.ref = sandbox.repo(self.repo).ref
        connection = {"identifier": "acme/infra", "repository-http-url": self.url}
        hcp.workspaces = [{"name": "infra-prod", "working-directory": "envs/prod", "vcs-repo": connection}]
        settings = {
            "STOPBOX_DATABASE_URL": f"sqlite:///{folder}/stopbox.db",
            "STOPBOX_HCP_URL": hcp.url,
            "STOPBOX_HCP_HMAC_KEY": HMAC_KEY,
            "STOPBOX_HCP_TOKEN": API_TOKEN,
            "STOPBOX_HCP_ORGANIZATIONS": "acme",
        }
        wiring = wire(Settings({**sandbox.face.settings(), **settings}))
        self.services, self.store = wiring.services, wiring.store
        self.client = web_app(wiring).test_client()
        self.store.repos.remember(sandbox.repo(self.repo))

    def migration(self):
        return self.repo.open_pull("migrate", files("after"))

    def post_task(self, body, signature=None):
        headers = {TASK_SIGNATURE: sign(body) if signature is None else signature}
        return self.client.post("/webhooks/hcp/run-task", data=body, headers=headers).status_code

    def run_task(self, pull, plan, **changes):
        """The result that HCP Terraform is given."""
        self.hcp.plan = plan
        assert self.post_task(self.hcp.task(self.url, pull.head, pull.number, **changes)) == 200
        drain(self.services)
        return self.hcp.results[-1] if self.hcp.results else None

    def notify(self, body):
        headers = {NOTIFICATION_SIGNATURE: sign(body)}
        assert self.client.post("/webhooks/hcp/notifications", data=body, headers=headers).status_code == 200
        drain(self.services)

    def applies(self, pull):
        evidence = self.store.evidence.since(self.ref, pull.created_at.replace(year=2000))
        return [item for item in evidence if item.kind == "apply"]


@pytest.fixture
def scene(tmp_path):
    with start_sandbox("github") as sandbox, start_hcp() as hcp:
        yield Scene(tmp_path, sandbox, hcp)


def test_each_plan_gets_its_verdict_and_feeds_the_check(scene, tmp_path, caplog):
    caplog.set_level(logging.INFO)
    pull = scene.migration()
    result = scene.run_task(pull, BAD_PLAN)
    assert (result["status"], pull.check().state) == ("failed", "failure")
    assert result["message"].startswith("stop:")
    assert "aws_cloudwatch_log_group" in result["message"]

    result = scene.run_task(pull, GOOD_PLAN, task_result_id="taskrs-2")
    assert (result["status"], pull.check().state) == ("passed", "success")
    latest = scene.store.evidence.for_pull(PullRef(scene.ref, pull.number))[-1]
    assert (latest.poster, latest.target) == ("hcp-terraform", Target("envs/prod", "infra-prod", label="infra-prod"))

    assert ["Authorization" in headers for headers in scene.hcp.downloads] == [False, False]
    assert b"FAKE-" not in b"".join(path.read_bytes() for path in tmp_path.iterdir()) + caplog.text.encode()
    assert scene.store.encrypted_blobs.get(task_job("taskrs-2").subject) is None


NETWORK = {"workspace_name": "network", "workspace_working_directory": "network"}


def test_an_unrelated_run_that_carries_a_migration_is_judged(scene):
    assert scene.run_task(scene.repo.open_pull("docs", {"README.md": "Infra"}), BAD_PLAN)["status"] == "failed"


def test_an_unrelated_run_passes_without_its_plan_if_that_cannot_be_had(scene):
    assert scene.run_task(scene.repo.open_pull("docs", {"README.md": "Infra"}), None)["status"] == "passed"


def test_a_404_does_not_pass_a_run_at_once_as_of_an_unknown_repository(scene):
    assert scene.run_task(scene.migration(), BAD_PLAN, vcs_repo_url=scene.url.replace("infra", "unknown")) is None
    assert [job.kind for job in scene.store.jobs.waiting()] == ["hcp"]


def test_runs_with_nothing_to_judge_pass_without_their_plan(scene, monkeypatch):
    monkeypatch.setattr(workflow, "FORGE_LAG", timedelta())
    unrelated, migration = scene.repo.open_pull("docs", {"README.md": "Infra"}), scene.migration()
    cases = [
        (unrelated, NETWORK),
        (migration, {"stage": "pre_plan", "plan_json_api_url": None}),
        (migration, {"vcs_repo_url": None, "vcs_commit_url": None, "vcs_pull_request_url": None}),
        (migration, {"vcs_commit_url": None, "vcs_pull_request_url": None, "vcs_branch": None}),
        (migration, {"vcs_repo_url": scene.url.replace("infra", "unknown")}),
        (migration, NETWORK),
    ]
    for number, (pull, changes) in enumerate(cases):
        scene.run_task(pull, BAD_PLAN, task_result_id=f"taskrs-{number}", **changes)
    assert [result["status"] for result in scene.hcp.results] == ["passed"] * len(cases)
    assert not any("json-output" in call for call in scene.hcp.calls)


@pytest.mark.parametrize(("on_base", "status"), [(True, "passed"), (False, "failed")])
def test_only_the_base_branch_can_say_that_the_verdict_is_not_enforced(scene, on_base, status):
    settings = {".stopbox.yml": "mode: comment\n"}
    pull = scene.migration()
    scene.repo.push("main", settings) if on_base else pull.push(settings)
    result = scene.run_task(pull, BAD_PLAN)
    assert (result["status"], "aws_cloudwatch_log_group" in result["message"]) == (status, True)


@pytest.mark.stack
def test_with_no_list_of_workspaces_the_run_after_the_merge_is_guarded_and_its_apply_ends_the_rollout(scene):
    scene.services = replace(scene.services, hcp_workspaces=None)
    pull = scene.migration()
    assert (scene.run_task(pull, GOOD_PLAN)["status"], pull.check().state) == ("passed", "success")
    merge = pull.merge()
    scene.store.jobs.enqueue(Job.for_pull(PullRef(scene.ref, pull.number)))
    drain(scene.services)
    for number, scene.hcp.plan in enumerate((BAD_PLAN, GOOD_PLAN), start=2):
        scene.post_task(scene.hcp.task(scene.url, merge, task_result_id=f"taskrs-{number}"))
        drain(scene.services)
    assert [result["status"] for result in scene.hcp.results] == ["passed", "failed", "passed"]
    assert len(scene.repo.pulls) == 1

    scene.notify(scene.hcp.add_run(f"{scene.url}/commit/{merge}", "applied"))
    assert len(scene.repo.pulls) == 2


def test_a_task_that_is_sent_again_is_answered_once(scene):
    pull = scene.repo.open_pull("docs", {"README.md": "Infra"})
    for _ in range(2):
        scene.run_task(pull, None, **NETWORK)
    assert len(scene.hcp.results) == 1


def test_the_test_ping_and_what_is_not_authentic_start_nothing(scene):
    task = scene.hcp.task(scene.url, "a" * 40)
    elsewhere = scene.hcp.task(scene.url, "a" * 40, task_result_callback_url=f"{scene.hcp.archive_url}/callback")
    ping = json.dumps({"access_token": "test-token", "stage": "test", "task_result_id": None}).encode()
    verification = json.dumps({"run_id": None, "notifications": [{"trigger": "verification"}]}).encode()
    assert [scene.post_task(task, signature) for signature in ("", sign(task, "other"), sign(task, ""))] == [401] * 3
    assert [scene.post_task(body) for body in (ping, elsewhere, b"{")] == [200, 400, 400]
    assert scene.client.post("/webhooks/hcp/notifications", data=verification).status_code == 401
    scene.notify(verification)
    assert (scene.store.jobs.waiting(), scene.hcp.calls) == ([], [])


def test_a_plan_on_another_host_is_not_sent_the_token(scene):
    result = scene.run_task(scene.migration(), GOOD_PLAN, plan_json_api_url=f"{scene.hcp.archive_url}/plan")
    assert (result["status"], scene.hcp.downloads) == ("failed", [])


def test_an_outage_is_waited_out_and_then_told(scene, monkeypatch):
    assert scene.run_task(scene.migration(), None) is None
    assert task_job("taskrs-1") in scene.store.jobs.waiting()

    later = scene.store.now() + workflow.PATIENCE
    monkeypatch.setattr(scene.store, "now", lambda: later)
    workflow.run(scene.services, task_job("taskrs-1"))
    (result,) = scene.hcp.results
    assert (result["status"], "has not finished the plan" in result["message"]) == ("failed", True)


def test_a_crash_still_calls_back(scene):
    pull = scene.migration()
    scene.post_task(scene.hcp.task(scene.url, pull.head, pull.number))
    with pytest.raises(ZeroDivisionError):
        workflow.run(replace(scene.services, hcp_workspaces=lambda *_: 1 / 0), task_job("taskrs-1"))
    assert [result["status"] for result in scene.hcp.results] == ["failed"]


@pytest.mark.parametrize(("status", "results"), [(503, 1), (409, 0)])
def test_a_callback_is_tried_again_only_while_it_can_be_taken(scene, status, results):
    scene.hcp.failing = {"PATCH": status}
    scene.run_task(scene.repo.open_pull("docs", {"README.md": "Infra"}), None, **NETWORK)
    scene.hcp.failing = {}
    workflow.run(scene.services, task_job("taskrs-1"))
    assert len(scene.hcp.results) == results


@pytest.mark.stack
def test_only_runs_that_applied_or_tried_to_are_evidence(scene):
    pull = scene.migration()
    scene.run_task(pull, GOOD_PLAN)
    merge = pull.merge()
    commit_url = f"{scene.url}/commit/{merge}"
    began = {"applying-at": "2030-01-01T10:00:00+00:00"}
    cases = [
        ("planned_and_finished", {"plan_only": True}, EMPTY_PLAN, []),
        ("planned_and_finished", {}, GOOD_PLAN, []),
        ("planned_and_finished", {"target_addrs": ["a.b"]}, EMPTY_PLAN, []),
        ("discarded", {}, None, []),
        ("post_apply_running", {}, None, []),
        ("errored", {}, None, []),
        ("errored", {"status_timestamps": began}, None, [(False, True)]),
        ("applied", {"target_addrs": ["a.b"]}, None, [(True, False)]),
        ("applied", {"refresh_only": True}, None, [(True, False)]),
        ("applied", {"invoke_action_addrs": ["action.a.b"]}, None, [(True, False)]),
        ("applied", {"is_destroy": True}, None, [(True, False)]),
        ("planned_and_finished", {}, EMPTY_PLAN, [(True, True)]),
        ("applied", {}, None, [(True, True)]),
    ]
    scene.store.jobs.enqueue(Job.for_pull(PullRef(scene.ref, pull.number)))
    drain(scene.services)
    for status, attributes, scene.hcp.plan, expected in cases:
        known = scene.applies(pull)
        notification = scene.hcp.add_run(commit_url, status, **attributes)
        scene.notify(notification)
        added = [item for item in scene.applies(pull) if item not in known]
        assert [(item.ok, item.full) for item in added] == expected, (status, attributes)

    scene.notify(notification)
    assert [item.commit for item in scene.applies(pull)] == [merge] * 7


def test_a_run_task_that_runs_out_fails_with_the_cause(scene):
    pull = scene.migration()
    scene.post_task(scene.hcp.task(scene.url, pull.head, pull.number))
    [job] = [job for job in scene.store.jobs.waiting() if job.kind == "hcp"]

    give_up(scene.services, job, "ran out of time (30 s)", None)
    drain(scene.services)

    [result] = scene.hcp.results
    assert "failed" in str(result)
    assert "ran out of time" in str(result)


@pytest.mark.parametrize(("mode", "status"), [("enforce", "failed"), ("comment", "passed")])
def test_a_run_of_no_commit_that_can_be_applied_fails_only_where_the_verdict_is_enforced(scene, mode, status):
    scene.repo.push("main", {".stopbox.yml": f"mode: {mode}\n"})
    unnamed = dict.fromkeys(("vcs_commit_url", "vcs_pull_request_url", "vcs_branch"))
    assert scene.run_task(scene.migration(), BAD_PLAN, is_speculative=False, **unnamed)["status"] == status
