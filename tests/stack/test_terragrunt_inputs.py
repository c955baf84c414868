"""A unit's inputs, as Stopbox merges them, against those that real Terragrunt renders."""

import json
import subprocess

import pytest

from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.functions.function import exact
from bot.terraform.terragrunt_inputs import given_by_unit, input_names
from bot.terraform.tree import DiskTree
from tests.support.places import TOOLS, tool

pytestmark = pytest.mark.stack

INCLUDED = {
    "a.hcl": """locals { team = "a" }
inputs = { a = 1, text = "a", on = true, size = 1, list = ["a"], map = { a = 1, in = { a = 1, list = ["a"] } } }""",
    "b.hcl": """locals { where = path_relative_to_include() }
inputs = { b = local.where, text = "b", list = ["b"], map = { b = 2, in = { b = 2, list = ["b"] } } }""",
}
OWN = '{ text = "own", list = ["own", "a"], map = { a = 3, in = { list = ["own"] } } }'
BLANK = '{ text = "", on = false, size = 0, list = [], map = { a = 0, in = {} } }'
NULLS = "{ text = null, list = null, map = { a = null, in = null } }"
OTHER_TYPES = '{ list = "own", map = { in = "own" }, size = "own" }'
EXPOSED = "{ team = include.a.locals.team, list = [include.b.inputs.b], map = merge(include.a.inputs.map, { c = 1 }) }"
LAYOUTS = [
    *((OWN, (first, second)) for first in ("shallow", "deep") for second in ("shallow", "deep", "no_merge")),
    *((own, (how,)) for own in (BLANK, NULLS, OTHER_TYPES) for how in ("shallow", "deep")),
    ("{}", ("deep", "deep")),
    (EXPOSED, ("no_merge", "deep")),
]


def unit(own, strategies):
    includes = (
        f'include "{name}" {{\npath = find_in_parent_folders("{name}.hcl")\n'
        f'expose = true\nmerge_strategy = "{how}"\n}}\n'
        for name, how in zip("ab", strategies, strict=False)
    )
    return f'{"".join(includes)}terraform {{ source = "../module" }}\ninputs = {own}\n'


def rendered(folder):
    """`render` fetches nothing and runs no plan, and telemetry is off unless a variable asks for it."""
    environment = {"HOME": str(folder), "PATH": str(TOOLS / "bin"), "CHECKPOINT_DISABLE": "1"}
    command = [tool("terragrunt"), "render", "--json", "--non-interactive"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["inputs"]


def test_included_inputs_are_merged_as_terragrunt_merges_them(tmp_path):
    units = {f"unit{at}/terragrunt.hcl": unit(*layout) for at, layout in enumerate(LAYOUTS)}
    for path, text in (INCLUDED | units).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text + "\n")
    config = Configuration(DiskTree(tmp_path))
    for at, layout in enumerate(LAYOUTS):
        read = config.unit(f"unit{at}")
        ours = {name: exact(given_by_unit(read, name)) for name in input_names(read)}
        assert ours == rendered(tmp_path / f"unit{at}"), layout
