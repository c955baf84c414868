import base64
import json
import subprocess

import pytest

from bot.terraform.evaluator import plain
from bot.terraform.evaluator.plain import UNKNOWN, equal
from bot.terraform.hcl.parsing import parse_expression
from tests.support.expressions import KNOWN
from tests.support.places import tool


def value_of(text):
    return plain.value_of(parse_expression(text))


@pytest.mark.parametrize(("text", "expected"), KNOWN)
def test_a_constant_has_its_value_with_either_line_end(text, expected):
    assert equal(value_of(text), expected)
    assert equal(value_of(text.replace("\n", "\r\n")), expected)


@pytest.mark.stack
def test_terraform_gives_the_same_values(tmp_path):
    (tmp_path / "main.tf").write_text(
        "locals {\n all = [\n" + "".join(f"({text}\n),\n" for text, _ in KNOWN) + "]\n}\n"
    )
    console = [tool("terraform"), "console"]
    done = subprocess.run(
        console, cwd=tmp_path, input=b"base64encode(jsonencode(local.all))", capture_output=True, check=True
    )
    assert json.loads(base64.b64decode(done.stdout.splitlines()[-1])) == [expected for _, expected in KNOWN]


@pytest.mark.parametrize(
    "text",
    [
        "var.x",
        '"a-${var.x}"',
        "var.x ? 1 : 2",
        "var.x && true",
        "var.x == null",
        "try(var.x, false)",
        "can(var.x.y)",
        'coalesce(var.x, "a")',
        "toset([var.x])",
        "merge(var.x, { a = 1 })",
        "{ (var.x) = 1 }",
        "[for x in [1] : x if var.x]",
        'contains([var.x], "a")',
        "flatten([var.x])",
        "timestamp()",
        "[1][2]",
        "range(100000)",
    ],
)
def test_what_the_code_does_not_show_is_unknown(text):
    assert value_of(text) is UNKNOWN


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("var.x && false", False),
        ("var.x || true", True),
        ("var.x ? 1 : 1", 1),
        ("keys({ a = var.x })", ["a"]),
        ("{ a = var.x, b = 1 }", {"a": UNKNOWN, "b": 1}),
    ],
)
def test_an_unknown_part_spoils_only_what_depends_on_it(text, expected):
    assert equal(value_of(text), expected)


def test_a_value_that_doubles_at_every_step_is_given_up():
    text = "[1]"
    for _ in range(28):
        text = f"[for x in {text} : [x, x]]"
    assert value_of(text) is UNKNOWN
