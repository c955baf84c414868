"""What the module recipes make of callers that the recordings do not cover."""

from textwrap import dedent

import pytest

from bot.recipes.syntax import steps_of
from bot.translation.inputs import inputs_anywhere
from bot.translation.paths import Match, find
from bot.verdict.judge import judge
from tests.support.judging import context_of
from tests.support.migrating import config, migrated, widget

_VERSIONS = {"alb": "8.7.0", "ecs": "5.12.1", "eks": "20.37.2"}


def caller(module, body, version=None):
    name, _, folder = module.partition("//")
    source = f"terraform-aws-modules/{name}/aws//{folder}".rstrip("/")
    return widget(dedent(body), version or _VERSIONS[name], source)


def translated(module, body):
    """Gives the text at a path of the new call, or None. Nothing may need a person, or be a finding."""
    before = caller(module, body)
    outcome = migrated(before)
    assert outcome.problems == []
    assert judge(None, context_of(before, outcome.files)).findings == ()
    after = config(outcome.files)
    root = inputs_anywhere(after, after.module(".").calls[0]).root
    return lambda path: next((match.entry.text for match in find(Match(root), steps_of(path)).matches), None), outcome


def test_listeners_and_rules_forward_by_their_own_position_unless_they_name_a_group():
    at, _ = translated(
        "alb",
        """
        target_groups      = [{ name = "a" }, { name = "b" }]
        http_tcp_listeners = [
          { port = 80, protocol = "HTTP", forward = { target_groups = [{ target_group_index = 1, weight = 9 }] } },
          { port = 81, protocol = "HTTP" },
        ]
        http_tcp_listener_rules = [
          { http_tcp_listener_index = 1, actions = [{ type = "forward" }], conditions = [{ host_headers = ["h"] }] },
        ]
        """,
    )
    assert at("listeners.port-80.weighted_forward.target_groups.0.target_group_key") == '"b"'
    assert at("listeners.port-80.forward") is None
    assert at("listeners.port-81.forward.target_group_key") == '"b"'
    assert at("listeners.port-81.rules.rule-0.actions.0.target_group_key") == '"a"'
    assert at("listeners.port-81.rules.rule-0.conditions.0.host_header.values") == '["h"]'


def test_a_lambda_target_keeps_its_permission():
    body = 'target_groups = [{ name = "f", targets = { t = { target_id = var.f, attach_lambda_permission = true } } }]'
    at, outcome = translated("alb", body)
    assert [at(f"target_groups.f.{key}") for key in ("target_id", "create_attachment")] == ["var.f", None]
    assert ('module.w.aws_lambda_permission.lb["0.t"]', 'module.w.aws_lambda_permission.this["f"]') in outcome.moves()


def test_a_call_of_alb_9_that_carries_unused_old_keys_is_left_alone():
    text = caller("alb", "target_groups = { web = { backend_port = 8080, targets = { a = {} } } }", "9.1.0")
    assert migrated(text).result.calls == ()


@pytest.mark.parametrize(
    ("module", "body", "path", "text"),
    [
        ("alb", 'target_groups = [{ name = "a", backend_protocol = "tcp" }]', "target_groups.a.protocol", '"TCP"'),
        ("alb", "web_acl_arn = var.acl", "associate_web_acl", "true"),
        ("alb", 'load_balancer_type = "network"\ncreate_security_group = true', "create_security_group", "false"),
        ("alb", "create_security_group = var.own", "security_group_description", '"Managed by Terraform"'),
        ("alb", 'target_groups = [{ name = "a" }]\ntarget_group_tags = { k = 1 }', "target_groups.a.tags.k", "1"),
        (
            "alb",
            'listener_ssl_policy_default = "p"\nhttps_listeners = [{ port = 443, action_type = "redirect" }]',
            "listeners.port-443.ssl_policy",
            '"p"',
        ),
        ("ecs", 'cluster_settings = { name = "n", value = "v" }', "cluster_setting.0.name", '"n"'),
        ("ecs", 'cluster_settings = [{ name = "n", value = "v" }]', "cluster_setting.0.name", '"n"'),
        ("ecs", "create_cloudwatch_log_group = false", "cluster_configuration", "null"),
        ("ecs//modules/service", "load_balancer = [{ container_port = 80 }]", "load_balancer.0.container_port", "80"),
        ("ecs//modules/service", "create_task_exec_iam_role = false", "task_exec_secret_arns", None),
        (
            "ecs//modules/container-definition",
            "enable_cloudwatch_logging = false",
            "create_cloudwatch_log_group",
            "false",
        ),
        ("ecs//modules/container-definition", "health_check = {}", "healthCheck", "null"),
        ("eks", 'cluster_addons = { a = { addon_version = "v1" } }', "addons.a.most_recent", None),
        ("eks", "self_managed_node_groups = { g = {} }", "self_managed_node_groups.g.ami_type", '"AL2_x86_64"'),
        ("eks//modules/self-managed-node-group", 'delete_timeout = "5m"', "timeouts.delete", '"5m"'),
        ("eks//modules/karpenter", "enable_v1_permissions = true", "create_pod_identity_association", "false"),
    ],
)
def test_the_old_behaviour_is_kept(module, body, path, text):
    at, _ = translated(module, body)
    assert at(path) == text


@pytest.mark.parametrize(
    ("module", "body", "piece"),
    [
        ("alb", 'lb_tags = { a = "b" }', "loses the tags in `lb_tags`"),
        ("alb", "load_balancer_type = var.kind", "`create_security_group` depends on `load_balancer_type`"),
        ("alb", "target_groups = var.groups", "`target_groups`"),
        ("ecs", "cluster_settings = var.settings", "`cluster_settings`"),
        (
            "ecs",
            "default_capacity_provider_use_fargate = false\nfargate_capacity_providers = { FARGATE = {} }",
            "fargate-outside-the-strategy",
        ),
        (
            "ecs//modules/service",
            'security_group_rules = { a = { type = "ingress", self = true } }',
            "rule-from-itself",
        ),
        ("eks", "cluster_encryption_config = var.encryption", "`{}` must become `null`"),
        ("eks", "enable_security_groups_for_pods = true", "AmazonEKSVPCResourceController"),
        ("eks", 'cluster_identity_providers = { a = { client_id = "c" } }', "issuer-url"),
        ("eks", "eks_managed_node_groups = var.groups", "`ami_type`"),
        ("eks", "self_managed_node_groups = { g = { warm_pool = { min_size = 1 } } }", "warm-pool"),
        ("eks//modules/karpenter", "enable_irsa = true", "stops trusting IRSA"),
    ],
)
def test_what_cannot_be_translated_is_named(module, body, piece):
    assert any(piece in problem for problem in migrated(caller(module, body)).problems)


def test_aws_auth_stays_on_version_20():
    assert migrated(caller("eks//modules/aws-auth", "manage_aws_auth_configmap = true")).result.calls == ()
