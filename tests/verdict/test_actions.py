"""A finding names its cause."""

import pytest

from bot.terraform.plans.model import Diagnostic, Gap, Plan
from bot.verdict.judge import judge
from tests.support.judging import (
    CALL,
    LOG_GROUP,
    at,
    change,
    context_of,
    lab_context,
    lab_plan,
    new_call,
    old_call,
    readdressed,
    with_changes,
)

OLD_SERVICE = "aws_ecs_service.upwind_cluster_manager[0]"


def judged(scenario):
    return judge(lab_plan(scenario), lab_context(scenario))


@pytest.mark.parametrize(
    ("scenario", "address", "words", "fixable"),
    [
        ("log-group-dropped", LOG_GROUP, ["`name` changes", "`logging.cloudwatch_log_group`"], True),
        ("tainted", LOG_GROUP, ["tainted", "terraform untaint"], False),
        ("label-renamed", LOG_GROUP, ["label changes", "to `upwind`"], True),
        ("moved-one-missing", OLD_SERVICE, ["`moved` block is missing"], True),
        ("object-key-misspelled", "aws_ecs_service.scanner[0]", ["misspelling of `scanner.enabled`"], True),
        ("internal-lb-during-migration", "aws_service_discovery_service.this[0]", ["switches on"], False),
        ("registry-auth-turned-off", "aws_lambda_function.registry_credentials_loader[0]", ["registry_auth"], False),
        ("nested-moved-in-root", OLD_SERVICE, ["next to the call"], True),
        ("for-each-moved-without-key", OLD_SERVICE, ["with its key"], True),
        ("terragrunt-moved-overwrites", "aws_iam_role.lambda[0]", ["another name"], False),
    ],
)
def test_an_action_is_traced_to_the_code(scenario, address, words, fixable):
    finding = next(each for each in judged(scenario).findings if (each.address or "").endswith(address))

    assert [word for word in words if word not in f"{finding.message} {finding.cause}"] == []
    assert finding.fixable == fixable


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("moved-targets-iam", "Do not move to `module.iam`"),
        ("moved-before-swap", "still has the old module"),
        ("init-not-run", "terraform init -upgrade"),
        ("invalid-credentials-both", "rejects this value"),
        ("for-each-moved-splat", "one set of blocks for each key"),
    ],
)
def test_terraforms_own_errors_are_explained(scenario, words):
    assert words in judged(scenario).findings[0].cause


def test_an_unsupported_argument_is_named_and_can_be_fixed():
    error = Diagnostic("Unsupported argument", "main.tf", 9, "create_scanner")

    (finding,) = judge(Plan(gaps=(Gap("errored", ""),), errors=(error,)), lab_context()).findings

    assert "`create_scanner` at `main.tf:9`" in finding.message
    assert finding.fixable


def test_a_missing_block_is_given_as_the_recipe_writes_it():
    finding = at(judged("moved-forgotten"), f"{CALL}.aws_iam_role.upwind_sensor[0]")

    assert f"to   = {CALL}.aws_iam_role.task_execution[0]\n" in finding.moved_block


def test_a_renamed_label_gets_one_block_for_the_whole_module():
    blocks = [finding.moved_block for finding in judged("label-renamed").findings if finding.moved_block]

    assert blocks == [f"moved {{\n  from = {CALL}\n  to   = module.upwind\n}}\n"]


@pytest.mark.parametrize(
    ("destroyed", "created", "pairs"),
    [
        (["a.x"], ["a.y"], {"a.x": "a.y"}),
        (["a.x"], ["b.x"], {}),
        (["a.x", "a.y"], ["module.m.a.y", "module.m.a.x"], {"a.x": "module.m.a.x", "a.y": "module.m.a.y"}),
        (["a.x[0]", "a.x[1]"], ["a.y[1]", "a.y[0]"], {"a.x[0]": "a.y[0]", "a.x[1]": "a.y[1]"}),
        (["a.logs", "a.data"], ["a.app_data", "a.app_logs"], {"a.logs": "a.app_logs", "a.data": "a.app_data"}),
        (["a.x[0]", "a.x[1]"], ['a.x["p"]', 'a.x["q"]'], {}),
        (["a.one", "a.two"], ["a.left", "a.right"], {}),
    ],
)
def test_a_rename_is_suggested_only_when_the_pair_is_clear(destroyed, created, pairs):
    changes = [change("-", each) for each in destroyed] + [change("+", each) for each in created]

    findings = judge(with_changes(lab_plan("guide-example"), *changes), lab_context()).findings

    assert {each.address: each.moved_block.split()[-2] for each in findings if each.moved_block} == pairs


def test_workspaces_with_other_labels_get_the_same_words():
    plan = with_changes(lab_plan("guide-example"), change("-/+", f"{CALL}.{LOG_GROUP}", forced_by=("name",)))

    one, other = (
        judge(readdressed(plan, f"module.{label}"), context_of(old_call(label=label), new_call(label=label))).findings[
            0
        ]
        for label in ("one", "other")
    )

    assert one.message == other.message == f"`{LOG_GROUP}` is replaced because `name` changes."
    assert one.identity != other.identity


def test_an_override_of_one_action_does_not_cover_another_at_that_address():
    address = "aws_instance.web"
    actions = [
        change("~", address, attributes=("tags",)),
        change("~", address, attributes=("ami", "tags")),
        change("+/-", address, forced_by=("ami",)),
        change("-/+", address, forced_by=("ami",)),
        change("-", address),
        change("-", address, deposed=True),
    ]

    findings = judge(with_changes(lab_plan("guide-example"), *actions), lab_context()).findings

    assert len({finding.identity for finding in findings}) == len(actions)
