import pytest

from bot.terraform.evaluator.plain import UNKNOWN, plain
from bot.terraform.terragrunt_inputs import given_by_unit
from bot.workspaces.instances import instances, label_paths
from bot.workspaces.workspace import Workspace
from tests.support.code import configuration, module_block

LIVE = {
    "root.hcl": 'inputs = { team = "core", size = 1, path = path_relative_to_include() }',
    "common/net.hcl": """
locals {
  env  = read_terragrunt_config(find_in_parent_folders("env.hcl"))
  base = "tfr:///acme/net/aws"
  name = "included"
}
terraform { source = "${local.base}?version=${local.env.locals.version}" }
inputs = { from_common = local.name }
""",
    "prod/env.hcl": 'locals { version = "1.2.3" }',
    "prod/net/terragrunt.hcl": """
include "root" { path = find_in_parent_folders("root.hcl") }
include "net" {
  path   = "${dirname(find_in_parent_folders("root.hcl"))}/common/net.hcl"
  expose = true
}
locals { name = "own" }
inputs = merge({ size = 2 }, { own = local.name, base = include.net.locals.base, vpc = dependency.vpc.outputs.id })
""",
}


def test_a_unit_gets_its_source_and_inputs_through_its_includes():
    config = configuration(LIVE)
    unit = config.module("prod/net").unit
    assert (unit.label, unit.source.name, unit.pinned, unit.doubts) == ("", "net", "1.2.3", ())
    assert unit.meta_written_in == {"source": "common/net.hcl"}
    (instance,) = instances(config, Workspace("prod/net"), unit)
    assert instance.modules == ()
    assert {name: instance.value(each.value) for name, each in unit.inputs.items()} == {
        "team": "core",
        "size": 2,
        "path": "prod/net",
        "from_common": "included",
        "own": "own",
        "base": "tfr:///acme/net/aws",
        "vpc": UNKNOWN,
    }


@pytest.mark.parametrize("path", ["root.hcl", "common/net.hcl", "prod/env.hcl"])
def test_a_change_to_a_file_that_it_reads_reaches_the_unit(path):
    config = configuration(LIVE | {"other/terragrunt.hcl": ""})
    assert config.directories_reading(frozenset({path})) & set(config.directories) == {"prod/net"}


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        ('include { path = get_env("ROOT") }', "cannot find the file that terragrunt.hcl:1 includes"),
        ('terraform { source = run_cmd("x") }', "`source` at terragrunt.hcl:1"),
        ('terraform { source = "../x" }\ninputs = yamldecode(file("x"))', "`inputs` at terragrunt.hcl:2 are computed"),
        (
            'locals { a = read_terragrunt_config("terragrunt.hcl") }\nterraform { source = local.a.locals.a.locals.b }',
            "`source` at terragrunt.hcl:2",
        ),
    ],
)
def test_a_unit_says_what_cannot_be_followed(code, doubt):
    (said,) = configuration({"terragrunt.hcl": code}).module(".").unit.doubts
    assert doubt in said


def test_an_included_parent_is_not_a_unit_itself():
    parent = 'terraform { source = "${get_parent_terragrunt_dir()}/modules//${path_relative_to_include()}" }'
    config = configuration(
        {"terragrunt.hcl": parent, "net/terragrunt.hcl": "include { path = find_in_parent_folders() }"}
    )
    assert config.module(".").calls == ()
    assert config.module("net").unit.local_directory == "modules/net"


@pytest.mark.parametrize(("strategy", "tags"), [("shallow", {"b": 2}), ("deep", UNKNOWN)])
def test_a_deep_merge_is_not_mistaken_for_a_shallow_one(strategy, tags):
    include = f'include {{\n  path = "../root.hcl"\n  merge_strategy = "{strategy}"\n}}\n'
    files = {
        "root.hcl": 'terraform { source = "tfr:///a/b/c" }\ninputs = { tags = { a = 1 } }',
        "u/terragrunt.hcl": include + "inputs = { tags = { b = 2 } }",
    }
    config = configuration(files)
    unit = config.module("u").unit
    assert instances(config, Workspace("u"), unit)[0].value(unit.input("tags")) == tags


@pytest.mark.parametrize(("code", "source"), [("u", ""), ("u/wrapper", 'terraform { source = "wrapper" }')])
def test_a_units_inputs_reach_the_local_code_that_it_runs(code, source):
    files = {
        f"{code}/main.tf": 'variable "size" { default = 1 }\n' + module_block("net", "acme/net/aws", "size = var.size"),
        "u/terragrunt.hcl": f"{source}\ninputs = {{ size = 3 }}",
    }
    config = configuration(files)
    call = config.module(code).call("net")
    assert label_paths(config, "u", call) == (("net",),)
    assert instances(config, Workspace("u"), call)[0].value(call.input("size")) == 3


def given(own, included="{}", strategy="shallow", path="../root.hcl", more=""):
    files = {
        "root.hcl": f"inputs = {included}",
        "u/data.yaml": "x: 7",
        "u/terragrunt.hcl": f'include {{\npath = "{path}"\nmerge_strategy = "{strategy}"\n}}\ninputs = {own}\n{more}',
    }
    return given_by_unit(configuration(files).unit("u"), "x")


@pytest.mark.parametrize(
    ("own", "included", "strategy", "expected"),
    [
        ("{ x = { a = [2], b = 2 } }", "{ x = { a = [1], b = 1, c = 1 } }", "deep", {"a": [1, 2], "b": 2, "c": 1}),
        ("{ x = { a = [2] } }", "{ x = { a = [1], c = 1 } }", "shallow", {"a": [2]}),
        ("{ x = { a = 2 } }", 'jsondecode(get_env("A"))', "deep", UNKNOWN),
        ("{ x = 2 }", 'jsondecode(get_env("A"))', "deep", 2),
        ('yamldecode(file("data.yaml"))', "{ x = 1 }", "shallow", 7),
        ('{ for k in ["y"] : k => 2 }', "{ x = 1 }", "shallow", 1),
        ('merge({ x = 2 }, jsondecode(get_env("A")))', "{}", "shallow", UNKNOWN),
        ('merge(jsondecode(get_env("A")), { x = 2, y = [][0] })', "{}", "shallow", 2),
    ],
)
def test_inputs_are_worked_out_as_far_as_the_code_shows_them(own, included, strategy, expected):
    assert plain(given(own, included, strategy)) == expected


def test_an_input_is_absent_only_if_every_merged_file_is_found():
    assert given("{}", "{ x = 1 }", "no_merge") is None
    assert plain(given("{}", path="../lost.hcl")) is UNKNOWN
    assert plain(given("{ x = [1] }", path="../lost.hcl")) == [1]
    assert plain(given("{ x = [1] }", strategy="deep", path="../lost.hcl")) is UNKNOWN


def test_an_input_remembers_each_file_that_it_is_written_in():
    value = given("{ x = [2] }", "{ x = [1] }", "deep")
    assert [[one.file for one in each.origins] for each in value.children] == [["root.hcl"], ["u/terragrunt.hcl"]]


def test_a_dependencys_output_is_the_same_for_as_long_as_it_leads_to_the_same_unit():
    def output(label, path):
        block = f'dependency "{label}" {{ config_path = "{path}" }}'
        return given(f"{{ x = dependency.{label}.outputs.id }}", more=block).digest

    assert output("vpc", "../vpc") == output("network", "./../vpc") != output("vpc", "../other")
