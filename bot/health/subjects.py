"""Which of a workspace's resources a recipe's checks cover. What is switched off is not among the resources."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.health.model import Subject, SubjectKind
from bot.health.resources import AwsResource
from bot.recipes.book import RecipeBook
from bot.recipes.plan_rules import parse_pattern
from bot.recipes.recipe import HealthCheck, Recipe
from bot.terraform.configuration import Configuration
from bot.workspaces.instances import directories_reached, label_paths

_TYPES: dict[SubjectKind, tuple[str, ...]] = {
    "ecs-services": ("aws_ecs_service",),
    "autoscaling-groups": ("aws_autoscaling_group",),
    "eks-cluster": ("aws_eks_cluster", "aws_eks_node_group"),
}


class CheckedCall(Struct, frozen=True):
    labels: tuple[str, ...]
    """From the root module down, without keys. Empty for a Terragrunt unit."""
    checks: tuple[HealthCheck, ...]


def calls_in_code(config: Configuration, root: str, book: RecipeBook, only: Recipe | None = None) -> list[CheckedCall]:
    """The calls, at any depth of local modules, that have a recipe's new module."""
    return [
        CheckedCall(labels, recipe.health)
        for directory in sorted(directories_reached(config, root))
        for call in config.module(directory).calls
        for recipe in book.leading_to(call)
        if only is None or recipe.id == only.links[-1].id
        for labels in label_paths(config, root, call)
    ]


def find_subjects(resources: Sequence[AwsResource], calls: Iterable[CheckedCall]) -> list[Subject]:
    found = (
        _subject(check.kind, resource)
        for call in calls
        for check in call.checks
        for resource in resources
        if resource.address.type in _TYPES[check.kind] and _covers(call, check, resource)
    )
    return list(dict.fromkeys(found))


def _covers(call: CheckedCall, check: HealthCheck, resource: AwsResource) -> bool:
    address, depth = resource.address, len(call.labels)
    relative = replace(address, modules=address.modules[depth:])
    return address.labels[:depth] == call.labels and any(
        parse_pattern(pattern).matches(relative) for pattern in check.addresses
    )


def _subject(kind: SubjectKind, resource: AwsResource) -> Subject:
    name = resource.cluster if resource.address.type == "aws_eks_node_group" else resource.name
    if name is None or (kind == "ecs-services" and resource.cluster is None):
        raise InputError(f"`{resource.address}` has no name or cluster until it is applied; pass the state instead")
    # A service's cluster is a name or an ARN, which ends with the name.
    cluster = resource.cluster.rpartition("/")[2] if kind == "ecs-services" and resource.cluster else None
    return Subject(kind, name, cluster, resource.region, resource.task_definition)
