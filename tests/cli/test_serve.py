"""Real processes, against the sandbox forges."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import requests
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bot.sandbox.server import start_sandbox
from tests.support.processes import Stopbox, environment_with
from tests.support.servers import free_port, wait_until
from tests.support.vault import approle_settings, import_transit_key

pytestmark = pytest.mark.stack


@pytest.fixture
def github():
    with start_sandbox("github") as sandbox:
        yield sandbox


@pytest.fixture
def sqlite(tmp_path):
    return {"STOPBOX_DATABASE_URL": f"sqlite:///{tmp_path}/stopbox.db"}


@pytest.fixture
def forge_down(sqlite):
    return {
        **sqlite,
        "STOPBOX_GITLAB_URL": f"http://127.0.0.1:{free_port()}",
        "STOPBOX_GITLAB_TOKEN": "token",
        "STOPBOX_GITLAB_WEBHOOK_SECRET": "hook",
    }


def open_pull(sandbox, server, path="team/docs"):
    repo = sandbox.world.create_repo(path, {"README.md": b"old"})
    sandbox.webhooks.send_to(f"{server.url}/webhooks/{sandbox.name}")
    return repo.open_pull("words", {"README.md": b"new"})


def turns_green(pull):
    return wait_until(pull.check).state == "success"


def post(server, body=b"{}", secret="hook"):
    headers = {"X-Gitlab-Token": secret, "X-Gitlab-Event": "Wiki Page Hook"}
    return requests.post(f"{server.url}/webhooks/gitlab", data=body, headers=headers, timeout=30).status_code


def refusal(settings, *arguments):
    command = [sys.executable, "-m", "bot", "serve", *arguments]
    result = subprocess.run(command, env=environment_with(settings), capture_output=True, text=True, timeout=90)
    assert result.returncode == 2
    return result.stderr


def test_one_server_checks_pull_requests_on_both_forges(github, database_url):
    with start_sandbox("gitlab") as gitlab:
        settings = {**github.face.settings(), **gitlab.face.settings(), "STOPBOX_DATABASE_URL": database_url}
        with Stopbox("serve", settings) as server:
            assert all(turns_green(open_pull(sandbox, server)) for sandbox in (github, gitlab))
            assert server.stop() == 0
            assert server.logged("worker stopped")


def test_it_starts_with_the_forge_down_and_refuses_bad_input(forge_down):
    with Stopbox("serve", forge_down) as server:
        megabyte = bytes(1024 * 1024)
        assert server.get("/readyz").ok
        assert (post(server), post(server, b"not JSON"), post(server, secret="wrong")) == (202, 202, 401)
        assert (post(server, megabyte * 26), post(server, iter([megabyte] * 26))) == (413, 413)
        assert "Cannot listen" in refusal(forge_down, "--port", str(server.port))


def test_an_acknowledged_event_outlives_kill_9_and_ctrl_c_stops_cleanly(github, sqlite):
    settings = {**github.face.settings(), **sqlite, "STOPBOX_LEASE_SECONDS": "2", "STOPBOX_DISCOVERY_SECONDS": "0"}
    with Stopbox("serve", settings) as server:
        github.traffic.fail("hang", on="/pulls/")
        pull = open_pull(github, server)
        wait_until(lambda: any("/pulls/" in call.request.path for call in github.traffic.calls))
        server.kill()
        server.start()
        assert turns_green(pull)

        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(60) == 0
        assert server.logged("worker stopped")


def test_metrics_add_up_over_processes_and_outlive_them(forge_down):
    with Stopbox("serve", {**forge_down, "STOPBOX_WEB_PROCESSES": "3"}, "--no-worker") as server:
        with ThreadPoolExecutor(8) as senders:
            assert set(senders.map(lambda _: post(server), range(60))) == {202}
        assert [server.metric("stopbox_webhooks_total") for _ in range(6)] == [60] * 6

        os.kill(server.process.pid, signal.SIGHUP)  # gunicorn replaces every process.
        assert post(server) == 202
        assert server.metric("stopbox_webhooks_total") == 61


def test_a_job_in_hand_at_sigterm_passes_to_another_worker(github, database_url):
    settings = {
        **github.face.settings(),
        "STOPBOX_DATABASE_URL": database_url,
        "STOPBOX_STOP_SECONDS": "0.2",
        "STOPBOX_LEASE_SECONDS": "3600",
        "STOPBOX_DISCOVERY_SECONDS": "0",
    }
    with ExitStack() as running:
        server = running.enter_context(Stopbox("serve", settings, "--no-worker"))
        first = running.enter_context(Stopbox("worker", settings))
        github.traffic.fail("hang", on="/pulls/")
        pull = open_pull(github, server)
        wait_until(lambda: any("/pulls/" in call.request.path for call in github.traffic.calls))

        assert first.stop() == 0
        assert first.logged("job handed back")
        second = running.enter_context(Stopbox("worker", settings))
        assert turns_green(pull)
        assert wait_until(lambda: second.metric("stopbox_job_runs_total", kind="pull", outcome="done"))


def test_a_server_with_every_secret_in_vault_goes_through_a_rotation_and_a_seal(github, vault, postgres):
    import_transit_key(vault, load_pem_private_key(github.face.app.private_key.encode(), None))
    old, new = github.webhooks.secret, "the-new-webhook-secret"
    stored = {"app_id": github.face.app.id, "database_url": postgres.new_database()}
    vault.put("stopbox", webhook_secret=old, **stored)
    settings = {
        **approle_settings(vault, token_ttl="2s", token_max_ttl="4s"),
        "STOPBOX_DATABASE_URL_VAULT": "secret/stopbox#database_url",
        "STOPBOX_GITHUB_URL": github.face.api_url,
        "STOPBOX_GITHUB_APP_ID_VAULT": "secret/stopbox#app_id",
        "STOPBOX_GITHUB_TRANSIT_KEY": "transit/stopbox",
        "STOPBOX_GITHUB_WEBHOOK_SECRET_VAULT": "secret/stopbox#webhook_secret",
        "STOPBOX_SECRET_REFRESH_SECONDS": "0.2",
        "STOPBOX_DISCOVERY_SECONDS": "0",
    }
    with Stopbox("serve", settings) as server:
        vault.seal()
        during_seal = open_pull(github, server, "team/sealed")
        assert "sealed" in wait_until(lambda: server.logged("job failed"))[0]["error"]["reason"]
        assert "secret/stopbox#database_url" in refusal(settings, "--port", "0")
        vault.unseal()
        assert turns_green(during_seal)

        vault.put("stopbox", webhook_secret=new, **stored)
        wait_until(lambda: server.logged("secret rotated"))
        assert turns_green(open_pull(github, server, "team/old-secret"))
        github.webhooks.secret = new
        assert turns_green(open_pull(github, server, "team/new-secret"))

        assert {delivery.status for delivery in github.webhooks.sent} == {202}
        assert not any(secret in server.output() for secret in (old, new, settings["STOPBOX_VAULT_SECRET_ID"], "hvs."))
