"""What the comparison with Terraform cannot show: files, limits and the JSON syntax."""

import json

import pytest

from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import evaluate
from bot.terraform.evaluator.functions.function import exact
from bot.terraform.evaluator.meaning import same_meaning
from bot.terraform.evaluator.scopes import ModuleScope
from bot.terraform.evaluator.values import NotEvaluatedError
from bot.terraform.hcl.parsing import parse_expression
from bot.terraform.hcl.syntax import Traversal
from bot.terraform.resources import read_resources
from bot.terraform.tree import MemoryTree

FILES = {
    "app/main.tf": "",
    "app/hosts.tpl": "%{ for host in hosts ~}\n${upper(host)}\n%{ endfor ~}\n",
    "app/itself.tpl": '${templatefile("itself.tpl", {})}',
    "app/conf/a.json": "a",
    "app/conf/deep/b.yaml": "b",
}


def in_module(written, files=FILES):
    config = Configuration(MemoryTree(files))
    return evaluate(parse_expression(written), ModuleScope(config.module("app"), config.files))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('templatefile("${path.module}/hosts.tpl", { hosts = ["a", "b"] })', "A\nB\n"),
        ('can(templatefile("hosts.tpl", {}))', False),
        ('filemd5("conf/a.json")', "0cc175b9c0f1b6a831c399e269772661"),
        ('filebase64("conf/a.json")', "YQ=="),
        ('fileset(path.module, "conf/*")', ["conf/a.json"]),
        ('fileset("conf", "**/*.{json,yaml}")', ["a.json", "deep/b.yaml"]),
    ],
)
def test_files_are_read(written, expected):
    assert exact(in_module(written)) == expected


def test_a_template_that_is_not_rendered_still_depends_on_its_text():
    written = 'templatefile("hosts.tpl", var.unknown)'
    assert in_module(written).digest != in_module(written, FILES | {"app/hosts.tpl": "other"}).digest


@pytest.mark.parametrize(
    "written",
    [
        'format("%999999999s", "a")',
        'indent(999999999, "a\\nb")',
        'replace(format("%9999s", ""), " ", format("%9999s", ""))',
        'regexall(" *b| ", format("%2999999s", ""))',
        "setproduct(range(1000), range(1000), range(1000))",
        "1e999999 + 1",
        'templatefile("itself.tpl", {})',
    ],
)
def test_what_is_too_large_is_refused_before_it_is_built(written):
    with pytest.raises(NotEvaluatedError):
        in_module(written)


def test_directives_and_splats_are_compared_by_what_they_say():
    assert same_meaning(parse_expression('"%{if a}b%{endif}"'), parse_expression('"%{ if a ~} b%{ endif }"'))
    assert not same_meaning(parse_expression("a.*.b[0]"), parse_expression("a[*].b[0]"))


def test_json_has_the_blocks_that_can_be_told_without_a_schema():
    dynamic = {"rule": {"for_each": "${var.rules}", "iterator": "one", "content": {"port": "${one.value}"}}}
    written = {
        "size": 9007199254740993,
        "tags": {"dynamic": "yes"},
        "dynamic": dynamic,
        "outer": [{"dynamic": dynamic}],
        "lifecycle": {"prevent_destroy": True, "ignore_changes": ['tags["a"]']},
    }
    config = Configuration(MemoryTree({"app/main.tf.json": json.dumps({"resource": {"a": {"b": written}}})}))
    body = read_resources(config.files, "app").by_address["a.b"].body
    rule, outer, lifecycle = body.blocks
    assert [attribute.name for attribute in body.attributes] == ["size", "tags"]
    assert body.get("size").value == 9007199254740993
    assert (rule.labels, rule.body.get("iterator").root, rule.body.blocks[0].type) == (("rule",), "one", "content")
    assert [block.type for block in outer.body.blocks] == ["dynamic"]
    assert isinstance(lifecycle.body.get("ignore_changes").items[0], Traversal)
