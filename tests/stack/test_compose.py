"""Compose's file, and its services' own commands outside containers, with real Vault and PostgreSQL."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from bot.sandbox.server import start_sandbox
from tests.support.deployed import wired
from tests.support.places import ROOT, TOOLS, tool
from tests.support.processes import Stopbox
from tests.support.servers import _Server, wait_until

pytestmark = pytest.mark.stack


class SealedVault(_Server):
    """A server as Compose configures it, but on loopback and in a folder of its own."""

    def __init__(self, service):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        settings = json.loads(service["environment"]["VAULT_LOCAL_CONFIG"])
        settings["listener"]["tcp"]["address"] = f"127.0.0.1:{self.port}"
        settings["storage"]["file"]["path"] = str(self.folder / "file")
        (self.folder / "local.json").write_text(json.dumps(settings))
        self.process_options = {"env": {"HOME": str(self.folder)}}

    def command(self):
        return [tool("vault"), "server", "-config=local.json"]


@pytest.fixture
def folder(tmp_path):
    """The Compose folder after the steps in docs/operations.md."""
    folder = tmp_path / "deploy/compose"
    shutil.copytree(ROOT / "deploy/compose", folder, ignore=shutil.ignore_patterns("secrets", "stopbox.env"))
    shutil.copy(folder / "stopbox.env.example", folder / "stopbox.env")
    (folder / "secrets").mkdir()
    return folder


@pytest.fixture
def services(folder):
    text = subprocess.check_output([tool("docker-compose"), "config", "--format", "json"], cwd=folder)
    return json.loads(text)["services"]


def mounts(service, folder):
    """Where each of the service's volumes is outside a container."""
    return {
        volume["target"]: volume["source"] if volume["type"] == "bind" else str(folder / volume["source"])
        for volume in service["volumes"]
    }


def outside(service, folder):
    environment = service["environment"]
    for target, source in mounts(service, folder).items():
        environment = {name: value.replace(target, source) for name, value in environment.items()}
    return environment


@contextmanager
def keeper(service, folder, **variables):
    work = folder.parent / "keeper"
    work.mkdir(exist_ok=True)
    for target, source in mounts(service, folder).items():
        link = work / target.removeprefix(f"{service['working_dir']}/")
        if link.parent == work and not link.exists():
            (folder / source).mkdir(exist_ok=True)
            link.symlink_to(source)
    assert variables.keys() == service["environment"].keys()
    options = {"cwd": work, "env": {**variables, "HOME": str(work), "PATH": f"{TOOLS / 'bin'}:{os.defpath}"}}
    (work / "ready").unlink(missing_ok=True)
    shell, script = service["entrypoint"]
    process = subprocess.Popen([shell, mounts(service, folder)[script]], start_new_session=True, **options)

    def is_healthy():
        assert process.poll() is None
        return subprocess.run(service["healthcheck"]["test"][1], shell=True, **options).returncode == 0

    try:
        wait_until(is_healthy, 120)
        yield is_healthy
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_only_stopbox_is_reachable_and_only_the_keeper_has_vaults_keys(services):
    ports = [(name, port["host_ip"]) for name, each in services.items() for port in each.get("ports", ())]
    assert ports == [("stopbox", "127.0.0.1")]
    holders = [name for name, each in services.items() if "vault-keys" in [one["source"] for one in each["volumes"]]]
    assert holders == ["vault-keeper"]


def test_every_service_that_runs_vault_may_lock_memory(services):
    users = [each for each in services.values() if each.get("image", "").startswith("hashicorp/vault:")]
    assert [each.get("cap_add") for each in users] == [["IPC_LOCK"]] * 2


def test_the_keeper_says_why_it_cannot_run_vault(tmp_path):
    (tmp_path / "vault").touch()
    script = ROOT / "deploy/compose/vault-keeper.sh"
    options = {"cwd": tmp_path, "env": {"PATH": f"{tmp_path}:{os.defpath}"}, "stderr": subprocess.PIPE}
    with subprocess.Popen(["timeout", "1", "sh", script], **options) as process:
        assert b"vault: Permission denied" in process.stderr.read()


def test_the_services_start_from_nothing_and_again_after_a_restart(services, folder, postgres):
    address = postgres.new_database().partition("@")[2]
    with start_sandbox("github", auth="app") as sandbox, SealedVault(services["vault"]) as vault:
        forge = sandbox.face.settings()
        (folder / "secrets/github-private-key.pem").write_text(forge.pop("STOPBOX_GITHUB_PRIVATE_KEY"))
        (folder / "secrets/github-webhook-secret").write_text(forge.pop("STOPBOX_GITHUB_WEBHOOK_SECRET"))
        environment = outside(services["stopbox"], folder) | forge | {"STOPBOX_VAULT_URL": vault.url}
        variables = {"VAULT_ADDR": vault.url, "DATABASE_ADDRESS": address}

        with keeper(services["vault-keeper"], folder, **variables) as is_healthy:
            vault.stop()
            vault.start()
            wait_until(is_healthy)
            with Stopbox("serve", environment) as server:
                sandbox.webhooks.send_to(f"{server.url}/webhooks/github")
                pull = sandbox.world.create_repo("acme/infra", {"README.md": "a"}).open_pull("a", {"README.md": "b"})
                assert wait_until(pull.check).state == "success"

        token = (folder / "vault-keys/init.txt").read_text().partition("Root Token: ")[2].split()[0]
        rotate = [tool("vault"), "kv", "patch", "secret/stopbox", "github-webhook-secret=rotated"]
        subprocess.run(rotate, env={"VAULT_ADDR": vault.url, "VAULT_TOKEN": token, "HOME": folder}, check=True)
        with keeper(services["vault-keeper"], folder, **variables):
            settings = wired(environment)[0].settings

    assert environment.keys() <= settings.names_read
    assert settings.secret("GITHUB_WEBHOOK_SECRET")() == "rotated"
    password = Path(outside(services["postgres"], folder)["POSTGRES_PASSWORD_FILE"]).read_text()
    assert settings.secret("DATABASE_URL")() == f"postgresql://stopbox:{password}@{address}"
