"""Two spellings of one policy are no difference, and a policy that differs is a sure one."""

import pytest

from tests.forecast.test_forecast import IDENTITY, QUEUE, bump, problems, rows
from tests.support.small_modules import block, queue, variable

ARN = '"arn:aws:sqs:*:${data.aws_caller_identity.this.account_id}:jobs"'
JSON = "data.aws_iam_policy_document.this.json"


def document(*lines, name="this"):
    return block(f'data "aws_iam_policy_document" "{name}"', *lines)


def statement(action, *lines, resource=ARN):
    return block("statement", f'actions = ["{action}"]', f"resources = [{resource}]", *lines)


def condition(key):
    return block("condition", 'test = "StringEquals"', f"variable = {key}", 'values = ["a"]')


def module(*lines, beside="", policy=JSON):
    return IDENTITY + variable("open") + beside + document(*lines) + queue(f"policy = {policy}")


def changed(old, new):
    return rows(bump(old, new, ["open = var.open"], beside=variable("open")))


SEND, READ = statement("sqs:Send"), statement("sqs:Read", 'sid = "Read"')
PART = "[data.aws_iam_policy_document.part.json]"
ENCODED = f"""jsonencode({{ Version = "2012-10-17", Statement = [
  {{ Effect = "Allow", Action = "sqs:Send", Resource = {ARN} }},
  {{ Effect = "Allow", Action = ["sqs:Read"], Resource = [{ARN}], Sid = "Read" }},
] }})"""
SAME = {
    "another order": module(READ, statement("sqs:Send", 'effect = "Allow"', 'sid = ""')),
    "a source": module(f"source_policy_documents = {PART}", SEND, beside=document(READ, name="part")),
    "an override": module(
        f"override_policy_documents = distinct(concat({PART}, [data.aws_iam_policy_document.off.json]))",
        SEND,
        statement("sqs:*", 'sid = "Read"'),
        beside=document(READ, name="part") + document(name="off"),
    ),
    "jsonencode": module(policy=ENCODED),
    "a placeholder": module(
        statement("sqs:Send", resource='"arn:aws:sqs:*:_ACCOUNT_:jobs"'),
        READ,
        policy=f'replace({JSON}, "_ACCOUNT_", data.aws_caller_identity.this.account_id)',
    ),
}
DIFFERENT = {
    "a statement fewer": (module(SEND), ""),
    "a condition more": (module(statement("sqs:Send", condition('"${var.open}:sub"')), READ), ""),
    "another effect": (module(statement("sqs:Send", 'effect = "Deny"'), READ), ""),
    "a value that may be the old one": (module(statement("sqs:Send", resource="var.open"), READ), "?"),
    "a source that may be empty": (module("source_policy_documents = [var.open]", SEND, READ), "?"),
    "a sid that may be overridden": (module(SEND, READ, statement("sqs:*", "sid = var.open")), "?"),
}


@pytest.mark.parametrize("new", SAME.values(), ids=SAME)
def test_another_spelling_of_a_policy_is_no_row(new):
    assert changed(module(SEND, READ), new) == []


@pytest.mark.parametrize(("new", "doubt"), DIFFERENT.values(), ids=DIFFERENT)
def test_a_changed_policy_is_sure_unless_an_unknown_value_may_undo_the_change(new, doubt):
    assert changed(module(SEND, READ), new) == [f"update {QUEUE}{doubt}"]


def test_the_order_of_statements_counts_where_the_policy_is_only_text():
    trigger = block('resource "terraform_data" "this"', f"triggers_replace = {JSON}")
    found = changed(module(SEND, READ, beside=trigger), module(READ, SEND, beside=trigger))
    assert found == ["replace module.m.terraform_data.this?"]


def test_an_input_is_traced_through_a_policy():
    old, new = (module(statement("sqs:Send", resource=one)) for one in ("var.open", '"*"'))
    assert problems(bump(old, new, ['open = "ours"'])) == ["value-lost open"]


@pytest.mark.parametrize(("state", "expected"), [("DISABLED", []), ("ENABLED", [True])])
def test_a_deprecated_argument_is_compared_with_its_successor(state, expected):
    sides = (
        block('resource "aws_cloudwatch_event_rule" "a"', one) for one in ("is_enabled = false", f'state = "{state}"')
    )
    assert [row.sure for row in bump(*sides).rows] == expected
