"""What providers' schemas do not say about the attributes that other resources read."""

_SAME_AS = {
    "aws_caller_identity": {"id": "account_id"},
    "aws_partition": {"id": "partition"},
    "aws_region": {"id": "region", "name": "region"},
    "aws_iam_policy_document": {"minified_json": "json"},
    "aws_cloudwatch_log_group": {"id": "name"},
    "aws_db_parameter_group": {"id": "name"},
    "aws_db_subnet_group": {"id": "name"},
    "aws_dynamodb_table": {"id": "name"},
    "aws_iam_group": {"id": "name"},
    "aws_iam_instance_profile": {"id": "name"},
    "aws_iam_policy": {"id": "arn"},
    "aws_iam_role": {"id": "name"},
    "aws_iam_user": {"id": "name"},
    "aws_kms_key": {"id": "key_id"},
    "aws_lb": {"id": "arn"},
    "aws_lb_listener": {"id": "arn"},
    "aws_lb_target_group": {"id": "arn"},
    "aws_rds_cluster": {"id": "cluster_identifier"},
    "aws_rds_cluster_parameter_group": {"id": "name"},
    "aws_route53_zone": {"id": "zone_id"},
    "aws_s3_bucket": {"id": "bucket"},
    "aws_sns_topic": {"id": "arn"},
    "aws_sqs_queue": {"id": "url"},
}

_NEW_WITH_AN_UPDATE = {
    "aws_lambda_function": ("version", "qualified_arn", "qualified_invoke_arn", "last_modified"),
    "aws_launch_template": ("latest_version", "default_version"),
    "aws_s3_object": ("version_id",),
    "aws_ssm_parameter": ("version",),
    "terraform_data": ("output",),
}

_NEVER_EMPTY = ("id", "arn", "name", "json", "account_id", "partition", "dns_suffix", "region", "self_link", "url")


def one_name_for(resource_type: str, attribute: str) -> str:
    """Some attributes have the same value, and modules go from one to another."""
    return _SAME_AS.get(resource_type, {}).get(attribute, attribute)


def is_new_with_an_update(resource_type: str, attribute: str) -> bool:
    return attribute in _NEW_WITH_AN_UPDATE.get(resource_type, ())


def is_never_empty(attribute: str) -> bool:
    return attribute in _NEVER_EMPTY or attribute.endswith("_arn")
