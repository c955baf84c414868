"""What other resources read of a resource. Much of it is in no provider's schema."""

from collections.abc import Mapping

from bot.terraform.evaluator.values import NULL, Value, known
from bot.terraform.providers.resource_types import resource_type

_SAME_AS = {
    "aws_acm_certificate": {"id": "arn"},
    "aws_autoscaling_group": {"id": "name"},
    "aws_caller_identity": {"id": "account_id"},
    "aws_cloudwatch_log_group": {"id": "name"},
    "aws_db_option_group": {"id": "name"},
    "aws_db_parameter_group": {"id": "name"},
    "aws_db_subnet_group": {"id": "name"},
    "aws_dynamodb_table": {"id": "name"},
    "aws_ecr_repository": {"id": "name"},
    "aws_ecs_cluster": {"id": "arn"},
    "aws_eks_cluster": {"id": "name"},
    "aws_elasticache_subnet_group": {"id": "name"},
    "aws_iam_group": {"id": "name"},
    "aws_iam_instance_profile": {"id": "name"},
    "aws_iam_openid_connect_provider": {"id": "arn"},
    "aws_iam_policy": {"id": "arn"},
    "aws_iam_policy_document": {"minified_json": "json"},
    "aws_iam_role": {"id": "name"},
    "aws_iam_user": {"id": "name"},
    "aws_key_pair": {"id": "key_name"},
    "aws_kms_alias": {"id": "name"},
    "aws_kms_key": {"id": "key_id"},
    "aws_lambda_function": {"id": "function_name"},
    "aws_launch_configuration": {"id": "name"},
    "aws_lb": {"id": "arn"},
    "aws_lb_listener": {"id": "arn"},
    "aws_lb_listener_rule": {"id": "arn"},
    "aws_lb_target_group": {"id": "arn"},
    "aws_partition": {"id": "partition"},
    "aws_rds_cluster": {"id": "cluster_identifier"},
    "aws_rds_cluster_instance": {"id": "identifier"},
    "aws_rds_cluster_parameter_group": {"id": "name"},
    "aws_region": {"id": "region", "name": "region"},
    "aws_route53_zone": {"id": "zone_id"},
    "aws_s3_bucket": {"id": "bucket"},
    "aws_s3_bucket_ownership_controls": {"id": "bucket"},
    "aws_s3_bucket_policy": {"id": "bucket"},
    "aws_s3_bucket_public_access_block": {"id": "bucket"},
    "aws_secretsmanager_secret": {"id": "arn"},
    "aws_sfn_state_machine": {"id": "arn"},
    "aws_sns_topic": {"id": "arn"},
    "aws_sqs_queue": {"id": "url"},
    "aws_ssm_parameter": {"id": "name"},
}

_NEW_WITH_AN_UPDATE = {
    "aws_lambda_function": ("version", "qualified_arn", "qualified_invoke_arn", "last_modified"),
    "aws_launch_template": ("latest_version", "default_version"),
    "aws_s3_object": ("version_id",),
    "aws_ssm_parameter": ("version",),
}

_SUCCESSORS: dict[str, dict[str, tuple[str, dict[str, str]]]] = {
    "aws_batch_compute_environment": {"compute_environment_name": ("name", {})},
    "aws_cloudwatch_event_rule": {"is_enabled": ("state", {"true": "ENABLED", "false": "DISABLED"})},
    "aws_db_instance": {"name": ("db_name", {})},
    "aws_eip": {"vpc": ("domain", {"true": "vpc"})},
    "aws_elasticache_replication_group": {
        "number_cache_clusters": ("num_cache_clusters", {}),
        "replication_group_description": ("description", {}),
    },
}
"""Two arguments for one setting, which the provider reads back into both. Each has its values, unless they stay."""

_COMPARE_POLICIES_AS_TEXT = ("aws_oam_sink_policy", "aws_rolesanywhere_profile")

_NEVER_EMPTY = ("id", "arn", "name", "json", "account_id", "partition", "dns_suffix", "region", "self_link", "url")


def one_name_for(type_name: str, attribute: str) -> str:
    """Some attributes have the same value, and modules go from one to another."""
    return _SAME_AS.get(type_name, {}).get(attribute, attribute)


def changes_with(type_name: str, attribute: str, argument: str) -> bool:
    """Whether an update of the argument changes the attribute."""
    if (type_name, attribute) == ("terraform_data", "output"):
        return argument == "input"
    return attribute == argument or attribute in _NEW_WITH_AN_UPDATE.get(type_name, ())


def is_an_argument(type_name: str, attribute: str, arguments: Mapping[str, Value]) -> bool:
    """One that the provider does not fill in, so that a plan knows it even of a new resource."""
    table = resource_type(type_name)
    if table is None or attribute in table.computed:
        return False
    return any(attribute in names for names in (arguments, table.forces, table.may_force, table.defaults, table.blocks))


def when_unset(type_name: str, attribute: str, arguments: Mapping[str, Value]) -> Value | None:
    """None where only an apply knows."""
    if type_name == "terraform_data" and attribute != "id":
        return NULL if attribute != "output" or arguments.get("input", NULL).data is None else None
    table = resource_type(type_name)
    return known(table.defaults[attribute]) if table and attribute in table.defaults else None


def holds_a_policy(type_name: str, path: str) -> bool:
    """Whether the provider compares an IAM policy in the argument by its statements."""
    is_named_so = type_name.startswith("aws_") and path.endswith(("policy", "policies", "policy_document"))
    return is_named_so and type_name not in _COMPARE_POLICIES_AS_TEXT


def under_new_names(type_name: str, own: Mapping[str, Value], other: Mapping[str, Value]) -> Mapping[str, Value]:
    """The arguments, with a deprecated one written as its successor where the other side has gone over to that."""
    for old, (new, values) in _SUCCESSORS.get(type_name, {}).items():
        given, *unused = (side.get(name, NULL) for side, name in ((own, old), (own, new), (other, old)))
        successor = values.get(str(given.data).lower()) if values else given
        if (
            successor
            and None not in (given.data, other.get(new, NULL).data)
            and all(one.data is None for one in unused)
        ):
            own = {**own, old: NULL, new: known(successor).made_of(given)}
    return own


def is_never_empty(attribute: str) -> bool:
    return attribute in _NEVER_EMPTY or attribute.endswith("_arn")
