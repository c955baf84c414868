import pytest

from bot.terraform.evaluator.plain import UNKNOWN, agreed, equal
from bot.workspaces.instances import as_the_code_sees, chains, directories_reaching, instances, keys_in, label_paths
from bot.workspaces.workspace import Workspace
from tests.support.code import configuration, module_block

FLAG = 'variable "flag" {\n  type    = bool\n  default = true\n}\n'
CALL = module_block("net", "acme/net/aws", "flag = var.flag")


def value(files, workspace, directory=None):
    config = configuration(files)
    call = config.module(directory or workspace.directory).call("net")
    return agreed(instance.value(call.input("flag")) for instance in instances(config, workspace, call))


@pytest.mark.parametrize(
    ("files", "var_files", "expected"),
    [
        ({}, (), True),
        ({"a/terraform.tfvars": "flag = false"}, (), False),
        ({"a/terraform.tfvars": 'flag = "false"'}, (), False),
        ({"a/terraform.tfvars": "flag = true", "a/a.auto.tfvars.json": '{"flag": false}'}, (), False),
        ({"a/a.auto.tfvars": "flag = true", "a/b.auto.tfvars": "flag = false"}, (), False),
        ({"a/z.auto.tfvars": "flag = true", "a/prod.tfvars": "flag = false"}, ("a/prod.tfvars",), False),
        ({"a/prod.tfvars": "flag = false", "a/dev.tfvars": ""}, ("a/dev.tfvars",), True),
        ({"a/prod.tfvars": "flag = true"}, (), True),
        ({"b/main.tf": "", "b/prod.tfvars": "flag = false"}, (), True),
        ({"a/prod.tfvars": "flag = false"}, (), UNKNOWN),
        ({"a/env/prod.tfvars": "flag = false"}, (), UNKNOWN),
        ({"vars/prod/terraform.tfvars": "flag = false"}, (), UNKNOWN),
        ({"a/terraform.tfvars": b"\0GITCRYPT\0\xff"}, (), UNKNOWN),
        ({}, ("a/generated.tfvars",), UNKNOWN),
    ],
)
def test_a_root_variable_is_known_only_when_every_possible_file_agrees(files, var_files, expected):
    assert value({"a/main.tf": FLAG + CALL} | files, Workspace("a", var_files=var_files)) is expected


@pytest.mark.parametrize(
    ("declaration", "given", "expected"),
    [
        ("", None, UNKNOWN),
        ("type = object({ on = optional(bool, true), x = optional(string) })", "{}", {"on": True, "x": None}),
        ("type = set(string)", '["b", 1]', ["1", "b"]),
        ("type = map(number)", '{ a = "1" }', {"a": 1}),
        ("default = 1\nnullable = false", "null", 1),
        ("default = 1", "null", None),
    ],
)
def test_a_variables_type_shapes_its_value(declaration, given, expected):
    files = {
        "main.tf": f'variable "flag" {{\n{declaration}\n}}\n{CALL}',
        "terraform.tfvars": f"flag = {given}" if given else "",
    }
    assert equal(value(files, Workspace(".")), expected)


@pytest.mark.parametrize(
    ("workspace", "expected"),
    [(Workspace(".", "prod"), True), (Workspace(".", found_by="atlantis.yaml"), False), (Workspace("."), UNKNOWN)],
)
def test_the_workspaces_name_is_known_only_when_something_states_it(workspace, expected):
    code = 'locals { prod = terraform.workspace == "prod" }\n' + module_block("net", "a/b/c", "flag = local.prod")
    assert value({"main.tf": code}, workspace) is expected


def test_locals_that_depend_on_each_other_are_unknown():
    code = "locals {\n  a = local.b\n  b = local.a\n}\n" + module_block("net", "a/b/c", "flag = local.a")
    assert value({"main.tf": code}, Workspace(".")) is UNKNOWN


WRAPPED = {
    "main.tf": module_block("region", "./outer", "for_each = { eu = false, us = true }", "flag = each.value")
    + module_block("plain", "./inner"),
    "outer/main.tf": FLAG + module_block("zone", "../inner", "count = 1", "flag = !var.flag"),
    "inner/main.tf": FLAG + CALL,
    "inner/terraform.tfvars": "flag = false",
}


def test_each_instance_has_its_own_address_and_values_through_wrappers():
    config = configuration(WRAPPED)
    call = config.module("inner").call("net")
    found = instances(config, Workspace("."), call)
    assert {".".join(map(str, each.modules)): each.value(call.input("flag")) for each in found} == {
        'module.region["eu"].module.zone[0].module.net': True,
        'module.region["us"].module.zone[0].module.net': False,
        "module.plain.module.net": True,
    }
    assert value(WRAPPED, Workspace("."), "inner") is UNKNOWN
    assert label_paths(config, ".", call) == (("region", "zone", "net"), ("plain", "net"))
    assert directories_reaching(config, "inner") == {".", "outer", "inner"}
    assert chains(config, "inner", "outer") == ()


@pytest.mark.parametrize(
    ("argument", "keys"),
    [
        ("", (None,)),
        ("count = var.flag ? 2 : 0", (0, 1)),
        ("count = var.flag ? 0 : 1", ()),
        ('for_each = toset(["b", "a"])', ("a", "b")),
        ("for_each = { a = aws_vpc.x.id }", ("a",)),
        ("for_each = data.x.y.ids", None),
        ("count = length(data.x.y.ids)", None),
    ],
)
def test_instance_keys_come_from_the_code_or_are_unknown(argument, keys):
    config = configuration({"main.tf": FLAG + module_block("net", "a/b/c", argument)})
    assert keys_in(config, Workspace("."), config.module(".").call("net")) == keys


def test_modules_that_call_each_other_end_the_search():
    config = configuration({"a/main.tf": module_block("b", "../b"), "b/main.tf": module_block("a", "../a") + CALL})
    assert label_paths(config, "a", config.module("b").call("net")) == (("b", "net"),)


def test_workspaces_share_what_is_worked_out_only_if_no_expression_can_tell_them_apart():
    plain = {"app/main.tf": module_block("w", "../w"), "w/main.tf": ""}
    named = plain | {"w/main.tf": "locals {\n  env = terraform.workspace\n}\n"}
    states = [Workspace("app", "eu"), Workspace("app", "us"), Workspace("app", "qa", var_files=("app/qa.tfvars",))]
    assert len({as_the_code_sees([configuration(plain)], state) for state in states}) == 2
    assert len({as_the_code_sees([configuration(plain), configuration(named)], state) for state in states}) == 3
