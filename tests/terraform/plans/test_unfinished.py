import json

import pytest

from tests.support.guide import atlantis
from tests.support.plan_samples import APPLIED, NO_CHANGES, PLAN, destroyed, plan_of, post_of, with_value

INIT = "Initializing the backend...\n\nTerraform has been successfully initialized!\n"
JSON_PLAN = json.dumps({"format_version": "1.2", "planned_values": {}, "resource_changes": []}) + "\n"


def is_whole(text):
    return all(posted.plan.complete for posted in post_of(text).plans)


def logged(unit, text):
    return "".join(f"12:00:00.000 STDOUT [{unit}] tofu: {line}\n" for line in text.splitlines())


@pytest.mark.parametrize("first", [PLAN, NO_CHANGES, JSON_PLAN], ids=["text", "empty", "json"])
@pytest.mark.parametrize(
    "beginning",
    [
        INIT,
        "Initializing the ba",
        "$ terraform -chdir=prod plan -var-file=prod.tfvars\n",
        "+ /usr/bin/tofu init\n",
        'Switched to workspace "prod".\n',
        "Acquiring state lock. This may take a few moments...\n",
        "data.aws_region.this: Reading...\n",
        "aws_vpc.main: Refreshing st",
        "aws_vpc.main: Refreshing state... [id=a]\n",
        "Terraform used the sel",
        '{"format_ver',
    ],
)
def test_a_later_run_that_is_cut_off_leaves_the_text_incomplete(first, beginning):
    assert not is_whole(first + beginning)
    assert destroyed(post_of(first + beginning).plans[0].plan) == destroyed(plan_of(first))


@pytest.mark.parametrize(
    "later",
    [
        INIT + NO_CHANGES,
        INIT + JSON_PLAN,
        "Acquiring state lock. This may take a few moments...\n" + APPLIED,
        "Releasing state lock. This may take a few moments...\n",
        "$ terraform show -json tfplan > plan.json\n",
        "- terraform plan for prod comes next\n",
        "Shall I run terraform plan for prod too?\n",
    ],
)
def test_what_else_follows_a_plan_leaves_it_whole(later):
    assert is_whole(INIT + PLAN + later)


def test_a_value_begins_no_run():
    assert is_whole(with_value(INIT))


def test_a_terragrunt_unit_that_has_only_begun_is_cut_short():
    def units(text):
        return [(posted.target.directory, posted.plan.complete) for posted in post_of(text).plans]

    plan = logged("dev", PLAN)
    assert units(plan + logged("prod", INIT)) == [("dev", True), ("prod", False)]
    assert units(logged("prod", "Initializing the backend...") + plan) == [("dev", True), ("prod", False)]
    assert units(f"{plan}$ terragrunt run-all plan\n") == [("dev", False)]
    # A dependency is initialised only for its outputs.
    assert units(f"$ terragrunt plan\n{logged('../vpc', INIT)}{plan}") == [("dev", True)]


def test_terragrunts_automatic_init_in_json_records_is_no_later_run():
    lines = [(level, line) for level, text in (("info", INIT), ("stdout", PLAN)) for line in text.splitlines()]
    records = (
        {"time": "12:00", "level": level, "prefix": "dev", "tf-path": "tofu", "msg": line} for level, line in lines
    )
    assert plan_of("\n".join(map(json.dumps, records))) == plan_of(PLAN)


@pytest.mark.parametrize("later", [INIT, "+ terraform plan -out=tfplan\n"])
def test_a_plans_own_init_or_command_may_follow_it_in_a_closed_fence(later):
    assert is_whole(f"```\n{PLAN}{later}```\n")
    assert is_whole(f"```\n{PLAN}```\nAlso:\n```\n{later}```\n")
    assert is_whole(atlantis("Plan", "app", PLAN + later))
    assert not is_whole(f"```\n{PLAN}{later}")
    assert not is_whole(f"```\n{later}{PLAN}{later}```\n")
    assert not is_whole(f"```\n{PLAN}{later}aws_vpc.main: Refreshing state... [id=a]\n```\n")
