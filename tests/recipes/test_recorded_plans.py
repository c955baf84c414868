"""The module recipes, held against what Terraform planned for the real modules."""

import re

import pytest
from msgspec.structs import replace

from bot.recipes.loading import built_in
from bot.verdict.judge import judge
from tests.support.fixing import Fixed
from tests.support.judging import change, context_of, plan_of, with_changes
from tests.support.migrating import migrated
from tests.support.recordings import RECORDINGS, files_of, recorded_plan

ALB, ECS, EKS, IAM = RECORDINGS
NODE_GROUP = 'module.eks.module.eks_managed_node_group["general"].aws_eks_node_group.this[0]'


def judged(recording, plan=None, without=None):
    """`without` is a pattern for what is lost from the new code."""
    after = files_of(recording, "after")
    lacking = {path: re.sub(without, "", text) for path, text in after.items()} if without else after
    assert (lacking != after) == bool(without)
    return judge(plan or recorded_plan(recording), context_of(files_of(recording, "before"), lacking))


def with_change(recording, extra):
    plan = recorded_plan(recording)
    others = tuple(each for each in plan.changes if each.address != extra.address)
    return with_changes(replace(plan, changes=others), extra)


def found(judgement):
    return {(finding.kind, finding.action, finding.address) for finding in judgement.findings}


@pytest.mark.parametrize("recording", RECORDINGS)
def test_what_was_planned_is_what_migrate_writes(recording):
    outcome = migrated(files_of(recording, "before"))
    after = files_of(recording, "after")
    imports = after.pop("imports.tf", "").count("import {")
    assert outcome.files == after
    assert [problem[:21] for problem in outcome.problems] == ["Add an `import` block"] * imports


@pytest.mark.parametrize("recording", [ALB, ECS, EKS])
def test_a_call_whose_version_is_already_raised_gets_the_same_translation(recording):
    versions = {"~> 8.7": "~> 9.17", "~> 5.12": "~> 6.12", "~> 20.37": "~> 21.19"}
    before = files_of(recording, "before")
    bumped = re.sub(r"~> [\d.]+", lambda version: versions[version[0]], before["main.tf"])
    assert migrated({**before, "main.tf": bumped}).files == migrated(before).files


def test_a_bump_whose_sub_modules_are_gone_is_finished_by_one_fix():
    before = files_of(IAM, "before")
    fixed = Fixed(
        before, before["main.tf"].replace("~> 5.60", "~> 6.5"), {}, recipes=[built_in().get("terraform-aws-iam-5-to-6")]
    )
    assert (fixed.files, fixed.problems) == (files_of(IAM, "after"), [])


@pytest.mark.parametrize("recording", RECORDINGS)
def test_the_recorded_plan_passes(recording):
    judgement = judged(recording)
    assert (judgement.findings, judgement.effect) == ((), "migrates")


@pytest.mark.parametrize("recording", [ALB, ECS, EKS])
def test_a_plan_with_no_changes_does_not(recording):
    assert judged(recording, plan_of()).verdict == "incomplete"


def test_a_missing_moved_block_stops_the_target_group_from_being_destroyed():
    judgement = judged(ALB, recorded_plan(ALB, "plan-missing-move.txt"), r"moved {\n.*main\[0\]\n.*\n}\n")
    (stop,) = [finding for finding in judgement.findings if finding.kind == "stop"]
    assert (stop.address, stop.fixable) == ("module.alb.aws_lb_target_group.main[0]", True)
    assert 'to   = module.alb.aws_lb_target_group.this["web"]' in stop.moved_block


def test_a_lost_pin_is_named_as_the_cause_of_replacing_the_nodes():
    judgement = judged(EKS, recorded_plan(EKS, "plan-lost-pins.txt"), r" *(enable_monitoring|instance_types) .*\n")
    (finding,) = [finding for finding in judgement.findings if finding.address == NODE_GROUP]
    assert judgement.verdict == "unexpected"
    assert "replaces every node" in finding.cost
    assert "`eks_managed_node_groups.general.enable_monitoring`" in finding.cause


@pytest.mark.parametrize(
    ("recording", "line", "path"),
    [
        (ALB, "ssl_policy", "listeners.port-443.ssl_policy"),
        (ECS, "portMappings", "services.web.container_definitions.app.portMappings"),
        (ECS, "task_exec_secret_arns", "task_exec_secret_arns"),
        (EKS, "endpoint_public_access", "endpoint_public_access"),
        (IAM, "oidc_wildcard_subjects", "oidc_wildcard_subjects"),
    ],
)
def test_a_lost_input_fails_even_the_right_plan(recording, line, path):
    findings = judged(recording, without=rf" *{line} .*\n").findings
    assert ("lost-input", (path,)) in {(finding.action, finding.attributes) for finding in findings}


@pytest.mark.parametrize("recording", [ALB, ECS])
def test_a_security_group_rule_that_is_not_imported_is_a_finding(recording):
    findings = judged(recording, without=r"import {\n.*egress.*\n.*\n}\n").findings
    assert [finding.action for finding in findings] == ["import"]


@pytest.mark.parametrize(
    ("recording", "address"),
    [
        (ALB, "module.alb.aws_lb.this[0]"),
        (ALB, "module.alb.aws_security_group.this[0]"),
        (ECS, 'module.ecs.module.service["web"].aws_ecs_service.this[0]'),
        (ECS, 'module.worker.module.container_definition["worker"].aws_cloudwatch_log_group.this[0]'),
        (ECS, "module.batch.aws_ecs_cluster.this[0]"),
        (EKS, "module.eks.aws_eks_cluster.this[0]"),
        (EKS, "module.eks.module.kms.aws_kms_key.this[0]"),
        (EKS, NODE_GROUP),
        (EKS, "module.karpenter.aws_sqs_queue.this[0]"),
        (IAM, "module.github.aws_iam_role.this[0]"),
        (IAM, "module.reports.aws_iam_policy.policy[0]"),
        (IAM, "module.robot.aws_iam_user.this[0]"),
    ],
)
def test_replacing_what_is_in_the_stop_box_is_a_stop(recording, address):
    assert found(judged(recording, with_change(recording, change("-/+", address)))) == {("stop", "replace", address)}


@pytest.mark.parametrize(
    ("recording", "address", "attribute"),
    [
        (EKS, "module.eks.aws_iam_role.this[0]", "assume_role_policy"),
        (EKS, 'module.eks.module.fargate_profile["jobs"].aws_iam_role.this[0]', "assume_role_policy"),
        (EKS, "module.eks.aws_iam_openid_connect_provider.oidc_provider[0]", "thumbprint_list"),
        (ECS, 'module.batch.aws_ecs_capacity_provider.this["spot"]', "auto_scaling_group_provider"),
    ],
)
def test_an_update_that_other_callers_get_is_expected_for_that_attribute_alone(recording, address, attribute):
    plans = [with_change(recording, change("~", address, attributes=(name,))) for name in (attribute, "tags")]
    assert [judged(recording, plan).verdict for plan in plans] == ["pass", "unexpected"]


def test_the_control_plane_is_not_upgraded_in_the_same_apply():
    cluster = "module.eks.aws_eks_cluster.this[0]"
    judgement = judged(EKS, with_change(EKS, change("~", cluster, attributes=("tags", "version"))))
    assert found(judgement) == {("unexpected", "update", cluster), ("unexpected", "not-alone", cluster)}
    assert all("cannot be undone" in finding.cost for finding in judgement.findings)


def test_an_ecs_cluster_with_no_services_passes_on_its_tag_alone():
    before = 'module "ecs" {\n  source  = "terraform-aws-modules/ecs/aws"\n  version = "5.12.1"\n}\n'
    plan = recorded_plan(ECS)
    of_cluster = tuple(each for each in plan.changes if each.address.startswith("module.ecs.module.cluster."))
    assert judge(plan_of(*of_cluster), context_of(before, migrated(before).text)).findings == ()


def test_a_trust_policy_that_lost_its_mfa_condition_does_not_pass():
    judgement = judged(IAM, without=r'{\n *test *= "Bool"\n *variable *= "aws:MultiFactorAuthPresent"\n.*\n *},\n')
    assert judgement.verdict == "unexpected"
    assert all("trust_policy_permissions" in finding.attributes[0] for finding in judgement.findings)
