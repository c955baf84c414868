"""Edits, steps and outputs that speak of a collection's elements one by one."""

import pytest

from bot.changes.detect import detect
from bot.verdict.inputs import call_findings
from bot.workspaces.workspace import Workspace
from tests.support.migrating import config, differences, migrated, widget, widget_book

SPLIT = """
inputs:
  - {split: rules.*, by: [cidrs, groups]}
  - unwrap: [rules.*.cidrs, rules.*.groups]
"""
IMAGE_STEP = """
inputs:
  - rename: {pools: groups}
  - {in: pools.*, edits: [drop: [legacy]]}
steps:
  - id: image
    each: pools.*
    when: {old: pools.*.image, set: false}
    done: {new: groups.*.image, set: true}
    do: Set the image.
"""
LIST_OUTPUT = """
inputs:
  - {to_map: [groups], keys: ["{field.name}"]}
moves:
  - {each: groups.*, from: "aws_group.main[{index}]", to: 'aws_group.this["{key}"]'}
outputs:
  - {old: arns, each: groups.*, new: 'groups["{key}"].arn'}
"""
GROUPS = 'groups = [{ name = "a" }, { name = "b" }]'


def test_an_element_is_split_into_one_for_each_item():
    old = widget(
        'rules = {\n  web = { port = 80, cidrs = ["a", "b"], groups = [var.g] }\n  web-2 = { cidrs = ["c"] }\n}'
    )
    assert migrated(old, widget_book(SPLIT)).text == widget(
        """
        rules = {
          web-1 = { port = 80, cidrs = "a" }
          web-3 = { port = 80, cidrs = "b" }
          web-4 = { port = 80, groups = var.g }
          web-2 = { cidrs = "c" }
        }
        """,
        "2.3.0",
    )


@pytest.mark.parametrize(
    ("rules", "found"),
    [
        ('{ office = { cidrs = "b" }, home = { cidrs = "a" } }', set()),
        ('{ web-1 = { cidrs = "a" } }', {("lost-input", "rules.web-2.cidrs")}),
    ],
)
def test_split_elements_may_have_any_keys_but_none_may_be_lost(rules, found):
    old = widget('rules = { web = { cidrs = ["a", "b"] } }')
    assert differences(old, widget(f"rules = {rules}", "2.3.0"), widget_book(SPLIT)) == found


@pytest.mark.parametrize(("flag", "pinned"), [("true", True), ("false", False), ("var.flag", True)])
def test_a_condition_can_say_what_an_unknown_value_counts_as(flag, pinned):
    book = widget_book("inputs: [{set: {pin: 1}, when: {old: flag, is: true, if_unknown: true}}]")
    outcome = migrated(widget(f"flag = {flag}"), book)
    assert ("pin" in outcome.text, outcome.problems) == (pinned, [])


def test_a_step_stands_for_each_element_until_that_element_is_done():
    old, book = widget('pools = { a = {}, b = {}, c = { image = "x" } }'), widget_book(IMAGE_STEP)
    assert migrated(old, book).problems == [f"Step `image`, for `pools.{key}`: Set the image." for key in "ab"]
    new = widget('groups = { a = { image = "y" }, b = {}, c = { image = "x" } }', "2.3.0")
    assert differences(old, new, book) == {("step", "image pools.b")}


def test_a_step_is_not_added_to_a_value_that_a_person_has_to_translate_anyway():
    (problem,) = migrated(widget("pools = var.pools"), widget_book(IMAGE_STEP)).problems
    assert "`pools` is built by an expression" in problem


def test_a_step_stands_once_for_elements_that_cannot_be_seen():
    book = widget_book("steps: [{id: look, each: pools.*, when: {old: pools.*.warm, set: true}, do: Look.}]")
    assert migrated(widget("pools = var.pools"), book).problems == ["Step `look`, for `pools`: Look."]


def test_a_local_that_is_a_map_already_needs_nobody():
    files = widget("groups = local.groups") + "locals {\n  groups = { a = 1 }\n}\n"
    assert migrated(files, widget_book('inputs: [{to_map: [groups], keys: ["{index}"]}]')).problems == []


def test_a_drop_is_not_mentioned_when_all_that_it_held_has_moved():
    book = widget_book("inputs: [rename: {a.kept: kept, b.kept: too}, drop: [a, b]]")
    (call,) = migrated(widget("a = { kept = 1 }\nb = { kept = 1, lost = 2 }"), book).result.calls
    assert call.dropped == ("`b` is left out.",)


def test_no_block_is_written_from_a_key_where_a_position_belongs():
    book = widget_book(LIST_OUTPUT.replace("inputs:", "inputs:\n  - rename: {old: new}"))
    outcome = migrated(widget('old = 1\ngroups = { a = { name = "a" } }', "2.0.0"), book)
    assert outcome.moves() == []
    assert [problem[:32] for problem in outcome.problems] == ["Stopbox cannot tell how to move "]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("module.w.arns", '[module.w.groups["a"].arn, module.w.groups["b"].arn]'),
        ("element(module.w.arns, 1)", 'module.w.groups["b"].arn'),
        ("element(module.w.arns, 2)", 'module.w.groups["a"].arn'),
        ("element(module.w.arns, var.n)", 'element([module.w.groups["a"].arn, module.w.groups["b"].arn], var.n)'),
        ("module.w[0].arns[var.n]", '[module.w[0].groups["a"].arn, module.w[0].groups["b"].arn][var.n]'),
    ],
)
def test_a_list_output_is_rebuilt_where_it_has_no_literal_index(before, after):
    outcome = migrated(widget(GROUPS) + f"locals {{\n  x = {before}\n}}\n", widget_book(LIST_OUTPUT))
    assert (f"  x = {after}\n" in outcome.text, outcome.problems) == (True, [])


@pytest.mark.parametrize(("inputs", "reference"), [(GROUPS, "module.w[*].arns"), ("other = 1", "module.w.arns")])
def test_a_list_output_that_cannot_be_rebuilt_needs_a_person(inputs, reference):
    outcome = migrated(widget(inputs) + f"locals {{\n  x = {reference}\n}}\n", widget_book(LIST_OUTPUT))
    assert reference in outcome.text
    assert ["The output `arns`" in problem for problem in outcome.problems] == [True]


@pytest.mark.parametrize(("key", "found"), [("a", []), ("b", ["unclear-input"])])
def test_an_input_may_follow_the_renamed_output_of_another_migrated_call(key, found):
    old = widget(GROUPS) + widget("target = element(module.w.arns, 0)").replace('"w"', '"user"')
    book = widget_book(LIST_OUTPUT)
    before = config(old)
    after = config(migrated(old, book).text.replace('groups["a"]', f'groups["{key}"]'))
    migrations = detect(before, after, book).migrations
    findings = call_findings(migrations[1], before, after, Workspace("."), migrations)
    assert [finding.action for finding in findings] == found
