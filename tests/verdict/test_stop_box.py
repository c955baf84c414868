"""Ways in which a destructive plan might get past the stop box."""

import pytest
from msgspec.structs import replace

from bot.posts.reading import read_comment
from bot.terraform.plans.model import Gap
from bot.verdict.judge import judge
from bot.workspaces.workspace import Workspace
from tests.support.judging import (
    CALL,
    LOG_GROUP,
    QUIET,
    at,
    change,
    context_of,
    joined,
    lab_context,
    lab_plan,
    new_call,
    old_call,
    readdressed,
    with_changes,
)
from tests.support.places import LAB

LOGS = f"{CALL}.{LOG_GROUP}"
REGISTRY_SECRET = "aws_secretsmanager_secret.upwind_registry_credentials[0]"


def good_plan_with(*changes):
    return with_changes(lab_plan("guide-example"), *changes)


@pytest.mark.parametrize(
    "destroy",
    [
        change("-", LOGS),
        change("-/+", LOGS),
        change("+/-", LOGS),
        change("./+", LOGS),
        change("-", LOGS, deposed=True),
        change("-/+", LOGS, importing=True),
        change("-", f"{CALL}.module.deep[0].module.deeper.aws_secretsmanager_secret.other"),
        change("-", "aws_cloudwatch_log_group.rescued", previous_address=LOGS),
        change("-/+", "module.other.aws_cloudwatch_log_group.logs", previous_address=LOGS),
        change("-/+", f"{CALL}.terraform_data.logs", previous_address=LOGS),
        change("-/+", LOGS, previous_address="aws_cloudwatch_log_group.mine"),
    ],
)
@pytest.mark.parametrize("ignore", [(), ("*",)])
def test_any_loss_of_a_stop_box_resource_stops(destroy, ignore):
    judgement = judge(good_plan_with(destroy), lab_context(ignore=ignore))

    assert at(judgement, destroy.address).kind == "stop"


@pytest.mark.parametrize("kind", ["errored", "cut-short", "targeted", "deferred", "unreadable"])
def test_a_destroy_seen_in_a_partial_plan_still_stops(kind):
    plan = replace(good_plan_with(change("-", LOGS)), gaps=(Gap(kind, "some is missing"),))

    assert [finding.kind for finding in judge(plan, lab_context()).findings] == ["stop", "incomplete"]


def test_no_prefix_of_a_destructive_plan_passes():
    lines = (LAB / "plans/log-group-dropped/plan.txt").read_text().splitlines(keepends=True)
    context = lab_context()
    posts = (read_comment("```\n" + "".join(lines[:end]) + "```") for end in range(0, len(lines), 13))

    verdicts = {judge(post.plans[0].plan, context).verdict for post in posts if post}

    assert "stop" in verdicts
    assert verdicts <= {"stop", "incomplete"}


def test_forgetting_a_stop_box_resource_is_unexpected_and_cannot_be_ignored():
    finding = at(judge(good_plan_with(change(".", LOGS)), lab_context(ignore=("*",))), LOGS)

    assert (finding.kind, finding.action) == ("unexpected", "forget")


def test_moving_a_resource_out_of_the_module_is_unexpected():
    moved = change("=", "aws_cloudwatch_log_group.mine", previous_address=LOGS)

    assert judge(good_plan_with(moved), lab_context()).verdict == "unexpected"


def test_a_module_whose_label_only_starts_alike_is_outside_the_stop_box():
    address = f"{CALL}_2.{LOG_GROUP}"

    assert at(judge(good_plan_with(change("-", address)), lab_context(policy=QUIET)), address).kind == "unexpected"


def test_ignoring_hides_noise_but_not_a_missing_move():
    noisy = good_plan_with(change("~", LOGS, attributes=("tags",)), change("-/+", 'null_resource.always["a"]'))
    ignore = (f"{CALL}.aws_cloudwatch_log_group.logs[0]", "null_resource.always")

    assert judge(noisy, lab_context(ignore=ignore)).verdict == "pass"
    assert judge(noisy, lab_context(ignore=("null_resource.al",))).verdict == "unexpected"
    assert judge(lab_plan("moved-one-missing"), lab_context("moved-one-missing", ignore=("*",))).verdict == "unexpected"


FLAG = 'variable "auth" {\n%s\n}\n'
OLD = old_call("registry_credentials = var.auth")
NEW = new_call(credentials="registry_auth_enabled = var.auth")
OFF, ON, UNSET = FLAG % "default = false", FLAG % "default = true", FLAG % ""


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({"v.tf": OFF}, {"v.tf": OFF}, "pass"),
        ({"v.tf": ON, "terraform.tfvars": "auth = false"}, {"v.tf": ON, "terraform.tfvars": "auth = false"}, "pass"),
        ({"v.tf": OFF, "terraform.tfvars": "auth = true"}, {"v.tf": OFF}, "stop"),
        ({"v.tf": ON}, {"v.tf": OFF}, "stop"),
        ({"v.tf": ON}, {"v.tf": ON, "terraform.tfvars": "auth = false"}, "stop"),
        ({"v.tf": UNSET}, {"v.tf": UNSET}, "stop"),
    ],
)
def test_the_exception_needs_the_old_value_to_be_known_false(before, after, verdict):
    context = context_of({"main.tf": OLD, **before}, {"main.tf": NEW, **after})

    assert judge(lab_plan("registry-credentials-false"), context).verdict == verdict


def test_an_unknown_value_is_named_as_the_reason_that_the_exception_fails():
    judgement = judge(lab_plan("registry-credentials-false"), context_of(OLD + UNSET, NEW + UNSET))

    assert "`registry_credentials`" in at(judgement, f"{CALL}.{REGISTRY_SECRET}").cause


@pytest.mark.parametrize(("name", "verdict"), [("staging", "pass"), ("prod", "stop")])
def test_the_exception_follows_each_workspaces_own_variables(name, verdict):
    files = {"v.tf": UNSET, "staging.tfvars": "auth = false", "prod.tfvars": "auth = true"}
    workspace = Workspace(".", name, var_files=(f"{name}.tfvars",))
    context = context_of({"main.tf": OLD, **files}, {"main.tf": NEW, **files}, workspace=workspace)

    assert judge(lab_plan("registry-credentials-false"), context).verdict == verdict


def test_one_instances_exception_does_not_cover_another():
    each = "for_each = { off = false, on = true }"
    context = context_of(
        old_call(each, "registry_credentials = each.value"),
        new_call(each, credentials="registry_auth_enabled = each.value"),
    )
    off, on = f'{CALL}["off"]', f'{CALL}["on"]'
    destroys = lab_plan("registry-credentials-false")

    assert (
        judge(joined(readdressed(destroys, off), readdressed(lab_plan("guide-example"), on)), context).verdict == "pass"
    )
    stops = [each.address for each in judge(readdressed(destroys, off, on), context).findings if each.kind == "stop"]
    assert stops == [f"{on}.aws_lambda_function.registry_credentials_loader[0]", f"{on}.{REGISTRY_SECRET}"]


@pytest.mark.parametrize(
    "loss",
    [
        change("-", f"{CALL}.aws_secretsmanager_secret.this[0]"),
        change("-/+", f"{CALL}.aws_secretsmanager_secret.upwind_registry_credentials[1]"),
        change(
            "-",
            f"{CALL}.aws_secretsmanager_secret.upwind_registry_credentials[1]",
            previous_address=f"{CALL}.aws_secretsmanager_secret.this[0]",
        ),
    ],
)
def test_the_exception_covers_only_destroys_of_what_it_names(loss):
    plan = with_changes(lab_plan("registry-credentials-false"), loss)

    assert at(judge(plan, lab_context("registry-credentials-false")), loss.address).kind == "stop"
