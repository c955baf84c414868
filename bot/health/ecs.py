"""An ECS service is healthy when running equals desired and its deployment has settled."""

from bot.health.aws import Aws, AwsClient, Description, if_permitted
from bot.health.model import HealthReading, Subject

_NO_INSTANCES = "the cluster has no container instances registered"
_CONSTRAINT = "no container instance meets its placement constraint"

# What AWS says in a service's events or of a stopped task, in lower case, and what that means.
_CAUSES = (
    ("no container instances were found", _NO_INSTANCES),
    ("memberof placement constraint unsatisfied", _CONSTRAINT),
    ("distinctinstance", _CONSTRAINT),
    ("missing an attribute", "the container instances lack an attribute that the task needs"),
    ("insufficient memory", "no container instance has enough free memory"),
    ("insufficient cpu", "no container instance has enough free CPU"),
    ("already using a port", "the task's port is taken on the container instances"),
    ("agent connected", "the ECS agent of a container instance is not connected"),
    ("unable to assume the role", "ECS cannot assume the task's role"),
    ("cannotpullcontainer", "the image cannot be pulled"),
    ("unable to pull secrets", "the task cannot read its secrets or registry credentials"),
    ("outofmemory", "a container ran out of memory"),
    ("essential container in task exited", "an essential container exits"),
    ("health checks", "its tasks fail their health checks"),
)
_SHOWN = 3


def read_service(aws: Aws, subject: Subject) -> HealthReading:
    ecs = aws.client("ecs", subject.region)
    try:
        services = ecs.describe_services(cluster=subject.cluster, services=[subject.name])["services"]
    except ecs.exceptions.ClusterNotFoundException:
        return HealthReading(subject, False, "its cluster does not exist in this account and region")
    service = next((found for found in services if found["status"] == "ACTIVE"), None)
    if service is None:
        return HealthReading(subject, False, "it is being deleted or is gone" if services else "it does not exist")
    status = f"{service['runningCount']} of {service['desiredCount']} tasks running"
    unsettled = (*_unsettled(service), *_other_task_definition(subject, service))
    if not unsettled and service["runningCount"] == service["desiredCount"] and not _runs_nowhere(service):
        return HealthReading(subject, True, status)
    quotes = (*_latest_events(service), *_stopped_tasks(ecs, subject))
    causes = (cause for quote in quotes for words, cause in _CAUSES if words in quote.lower())
    reasons = (*unsettled, *_cluster_reasons(ecs, subject, service), *causes)
    return HealthReading(subject, False, status, tuple(dict.fromkeys(reasons)), quotes, final=_rolled_back(service))


def _runs_nowhere(service: Description) -> bool:
    """A daemon desires one task for each instance that suits it, so "0 of 0" means that none does."""
    return service.get("schedulingStrategy") == "DAEMON" and not service["desiredCount"]


def _unsettled(service: Description) -> tuple[str, ...]:
    deployments = service.get("deployments", [])
    states = {deployment.get("rolloutState") for deployment in deployments}
    if "FAILED" in states:
        return ("its deployment failed",)
    if len(deployments) > 1 or "IN_PROGRESS" in states or service.get("pendingCount"):
        return ("its deployment has not settled",)
    return ()


def _other_task_definition(subject: Subject, service: Description) -> tuple[str, ...]:
    """All that is left of a rollback that has ended."""
    if not subject.task_definition or "taskDefinition" not in service:
        return ()
    wanted, running = (name.rpartition("/")[2] for name in (subject.task_definition, service["taskDefinition"]))
    return () if wanted in (running, running.partition(":")[0]) else (f"it runs {running} and not {wanted}",)


def _rolled_back(service: Description) -> bool:
    """ECS goes back to the old tasks after a failed deployment, and would then look healthy."""
    deployments = sorted(service.get("deployments", []), key=lambda deployment: deployment["createdAt"])
    failed = [deployment for deployment in deployments if deployment.get("rolloutState") == "FAILED"]
    return bool(failed) and (
        deployments[-1] in failed or "rolling back" in deployments[-1].get("rolloutStateReason", "").lower()
    )


def _cluster_reasons(ecs: AwsClient, subject: Subject, service: Description) -> tuple[str, ...]:
    providers = {item["capacityProvider"] for item in service.get("capacityProviderStrategy", [])}
    if service.get("launchType") == "FARGATE" or providers & {"FARGATE", "FARGATE_SPOT"}:
        return ()
    clusters = if_permitted(ecs, "describe_clusters", clusters=[subject.cluster]).get("clusters")
    if clusters and not clusters[0].get("registeredContainerInstancesCount"):
        return (_NO_INSTANCES,)
    if _runs_nowhere(service):
        return (_CONSTRAINT if service.get("placementConstraints") else "no container instance suits this daemon",)
    return ()


def _latest_events(service: Description) -> list[str]:
    """Newest first, and none from before the service last reached a steady state."""
    messages = []
    for event in sorted(service.get("events", []), key=lambda event: event["createdAt"], reverse=True):
        if "has reached a steady state" in event["message"]:
            break
        messages.append(event["message"])
    return list(dict.fromkeys(messages))[:_SHOWN]


def _stopped_tasks(ecs: AwsClient, subject: Subject) -> list[str]:
    listed = if_permitted(ecs, "list_tasks", cluster=subject.cluster, serviceName=subject.name, desiredStatus="STOPPED")
    if not listed.get("taskArns"):
        return []
    tasks = if_permitted(ecs, "describe_tasks", cluster=subject.cluster, tasks=listed["taskArns"]).get("tasks", [])
    # The scheduler stops the old tasks in every deployment, which explains nothing.
    failed = (task for task in tasks if not task.get("stoppedReason", "").startswith("Scaling activity"))
    return list(dict.fromkeys(map(_why_stopped, failed)))[:_SHOWN]


def _why_stopped(task: Description) -> str:
    parts = [f"a task stopped: {task.get('stoppedReason') or 'no reason given'}"]
    for container in task.get("containers", []):
        if container.get("reason"):
            parts.append(f"{container['name']}: {container['reason']}")
        elif container.get("exitCode"):
            parts.append(f"{container['name']} exited with {container['exitCode']}")
    return "; ".join(parts)
