"""Generated refactors of `terraform_data`: once they are fixed, real Terraform must plan nothing but moves."""

import json
import random
from dataclasses import dataclass, replace

import pytest

from tests.support.applying import Machine, write
from tests.support.ci_job import commit, git, stopbox
from tests.support.fixing import Fixed
from tests.support.small_modules import block, variable

pytestmark = pytest.mark.stack

CHOICES = {
    "resource": ["a", "b"],
    "follower": ["f", "g"],
    "label": ["m", "n"],
    "depth": [0, 1, 2],
    "repeats_the_call": [False, True],
    "repetition": ["apart", "count", "reversed", "for_each", "other keys"],
}
NEW_LABELS = {"resource": ["c"], "follower": ["h"], "label": ["o"]}


@dataclass(frozen=True)
class Layout:
    """One way to write some named things, each with a follower that is made of its id."""

    resource: str
    follower: str
    label: str
    depth: int
    repeats_the_call: bool
    repetition: str

    def repeated(self, names):
        """A suffix for the label, the meta-argument, the thing's name, and the index of its instance."""
        listed = json.dumps(names[::-1] if self.repetition == "reversed" else names)
        if self.repetition == "apart":
            return [(str(at or ""), "", json.dumps(name), "") for at, name in enumerate(names)]
        if self.repetition in ("count", "reversed"):
            return [("", f"count = {len(names)}", f"{listed}[count.index]", "[count.index]")]
        key = "name" if self.repetition == "for_each" else "upper(name)"
        return [("", f"for_each = {{ for name in {listed} : {key} => name }}", "each.value", "[each.key]")]

    def files(self, case, names):
        repeated, once = self.repeated(names), [("", "", "var.name", "")]
        by_call = self.repeats_the_call and self.depth
        text = ""
        for suffix, meta, name, index in once if by_call else repeated:
            own = f"{case}_{self.resource}{suffix}"
            text += block(f'resource "terraform_data" "{own}"', meta, f"triggers_replace = [{name}]")
            follows = f"triggers_replace = [terraform_data.{own}{index}.id]"
            text += block(f'resource "terraform_data" "{case}_{self.follower}{suffix}"', meta, follows)
        files = {}
        for level in range(self.depth):
            folder, is_top = f"{case}_{level}", level == self.depth - 1
            files[f"{folder}/main.tf"] = variable("name", "default = null") + text
            source = f'source = "{"." if is_top else ".."}/{folder}"'
            calls = repeated if by_call and is_top else [("", "", "null" if is_top else "var.name", "")]
            text = "".join(
                block(f'module "{case}_{self.label}{suffix}"', source, meta, f"name = {name}")
                for suffix, meta, name, _ in calls
            )
        return files | {f"{case}.tf": text}


def refactor(draw, layout, choices):
    changed = draw.sample(sorted(choices), draw.randint(1, 3))
    return replace(layout, **{name: draw.choice(choices[name]) for name in changed})


def written(layouts, names):
    return {path: text for case, one in layouts.items() for path, text in one.files(case, names[case]).items()}


@pytest.mark.parametrize("seed", [7, 8, 14])
def test_fixed_refactors_plan_only_moves(seed, tmp_path):
    """The second refactor meets the blocks of the first."""
    draw, machine, root = random.Random(seed), Machine(tmp_path), tmp_path / "root"
    names = {f"c{at}": [f"c{at}-{letter}" for letter in "xy"[: draw.randint(1, 2)]] for at in range(12)}
    layouts = {case: Layout(**{name: draw.choice(own) for name, own in CHOICES.items()}) for case in names}
    files = written(layouts, names)
    write(root, files)
    machine.run(root, "terraform init >/dev/null && terraform apply -auto-approve")
    for choices in (CHOICES, NEW_LABELS):
        layouts = {case: refactor(draw, one, choices) for case, one in layouts.items()}
        blocks = {path: text for path, text in files.items() if path.endswith("moved.tf")}
        fixed = Fixed(files, blocks | written(layouts, names), {})
        commands = fixed.fix.moves.commands
        assert [one for one in fixed.problems if "`state mv`" not in one] == []
        assert {row.split()[0] for row in fixed.rows} == {"move"}
        write(root, files := fixed.files)
        machine.run(root, "\n".join(["terraform get", *commands.values(), "terraform plan -out=plan"]))
        changes = machine.json(root, "terraform show -json plan")["resource_changes"]
        assert [one["address"] for one in changes if one["change"]["actions"] != ["no-op"]] == []
        assert len(changes) == 2 * sum(map(len, names.values()))
        assert any("previous_address" in one for one in changes)
        machine.run(root, "terraform apply plan")


def test_a_plan_supplies_the_keys_that_only_the_pipeline_knows(tmp_path):
    machine, module, root = Machine(tmp_path, TF_VAR_names='["a", "b"]'), tmp_path / "module", tmp_path / "root"
    for folder in (module, root):
        git(tmp_path, "init", "--initial-branch", "main", folder)
    calls = []
    for version, name in (("v1.0.0", "this"), ("v2.0.0", "main")):
        resource = block(f'resource "terraform_data" "{name}"', "triggers_replace = var.name")
        commit(module, {"main.tf": variable("name") + resource})
        git(module, "tag", version)
        source = f'source = "git::{module.as_uri()}?ref={version}"'
        call = block('module "m"', source, "for_each = var.names", "name = each.key")
        calls.append({"main.tf": variable("names", "type = set(string)") + call})
    commit(root, calls[0])
    machine.run(root, "terraform init && terraform apply -auto-approve")
    write(root, calls[1])
    machine.run(root, "terraform init && terraform plan > ../plan.txt")

    def migrate(*options):
        return stopbox("migrate", root, "--write", *options, env={"XDG_CACHE_HOME": str(tmp_path / "cache")})

    assert (migrate().exit_code, (root / "moved.tf").exists()) == (1, False)
    assert (migrate("--plan", tmp_path / "plan.txt").exit_code, migrate().exit_code) == (0, 0)
    assert "0 to add, 0 to change, 0 to destroy" in machine.run(root, "terraform plan")
