"""Generated expressions and conversions, held to what `terraform console` makes of them."""

import json
import re
import subprocess
from collections import Counter
from urllib.parse import unquote_plus

import pytest

from bot.terraform.address import quote
from bot.terraform.evaluator.constraints import read_type
from bot.terraform.evaluator.conversion import convert, type_of
from bot.terraform.evaluator.expressions import evaluate
from bot.terraform.evaluator.functions import FUNCTIONS
from bot.terraform.evaluator.functions.documents import json_text
from bot.terraform.evaluator.values import EvaluationError, NotEvaluatedError, known
from bot.terraform.hcl.parsing import parse_expression
from tests.support.generated_expressions import TEMPLATES, conversions, expressions, function_names, unmarked
from tests.support.places import tool

pytestmark = pytest.mark.stack

FAILS = "fails"


def console(folder, expression):
    (folder / "terraformrc").touch()
    settings = {"HOME": str(folder), "CHECKPOINT_DISABLE": "1", "TF_CLI_CONFIG_FILE": str(folder / "terraformrc")}
    command = [tool("terraform"), "console", "-no-color"]
    done = subprocess.run(command, input=expression, cwd=folder, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:2000]
    return done.stdout


def by_terraform(folder, written, declarations=""):
    """For each expression, its value as JSON and its type."""
    cases = "".join(f"  e{at:05} = try([\n{one}\n], [])\n" for at, one in enumerate(written))
    texts = "".join(f"{name} = {quote(text)}\n" for name, text in TEMPLATES.items())
    (folder / "main.tf").write_text(f"{declarations}\nlocals {{\n{texts}cases = {{\n{cases}}}\n}}\n")
    asked = 'urlencode(jsonencode([for one in local.cases : try(jsonencode(one), "[infinite]")]))'
    values = json.loads(unquote_plus(json.loads(console(folder, asked))))
    types = re.split(r"\n    e\d{5}: ", console(folder, "type(local.cases)").strip().removesuffix("})"))[1:]
    pairs = zip(values, types, strict=True)
    return [FAILS if value == "[]" else (value[1:-1], bare(type)[len("tuple([") : -2]) for value, type in pairs]


def bare(text):
    return re.sub(r"[\s,]", "", text)


def spelt(type):
    if type.kind == "object":
        return "object({" + "".join(f"{k}:{spelt(v)}" for k, v in sorted((type.attributes or {}).items())) + "})"
    if type.kind == "tuple":
        return f"tuple([{''.join(map(spelt, type.elements or ()))}])"
    if type.element:
        return f"{type.kind}({spelt(type.element)})"
    return "dynamic" if type.kind in ("any", "null") else type.kind


def by_stopbox(work_out, *arguments):
    try:
        value = work_out(*arguments)
    except EvaluationError:
        return FAILS
    except NotEvaluatedError:
        return None
    return (json_text(value), bare(spelt(type_of(value)))) if value.is_known else None


def compare(folder, written):
    """How many are equal, not evaluated and wrong, and those that are wrong."""
    names = {"local": known(TEMPLATES)}
    ours = [by_stopbox(evaluate, parse_expression(one), None, names) for one in written]
    rows = list(zip(written, ours, by_terraform(folder, written), strict=True))
    score = Counter("equal" if mine == theirs else "wrong" if mine else "not evaluated" for _, mine, theirs in rows)
    score["equal and failing"] = sum(mine == theirs == FAILS for _, mine, theirs in rows)
    return score, [row for row in rows if row[1] not in (None, row[2])]


def test_every_function_is_generated():
    assert FUNCTIONS.keys() <= function_names()


def test_expressions_have_the_value_the_type_or_the_failure_that_terraform_gives(tmp_path):
    score, wrong = compare(tmp_path, [*map(unmarked, expressions(seed=1, count=2000))])
    assert [row for row in wrong if row[2] != FAILS] == []
    # Code is taken to be valid, so a failure that hangs on a term, or on a rare mix of types, goes unnoticed.
    assert len(wrong) <= 3, wrong
    assert score["not evaluated"] < 100
    assert score["equal and failing"] < 700


def test_variables_are_converted_as_terraform_converts_them(tmp_path):
    cases = conversions(seed=1, count=200)
    blocks = (f'variable "v{at}" {{\ntype = {type}\ndefault = {value}\n}}\n' for at, (type, value) in enumerate(cases))
    theirs = by_terraform(tmp_path, [f"var.v{at}" for at in range(len(cases))], "".join(blocks))
    for (type, value), expected in zip(cases, theirs, strict=True):
        given, wanted = evaluate(parse_expression(value)), read_type(parse_expression(type))
        assert by_stopbox(convert, given, wanted) == expected, (type, value)
