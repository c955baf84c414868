"""A module's release, from an unreleased branch to the last clean-up of thirty callers with three environments."""

import json
import re
from collections import Counter

import pytest

from tests.support.applying import Machine, write
from tests.support.campaigning import run, stages
from tests.support.guide import post_apply, post_plan
from tests.support.installation import installed_for_the_demo
from tests.support.organisation import Organisation
from tests.support.small_modules import block, data, variable

CALLERS = 30
ENVIRONMENTS = ("dev/app", "stage/app", "prod/app")
SETTINGS = {
    ".stopbox.yml": "promote: [dev/*, stage/*, prod/*]\n",
    "atlantis.yaml": json.dumps({"version": 3, "projects": [{"dir": one} for one in ENVIRONMENTS]}),
}
ZONES = variable("zones", "type = list(string)")
ARCHIVE = variable("archive", "default = false") + data("count = var.archive ? 1 : 0", name="archive")
RELEASED = (
    variable("name")
    + ZONES
    + data("triggers_replace = var.name", name="store")
    + data("count = length(var.zones)", "triggers_replace = var.zones[count.index]", name="replica")
)
# The module can move `store` itself. Only a caller knows the keys of its replicas.
DRAFT = (
    variable("title")
    + ZONES
    + data("triggers_replace = var.title")
    + data("for_each = toset(var.zones)", "triggers_replace = each.key", name="replica")
)


def files_of(folder):
    return {path.name: path.read_text() for path in folder.glob("*.tf")}


class OneState:
    """Real Terraform on one caller's code. The other workspaces have the same addresses, and post its output too."""

    def __init__(self, home):
        self._machine, self._folder = Machine(home), home / "state"

    def run(self, command, root, module):
        (self._folder / "moved.tf").unlink(missing_ok=True)
        write(self._folder, {name: re.sub(r'"git::.*"', '"./queue"', text) for name, text in root.items()})
        write(self._folder / "queue", module)
        return self._machine.run(self._folder, f"terraform init >&2; terraform {command}")


def root_of(repo, revision, directory):
    own = ((path, text) for path, text in repo.files(revision).items() if path.startswith(directory))
    return {path.removeprefix(f"{directory}/"): text.decode() for path, text in own}


def open_pulls(repos, prefix):
    found = [pull for repo in repos for pull in repo.pulls.values() if pull.state == "open"]
    return [pull for pull in found if pull.head_branch.startswith(prefix)]


def merge_when_green(stopbox, pulls, directory, plan):
    assert {stopbox.check(pull) for pull in pulls} == {"pending"}
    for pull in pulls:
        assert {(new or old).rpartition("/")[0] for old, new in pull.changes()} == {directory}
        post_plan(pull, directory, text=plan)
    assert {stopbox.check(pull) for pull in pulls} == {"success"}
    for pull in pulls:
        pull.merge()
    stopbox.settle()


def outcomes(acme, to):
    return Counter(one["outcome"] for result in acme.results(to=to).values() for one in result["callers"])


@pytest.mark.stack
@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_a_release_reaches_every_caller_in_order_and_leaves_no_block(forge, tmp_path):
    with installed_for_the_demo(forge, tmp_path) as stopbox:
        old = {"main.tf": RELEASED + ARCHIVE}
        acme, repos = Organisation(stopbox, old), []
        for at in range(CALLERS):
            archives = ["archive = true"] * (at % 10 == 9)
            main = block("locals", 'zones = ["a", "b"]') + acme.call(
                "v1.0.0", f'name = "q{at}"', "zones = local.zones", *archives
            )
            files = {f"{directory}/main.tf": main for directory in ENVIRONMENTS}
            repos.append(acme.create(f"acme/service-{at:02}", files | SETTINGS))
        state = OneState(tmp_path)
        state.run("apply -auto-approve -no-color", root_of(repos[0], "main", ENVIRONMENTS[0]), old)

        # Before the release: what breaks, and who would be hurt.
        write(tmp_path / "old", old)
        write(tmp_path / "new", {"main.tf": DRAFT})
        breaking = run(stopbox, "breaking", str(tmp_path / "old"), str(tmp_path / "new"), "--write")
        assert (breaking.exit_code, "major release" in breaking.stdout) == (1, True)
        new = files_of(tmp_path / "new")
        assert "from = terraform_data.store" in new["moved.tf"]
        acme.module.push("next", new)
        assert outcomes(acme, "next") == {"migrated by Stopbox": 81, "would lose something": 9}
        new["main.tf"] += ARCHIVE
        acme.module.push("next", new)
        assert outcomes(acme, "next") == {"migrated by Stopbox": 90}
        assert json.loads(run(stopbox, "status", "--json").stdout)["recipes"] == []

        acme.release(new)
        assert Counter(acme.states("--open").values()) == {"opened": CALLERS}
        stopbox.settle()
        migrated = root_of(repos[0], open_pulls(repos[:1], "stopbox/migrate")[0].head, ENVIRONMENTS[0])
        moves = state.run("plan", migrated, new)
        assert "Plan: 0 to add, 0 to change, 0 to destroy." in moves
        assert moves.count("has moved to") == 3
        applied = state.run("apply -auto-approve -no-color", migrated, new)
        cleaned = state.run("plan", {"main.tf": migrated["main.tf"]}, new)

        for done, directory in enumerate(ENVIRONMENTS):
            pulls = open_pulls(repos, "stopbox/migrate")
            counts = {"not started": 2 - done, "open": 1, "cleaned up": done}
            assert stages(stopbox) == {stage: count * CALLERS for stage, count in counts.items() if count}
            merge_when_green(stopbox, pulls, directory, moves)
            assert open_pulls(repos, "stopbox/") == []
            for pull in pulls:
                post_apply(pull, directory, text=applied)
            stopbox.settle()
            merge_when_green(stopbox, open_pulls(repos, "stopbox/cleanup"), directory, cleaned)

        assert stages(stopbox) == {"cleaned up": 3 * CALLERS}
        assert json.loads(run(stopbox, "status", "--json").stdout)["needs_someone"] == []
        assert {(len(repo.pulls), len(open_pulls([repo], ""))) for repo in repos} == {(6, 0)}
        assert all(root_of(repos[0], "main", one) == {"main.tf": migrated["main.tf"]} for one in ENVIRONMENTS)
        assert not any("moved" in path for repo in repos for path in repo.files())
        assert "moved.tf" in acme.module.files()
