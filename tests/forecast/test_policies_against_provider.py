"""Generated pairs of policies: the forecast against what the real AWS provider reads and plans."""

import json
import os
import random
import subprocess

import pytest

from tests.forecast.test_forecast import bump
from tests.support.places import TOOLS, tool
from tests.support.small_modules import block, variable

pytestmark = pytest.mark.stack

UNKNOWNS = variable("one", "type = string") + variable("many", "type = list(string)")
UNKNOWNS += block('data "aws_partition" "this"')
ROOT = '"arn:${data.aws_partition.this.partition}:iam::123456789012:root"'
CHOICES = {
    "sid": ["null", "null", '""', '"A"', '"B"'],
    "effect": ["null", '"Allow"', '"Deny"'],
    "actions": ['["s3:Get"]', '["s3:get"]', '["s3:Get", "s3:Put"]', '["s3:Put", "s3:Get", "s3:Put"]', "[]"],
    "resources": ['["*"]', "[var.one]", '["*", var.one]', "var.many", '["a/&{aws:x}"]', '["a/$${aws:x}"]', "null"],
    "principals": [
        *([], [('"*"', '["*"]')], [('"AWS"', '["*"]')], [('"AWS"', f"[{ROOT}]")], [('"AWS"', '["123456789012"]')]),
        *([('"AWS"', '["arn:aws:iam::123456789012:root"]')], [('"AWS"', "var.many")]),
        *([('"Service"', '["a"]'), ('"Service"', '["b"]')], [('"Service"', '["b", "a"]')]),
    ],
    "condition": [
        *([], [('"a"', '["1", "2"]')], [('"a"', '["2"]'), ('"a"', '["1"]')]),
        *([('"a"', '["false"]')], [('"${var.one}:sub"', '["1"]')], [('"*:sub"', '["1"]')], [('"a"', "var.many")]),
    ],
}


def statement_block(one):
    return block(
        "statement",
        *(f"{name} = {one[name]}" for name in ("sid", "effect", "actions", "resources")),
        *(block("principals", f"type = {kind}", f"identifiers = {who}") for kind, who in one["principals"]),
        *(block("condition", 'test = "Is"', f"variable = {key}", f"values = {to}") for key, to in one["condition"]),
    )


def statement_object(one):
    principals, conditions = (", ".join(f"({k}) = {v}" for k, v in one[name]) for name in ("principals", "condition"))
    conditions = conditions.replace('["false"]', "false")
    pairs = f'Sid = {one["sid"]}, Effect = coalesce({one["effect"]}, "Allow"), Action = {one["actions"]}'
    # The forecast takes two unknown values in one list to be two values, which the provider would not make one.
    resources = one["resources"].replace('["*", var.one]', 'distinct(["*", var.one])')
    pairs += f", Resource = {resources}" + f", Principal = {{ {principals} }}" * bool(principals)
    return "{ " + pairs + f", Condition = {{ Is = {{ {conditions} }} }}" * bool(conditions) + " }"


def spelt(draw, name, statements):
    """The code of `local.NAME`, in one of the ways to write these statements."""
    first, *rest = statements
    encoded = f'jsonencode({{ Version = "2012-10-17", Statement = [{statement_object(first)}] }})'
    part = draw.choice([encoded, f"data.aws_iam_policy_document.{name}_part.json"])
    is_repeated = first["sid"] in ('"A"', '"B"') and first["sid"] in [one["sid"] for one in rest]
    merged = f"{draw.choice(['source', 'override'])}_policy_documents = {draw.choice(['', 'distinct'])}([{part}])"
    own = merged if is_repeated or draw.random() < 0.5 else statement_block(first)
    value = encoded if not rest and draw.random() < 0.4 else f"data.aws_iam_policy_document.{name}.json"
    return (
        block(f'data "aws_iam_policy_document" "{name}_part"', statement_block(first))
        + block(f'data "aws_iam_policy_document" "{name}"', own, *map(statement_block, rest))
        + block("locals", f"{name} = {value}")
    )


def pair(draw, number):
    old = [{name: draw.choice(among) for name, among in CHOICES.items()} for _ in range(draw.choice([1, 2]))]
    new, name = [dict(one) for one in draw.sample(old, len(old))], draw.choice([*CHOICES, "principals"])
    new[0][name] = draw.choice(CHOICES[name]) if draw.random() < 0.8 else new[0][name]
    return {f"{side}{number}": spelt(draw, f"{side}{number}", one) for side, one in (("old", old), ("new", new))}


def real_texts(folder, code):
    """The provider's settings send nothing anywhere: these data sources call no API."""
    skipped = ("credentials_validation", "metadata_api_check", "requesting_account_id")
    provider = block('provider "aws"', 'region = "us-east-1"', *(f"skip_{name} = true" for name in skipped))
    outputs = (block(f'output "{name}"', f"value = local.{name}") for name in code)
    (folder / "main.tf").write_text("".join((UNKNOWNS, provider, *code.values(), *outputs)))
    [program] = TOOLS.glob("plugins/*/hashicorp/aws/*/*/terraform-provider-aws*")
    overrides = block("dev_overrides", f'"hashicorp/aws" = "{program.parent}"')
    (folder / "settings").write_text(block("provider_installation", overrides))
    environment = {
        **{"HOME": str(folder), "TF_CLI_CONFIG_FILE": str(folder / "settings"), "CHECKPOINT_DISABLE": "1"},
        **{"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true"},
        **{"TF_VAR_one": "*", "TF_VAR_many": '["*"]'},
    }
    command = [tool("terraform"), "apply", "-auto-approve", "-no-color"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return {
        name: one["value"] for name, one in json.loads((folder / "terraform.tfstate").read_text())["outputs"].items()
    }


def forecast_of(sides):
    old, new = (
        UNKNOWNS + code + block('resource "aws_iam_policy" "this"', f"policy = local.{name}")
        for name, code in sides.items()
    )
    rows = bump(old, new, ["one = var.one", "many = var.many"], beside=UNKNOWNS).rows
    return "same" if not rows else "differs" if rows[0].sure else "unsure"


@pytest.mark.parametrize("seed", os.environ.get("FORECAST_SEEDS", "1").split())
def test_no_sure_answer_on_two_policies_is_wrong(tmp_path, seed):
    # The quick suite collects this file without the stack's packages.
    from scripts.providers.offline import INHERITED, running
    from scripts.providers.planner import Planner

    draw = random.Random(seed)
    pairs = [pair(draw, number) for number in range(100)]
    texts = real_texts(tmp_path, {name: code for sides in pairs for name, code in sides.items()})
    [program] = TOOLS.glob("plugins/*/hashicorp/aws/*/*/terraform-provider-aws*")
    with running("aws", program) as plugin:
        planner = Planner(plugin, "aws_iam_policy", INHERITED["aws"], 600)
        plans = [planner.update(*({"policy": texts[name]} for name in sides)) for sides in pairs]
    real = [
        "same" if plan.state["policy"] == texts[old] else "differs" for plan, (old, _) in zip(plans, pairs, strict=True)
    ]
    found = list(map(forecast_of, pairs))

    wrong = [sides for sides, ours, theirs in zip(pairs, found, real, strict=True) if ours not in (theirs, "unsure")]
    assert [[texts[name] for name in sides] for sides in wrong] == []
    assert min(found.count("same"), found.count("differs")) > found.count("unsure")
