"""An EKS cluster is healthy when it and its managed node groups are active, at one version."""

from bot.health.aws import Aws, Description
from bot.health.model import HealthReading, Subject


def read_cluster(aws: Aws, subject: Subject) -> HealthReading:
    eks = aws.client("eks", subject.region)
    try:
        cluster = eks.describe_cluster(name=subject.name)["cluster"]
    except eks.exceptions.ResourceNotFoundException:
        return HealthReading(subject, False, "it does not exist")
    groups = []
    for page in eks.get_paginator("list_nodegroups").paginate(clusterName=subject.name):
        for name in page["nodegroups"]:
            try:
                groups.append(eks.describe_nodegroup(clusterName=subject.name, nodegroupName=name)["nodegroup"])
            except eks.exceptions.ResourceNotFoundException:
                continue  # Its deletion ended since it was listed.
    version = cluster["version"]
    ready = sum(group["status"] == "ACTIVE" and group["version"] == version for group in groups)
    reasons = _troubles("the cluster", cluster, version)
    for group in groups:
        reasons += _troubles(f"node group {group['nodegroupName']}", group, version)
    return HealthReading(
        subject,
        healthy=cluster["status"] == "ACTIVE" and ready == len(groups),
        status=f"{cluster['status']} at {version}, with {ready} of {len(groups)} node groups active at that version",
        reasons=tuple(reasons),
        quotes=tuple(issue["message"] for part in (cluster, *groups) for issue in _issues(part) if "message" in issue),
    )


def _troubles(name: str, part: Description, version: str) -> list[str]:
    troubles = [f"{name} reports {issue['code']}" for issue in _issues(part)]
    if part["status"] != "ACTIVE":
        troubles.append(f"{name} is {part['status']}")
    if part["version"] != version:
        troubles.append(f"{name} is at {part['version']}")
    return troubles


def _issues(part: Description) -> list[Description]:
    return list(part.get("health", {}).get("issues", []))
