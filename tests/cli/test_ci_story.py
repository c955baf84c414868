"""A migration driven from CI alone: the real commands, server and worker, against each sandbox."""

from contextlib import contextmanager

import pytest
import requests

from bot.server.settings import Settings
from bot.server.wiring import web_app, wire, worker_pool
from tests.support.ci_job import stopbox
from tests.support.issuer import AUDIENCE, start_issuer
from tests.support.loopback import serving
from tests.support.places import LAB
from tests.support.sandboxes import sandbox  # noqa: F401
from tests.support.servers import wait_until

pytestmark = pytest.mark.stack

EXAMPLE = LAB / "plans" / "guide-example"
GOOD_PLAN, BAD_PLAN = EXAMPLE / "plan.json", LAB / "plans" / "log-group-dropped" / "plan.json"
WORKSPACES = ("envs/prod", "envs/staging")


def files(side):
    return {f"{folder}/{path.name}": path.read_text() for folder in WORKSPACES for path in (EXAMPLE / side).iterdir()}


@contextmanager
def running_server(forge, issuer, folder):
    settings = {
        "STOPBOX_DATABASE_URL": f"sqlite:///{folder}/stopbox.db",
        "STOPBOX_PUBLIC_URL": AUDIENCE,
        f"STOPBOX_{forge.name.upper()}_OIDC_ISSUER": issuer.url,
        "STOPBOX_ATLANTIS_WEBHOOK_SECRET": "secret",
    }
    wiring = wire(Settings({**forge.face.settings(), **settings}))
    pool = worker_pool(wiring)
    pool.start()
    try:
        with serving(web_app(wiring)) as url:
            forge.webhooks.send_to(f"{url}/webhooks/{forge.name}")
            yield url
    finally:
        pool.stop()


def claims(forge, repo, commit, pull=None):
    repo_id = str(forge.repo(repo).ref.id)
    if forge.name == "github":
        ref, event = (f"refs/pull/{pull.number}/merge", "pull_request") if pull else ("refs/heads/main", "push")
        return {"repository_id": repo_id, "sha": commit, "ref": ref, "event_name": event}
    pipeline = forge.face.ci.start_pipeline(pull).id if pull else 999_999
    return {"project_id": repo_id, "sha": commit, "pipeline_id": str(pipeline)}


def test_from_a_blocked_plan_to_the_clean_up(sandbox, tmp_path, monkeypatch):  # noqa: F811
    def ci(*arguments):
        result = stopbox(*arguments, "--timeout", 30, env={"STOPBOX_URL": url, "STOPBOX_ID_TOKEN": token})
        return result.exit_code, result.stdout.partition(":")[0]

    monkeypatch.chdir(tmp_path)
    repo = sandbox.world.create_repo("acme/infra", files("before"))
    with start_issuer() as issuer, running_server(sandbox, issuer, tmp_path) as url:
        pull = repo.open_pull("migrate", files("after"))
        token = issuer.token(claims(sandbox, repo, pull.head, pull))
        head = ("--commit", pull.head, "--pull", pull.number)
        assert ci("upload", "plan", GOOD_PLAN, "--dir", "envs/staging", *head) == (0, "pass")
        assert ci("upload", "plan", BAD_PLAN, "--dir", "envs/prod", *head) == (1, "stop")
        assert ci("gate", *head) == (1, "closed")

        assert ci("upload", "plan", GOOD_PLAN, "--dir", "envs/prod", "--commit", "c" * 40) == (1, "incomplete")
        assert ci("upload", "plan", GOOD_PLAN, "--dir", "envs/prod", *head) == (0, "pass")
        assert ci("gate", *head) == (0, "open")

        applied = {
            "Repo": {"FullName": "acme/infra"},
            "Pull": {"Num": pull.number, "HeadCommit": pull.head},
            "Directory": "envs/staging",
            "Workspace": "default",
            "Success": True,
        }
        requests.post(f"{url}/webhooks/atlantis", json=applied, headers={"Authorization": "Bearer secret"}, timeout=30)
        merge = pull.merge()
        token = issuer.token(claims(sandbox, repo, merge))
        prod = ("--dir", "envs/prod", "--commit", merge)
        assert ci("upload", "plan", BAD_PLAN, *prod) == (1, "stop")
        assert ci("upload", "plan", GOOD_PLAN, *prod) == (0, "pass")
        assert len(repo.pulls) == 1

        assert ci("upload", "apply", "--outcome", "success", *prod) == (0, "pass")
        wait_until(lambda: len(repo.pulls) == 2)


def test_the_gate_of_an_atlantis_run_with_no_pull_request_goes_by_its_plan(sandbox, tmp_path, monkeypatch):  # noqa: F811
    def gate(number, plan):
        run = {"HEAD_COMMIT": merge, "REPO_REL_DIR": "envs/prod", "PULL_NUM": number, "SHOWFILE": str(plan)}
        result = stopbox("gate", "--timeout", 30, env={"STOPBOX_URL": url, "STOPBOX_ID_TOKEN": token, **run})
        return result.exit_code, result.stdout.partition(":")[0]

    monkeypatch.chdir(tmp_path)
    repo = sandbox.world.create_repo("acme/infra", files("before"))
    with start_issuer() as issuer, running_server(sandbox, issuer, tmp_path) as url:
        pull = repo.open_pull("migrate", files("after"))
        wait_until(pull.check)
        merge = pull.merge()
        token = issuer.token(claims(sandbox, repo, merge))
        wait_until(lambda: gate("-731904", BAD_PLAN) == (1, "stop"))
        assert gate("0", GOOD_PLAN) == (0, "pass")
