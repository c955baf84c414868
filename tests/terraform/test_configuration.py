import json

import pytest

from bot.basics.errors import InputError
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.plain import value_of
from tests.support.code import CountingTree, configuration, module_block, moved_block


def test_a_call_has_its_place_inputs_and_meta_arguments():
    code = "\n" + module_block("net", "acme/net/aws", 'version = "~> 1.0"', "count = 2", 'token = "FAKE-1"')
    (call,) = configuration({"a/main.tf": code}).module("a").calls
    assert (call.directory, call.file, call.line, call.label, call.pinned) == ("a", "a/main.tf", 2, "net", "~> 1.0")
    assert (list(call.inputs), call.count.text, call.for_each) == (["token"], "2", None)
    assert "FAKE" not in repr(call)


def test_an_override_file_wins_whatever_its_name_sorts_as():
    files = {
        "a_override.tf": module_block("net", "acme/new/aws", "size = 2"),
        "main.tf": module_block("net", "acme/old/aws", "size = 1", "name = 1"),
    }
    (call,) = configuration(files).module(".").calls
    assert (call.file, call.source.name, call.input("size").text) == ("main.tf", "new", "2")
    assert (call.written_in, call.meta_written_in) == ({"size": "a_override.tf"}, {"source": "a_override.tf"})


def test_json_is_read_like_hcl():
    content = {
        "//": "generated",
        "variable": {"v": {"default": "${text}", "type": "string"}},
        "module": [{"net": {"source": "./net", "size": 2, "name": 'a"\n${upper("b}")}$${c}', "tags": {"k": [None]}}}],
        "moved": [{"from": 'module.old["a"]', "to": "module.net"}],
        "terraform": {"backend": {"s3": {}}, "required_providers": {"aws": {"version": ">= 6"}}},
    }
    module = configuration({"main.tf.json": json.dumps(content, indent=1)}).module(".")
    (call,) = module.calls
    values = {name: value_of(attribute.value) for name, attribute in call.inputs.items()}
    assert values == {"size": 2, "name": 'a"\nB}${c}', "tags": {"k": [None]}}
    assert (call.local_directory, call.line, call.block) == ("net", 11, None)
    assert value_of(module.variables["v"].default) == "${text}"
    assert [(block.source, block.target) for block in module.moved] == [('module.old["a"]', "module.net")]
    assert module.has_backend
    assert module.required_providers[0].version == ">= 6"


def test_a_source_can_come_from_locals_and_variables():
    code = 'variable "v" { default = "1.0.0" }\nlocals { repo = "github.com/acme/net" }\n'
    files = {"main.tofu": code + module_block("net", "${local.repo}?ref=v${var.v}"), "terraform.tfvars": 'v = "2.0.0"'}
    assert configuration(files).module(".").calls[0].pinned == "2.0.0"


def test_provider_requirements_and_the_lock_file_are_read():
    settings = """terraform {
      required_version = ">= 1.5"
      required_providers {
        aws = "~> 5.0"
        cloud = {
          source  = "registry.terraform.io/Acme/cloud"
          version = ">= 2"
          configuration_aliases = [cloud.west]
        }
      }
    }"""
    lock = 'provider "registry.opentofu.org/hashicorp/aws" {\n  version = "5.1.0"\n}\n'
    config = configuration({"versions.tf": settings, ".terraform.lock.hcl": lock})
    module = config.module(".")
    found = [*module.required_versions, *module.required_providers, *config.locked_providers(".")]
    assert [(each.source, each.version, each.line) for each in found] == [
        ("terraform", ">= 1.5", 2),
        ("hashicorp/aws", "~> 5.0", 4),
        ("acme/cloud", ">= 2", 7),
        ("hashicorp/aws", "5.1.0", 1),
    ]


def test_moved_addresses_are_spelt_as_a_plan_spells_them():
    (block,) = configuration({"m.tf": moved_block('module.a[ "\\u0062" ].t.n.0', "t.n")}).module(".").moved
    assert block.source == 'module.a["b"].t.n[0]'


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.tf": module_block("m", "./x"), "b.tf": module_block("m", "./y")}, "b.tf:1: .* same label .* a.tf:1"),
        ({"a.tf": '\nmodule "m" {}'}, "a.tf:2: .* no `source`"),
        ({"a.tf": "module {}"}, "a.tf:1: .* one label"),
        ({"a.tf": "moved {}"}, "a.tf:1: .* needs `from` and `to`"),
        ({"a.tf": 'resource "a" "b" {\n  x =\n}'}, "a.tf:2: is not valid HCL"),
        ({"a.tf.json": '{\n"module": }'}, "a.tf.json:2: is not valid JSON"),
        ({"a.tf.json": "[" * 100_000}, "a.tf.json: is nested"),
    ],
)
def test_code_that_terraform_would_refuse_is_an_error(files, message):
    with pytest.raises(InputError, match=message):
        configuration(files).module(".")


def test_hidden_files_and_downloads_are_not_code():
    config = configuration({"main.tf": "", ".#main.tf": "{", ".terraform/modules/x/main.tf": "{"})
    assert config.directories == (".",)
    assert config.module(".").files == ("main.tf",)


def test_files_are_fetched_once_and_only_when_one_is_needed():
    tree = CountingTree({"a/main.tf": module_block("m", "../b"), "b/x.tf": "", "atlantis.yaml": "", "app.py": ""})
    config = Configuration(tree)
    assert (config.directories, tree.prefetches) == (("a", "b"), [])
    assert len(config.callers("b")) == 1
    assert (tree.prefetches, tree.surprises) == ([{"a/main.tf", "b/x.tf", "atlantis.yaml"}], [])


def test_callers_are_found_however_the_path_is_spelt():
    files = {
        "modules/net/main.tf": "",
        "a/main.tf": module_block("m", "../modules//net/"),
        "b/main.tf": module_block("m", "..\\\\modules\\\\net"),
        "c/main.tf.json": '{"module": {"m": {"source": "..\\/modules\\/net"}}}',
        "d/main.tofu": 'locals { top = "../modules" }\n' + module_block("m", "${local.top}/net"),
        "e/main.tf": module_block("m", "./shared/net"),
        "e/shared": "../modules",
        "f/terragrunt.hcl": 'terraform { source = "${get_repo_root()}/modules//net" }',
        "g/main.tf": "../a/main.tf",
        "h/main.tf": 'locals { note = "../modules/net" }',
    }
    assert [call.directory for call in configuration(files).callers("modules/net")] == [*"abcegdf"]


@pytest.mark.parametrize("file", ["b/main.tf", "b/terragrunt.hcl"])
def test_broken_code_matters_only_if_it_might_be_a_caller(file):
    config = configuration({"net/main.tf": "", "web/main.tf": "", file: 'x {\n  source = "../net"\n'})
    assert config.callers("web") == ()
    with pytest.raises(InputError, match=f"{file}:1"):
        config.callers("net")
