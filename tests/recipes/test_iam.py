"""Who may assume a role is never changed in silence."""

import pytest

from bot.terraform.hcl.editing import from_plain
from bot.translation.inputs import inputs_anywhere
from bot.translation.paths import Match, find
from bot.verdict.judge import judge
from tests.support.judging import change, context_of, plan_of
from tests.support.migrating import config, differences, migrated
from tests.support.small_modules import call, variable

ROLE = ("create_role = true", 'role_name = "r"', "trusted_role_arns = [var.x]")
NO_MFA = "role_requires_mfa = false"
MFA = {"aws:MultiFactorAuthPresent": ["true"], "aws:MultiFactorAuthAge": [86400]}


def caller(folder, *inputs, version="5.60.0"):
    return variable("x") + call(version, *inputs, source=f"terraform-aws-modules/iam/aws//modules/{folder}")


def statement(text, *steps):
    code = config(text)
    root = inputs_anywhere(code, code.module(".").call("m")).root
    return [match.entry for match in find(Match(root), ["trust_policy_permissions", "*", *steps]).matches]


def flat(value):
    return "".join(value.render().split()).replace(",]", "]")


@pytest.mark.parametrize(
    ("inputs", "conditions"),
    [
        ((), MFA),
        ((NO_MFA, "mfa_age = 60", "role_sts_externalid = []"), {}),
        (("mfa_age = 60",), MFA | {"aws:MultiFactorAuthAge": [60]}),
        (('role_sts_externalid = "a"',), MFA | {"sts:ExternalId": ["a"]}),
        ((NO_MFA, 'role_sts_externalid = ["a", "b"]'), {"sts:ExternalId": ["a", "b"]}),
        ((NO_MFA, "role_requires_session_name = true"), {"sts:RoleSessionName": ["${aws:username}"]}),
        (('trust_policy_conditions = [{ test = "Bool", variable = "own", values = ["x"] }]',), MFA | {"own": ["x"]}),
    ],
)
def test_the_statement_has_the_conditions_that_the_role_had(inputs, conditions):
    before = caller("iam-assumable-role", *ROLE, *inputs)
    outcome = migrated(before)
    written = statement(outcome.text, "condition", "*")
    assert {one.get("variable").text.strip('"'): flat(one.get("values")) for one in written} == {
        name: flat(from_plain(values)) for name, values in conditions.items()
    }
    assert (outcome.problems, differences(before, outcome.files)) == ([], set())


@pytest.mark.parametrize(
    ("inputs", "actions"),
    [
        ((), '["sts:AssumeRole","sts:TagSession"]'),
        (('trusted_role_actions = ["sts:AssumeRole"]',), '["sts:AssumeRole"]'),
        (('trusted_role_actions = ["sts:TagSession"]',), '["sts:TagSession","sts:AssumeRole"]'),
    ],
)
def test_the_statement_has_the_actions_that_the_role_had(inputs, actions):
    assert [*map(flat, statement(migrated(caller("iam-assumable-role", *ROLE, *inputs)).text, "actions"))] == [actions]


@pytest.mark.parametrize(
    "name",
    [
        "role_requires_mfa",
        "role_sts_externalid",
        "role_requires_session_name",
        "trusted_role_actions",
        "trust_policy_conditions",
        "custom_role_trust_policy",
    ],
)
def test_a_statement_that_cannot_be_known_is_left_whole_to_a_person(name):
    before = caller("iam-assumable-role", *ROLE, f"{name} = var.x")
    outcome = migrated(before)
    (problem,) = outcome.problems
    assert (f"`{name}`" in problem, statement(outcome.text), "trusted_role_arns" in outcome.text) == (True, [], True)
    role = "module.m.aws_iam_role.this[0]"
    plan = plan_of(change("~", role, attributes=("assume_role_policy", "force_detach_policies")))
    assert role in {finding.address for finding in judge(plan, context_of(before, outcome.files)).findings}


@pytest.mark.parametrize(
    ("folder", "inputs", "words"),
    [
        ("iam-assumable-role", (*ROLE, "allow_self_assume_role = true"), "assume itself"),
        ("iam-assumable-role", (*ROLE, "attach_admin_policy = var.x"), "whether it is on"),
        ("iam-assumable-role", ('role_name_prefix = "r"',), "would replace the role"),
        ("iam-assumable-role-with-oidc", ('oidc_fully_qualified_audiences = ["a*"]',), "wildcards"),
        ("iam-github-oidc-role", ("subjects = []",), "every repository"),
        ("iam-eks-role", ('cluster_service_accounts = { a = ["b:c"] }',), "requires the audience"),
        ("iam-role-for-service-accounts-eks", ("attach_karpenter_controller_policy = true",), "Karpenter"),
        ("iam-group-with-policies", ("create_group = false",), "existing group"),
    ],
)
def test_what_has_no_translation_gets_one_sentence(folder, inputs, words):
    (problem,) = migrated(caller(folder, *inputs)).problems
    assert words in problem


def test_a_role_that_would_gain_an_action_needs_a_person():
    (problem,) = migrated(caller("iam-assumable-role", *ROLE, version="5.20.0")).problems
    assert "session-tags" in problem
