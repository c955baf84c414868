"""Which arguments say what a resource or a call is, as against how it is set up. Providers follow few conventions."""

import re
from collections.abc import Collection
from functools import lru_cache

from bot.terraform.module import ModuleCall

_NAMES = ("name", "identifier", "cluster_identifier", "bucket", "metadata.name")
_LESSER_NAMES = ("name_prefix", "identifier_prefix", "bucket_prefix", "creation_token", "family", "tags.Name")
_SCOPE = re.compile(
    r"provider|region|project|(metadata\.)?namespace|role|user|group|bucket|key|repository|cluster(_name)?"
    r"|zone_id|managed_zone|set_identifier|(rest_)?api_id|dataset_id|environment|resource_group_name"
)
_IDENTIFYING = re.compile(
    r"(\w+_)?(name|id|identifier|arn|prefix|port|path|url|domain|email|address|cidr|cidr_blocks?|cidr_ipv[46]|zone)"
    r"|description|members?|username|principal|team|branch|pattern|filename|type|protocol|scope|service|parent|target"
    r"|manifest|yaml_body|http_method|path_part|route_key|alias|title|triggers(_replace)?"
)
_SETTING = re.compile(r"(\w+_)?(kms|image|ami|sku)(_\w+)?")
_COMMON_WORDS = frozenset(
    {"terraform", "tf", "tofu", "module", "modules", "aws", "azurerm", "azure", "google", "gcp", "git", "this", "main"}
)
_SAME_SUBJECT = {
    "db": "rds database postgres postgresql mysql mariadb aurora sql",
    "bucket": "s3 gcs",
    "network": "vpc vnet",
    "kubernetes": "k8s eks gke aks",
    "queue": "sqs",
    "cache": "redis valkey elasticache",
    "dns": "route53 zone",
}
_VERSIONED_TYPE = re.compile(r"_v\d+(beta\d+)?$")
_FORMER_TYPES = {
    "aws_alb": "aws_lb",
    "aws_s3_bucket_object": "aws_s3_object",
    "aws_elasticsearch_": "aws_opensearch_",
    "azurerm_sql_": "azurerm_mssql_",
}


@lru_cache(maxsize=1024)
def type_family(type_: str) -> str:
    """The same for two types that manage one kind of thing, as `kubernetes_namespace` and its `_v1` do."""
    former = next((start for start in _FORMER_TYPES if type_.startswith(start)), "")
    return _VERSIONED_TYPE.sub("", _FORMER_TYPES.get(former, "") + type_.removeprefix(former))


def name_among(arguments: Collection[str], type_: str) -> str | None:
    """The argument that names it, such as `function_name` for `aws_lambda_function`."""
    return next((name for name in _name_arguments(type_) if name in arguments), None)


@lru_cache(maxsize=1024)
def _name_arguments(type_: str) -> tuple[str, ...]:
    parts = type_.split("_")
    stems = ("_".join(parts[start:]) for start in range(1, len(parts)))
    own = (f"{stem}_{suffix}" for stem in stems for suffix in ("name", "id", "identifier"))
    return (*_NAMES, *own, *_LESSER_NAMES)


def is_scope(argument: str, type_: str) -> bool:
    """Whether two things with one name are still two if they differ in this."""
    return bool(_SCOPE.fullmatch(argument)) or (argument == "type" and "record" in type_)


def is_identifying(argument: str) -> bool:
    """For what has no name."""
    return bool(_SCOPE.fullmatch(argument) or (_IDENTIFYING.fullmatch(argument) and not _SETTING.fullmatch(argument)))


def words(text: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z][a-z0-9]+", text.lower()) if word not in _COMMON_WORDS}


def module_words(call: ModuleCall) -> set[str]:
    """What the module is about. In a repository of many modules, only its folder says."""
    source = call.source
    return words(source.subdirectory.rpartition("/")[2]) or words(source.name)


def module_subjects(call: ModuleCall) -> set[str]:
    """Which of the things that go by several names it is about."""
    own = module_words(call)
    return {subject for subject, others in _SAME_SUBJECT.items() if own & words(f"{subject} {others}")}
