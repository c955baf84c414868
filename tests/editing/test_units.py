"""Terragrunt units that take inputs from other files, and that others depend on."""

import pytest

from bot.terraform.evaluator.plain import plain
from bot.terraform.terragrunt_inputs import given_by_unit, input_names
from bot.workspaces.workspace import Workspace
from tests.support.migrating import config, differences, fixed, migrated, widget_book

BOOK = widget_book("""
    inputs: [rename: {db_name: name, size: class, tuning.old: tuning.new}, set: {encrypted: false}]
    outputs: [{old: db_id, new: id}]
""")
COMMON = (
    'locals {\n  env = basename(get_terragrunt_dir())\n}\n\ninputs = {\n  db_name = local.env\n  size    = "s"\n}\n'
)


def unit(version, own="", *include):
    lines = "".join(f"  {line}\n" for line in ('path = "../common.hcl"', *include))
    source = f"git::https://git.example/acme/terraform-aws-widget.git?ref=v{version}"
    return f'include "common" {{\n{lines}}}\n\nterraform {{\n  source = "{source}"\n}}\n' + own


def bump(files, *directories):
    paths = [f"{one}/terragrunt.hcl" for one in directories]
    new = files | {path: files[path].replace("v1.0.0", "v2.3.0") for path in paths}
    outcome = fixed(files, new, BOOK)
    assert fixed(files, outcome.files, BOOK).result.files == {}
    assert migrated(outcome.files, BOOK, under=directories[0]).result.files == {}
    return outcome


def inputs(files, directory):
    found = config(files).unit(directory)
    return {name: plain(given_by_unit(found, name)) for name in input_names(found)}


def stack(common=COMMON, prod='inputs = {\n  size = "l"\n}\n', *include):
    units = {"dev/terragrunt.hcl": unit("1.0.0", "", *include), "prod/terragrunt.hcl": unit("1.0.0", prod, *include)}
    return {"common.hcl": common, **units}


def test_the_first_unit_overrides_what_it_includes_and_the_last_edits_the_shared_file():
    first = bump(start := stack(), "dev")
    assert (list(first.result.files), first.problems) == (["dev/terragrunt.hcl"], [])
    assert "name      = include.common.inputs.db_name" in first.files["dev/terragrunt.hcl"]
    assert "expose = true" in first.files["dev/terragrunt.hcl"]
    assert "`prod/terragrunt.hcl` also reads it" in first.result.calls[0].reasons[0]
    assert differences(start, first.files, BOOK, Workspace("dev")) == set()

    last = bump(first.files, "prod")
    assert last.problems == []
    assert last.files["common.hcl"] == COMMON.replace("db_name =", "name  =").replace("size    =", "class =")
    assert "include.common" not in last.files["dev/terragrunt.hcl"]
    assert "overrides in `dev/terragrunt.hcl` are taken out" in last.result.calls[0].reasons[-1]
    assert inputs(last.files, "dev") == {"name": "dev", "class": "s", "encrypted": False}
    assert inputs(last.files, "prod") == {"name": "prod", "class": "l", "encrypted": False}


def test_units_that_move_together_need_no_override():
    for files in (bump(stack(), "dev", "prod").files, migrated(stack(), BOOK).files):
        assert inputs(files, "dev") == {"name": "dev", "class": "s", "encrypted": False}
        assert inputs(files, "prod") == {"name": "prod", "class": "l", "encrypted": False}


def test_a_bumped_unit_is_translated_with_no_history_though_all_its_inputs_are_included():
    files = stack() | {"dev/terragrunt.hcl": unit("2.3.0")}
    assert inputs(migrated(files, BOOK, under="dev").files, "dev")["name"] == "dev"


def test_a_unit_that_moved_and_was_never_translated_keeps_the_shared_file_as_it_is():
    files = stack() | {"dev/terragrunt.hcl": unit("2.3.0")}
    assert list(bump(files, "prod").result.files) == ["prod/terragrunt.hcl"]


def test_a_key_inside_an_included_input_is_bridged_and_later_edited():
    first = bump(stack("inputs = {\n  tuning = { old = 1 }\n}\n", ""), "dev")
    assert [inputs(first.files, one)["tuning"] for one in ("dev", "prod")] == [{"new": 1}, {"old": 1}]
    last = bump(first.files, "prod")
    assert last.files["common.hcl"] == "inputs = {\n  tuning = { new = 1 }\n}\n"
    assert "tuning" not in last.files["dev/terragrunt.hcl"]


DEEP = 'merge_strategy = "deep"'


def test_a_deep_merged_input_is_edited_on_both_sides_or_left_to_a_person():
    files = stack("inputs = {\n  tuning = { old = 1 }\n}\n", "inputs = {\n  tuning = { b = 2 }\n}\n", DEEP)
    both = bump(files, "dev", "prod")
    assert (inputs(both.files, "prod")["tuning"], both.problems) == ({"new": 1, "b": 2}, [])
    for directory in ("dev", "prod"):
        alone = bump(files, directory)
        assert inputs(alone.files, directory)["tuning"] == inputs(files, directory)["tuning"]
        assert "`tuning` is deep-merged" in alone.problems[0]


def test_a_pin_inside_a_shared_deep_merged_input_leaves_the_unit_alone():
    files = stack("inputs = {\n  tuning = { a = [1] }\n}\n", "", DEEP)
    outcome = migrated(files, widget_book("inputs: [set: {tuning.b: 0}]"), under="dev")
    assert (outcome.result.files, "deep-merged" in outcome.problems[0]) == ({}, True)


def test_a_renamed_input_keeps_both_sides_of_its_deep_merge():
    files = stack('inputs = {\n  size = ["a"]\n}\n', 'inputs = {\n  size = ["b"]\n}\n', DEEP)
    for moving in (["prod"], ["dev", "prod"]):
        outcome = bump(files, *moving)
        assert (inputs(outcome.files, "prod")["class"], outcome.problems) == (["a", "b"], [])


@pytest.mark.parametrize("value", ["local.all", "merge(local.all, { b = 1 })", "merge({ b = 1 }, local.all)"])
def test_a_units_own_locals_are_edited(value):
    own = f'locals {{\n  all = {{ db_name = "a" }}\n}}\ninputs = {value}\n'
    outcome = bump({"common.hcl": "", "dev/terragrunt.hcl": unit("1.0.0", own)}, "dev")
    assert ('all = { name = "a" }' in outcome.files["dev/terragrunt.hcl"], outcome.problems) == (True, [])
    assert inputs(outcome.files, "dev").items() >= {"name": "a", "encrypted": False}.items()


def test_inputs_from_a_file_that_is_read_are_overridden():
    own = 'locals {\n  env = read_terragrunt_config("../env.hcl")\n}\ninputs = merge(local.env.locals, {})\n'
    files = {"common.hcl": "", "env.hcl": 'locals {\n  db_name = "a"\n}\n', "dev/terragrunt.hcl": unit("1.0.0", own)}
    assert "name      = local.env.locals.db_name" in bump(files, "dev").files["dev/terragrunt.hcl"]


def dependent(path, output):
    return (
        f'dependency "db" {{\n  config_path  = "{path}"\n  mock_outputs = {{ {output} = "mock" }}\n}}\n\n'
        f"inputs = {{\n  db_id = dependency.db.outputs.{output}\n}}\n"
    )


def test_only_the_units_that_depend_on_it_follow_a_renamed_output():
    files = stack() | {f"{one}-app/terragrunt.hcl": dependent(f"../{one}", "db_id") for one in ("dev", "prod")}
    outcome = bump(files, "dev")
    assert outcome.files["dev-app/terragrunt.hcl"] == dependent("../dev", "id")
    assert "prod-app/terragrunt.hcl" not in outcome.result.files


def test_a_shared_dependent_reads_either_name_until_the_last_unit_has_moved():
    path = '../${trimsuffix(basename(get_terragrunt_dir()), "-app")}'
    apps = {f"{one}-app/terragrunt.hcl": 'include {\n  path = "../app.hcl"\n}\n' for one in ("dev", "prod")}
    first = bump(stack() | apps | {"app.hcl": dependent(path, "db_id")}, "dev")
    assert "db_id = try(dependency.db.outputs.db_id, dependency.db.outputs.id)" in first.files["app.hcl"]
    assert bump(first.files, "prod").files["app.hcl"] == dependent(path, "id")


def test_outputs_that_are_passed_on_whole_need_a_person():
    app = 'dependency "db" {\n  config_path = "../dev"\n}\ninputs = dependency.db.outputs\n'
    assert "as a whole" in bump(stack() | {"app/terragrunt.hcl": app}, "dev").problems[0]
