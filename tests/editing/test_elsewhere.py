"""Values that are written outside the call: edited there, or bridged."""

import pytest

from bot.terraform.hcl.tokens import format_hcl
from tests.support.migrating import differences, fixed, migrated, rewritten, widget, widget_book

RENAME = "inputs: [rename: {rules.*.old: rules.*.new}]"
ONE_KEY = "inputs: [rename: {rules.old: rules.new}]"
RENAMING = '{ for key, value in %s : (key == "old" ? "new" : key) => value }'
BACKEND = 'terraform {\n  backend "s3" {}\n}\n'


def locals_(*lines):
    return format_hcl("locals {\n" + "".join(f"{line}\n" for line in lines) + "}\n")


def variable(*lines, name="rules"):
    return format_hcl(f'variable "{name}" {{\n' + "".join(f"{line}\n" for line in lines) + "}\n")


def flat(text):
    return " ".join(text.split())


def renamed(files):
    return {path: text.replace("old", "new").replace('"1.0.0"', '"2.3.0"') for path, text in files.items()}


def call(value, *more):
    return format_hcl(widget("\n".join((*more, f"rules = {value}"))))


IN_PLACE = {
    "a chain of locals in two files": {
        "main.tf": call("local.a") + locals_("a = local.b.inner"),
        "b.tf": locals_("b = { inner = [{ old = 1 }], other = 2 }") + 'output "o" { value = local.b.other }\n',
    },
    "an element": {"main.tf": call("[local.a, { old = 2 }]") + locals_("a = { old = 1 }")},
    "concat": {"main.tf": call("concat([{ old = 1 }], local.a)") + locals_("a = [{ old = 2 }]")},
    "merge, with a key twice": {"main.tf": call("[merge(local.a, { old = 2 })]") + locals_("a = { old = 1, b = 2 }")},
    "a for over something unknown": {"main.tf": call("[for one in data.a.b.c : { old = one.id }]")},
    "a for that makes a map": {"main.tf": call("{ for k, one in data.a.b.c : k => { old = one } }")},
    "a for that filters": {
        "main.tf": call("[for one in local.a : one if one.on]") + locals_("a = [{ old = 1, on = true }]")
    },
    "a conditional": {"main.tf": call("var.on ? local.a : [{ old = 2 }]") + locals_("a = [{ old = 1 }]")},
    "a key that is computed": {
        "main.tf": call("local.a[terraform.workspace]") + locals_("a = { dev = [{ old = 1 }], prod = [{ old = 2 }] }")
    },
    "each.value": {
        "main.tf": call("try(each.value.rules, [])", "for_each = local.a", "name = each.value.name")
        + locals_("a = {", 'x = { name = "x", rules = [{ old = 1 }] }', 'y = { name = "y" }', "}")
    },
    "a for_each that is written in the call": {
        "main.tf": call('lookup(each.value, "rules", [])', "for_each = { x = { rules = [{ old = 1 }] } }")
    },
    "a variable with its type and its files": {
        "main.tf": call("var.rules")
        + variable(
            "type = list(object({ id = string, old = optional(number, 3) }))", 'default = [{ id = "", old = 1 }]'
        ),
        "terraform.tfvars": 'rules = [{ id = "a", old = 2 }]\n',
        "env/prod.tfvars": 'other = 1\nrules = [\n    {id="b", "old": 4},   # ours\n]',
    },
    "a wrapper and its callers": {
        "modules/wrapper/main.tf": call("var.rules") + variable("type = any"),
        "a/main.tf": BACKEND + 'module "x" {\n  source = "../modules/wrapper"\n  rules  = [{ old = 1 }]\n}\n',
        "b/main.tf": 'module "x" {\n  source = "../modules/wrapper"\n  rules  = local.a\n}\n'
        + locals_("a = [{ old = 2 }]"),
    },
    "two calls that both move": {
        "main.tf": call("local.a") + call("local.a").replace('"w"', '"v"') + locals_("a = [{ old = 1 }]")
    },
    "a reader of another key": {
        "main.tf": call("local.a") + locals_("a = [{ old = 1, id = 2 }]", "b = local.a[0].id"),
    },
}


@pytest.mark.parametrize("case", IN_PLACE)
def test_a_key_is_renamed_where_it_is_written_and_no_other_byte_changes(case):
    outcome = migrated(files := IN_PLACE[case], widget_book(RENAME))
    assert (outcome.files, outcome.problems) == (renamed(files), [])


@pytest.mark.parametrize("case", ["a chain of locals in two files", "a variable with its type and its files"])
def test_a_call_that_is_bumped_already_gets_the_same_edit(case):
    old, book = {path: text.replace("\n", "\r\n") for path, text in IN_PLACE[case].items()}, widget_book(RENAME)
    bumped = {path: text.replace("1.0.0", "2.3.0") for path, text in old.items()}
    assert migrated(bumped, book).files == fixed(old, bumped, book).files == renamed(old)
    assert differences(old, renamed(old), book) == set()


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_file_keeps_its_encoding(codec):
    text = 'locals {\r\n  é = "é"\r\n  a = [{ old = 1 }]\r\n}'
    files = rewritten({"main.tf": call("local.a"), "a.tf": text.encode(codec)}, widget_book(RENAME)).files
    assert files["a.tf"] == text.replace("old", "new").encode(codec)


def test_the_reason_names_each_place_and_a_root_variable_gets_a_warning():
    outcome = migrated(IN_PLACE["a variable with its type and its files"], widget_book(RENAME))
    (reason,) = outcome.result.calls[0].reasons
    assert all(f"`{place}`" in reason for place in ("rules", "main.tf:8", "terraform.tfvars:1", "env/prod.tfvars:2"))
    assert "TF_VAR_" in outcome.warnings[0]


def test_entries_are_added_and_nested_with_the_comments_kept():
    before = locals_("a = {", "x = {", "# Why.", "old_name = 1 # beside", "b = 2", "}", "}")
    after = locals_("a = {", "x = {", "b = 2", "group = {", "# Why.", "new = 1 # beside", "}", "size = 0", "}", "}")
    book = widget_book("inputs: [{in: rules.*, edits: [rename: {old_name: group.new}, set: {size: 0}]}]")
    assert migrated({"main.tf": call("local.a"), "a.tf": before}, book).files["a.tf"] == after


def test_an_edit_that_cannot_be_repeated_is_made_once():
    book, files = widget_book("inputs: [invert: [rules.on]]"), {"a.tf": locals_("a = { on = true }")}
    old, new = (files | {"main.tf": widget("rules = local.a", version)} for version in ("1.0.0", "2.0.0"))
    once = fixed(old, new, book).files
    assert once["a.tf"] == locals_("a = { on = false }")
    assert fixed(old, once, book).result.files == {}


def test_a_list_in_a_local_gives_its_keys_and_its_moves():
    book = widget_book("""
        inputs: [{to_map: [rules], keys: ["{field.id}"]}]
        moves: [{each: rules.*, from: "aws_a.b[{index}]", to: 'aws_a.b["{key}"]'}]
    """)
    outcome = migrated(call("local.a") + locals_('a = [{ id = "x" }]'), book)
    assert 'a = { x = { id = "x" } }' in flat(outcome.text)
    assert (outcome.moves(), outcome.problems) == ([("module.w.aws_a.b[0]", 'module.w.aws_a.b["x"]')], [])


def test_elements_that_all_go_to_another_input_take_their_local_with_them():
    book = widget_book("inputs: [rename: {rules.*: ingress.*}, {in: rules.*, edits: [rename: {old: new}]}]")
    outcome = migrated(call("local.a") + locals_("a = { x = { old = 1 } }"), book)
    assert "ingress = local.a } locals { a = { x = { new = 1 } } }" in flat(outcome.text)


OLD = locals_("a = { old = 1 }")
BRIDGED = {
    "an output": ({"a.tf": OLD + 'output "o" {\n  value = local.a\n}\n'}, "local.a", "`a.tf:5` also reads it"),
    "a resource": ({"a.tf": OLD + 'resource "a" "b" {\n  c = local.a.old\n}\n'}, "local.a", "`a.tf:5` also reads"),
    "a call that stays": ({"a.tf": OLD + 'module "o" {\n  source = "./o"\n  a = local.a\n}\n'}, "local.a", "reads it"),
    "JSON": ({"a.tf": OLD, "b.tf.json": '{"output": {"o": {"value": "${local.a}"}}}'}, "local.a", "`b.tf.json`"),
    "a generated file": ({"a.tf": "# Code generated by x. DO NOT EDIT.\n" + OLD}, "local.a", "`a.tf` is generated"),
    "a data source": ({}, "data.a.b.c", "cannot follow its value"),
    "a variable with no default": ({"a.tf": variable()}, "var.rules", "may be set from outside"),
    "a variable with a blank default": ({"a.tf": variable("default = {}")}, "var.rules", "may be set from outside"),
    "an encrypted file": ({"a.tf": variable("default = { old = 1 }"), "x.tfvars": "\0\1"}, "var.rules", "`x.tfvars`"),
    "a validation": (
        {"a.tf": variable("default = { old = 1 }", "validation {", "condition = var.rules.old > 0", "}")},
        "var.rules",
        "`a.tf:4` also reads it",
    ),
}


@pytest.mark.parametrize("case", BRIDGED)
def test_a_value_that_is_shared_or_unseen_is_bridged_at_the_call(case):
    files, value, why = BRIDGED[case]
    outcome = migrated(files | {"main.tf": call(value)}, widget_book(ONE_KEY))
    guard = "" if value == "local.a" else f"{value} == null ? null : "
    assert (list(outcome.result.files), outcome.problems) == (["main.tf"], [])
    assert f"rules = {guard}{RENAMING % value} }}" in flat(outcome.text)
    assert why in outcome.result.calls[0].reasons[0]


def test_a_bridge_is_made_once_though_an_old_input_waits_for_a_person():
    book = widget_book("inputs: [invert: [rules.flag], {by_hand: [hard], why: it is hard}]")
    assert migrated(call("data.a.b.c", "hard = 1"), book).text.count("!value") == 1


@pytest.mark.parametrize(
    "beside",
    [
        locals_("a = local.b", "b = local.a"),
        locals_(
            "a = local.l0", *(f"l{n} = merge(local.l{n + 1}, local.l{n + 1})" for n in range(40)), "l40 = { old = 1 }"
        ),
        locals_("a = merge(" + ", ".join(f"var.on[{n}] ? {{ old = 1 }} : null" for n in range(12)) + ")"),
    ],
    ids=["a cycle", "doubling", "4096 ways"],
)
def test_a_value_that_cannot_be_followed_to_its_end_is_bridged(beside):
    outcome = migrated({"main.tf": call("local.a"), "a.tf": beside}, widget_book(ONE_KEY))
    assert outcome.files["a.tf"] == beside
    assert RENAMING % "local.a" in outcome.text
    assert "too many" in outcome.result.calls[0].reasons[0]


def test_the_check_asks_for_a_bridge_and_accepts_it():
    book, old = widget_book(ONE_KEY), call("data.a.b.c")
    assert differences(old, old.replace("1.0.0", "2.3.0"), book) == {("unbridged-input", "rules")}
    assert differences(old, migrated(old, book).files, book) == set()


def test_a_pin_that_a_type_has_no_place_for_is_made_at_the_call():
    declared = variable("type = object({ id = string })", 'default = { id = "a" }')
    outcome = migrated({"main.tf": call("var.rules"), "a.tf": declared}, widget_book("inputs: [set: {rules.size: 0}]"))
    assert outcome.files["a.tf"] == declared
    assert "merge({ size = 0 }, var.rules)" in outcome.text


def test_a_shared_value_that_no_loop_can_convert_is_spelled_out_with_a_warning():
    beside = locals_("a = { old = 1, b = 2 }", "b = local.a")
    outcome = migrated(call("local.a") + beside, widget_book("inputs: [rename: {rules.old: size}]"))
    assert flat(outcome.text).endswith(flat("rules = { b = local.a.b } size = local.a.old } " + beside))
    assert (outcome.problems, "one by one" in outcome.warnings[0]) == ([], True)


@pytest.mark.parametrize(
    ("rules", "files"),
    [
        (RENAME, {"main.tf": call("module.other.rules")}),
        ("inputs: [rename: {rules.old: size}]", {"main.tf": call("var.rules") + variable("default = { old = 1 }")}),
        (
            "inputs: [{drop: [rules.*.old], when: {old: rules.*.on, is: true}}]",
            {"main.tf": call("var.rules") + variable("type = list(any)")},
        ),
    ],
)
def test_what_no_expression_is_sure_to_convert_goes_to_a_person(rules, files):
    outcome = migrated(files, widget_book(rules))
    assert outcome.text == files["main.tf"].replace("1.0.0", "2.3.0")
    assert ["`rules` is built by an expression" in problem for problem in outcome.problems] == [True]


def test_a_condition_is_read_in_the_scope_where_the_value_is_written():
    files = {
        "modules/wrapper/main.tf": call("var.rules") + variable() + locals_("on = false"),
        "a/main.tf": 'module "x" {\n  source = "../modules/wrapper"\n  rules  = { old = 1, on = local.on }\n}\n'
        + locals_("on = true"),
    }
    book = widget_book("inputs: [{rename: {rules.old: rules.new}, when: {old: rules.on, is: true}}]")
    assert migrated(files, book).files == renamed(files)


@pytest.mark.parametrize(
    ("header", "beside", "source"),
    [
        (
            "// TERRAMATE: GENERATED AUTOMATICALLY DO NOT EDIT",
            {"w.tm.hcl": 'generate_hcl "main.tf" {\n}\n'},
            "w.tm.hcl",
        ),
        ("# This file is generated. Do not edit.", {"main.tf.j2": ""}, "main.tf.j2"),
        ("/*\n * Auto-generated by make from stack.yml\n */", {"stack.yml": ""}, "stack.yml"),
    ],
)
def test_a_generated_file_is_left_alone_and_its_source_named(header, beside, source):
    result = rewritten({"main.tf": f"{header}\n\n{widget()}", **beside}, widget_book())
    assert result.files == {}
    assert f"`main.tf` is generated from `{source}`" in result.calls[0].problems[0]


def test_a_comment_that_only_speaks_of_generating_is_no_mark():
    assert migrated("# Holds the generated reports.\n" + widget(), widget_book()).problems == []
