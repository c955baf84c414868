import shlex

import pytest

from bot.terraform.plans.model import Change, Plan
from tests.support.migrating import differences, migrated, widget, widget_book

MOVE = 'moves: [{from: "aws_a.old[0]", to: "aws_a.new[0]"}]'


def sources(outcome, directory="."):
    return [source.removesuffix(".aws_a.old[0]") for source, _ in outcome.moves(directory)]


@pytest.mark.parametrize(
    ("repeat", "others", "expected"),
    [
        ("count = 2", {}, ["module.w[0]", "module.w[1]"]),
        ("count = var.on ? 1 : 0", {}, ["module.w[0]"]),
        ('for_each = toset(["a", "$${b}"])', {}, ['module.w["$${b}"]', 'module.w["a"]']),
        (
            "for_each = var.each",
            {"v.tf": 'variable "each" {}', "a.tfvars": "each = { a = 1 }", "b.tfvars": "each = { b = 1 }"},
            ['module.w["a"]', 'module.w["b"]'],
        ),
    ],
)
def test_each_instance_gets_its_own_blocks(repeat, others, expected):
    outcome = migrated({"main.tf": widget(repeat), **others}, widget_book(MOVE))
    assert (sources(outcome), outcome.problems) == (expected, [])


def test_keys_that_the_code_does_not_show_come_from_a_plan_afterwards():
    book = widget_book(MOVE)
    first = migrated(widget("for_each = data.x.y.names"), book)
    assert "--plan FILE" in first.problems[0]
    assert first.moves() == []
    plan = Plan((Change('module.w["eu"].aws_a.old[0]', ("delete",)), Change('module.other["us"].aws_a.b', ("create",))))
    second = migrated(first.files, book, plans=[plan])
    assert (sources(second), second.problems) == (['module.w["eu"]'], [])


def test_blocks_are_added_to_an_existing_file_without_duplicates():
    existing = "# Ours.\nmoved {\n  from = module.w[0].aws_a.old\n  to   = module.w[0].aws_a.new\n}"
    outcome = migrated({"main.tf": widget("count = 2"), "moved.tf": existing}, widget_book(MOVE))
    added = "moved {\n  from = module.w[1].aws_a.old[0]\n  to   = module.w[1].aws_a.new[0]\n}\n"
    assert outcome.files["moved.tf"] == f"{existing}\n\n{added}"


def test_state_mv_commands_survive_the_shell_and_name_the_wrapper():
    root = 'module "outer" {\n  source   = "./inner"\n  for_each = toset(["it\'s $HOME"])\n}\n'
    outcome = migrated({"main.tf": root, "inner/main.tf": widget()}, widget_book(MOVE))
    prefix = 'module.outer["it\'s $HOME"].module.w'
    command = outcome.result.calls[0].state_mv.splitlines()[-1]
    assert shlex.split(command) == ["terraform", "state", "mv", f"{prefix}.aws_a.old[0]", f"{prefix}.aws_a.new[0]"]
    assert sources(outcome, "inner") == ["module.w"]


def test_a_move_can_leave_the_call():
    outcome = migrated(widget(), widget_book("moves: [{from: random_password.a, to: /random_password.a}]"))
    assert outcome.moves() == [("module.w.random_password.a", "random_password.a")]


FORGET_AND_IMPORT = """
    forget: [{address: aws_rule.old, when: {old: rules, set: true}}]
    imports:
      - {each: rules.*, to: 'aws_rule.new["{key}"]', id: "{field.id}", when: {old: rules.*.id, set: true}}
      - {each: rules.*, to: 'aws_rule.new["{key}"]', find: Ask the cloud., when: {old: rules.*.id, set: false}}
"""


def test_resources_are_forgotten_and_imported():
    outcome = migrated(widget('rules = { a = { id = "r-1" } }'), widget_book(FORGET_AND_IMPORT))
    assert outcome.files["moved.tf"] == (
        "removed {\n  from = module.w.aws_rule.old\n\n  lifecycle {\n    destroy = false\n  }\n}\n\n"
        'import {\n  to = module.w.aws_rule.new["a"]\n  id = "r-1"\n}\n'
    )
    assert "moved.tf" not in migrated(widget(), widget_book(FORGET_AND_IMPORT)).files


def test_an_import_with_no_id_holds_the_check_until_its_block_is_there():
    book, old = widget_book(FORGET_AND_IMPORT), widget("rules = { b = {} }")
    outcome = migrated(old, book)
    assert "Ask the cloud." in outcome.problems[0]
    assert differences(old, outcome.files, book) == {("import", 'aws_rule.new["b"]')}
    block = 'import {\n  to = module.w.aws_rule.new["b"]\n  id = "r-2"\n}\n'
    assert differences(old, {**outcome.files, "imports.tf": block}, book) == set()


OUTPUTS = """
    outputs:
      - {old: lb_arn, new: arn}
      - {old: arn, new: role_arn}
      - {old: "identity[0]", new: identity_id}
      - {old: gone, why: Read it from the cloud.}
"""


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[module.w.lb_arn,module.w.arn]", "[module.w.arn,module.w.role_arn]"),
        ('"${module.w[each.key].lb_arn}/module.w.lb_arn"', '"${module.w[each.key].arn}/module.w.lb_arn"'),
        ("module.w[*].lb_arn # module.w.lb_arn", "module.w[*].arn # module.w.lb_arn"),
        ("module.w.identity[0].id", "module.w.identity_id.id"),
        ("[module.wx.lb_arn, local.module.w.lb_arn]", "[module.wx.lb_arn, local.module.w.lb_arn]"),
    ],
)
def test_references_to_outputs_are_rewritten(before, after):
    outcome = migrated(widget() + f"locals {{\n  a = {before}\n}}\n", widget_book(OUTPUTS))
    assert outcome.text == widget(version="2.3.0") + f"locals {{\n  a = {after}\n}}\n"


def test_a_reference_that_cannot_be_rewritten_is_named():
    files = {"main.tf": widget(), "o.tf": "locals {\n  a = module.w.gone\n  b = jsonencode(module.w)\n}\n"}
    outcome = migrated(files, widget_book(OUTPUTS))
    assert outcome.problems == ["`o.tf:2`: The output `gone` is gone from the new module. Read it from the cloud."]
    assert outcome.warnings == ["`o.tf` uses `module.w` as a whole, and some outputs change."]
