"""The parts of `plan:` that the guide's own recipe does not use, and the guard when there is no recipe."""

import pytest
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.recipes.loading import parse_recipe
from bot.terraform.plans.model import Gap, Plan
from bot.verdict.judge import judge
from tests.support.judging import (
    CALL,
    LABEL,
    NEW_SOURCE,
    QUIET,
    at,
    call,
    change,
    context_of,
    joined,
    lab_plan,
    new_call,
    old_call,
    plan_of,
    summary,
)

RECIPE = """
id: app-1-to-2
old: {registry: acme/app/aws, versions: "~> 1.0"}
new: {versions: "~> 2.0", version: 2.0.0}
forget: [{address: aws_security_group_rule.this}]
plan:
  stop_box: [aws_lb.this]
  costs:
    - {types: [acme_ledger], holds: the books}
  stop_on_data_loss: true
  expected:
    - {address: aws_lb.this, action: update, attributes: [tags]}
    - {address: aws_eks_*, action: update}
    - {address: aws_iam_policy.legacy, action: destroy, when: {old: legacy, is: true}}
    - {address: aws_autoscaling_group.this, action: replace, order: create-first}
    - {address: "aws_vpc_security_group_ingress_rule.this[*]", action: [import, create]}
    - {address: time_sleep.this, action: replace, required: true, when: {old: wait, is: true}}
"""


def app(version, *lines, label="app"):
    return call(label, "acme/app/aws", f'version = "{version}"', *lines)


def with_recipe(*changes, lines=()):
    return judge(plan_of(*changes), context_of(app("1.4.0", *lines), app("2.0.0", *lines), recipe=RECIPE))


def without_recipe(plan, **fields):
    return judge(plan, context_of(app("1.4.0"), app("1.5.0"), **fields))


@pytest.mark.parametrize(
    ("action", "verdict"),
    [
        (change("~", "module.app.aws_lb.this[0]", attributes=("tags",)), "pass"),
        (change("~", "module.app.aws_lb.this[0]", attributes=("subnets", "tags")), "unexpected"),
        (change("-/+", "module.app.aws_lb.this[0]"), "stop"),
        (change("-", "module.app.acme_ledger.main"), "stop"),
        (change("+/-", "module.app.aws_autoscaling_group.this"), "pass"),
        (change("-/+", "module.app.aws_autoscaling_group.this"), "unexpected"),
        (change("+/-", "module.app.aws_autoscaling_group.this", order_known=False), "unexpected"),
        (change(".", 'module.app.aws_security_group_rule.this["a"]'), "pass"),
        (change("-", 'module.app.aws_security_group_rule.this["a"]'), "unexpected"),
        (change("=", 'module.app.aws_vpc_security_group_ingress_rule.this["a"]', importing=True), "pass"),
        (change("-/+", 'module.app.aws_vpc_security_group_ingress_rule.this["a"]', importing=True), "unexpected"),
    ],
)
def test_a_row_allows_only_what_it_says(action, verdict):
    assert with_recipe(action).verdict == verdict


@pytest.mark.parametrize(
    ("value", "verdict"), [("true", "pass"), ("false", "unexpected"), ("data.x.y.z", "unexpected")]
)
def test_a_conditional_destroy_needs_its_condition_known_true(value, verdict):
    assert (
        with_recipe(change("-", "module.app.aws_iam_policy.legacy[0]"), lines=[f"legacy = {value}"]).verdict == verdict
    )


def test_a_required_row_must_be_there_when_its_condition_holds():
    tags = change("~", "module.app.aws_lb.this[0]", attributes=("tags",))

    assert summary(with_recipe(tags, lines=["wait = true"])) == [
        ("unexpected", "missing", "module.app.time_sleep.this")
    ]
    assert with_recipe(tags, change("-/+", "module.app.time_sleep.this[0]"), lines=["wait = true"]).verdict == "pass"


def test_noise_alone_is_no_trace_of_the_migration():
    context = context_of(app("1.4.0"), app("2.0.0"), recipe=RECIPE, ignore=("*.null_resource.*",))

    assert judge(plan_of(change("-/+", "module.app.null_resource.always")), context).verdict == "incomplete"


def test_a_json_plan_of_the_old_version_is_not_one_of_the_migration():
    plan = plan_of(change("~", "module.app.aws_lb.this[0]"), sources={"app": "acme/app/aws"}, versions={"app": "1.4.0"})

    assert summary(judge(plan, context_of(app("1.4.0"), app("2.0.0"), recipe=RECIPE))) == [
        ("incomplete", "old-code", "module.app")
    ]


def test_a_control_plane_version_goes_alone_and_node_groups_one_at_a_time():
    cluster = change("~", "module.app.aws_eks_cluster.this[0]", attributes=("version",))
    blue, green = (change("~", f"module.app.aws_eks_node_group.{name}", attributes=("version",)) for name in "bg")

    assert with_recipe(cluster).verdict == with_recipe(blue).verdict == "pass"
    assert "cannot be undone" in with_recipe(cluster).notes[0]
    assert summary(with_recipe(cluster, blue)) == [("unexpected", "not-alone", cluster.address)]
    assert [finding.address for finding in with_recipe(blue, green).findings] == [blue.address, green.address]


@pytest.mark.parametrize(
    ("symbol", "fields", "words"),
    [
        ("-/+", {"filled": ("min_elb_capacity",)}, "which is an outage"),
        ("+/-", {"filled": ("min_elb_capacity",)}, "no outage"),
        ("+/-", {"filled": ("name", "wait_for_elb_capacity"), "attributes": ("name",)}, "no outage"),
        ("+/-", {"filled": ("min_elb_capacity", "name")}, "collide"),
        ("+/-", {}, "without `min_elb_capacity` or `wait_for_elb_capacity`"),
        ("+/-", {"order_known": False}, "does not say which comes first"),
    ],
)
def test_the_cost_of_replacing_a_group_depends_on_order_health_and_name(symbol, fields, words):
    address = "module.app.aws_autoscaling_group.other"

    assert words in at(with_recipe(change(symbol, address, **fields)), address).cost


def test_two_recipes_in_one_workspace_each_judge_their_own_call():
    context = context_of(old_call() + app("1.4.0"), new_call() + app("2.0.0"), recipe=RECIPE)
    tags = plan_of(change("~", "module.app.aws_lb.this[0]", attributes=("tags",)))
    misplaced = plan_of(change("~", f"{CALL}.aws_lb.this[0]", attributes=("tags",)))

    assert judge(joined(lab_plan("guide-example"), tags), context).verdict == "pass"
    assert judge(joined(lab_plan("guide-example"), tags, misplaced), context).verdict == "unexpected"


def test_a_bad_pattern_is_refused_with_its_line():
    with pytest.raises(InputError, match=r"recipe\.yml:\d+: .*not an address pattern"):
        parse_recipe(RECIPE.replace("time_sleep.this", "a.b.c"), "recipe.yml")


@pytest.mark.parametrize(
    "kind",
    ["aws_db_instance", "aws_kms_key", "aws_sqs_queue", "azurerm_postgresql_flexible_server", "google_storage_bucket"],
)
def test_with_no_recipe_losing_data_under_the_module_stops(kind):
    (finding,) = without_recipe(plan_of(change("-/+", f"module.app.module.inner.{kind}.this[0]"))).findings

    assert finding.kind == "stop"
    assert finding.cost.startswith("Destroying it loses")


@pytest.mark.parametrize(
    "plan",
    [
        Plan(),
        plan_of(change("-", "module.app.aws_iam_role.this"), change("-", "aws_s3_bucket.outside")),
        plan_of(change("+", "module.app.aws_s3_bucket.this")),
        plan_of(change("-", "module.app.aws_s3_bucket_policy.this")),
    ],
)
def test_with_no_recipe_and_a_quiet_policy_nothing_else_is_a_finding(plan):
    assert without_recipe(plan, policy=QUIET).findings == ()


def test_with_no_recipe_a_plan_that_failed_is_incomplete():
    assert without_recipe(Plan(gaps=(Gap("errored", "it failed"),))).verdict == "incomplete"


def test_with_no_recipe_likely_renames_come_with_their_blocks():
    changes = [
        change(symbol, f"module.app.{kind}.{name}")
        for kind in ("aws_s3_bucket", "aws_iam_role")
        for symbol, name in (("-", "main"), ("+", "this[0]"))
    ]

    judgement = without_recipe(plan_of(*changes), policy=QUIET)

    assert "to   = module.app.aws_s3_bucket.this[0]" in at(judgement, "module.app.aws_s3_bucket.main").moved_block
    assert judgement.moved_blocks == (
        "moved {\n  from = module.app.aws_iam_role.main\n  to   = module.app.aws_iam_role.this[0]\n}\n",
    )


def test_with_no_recipe_a_plan_that_still_moves_is_not_already_migrated():
    move = plan_of(change("=", "module.app.aws_iam_role.this", previous_address="module.app.aws_iam_role.main"))

    assert without_recipe(move, purpose="other pull request").effect == "migrates"
    assert without_recipe(replace(move, changes=()), purpose="other pull request").effect == "already migrated"


def test_the_fargate_recipe_enforces_the_stop_box_by_type_and_suggests_moves():
    old = call(LABEL, "https://mirror.example/aws-ecs-fargate/aws-ecs-fargate-0.37.0.tar.gz")
    role, discovery = f"{CALL}.aws_iam_role.upwind[0]", f"{CALL}.aws_service_discovery_service.any"
    plan = plan_of(
        change("-", role), change("+", f"{CALL}.module.iam[0].aws_iam_role.task_execution"), change("-", discovery)
    )

    judgement = judge(plan, context_of(old, call(LABEL, NEW_SOURCE)))

    assert at(judgement, discovery).kind == "stop"
    assert at(judgement, role).moved_block == (
        f"moved {{\n  from = {CALL}.aws_iam_role.upwind\n  to   = {CALL}.aws_iam_role.task_execution\n}}\n"
    )


def test_a_recipes_moves_tell_the_old_code_from_the_new_with_no_rows_written():
    recipe = RECIPE + """moves: [{from: 'aws_iam_role.this["a"]', to: aws_iam_role.admin}]\n"""
    context = context_of(app("1.4.0"), app("2.0.0"), recipe=recipe)
    old, new, staying = (f"module.app.aws_iam_role.{name}" for name in ('this["a"]', "admin", 'this["b"]'))

    assert judge(plan_of(change("=", new, previous_address=old), unchanged=(staying,)), context).verdict == "pass"
    assert judge(Plan(unchanged=(new, staying)), context).effect == "already migrated"
    assert summary(judge(Plan(unchanged=(old, staying)), context))[0] == ("incomplete", "old-code", "module.app")


def test_a_caller_without_the_moved_resource_shows_the_migration_by_an_expected_action():
    recipe = RECIPE + "moves: [{from: aws_iam_role.optional, to: aws_iam_role.this}]\n"
    tags = change("~", "module.app.aws_lb.this[0]", attributes=("tags",))

    assert judge(plan_of(tags), context_of(app("1.4.0"), app("2.0.0"), recipe=recipe)).verdict == "pass"


def test_a_recipe_that_allows_any_action_still_needs_a_whole_plan_of_the_migration():
    context = context_of(app("1.4.0"), app("2.0.0"), recipe=RECIPE + "  unlisted: allowed\n")
    anything = plan_of(change("~", "module.app.aws_iam_role.this"), change("+", "aws_vpc.main"))
    losses = plan_of(change("-", "module.app.aws_iam_role.this"), change("-", "aws_vpc.main"))

    assert judge(anything, context).verdict == "pass"
    assert [finding.kind for finding in judge(losses, context).findings] == ["unexpected"] * 2
    assert judge(losses, replace(context, policy=QUIET)).verdict == "pass"
    assert judge(replace(anything, gaps=(Gap("cut-short", "it ends early"),)), context).verdict == "incomplete"
    assert judge(Plan(), context).verdict == "incomplete"


def test_a_bump_with_no_recipe_beside_a_migration_may_change_nothing():
    context = context_of(old_call() + app("1.4.0"), new_call() + app("1.5.0"))
    good = lab_plan("guide-example")

    assert (judge(good, context).verdict, judge(good, context).effect) == ("pass", "migrates")
    assert judge(joined(good, plan_of(change("~", "module.app.aws_iam_role.this"))), context).verdict == "unexpected"
