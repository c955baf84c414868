"""The chart, as far as it can be checked with no cluster."""

import subprocess
from pathlib import Path

import pytest
import yaml

from bot.sandbox.server import start_sandbox
from tests.support.deployed import WatchedSettings, wired
from tests.support.places import ROOT, tool
from tests.support.processes import Stopbox

pytestmark = pytest.mark.stack

CHART = ROOT / "deploy/helm/stopbox"
EXAMPLES = ROOT / "deploy/helm/examples"
RECIPE = """\
version: 1
id: network-1-to-2
title: Network, from 1 to 2
old: {local: network-v1}
new: {local: network-v2}
"""


def helm(command, example, values):
    files = ["--values", EXAMPLES / f"{example}.yaml", "--values", "-"]
    arguments = [tool("helm"), *command, CHART, *files]
    return subprocess.run(arguments, input=yaml.safe_dump(values), capture_output=True, text=True)


def render(example, **values):
    """The objects, by `KIND/NAME`."""
    done = helm(["template", "stopbox"], example, values)
    assert done.returncode == 0, done.stderr
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in yaml.safe_load_all(done.stdout) if each}


def pod(objects, component="web"):
    return objects[f"Deployment/stopbox-{component}"]["spec"]["template"]


def container(objects, component="web"):
    return pod(objects, component)["spec"]["containers"][0]


def variables(objects):
    return {each["name"]: each["value"] for each in container(objects)["env"]}


def lay_out(objects, secret, root):
    """Fills the web pod's volumes under `root`, as a node would, and returns its variables with their paths there."""
    volumes = {volume["name"]: volume for volume in pod(objects)["spec"]["volumes"]}
    environment = variables(objects)
    for mount in container(objects)["volumeMounts"]:
        volume, path = volumes[mount["name"]], mount["mountPath"]
        files = {item["path"]: secret[item["key"]] for item in volume.get("secret", {}).get("items", ())}
        if "configMap" in volume:
            files = objects[f"ConfigMap/{volume['configMap']['name']}"]["data"]
        Path(f"{root}{path}").mkdir(parents=True)
        for name, text in files.items():
            Path(f"{root}{path}", name).write_text(text)
        for name, value in variables(objects).items():
            if value.removeprefix("sqlite:///").startswith(path):
                environment[name] = value.replace(path, f"{root}{path}")
    return environment


@pytest.fixture
def one_pod(tmp_path):
    """The objects, and the pod's variables for a sandbox GitHub."""
    with start_sandbox("github", auth="app") as sandbox:
        forge = sandbox.face.settings()
        secret = {
            "github-private-key.pem": forge.pop("STOPBOX_GITHUB_PRIVATE_KEY"),
            "github-webhook-secret": forge.pop("STOPBOX_GITHUB_WEBHOOK_SECRET"),
        }
        policy = {"repositories": [{"match": "acme/*", "policy": {"mode": "off", "stalled_after_days": 3}}]}
        settings = forge | {"STOPBOX_GITHUB_CLIENT_ID": "Iv1.abc"}
        keys = {"keys": {"STOPBOX_GITHUB_CLIENT_SECRET": "github-webhook-secret"}}
        objects = render("one-pod", settings=settings, existingSecret=keys, policy=policy, recipes={"a.yml": RECIPE})
        yield objects, lay_out(objects, secret, tmp_path)


@pytest.mark.parametrize("example", ["one-pod", "replicas"])
def test_the_examples_pass_lint(example):
    done = helm(["lint", "--strict"], example, {})
    assert done.returncode == 0, done.stdout


def test_the_pod_starts_and_answers_its_probes(one_pod, tmp_path):
    objects, environment = one_pod
    command, *arguments = container(objects)["args"]
    with Stopbox(command, environment, *arguments, "--host", "127.0.0.1") as server:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert server.get(container(objects)[probe]["httpGet"]["path"]).ok
        assert server.stop() == 0
    assert (tmp_path / "data/stopbox.db").exists()


def test_the_server_reads_every_variable_and_file_of_the_pod(one_pod):
    wiring, _ = wired(one_pod[1])
    assert one_pod[1].keys() <= wiring.settings.names_read
    assert wiring.services.recipes.get("network-1-to-2")
    assert wiring.services.policy.for_repo("acme/infra", None).mode == "off"


def test_the_server_reads_every_variable_for_vault(one_pod, vault, tmp_path):
    objects = render("replicas", vault={"url": vault.url, "namespace": "platform", "caConfigMap": "authority"})
    environment = lay_out(objects, {}, tmp_path / "replicas")
    [volume] = [each for each in pod(objects)["spec"]["volumes"] if each["name"] == "vault"]
    token, authority = volume["projected"]["sources"]
    for name in (token["serviceAccountToken"]["path"], authority["configMap"]["items"][0]["path"]):
        (tmp_path / "replicas/etc/stopbox/vault" / name).write_text("content")
    settings = WatchedSettings(environment)
    settings.vault().close()

    assert Path(environment["STOPBOX_VAULT_POD_TOKEN_FILE"]).exists()
    assert environment.keys() <= settings.names_read | wired(one_pod[1])[0].settings.names_read


def test_the_ingress_has_every_route_but_the_private_ones(one_pod):
    objects, environment = one_pod
    [rule] = objects["Ingress/stopbox"]["spec"]["rules"]
    paths = {each["path"]: each["pathType"] for each in rule["http"]["paths"]}
    prefixes = tuple(path for path, kind in paths.items() if kind == "Prefix")
    routes = {route.rule for route in wired(environment)[1].url_map.iter_rules()}
    assert {route for route in routes - paths.keys() if not route.startswith(prefixes)} == {"/metrics", "/readyz"}
    assert rule["host"] == "stopbox.example.com"


def test_no_secret_of_the_server_can_be_a_plain_setting(one_pod):
    names = wired(one_pod[1])[0].settings.names_read
    secrets = {name.removesuffix("_VAULT") for name in names if name.endswith("_VAULT")}
    assert "STOPBOX_GITLAB_TOKEN" in secrets
    for name in sorted(name for name in secrets if not name.endswith("_ID")):
        assert f"{name} is a secret" in helm(["template"], "replicas", {"settings": {name: "value"}}).stderr


def test_sqlite_gets_one_pod_at_a_time_and_a_volume_that_outlives_the_release():
    objects = render("one-pod")
    assert {name.partition("/")[0] for name in objects} >= {"PersistentVolumeClaim", "Service"}
    assert [name for name in objects if name.startswith(("Deployment", "PodDisruption"))] == ["Deployment/stopbox-web"]
    assert objects["Deployment/stopbox-web"]["spec"]["strategy"] == {"type": "Recreate"}
    assert objects["PersistentVolumeClaim/stopbox"]["metadata"]["annotations"] == {"helm.sh/resource-policy": "keep"}
    assert "--no-worker" not in container(objects)["args"]
    assert variables(objects)["STOPBOX_GITHUB_APP_ID"] == "1234567"


def test_replicas_split_the_work_and_are_all_scraped():
    objects = render("replicas", stopSeconds=60)
    assert container(objects)["args"] == ["serve", "--host=0.0.0.0", "--port=8080", "--no-worker"]
    assert container(objects, "worker")["args"] == ["worker", "--host=0.0.0.0", "--port=8080"]
    assert "PersistentVolumeClaim/stopbox" not in objects

    def selected_by(selector):
        return [
            each for each in ("web", "worker") if selector.items() <= pod(objects, each)["metadata"]["labels"].items()
        ]

    assert selected_by(objects["Service/stopbox"]["spec"]["selector"]) == ["web"]
    assert selected_by(objects["PodMonitor/stopbox"]["spec"]["selector"]["matchLabels"]) == ["web", "worker"]
    for each in ("web", "worker"):
        assert selected_by(objects[f"PodDisruptionBudget/stopbox-{each}"]["spec"]["selector"]["matchLabels"]) == [each]
        assert pod(objects, each)["spec"]["terminationGracePeriodSeconds"] >= 60 + 15
        assert pod(objects, each)["spec"]["securityContext"]["runAsNonRoot"]
        assert container(objects, each)["securityContext"]["readOnlyRootFilesystem"]


def test_a_change_of_policy_or_recipes_reaches_the_running_pods():
    one, other = (
        render("replicas", policy={"repositories": [{"match": name}]}, recipes={f"{name}.yml": RECIPE}) for name in "ab"
    )
    assert pod(one) == pod(other)
    assert not any("subPath" in mount for mount in container(one)["volumeMounts"])  # Such a mount is never updated.


@pytest.mark.parametrize(
    ("example", "values", "words"),
    [
        ("one-pod", {"web": {"replicas": 2}}, "SQLite serves one pod"),
        ("one-pod", {"worker": {"replicas": 1}}, "SQLite serves one pod"),
        ("one-pod", {"database": "postgresql"}, "PostgreSQL needs STOPBOX_DATABASE_URL"),
        ("one-pod", {"existingSecret": {"keys": {"STOPBOX_DATABASE_URL": "url"}}}, "set database to postgresql"),
        ("replicas", {"extraEnv": [{"name": "STOPBOX_DATABASE_URL", "value": "sqlite:///a.db"}]}, "is set twice"),
        ("one-pod", {"image": {"repository": ""}}, "Set image.repository"),
        ("one-pod", {"existingSecret": {"name": ""}}, "needs existingSecret.name"),
        ("one-pod", {"settings": {"STOPBOX_STOP_SECONDS": 90}}, "is set twice"),
        ("one-pod", {"existingSecret": {"keys": {"STOPBOX_GITHUB_APP_ID": "id"}}}, "is set twice"),
        ("one-pod", {"existingSecret": {"keys": {"STOPBOX_GITLAB_TOKEN": "token"}}}, "GitLab needs"),
        ("replicas", {"settings": {"STOPBOX_GITHUB_APP_ID": 1}}, "GitHub needs"),
        ("one-pod", {"settings": None}, "Configure a forge"),
        ("replicas", {"vault": {"role": ""}}, "both vault.url and vault.role"),
        ("one-pod", {"publicUrl": "http://stopbox.example.com"}, "The ingress needs a publicUrl"),
        ("one-pod", {"web": {"replica": 2}}, "'replica' not allowed"),
        ("one-pod", {"recipes": {"recipe.txt": ""}}, "recipe.txt"),
        ("replicas", {"vault": {"secrets": {"STOPBOX_NOTIFY_URL": "no-field"}}}, "STOPBOX_NOTIFY_URL"),
    ],
)
def test_unsafe_or_wrong_values_are_refused(example, values, words):
    done = helm(["template"], example, values)
    assert done.returncode == 1
    assert words in done.stderr
