"""Whether a plan is one of this migration, and whether it proves that the workspace has applied."""

import pytest
from msgspec.structs import replace

from bot.terraform.plans.model import Gap, Plan
from bot.verdict.judge import instance_keys, judge
from bot.workspaces.workspace import Workspace
from tests.support.judging import (
    CALL,
    LABEL,
    LOG_GROUP,
    NEW_SOURCE,
    call,
    change,
    context_of,
    joined,
    lab_context,
    lab_files,
    lab_plan,
    new_call,
    old_call,
    plan_of,
    readdressed,
    summary,
    with_changes,
    without_refresh_lines,
)

EMPTY = Plan()
GOOD = lab_plan("guide-example")
MIGRATED = lab_plan("cleanup")
OLD_CODE = lab_plan("old-module-no-changes")
EMPTY_STATE = lab_plan("empty-state")
LAST_STEP = change("+", f"{CALL}.aws_ecs_service.cluster_manager[0]")
SENSOR = f"{CALL}.aws_ecs_service.sensor[0]"


def outcome(plan, context):
    judgement = judge(plan, context)
    return judgement.verdict, judgement.effect


@pytest.mark.parametrize(
    ("plan", "expected"),
    [
        (GOOD, ("pass", "migrates")),
        (without_refresh_lines(GOOD), ("pass", "migrates")),
        (with_changes(GOOD, change("<=", f"{CALL}.data.aws_region.current")), ("pass", "migrates")),
        (MIGRATED, ("pass", "already migrated")),
        (Plan(sources={LABEL: NEW_SOURCE}), ("pass", "already migrated")),
        (EMPTY, ("incomplete", "none")),
        (OLD_CODE, ("incomplete", "none")),
        (EMPTY_STATE, ("incomplete", "none")),
        (Plan(sources={"vpc": "./vpc"}), ("incomplete", "none")),
        (plan_of(change("~", "aws_vpc.main"), unchanged=("aws_subnet.a",)), ("incomplete", "none")),
        (plan_of(change("~", SENSOR, attributes=("desired_count",))), ("incomplete", "none")),
        (replace(GOOD, unplanned=(f"{CALL}.{LOG_GROUP}",)), ("incomplete", "migrates")),
        (lab_plan("old-branch-after-apply"), ("unexpected", "undoes")),
    ],
)
def test_a_plan_must_show_the_migration_or_that_it_is_done(plan, expected):
    assert outcome(plan, lab_context()) == expected


@pytest.mark.parametrize(
    "plan",
    [
        with_changes(MIGRATED, LAST_STEP),
        plan_of(LAST_STEP),
        plan_of(change("~", SENSOR, attributes=("placement_constraints", "task_definition"))),
        with_changes(MIGRATED, change("-", f"{CALL}.aws_ecs_task_definition.sensor[0]", deposed=True)),
    ],
)
@pytest.mark.parametrize("purpose", ["migration", "other pull request"])
def test_what_a_failed_apply_left_passes_but_is_no_proof(plan, purpose):
    assert outcome(plan, lab_context(purpose=purpose)) == ("pass", "migrates")


def test_a_targeted_plan_that_lost_its_warning_lacks_a_required_row():
    changes = tuple(each for each in GOOD.changes if each.address != SENSOR)

    assert summary(judge(Plan(changes), lab_context())) == [("incomplete", "missing", f"{CALL}.aws_ecs_service.sensor")]


@pytest.mark.parametrize("fields", [{"migrated": True}, {"purpose": "other pull request"}, {"purpose": "cleanup"}])
class TestWhenTheCommitIsKnownToHaveTheNewModule:
    def test_an_empty_plan_shows_it_has_migrated(self, fields):
        assert outcome(EMPTY, lab_context(**fields)) == ("pass", "already migrated")

    @pytest.mark.parametrize("plan", [OLD_CODE, replace(EMPTY, gaps=(Gap("refresh-only", "it is"),))])
    def test_a_plan_of_old_code_or_a_partial_one_is_not(self, fields, plan):
        assert outcome(plan, lab_context(**fields)) == ("incomplete", "none")

    @pytest.mark.parametrize(
        "plan",
        [
            EMPTY_STATE,
            replace(MIGRATED, shows_moves=False),
            replace(MIGRATED, unplanned=(f"{CALL}.{LOG_GROUP}",)),
            with_changes(MIGRATED, change("=", "aws_vpc.new", previous_address="aws_vpc.old")),
            with_changes(MIGRATED, LAST_STEP),
            Plan(tuple(each for each in GOOD.changes if not each.actions)),
        ],
    )
    def test_nothing_that_may_hide_a_step_shows_it_has_migrated(self, fields, plan):
        assert judge(plan, lab_context(ignore=("*",), **fields)).effect != "already migrated"


def test_an_empty_plan_of_another_state_settles_nothing():
    assert judge(Plan(unchanged=("aws_vpc.main",)), lab_context(purpose="other pull request")).effect == "none"


def test_another_pull_request_is_free_outside_the_module_and_once_the_workspace_has_migrated():
    context = lab_context(purpose="other pull request")

    assert outcome(with_changes(GOOD, change("-", "aws_s3_bucket.old")), context) == ("pass", "migrates")
    assert outcome(plan_of(change("-", "aws_s3_bucket.old")), context) == ("pass", "none")
    assert outcome(lab_plan("internal-lb-afterwards"), context) == ("pass", "already migrated")
    assert judge(plan_of(change("-", f"{CALL}.{LOG_GROUP}")), replace(context, migrated=True)).verdict == "pass"


@pytest.mark.parametrize("migrated", [False, True])
def test_another_pull_request_that_makes_or_undoes_the_migration_is_judged_by_the_recipe(migrated):
    context = lab_context(purpose="other pull request", migrated=migrated)

    assert outcome(lab_plan("internal-lb-during-migration"), context) == ("stop", "migrates")
    assert outcome(lab_plan("old-branch-after-apply"), context) == ("unexpected", "undoes")


def test_another_pull_request_that_shows_nothing_of_the_state_is_still_held_to_the_stop_box():
    assert (
        judge(plan_of(change("-", f"{CALL}.{LOG_GROUP}")), lab_context(purpose="other pull request")).verdict == "stop"
    )


@pytest.mark.parametrize(
    ("plan", "verdict"),
    [
        (with_changes(MIGRATED, change("~", "aws_vpc.main")), "pass"),
        (with_changes(MIGRATED, LAST_STEP), "unexpected"),
        (GOOD, "unexpected"),
        (lab_plan("moved-forgotten"), "unexpected"),
        (lab_plan("destroy"), "stop"),
        (EMPTY_STATE, "incomplete"),
    ],
)
def test_a_cleanup_must_leave_the_module_alone(plan, verdict):
    assert judge(plan, lab_context(purpose="cleanup", migrated=True)).verdict == verdict


def test_deleting_blocks_that_the_state_still_needs_names_each_block():
    context = context_of(lab_files("cleanup", "before"), lab_files("cleanup", "after"))

    findings = judge(lab_plan("moved-forgotten"), context).findings

    assert len(findings) == 6
    assert all(f"from = {finding.address}\n" in finding.moved_block for finding in findings)
    assert judge(MIGRATED, context).verdict == "pass"


def test_a_revert_is_a_finding_before_there_is_any_plan():
    assert summary(judge(None, lab_context("old-branch-after-apply"))) == [("unexpected", "revert", CALL)]


def test_with_no_plan_there_are_the_codes_findings_and_the_rows_that_apply():
    assert judge(None, lab_context()).findings == ()
    assert judge(None, lab_context("silent-inputs-dropped")).verdict == "unexpected"
    assert not [row for row in judge(None, lab_context("no-scanner")).rows if "scanner" in row.address]


def test_rows_show_the_actual_action_beside_the_expected_one():
    rows = {row.address: row for row in judge(lab_plan("moved-one-missing"), lab_context("moved-one-missing")).rows}

    row = rows["aws_ecs_service.cluster_manager"]
    assert (row.expected, row.actual) == ("replace", "create")


@pytest.mark.parametrize(
    ("old", "new", "plan", "verdict"),
    [
        ("count = 0", "count = 0", EMPTY, "pass"),
        ("for_each = {}", "for_each = {}", EMPTY, "pass"),
        ("create = false", "create = false", EMPTY, "pass"),
        ("count = 1", "count = 0", EMPTY, "incomplete"),
        ("count = data.x.y.on ? 1 : 0", "count = data.x.y.on ? 1 : 0", EMPTY, "incomplete"),
        ("count = data.x.y.on ? 1 : 0", "count = data.x.y.on ? 1 : 0", Plan(sources={LABEL: NEW_SOURCE}), "pass"),
        ("count = 0", "count = 0", readdressed(OLD_CODE, f"{CALL}[0]"), "incomplete"),
        ("count = 0", "count = 1", readdressed(EMPTY_STATE, f"{CALL}[0]"), "pass"),
        ("count = 1", "count = 1", readdressed(EMPTY_STATE, f"{CALL}[0]"), "incomplete"),
        ("count = 2", "count = 2", readdressed(GOOD, f"{CALL}[0]"), "incomplete"),
        ("count = 2", "count = 1", readdressed(GOOD, f"{CALL}[0]"), "pass"),
        (
            "count = 1",
            "count = 2",
            joined(readdressed(GOOD, f"{CALL}[0]"), readdressed(EMPTY_STATE, f"{CALL}[1]")),
            "pass",
        ),
        ('for_each = toset(["a"])', 'for_each = toset(["a"])', readdressed(GOOD, f'{CALL}["set-in-ci"]'), "pass"),
    ],
)
def test_each_instance_that_the_code_has_must_show(old, new, plan, verdict):
    findings = judge(plan, context_of(old_call(old), new_call(new))).findings

    of_the_plan = [finding for finding in findings if not finding.action.endswith(("-input", "missing-blocks"))]
    assert {finding.kind for finding in of_the_plan} == {verdict} - {"pass"}


def test_one_of_two_calls_with_no_trace_is_named():
    context = context_of(old_call(label="a") + old_call(label="b"), new_call(label="a") + new_call(label="b"))

    assert summary(judge(readdressed(GOOD, "module.a"), context))[0] == ("incomplete", "no-trace", "module.b")
    assert outcome(readdressed(GOOD, "module.a", "module.b"), context) == ("pass", "migrates")
    assert outcome(joined(readdressed(GOOD, "module.a"), readdressed(MIGRATED, "module.b")), context) == (
        "pass",
        "migrates",
    )


def test_a_workspace_that_is_new_may_create_everything():
    root = call("wrapper", "../wrapper")
    before = {"wrapper/main.tf": old_call(), "prod/main.tf": root}
    after = {"wrapper/main.tf": new_call(), "prod/main.tf": root, "new/main.tf": root}
    plan = with_changes(readdressed(EMPTY_STATE, f"module.wrapper.{CALL}"), change("+", "aws_vpc.main"))

    assert judge(plan, context_of(before, after, workspace=Workspace("new"))).verdict == "pass"
    assert judge(plan, context_of(before, after, workspace=Workspace("prod"))).verdict == "incomplete"
    assert judge(plan, context_of(before, after, workspace=Workspace("prod", "blue"), is_new=True)).verdict == "pass"


def test_a_migration_that_does_not_reach_the_workspace_is_passed_over():
    context = context_of(
        {"a/main.tf": old_call(), "b/x.tf": ""}, {"a/main.tf": new_call(), "b/x.tf": ""}, workspace=Workspace("b")
    )

    assert outcome(lab_plan("destroy"), context) == ("pass", "none")


@pytest.mark.parametrize("root", ["a", "b"])
def test_merged_wrappers_are_each_judged_by_their_own_old_call(root):
    before = {f"{name}/main.tf": call("wrapper", f"../for-{name}") for name in "ab"}
    before |= {f"for-{name}/main.tf": old_call() for name in "ab"}
    after = {"both/main.tf": new_call(), **{f"{name}/main.tf": call("wrapper", "../both") for name in "ab"}}
    context = context_of(before, after, workspace=Workspace(root))

    assert outcome(readdressed(GOOD, f"module.wrapper.{CALL}"), context) == ("pass", "migrates")
    assert judge(readdressed(EMPTY_STATE, f"module.wrapper.{CALL}"), context).verdict == "incomplete"


def test_instance_keys_are_learnt_from_a_plan():
    keys = instance_keys(lab_plan("for-each-moved-without-key"), lab_context("for-each-moved-without-key"))

    assert keys == {(".", LABEL): ("eu.prod[0]", 'the "blue" ring')}
    assert instance_keys(GOOD, lab_context()) == {}
