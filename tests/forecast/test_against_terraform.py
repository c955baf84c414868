"""Generated pairs of `terraform_data` modules: the forecast against the plan that Terraform really makes."""

import json
import os
import random
import subprocess
from dataclasses import dataclass, replace

import pytest

from bot.forecast.forecast import forecast
from bot.terraform.configuration import Configuration
from bot.terraform.tree import DiskTree
from bot.workspaces.workspace import Workspace
from tests.support.places import tool

pytestmark = pytest.mark.stack

REPETITIONS = [
    "",
    "",
    "count = var.on ? 1 : 0",
    "count = length(var.names)",
    "for_each = toset(var.names)",
    'for_each = { for name in var.names : upper(name) => name if name != "b" }',
]
VALUES = [
    "null",
    "null",
    '"a"',
    "1",
    '"1"',
    "var.size",
    "var.settings",
    "var.settings.mode",
    '"${var.size}-x"',
    "local.all",
]
INPUTS = {
    "on": ("bool", ["true", "true", "false"]),
    "size": ("number", ["1", '"1"', "2"]),
    "names": ("list(string)", ['["a"]', '["a", "b"]', '["b", "c", "a"]', "[]"]),
    "settings": ('object({ mode = optional(string, "%s") })', ["{}", '{ mode = "fast" }', '{ other = "x" }']),
}
LIFECYCLES = ["", "", "", "ignore_changes = [input]", "ignore_changes = all", "create_before_destroy = true"]


@dataclass(frozen=True)
class Data:
    name: str
    repetition: str
    input: str
    trigger: str
    lifecycle: str


def drawn(draw, at):
    """It may read the one before it. `{}` stands for that one's name."""
    reads = [f"try([for one in flatten([{{}}]) : one.{name}], null)" for name in ("id", "output", "input")]
    values = VALUES + reads * 2 * bool(at)
    lifecycles = LIFECYCLES + ["replace_triggered_by = [{}]"] * bool(at)
    return Data(f"r{at}", draw.choice(REPETITIONS), *draw.choices(values, k=2), draw.choice(lifecycles))


def module_text(resources, mode, more=""):
    text = "".join(
        f'variable "{name}" {{\n  type = {type.replace("%s", mode)}\n}}\n' for name, (type, _) in INPUTS.items()
    )
    text += 'locals {\n  all = join("-", concat(var.names, [var.size]))\n}\n'
    for earlier, one in zip([None, *resources], resources, strict=False):
        body = f"{one.repetition}\ninput = {one.input}\ntriggers_replace = {one.trigger}\n"
        body += f"lifecycle {{\n{one.lifecycle}\n}}\n"
        if earlier:
            name = f"terraform_data.{earlier.name}"
            body = body.replace("flatten([{}])", name if earlier.repetition else f"[{name}]")
            # Terraform fails if what triggers a replacement has no instance.
            body = body.replace("[{}]", "[]" if earlier.repetition else f"[{name}]")
        text += f'resource "terraform_data" "{one.name}" {{\n{body}}}\n'
    return text + more


def moved(source, target):
    return f"moved {{\n  from = {source}\n  to = {target}\n}}\n"


def pair(draw, label):
    """The files before and after, for one call."""
    old = [drawn(draw, at) for at in range(4)]
    new, blocks = [], ""
    for at, one in enumerate(old):
        field, edit = draw.choice(["repetition", "input", "trigger", "lifecycle"]), draw.random()
        new.append(replace(one, **{field: getattr(drawn(draw, at), field)}) if edit < 0.4 else one)
        if edit > 0.8:
            new[-1] = replace(one, name=f"s{at}")
            blocks += moved(f"terraform_data.r{at}", f"terraform_data.s{at}") * (edit > 0.85)
    if new[-1].name == old[-1].name and draw.random() < 0.3:
        blocks += (
            f"removed {{\n  from = terraform_data.{new.pop().name}\n  lifecycle {{\n    destroy = false\n  }}\n}}\n"
            * draw.randint(0, 1)
        )
    inputs = {name: draw.choice(choices) for name, (_, choices) in INPUTS.items()}
    changed = {name: draw.choice(INPUTS[name][1]) if draw.random() < 0.2 else one for name, one in inputs.items()}
    repetition = draw.choice(["", "", 'for_each = toset(["x", "y"])'])
    new_label, new_repetition, outer = draw.choice(
        [
            *[(label, repetition, "")] * 3,
            (f"{label}_new", repetition, moved(f"module.{label}", f"module.{label}_new")),
            (label, 'for_each = toset(["x"])', "" if repetition else moved(f"module.{label}", f'module.{label}["x"]')),
        ]
    )

    def call(name, own, given):
        arguments = "".join(f"{key} = {value}\n" for key, value in given.items())
        return f'module "{name}" {{\nsource = "./{label}"\n{own}\n{arguments}}}\n'

    return (
        {f"{label}.tf": call(label, repetition, inputs), f"{label}/main.tf": module_text(old, "slow")},
        {
            f"{label}.tf": call(new_label, new_repetition, changed) + outer,
            f"{label}/main.tf": module_text(new, draw.choice(["slow", "slow", "fast"]), blocks),
        },
    )


def terraform(folder, *arguments):
    command = [tool("terraform"), *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def planned_actions(before, after):
    for folder in (before, after):
        terraform(folder, "get")
    terraform(before, "apply", "-auto-approve", "-no-color", f"-state={after}/terraform.tfstate")
    terraform(after, "plan", "-refresh=false", "-no-color", "-out=plan")
    found = {}
    for change in json.loads(terraform(after, "show", "-json", "plan"))["resource_changes"]:
        action, *second = change["change"]["actions"]
        if action != "no-op" or "previous_address" in change:
            found[change["address"]] = "replace" if second else action.replace("no-op", "move")
    return found


@pytest.mark.parametrize("seed", os.environ.get("FORECAST_SEEDS", "1").split())
def test_no_sure_row_is_wrong_and_no_change_is_missed(tmp_path, seed):
    draw, folders = random.Random(seed), (tmp_path / "before", tmp_path / "after")
    for number in range(40):
        for folder, files in zip(folders, pair(draw, f"m{number}"), strict=True):
            for path, text in files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_text(text)
    found = forecast(*(Configuration(DiskTree(folder)) for folder in folders), Workspace("."), fetch=None)
    real = planned_actions(*folders)

    assert not found.unread
    assert [one for one in found.not_evaluated if not one.startswith("`ignore_changes` no longer")] == []
    assert set(real.values()) == {"create", "update", "replace", "delete", "move", "forget"}
    rows = {row.address: row for row in found.rows}
    assert {at: (row.action, real.get(at)) for at, row in rows.items() if row.sure and real.get(at) != row.action} == {}
    assert {at: action for at, action in real.items() if at not in rows} == {}
    assert [at for at, action in real.items() if action in ("replace", "delete") and not rows[at].is_loss] == []
    assert sum(row.sure for row in found.rows) > 0.9 * len(found.rows)
