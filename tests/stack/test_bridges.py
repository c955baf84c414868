"""Bridges and overrides, worked out by real Terraform and Terragrunt. No provider is needed, and nothing is fetched."""

import json
import subprocess

import pytest

from tests.editing.test_units import bump, stack
from tests.stack.test_terragrunt_inputs import rendered
from tests.support.migrating import config, migrated, widget, widget_book
from tests.support.places import tool
from tests.support.small_modules import output, variable

pytestmark = pytest.mark.stack

INSIDE = "{in: a.*, edits: [rename: {x: y, in.x: in.y}, drop: [gone], set: {pin: 0}, invert: [flag], wrap: [one]]}"
CASES = [
    ("rename: {a.x: a.y}", "any", [({"x": 1, "z": [2]}, {"y": 1, "z": [2]}), ({}, {}), (None, None)]),
    ("rename: {a.x: a.y, a.y: a.x}", "map(string)", [({"x": "1", "y": "2"}, {"y": "1", "x": "2"})]),
    ("copy: {a.x: a.y}", "any", [({"x": 1}, {"x": 1, "y": 1}), ({"x": 1, "y": 2}, {"x": 1, "y": 2}), ({}, {})]),
    ("set: {a.in.x: 0}", "any", [({}, {"in": {"x": 0}}), ({"in": {"y": "1"}}, {"in": {"x": 0, "y": "1"}})]),
    (
        INSIDE,
        "list(any)",
        [
            ([{"x": 1, "in": {"x": "2"}, "gone": 3}], [{"y": 1, "in": {"y": "2"}, "pin": 0}]),
            ([None], [None]),
            ([{"flag": True, "one": "a", "pin": 5}], [{"flag": False, "one": ["a"], "pin": 5}]),
            ([{"flag": None, "one": None, "in": None}], [{"flag": None, "one": None, "in": None, "pin": 0}]),
            ([], []),
            (None, None),
        ],
    ),
    ("{in: a.*, edits: [set: {key: '{index}'}]}", "map(any)", [({"k": {"x": 1}}, {"k": {"x": 1, "key": "k"}})]),
    ("{to_map: [a], keys: ['n{index}']}", "list(string)", [(["p", "q"], {"n0": "p", "n1": "q"}), (None, None)]),
    ("to_list: [a]", "map(number)", [({"z": 1, "b": 2}, [2, 1]), (None, None)]),
    ("{replace: [a], from: OLD, to: NEW}", "string", [("OLD", "NEW"), ("other", "other"), (None, None)]),
    ("trim: {a.x: '-'}, append: {a.y: '!'}", "any", [({"x": "p-", "y": "q"}, {"x": "p", "y": "q!"})]),
]


def terraform(folder, *arguments):
    environment = {"HOME": str(folder), "CHECKPOINT_DISABLE": "1"}
    done = subprocess.run([tool("terraform"), *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_terraform_gives_each_bridge_the_value_that_the_recipe_asks_for(tmp_path):
    code, given, expected = [], {}, {}
    for edits, type, pairs in CASES:
        for before, after in pairs:
            declared = variable(name := f"v{len(given)}", f"type = {type}")
            outcome = migrated(declared + widget(f"a = var.{name}"), widget_book(f"inputs: [{edits}]"))
            assert outcome.problems == [], edits
            bridge = config(outcome.files).module(".").call("w").input("a").text
            code += [declared, output(name, f"jsonencode({bridge})")]
            given[name], expected[name] = before, after
    (tmp_path / "main.tf").write_text("".join(code))
    (tmp_path / "terraform.tfvars.json").write_text(json.dumps(given))
    terraform(tmp_path, "validate")
    terraform(tmp_path, "plan", "-input=false", "-out=plan")
    planned = json.loads(terraform(tmp_path, "show", "-json", "plan"))["planned_values"]["outputs"]
    assert {name: json.loads(one["value"]) for name, one in planned.items()} == expected


def test_terragrunt_gives_each_unit_its_values_all_the_way_from_dev_to_prod(tmp_path):
    def inputs(files):
        for path, text in files.items():
            (tmp_path / path).parent.mkdir(exist_ok=True)
            (tmp_path / path).write_text(text)
        return [rendered(tmp_path / one) for one in ("dev", "prod")]

    new = [{"name": name, "class": size, "encrypted": False} for name, size in (("dev", "s"), ("prod", "l"))]
    first = bump(stack(), "dev").files
    assert inputs(first) == [new[0] | {"db_name": "dev", "size": "s"}, {"db_name": "prod", "size": "l"}]
    assert inputs(bump(first, "prod").files) == new
