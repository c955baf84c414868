"""Two repositories go from 1.4.0 to 2.0.0 of their own module, from dev to prod, with real tools and no recipe."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.applying import Machine
from tests.support.ci_job import commit, git, stopbox

pytestmark = pytest.mark.stack

FILES = Path(__file__).parent / "in-house"
ENVIRONMENTS = ("dev", "stage", "prod")


@pytest.fixture(scope="module")
def modules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules") / "tf-modules.git"
    folder.mkdir()
    git(folder, "init", "--initial-branch", "main")
    for version in ("1.4.0", "2.0.0"):
        shutil.copytree(FILES / f"modules-{version}", folder, dirs_exist_ok=True)
        commit(folder, {})
        git(folder, "tag", f"v{version}")
    return folder


class Repository:
    def __init__(self, name, modules, home):
        self.folder, self.machine, self._cache = home / name, Machine(home), home / "cache"
        self.folder.mkdir()
        git(self.folder, "init", "--initial-branch", "main")
        files = {str(one.relative_to(FILES / name)): one for one in (FILES / name).rglob("*") if one.is_file()}
        remote = "https://git.acme.example/acme/tf-modules.git"
        texts = {path: one.read_text().replace(remote, modules.as_uri()) for path, one in files.items()}
        commit(self.folder, texts | {".gitignore": ".terra*\n*.tfstate*\nplan\n"})

    def migrated(self, path):
        """Bumps the file as Renovate would. A second run must find nothing to edit."""
        git(self.folder, "checkout", "-B", "bump")
        commit(self.folder, {path: (self.folder / path).read_text().replace("v1.4.0", "v2.0.0")})
        arguments = "migrate", self.folder, "--base", "main", "--write", "--json"
        first, second = (stopbox(*arguments, env={"XDG_CACHE_HOME": str(self._cache)}) for _ in range(2))
        assert (json.loads(second.stdout)["files"], second.exit_code) == ([], first.exit_code)
        commit(self.folder, {})
        git(self.folder, "checkout", "-B", "main")
        return first.exit_code, json.loads(first.stdout)

    def plan(self, directory, program, options=""):
        """What it would do beside moving, and each resource's values by its id."""
        script = f"{program} plan -out=plan {options} >&2 && {program} show -json plan"
        changes = self.machine.json(self.folder / directory, script)["resource_changes"]
        doing = [one["address"] for one in changes if one["change"]["actions"] != ["no-op"]]
        assert doing == []
        return {one["change"]["after"]["id"]: one["change"]["after"] for one in changes}


def test_a_root_that_three_workspaces_share(modules, tmp_path):
    repository = Repository("tfvars", modules, tmp_path)
    run, folder = repository.machine.run, repository.folder

    def plan(name):
        return repository.plan(".", f"TF_WORKSPACE={name} terraform", f"-var-file=env/{name}.tfvars")

    run(folder, "terraform init")
    for name in ENVIRONMENTS:
        run(folder, f"terraform workspace new {name}; terraform apply -auto-approve -var-file=env/{name}.tfvars")
    run(folder, "terraform workspace select default")
    at_first = {name: plan(name) for name in ENVIRONMENTS}
    assert [len(one) for one in at_first.values()] == [2, 2, 3]

    exit_code, result = repository.migrated("main.tf")
    assert (exit_code, [call["problems"] for call in result["calls"]]) == (1, [[]])
    assert ["`state mv`" in sentence for sentence in result["problems"]] == [True]
    commands = {one["workspace"]: one["commands"] for one in result["state_mv"]}
    run(folder, "terraform init")
    for done, name in enumerate(ENVIRONMENTS, 1):
        run(folder, commands[f".:{name}"])
        assert plan(name) == at_first[name]
        run(folder, f"TF_WORKSPACE={name} terraform apply plan")
        assert all(plan(one) == at_first[one] for one in ENVIRONMENTS[:done])
        for waiting in ENVIRONMENTS[done:]:
            state = repository.machine.json(folder, f"TF_WORKSPACE={waiting} terraform state pull")
            ids = {one["attributes"]["id"] for resource in state["resources"] for one in resource["instances"]}
            assert ids == at_first[waiting].keys()


def test_units_that_include_their_inputs(modules, tmp_path):
    repository = Repository("terragrunt", modules, tmp_path)
    machine, folder = repository.machine, repository.folder

    def plans():
        return {name: repository.plan(f"{name}/db", "terragrunt") for name in ENVIRONMENTS}

    def given_to_apps():
        return [machine.json(folder / name / "app", "terragrunt render --json")["inputs"] for name in ENVIRONMENTS]

    for name in ENVIRONMENTS:
        machine.run(folder / name / "db", "terragrunt apply -auto-approve")
    at_first, given = plans(), given_to_apps()
    assert all(one["db_id"] in at_first[name] for name, one in zip(ENVIRONMENTS, given, strict=True))

    for name in ENVIRONMENTS:
        exit_code, result = repository.migrated(f"{name}/db/terragrunt.hcl")
        assert exit_code == 0, result
        assert plans() == at_first
        machine.run(folder / name / "db", "terragrunt apply plan")
        assert given_to_apps() == given
