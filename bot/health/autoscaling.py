"""An Auto Scaling group is healthy when its instances in service make up its desired capacity, all refreshed."""

from collections import Counter
from datetime import UTC, datetime, timedelta

from bot.health.aws import Aws, AwsClient, Description, if_permitted
from bot.health.model import HealthReading, Subject

_REFRESHING = ("Pending", "InProgress", "Baking", "Cancelling", "RollbackInProgress")
_UNFINISHED = {
    "Failed": "its instance refresh failed",
    "Cancelled": "its instance refresh was cancelled",
    "RollbackFailed": "its instance refresh failed, and so did the rollback",
    "RollbackSuccessful": "its instance refresh was rolled back",
}
_RECENT = timedelta(hours=1)
"""How long ago the apply is taken to have begun, when nobody says. AWS lists the refreshes of six weeks."""


def read_group(aws: Aws, subject: Subject) -> HealthReading:
    autoscaling = aws.client("autoscaling", subject.region)
    groups = autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=[subject.name])["AutoScalingGroups"]
    if not groups or groups[0].get("Status"):
        return HealthReading(subject, False, "it is being deleted" if groups else "it does not exist")
    instances, desired = groups[0]["Instances"], groups[0]["DesiredCapacity"]
    capacity = sum(int(item.get("WeightedCapacity") or 1) for item in instances if _state(item) == "InService")
    status = f"{capacity} of {desired} in service"
    refresh = _last_refresh(autoscaling, subject)
    if refresh.get("Status") in _UNFINISHED and not _ended_before_the_apply(refresh, subject):
        quotes = (refresh["StatusReason"],) if refresh.get("StatusReason") else ()
        return HealthReading(subject, False, status, (_UNFINISHED[refresh["Status"]],), quotes, final=True)
    refreshing = ("an instance refresh is under way",) if refresh.get("Status") in _REFRESHING else ()
    if capacity >= desired and not refreshing:
        return HealthReading(subject, True, status)
    others = Counter(state for state in map(_state, instances) if state != "InService")
    failures = _failed_activities(autoscaling, subject)
    reasons = (
        *refreshing,
        *(f"{count} {state}" for state, count in sorted(others.items())),
        *(["its last scaling activity failed"] if failures else []),
    )
    return HealthReading(subject, False, status, reasons, failures)


def _state(instance: Description) -> str:
    return str(instance["LifecycleState"]) if instance["HealthStatus"].lower() == "healthy" else "Unhealthy"


def _last_refresh(autoscaling: AwsClient, subject: Subject) -> Description:
    reply = if_permitted(autoscaling, "describe_instance_refreshes", AutoScalingGroupName=subject.name, MaxRecords=1)
    return next(iter(reply.get("InstanceRefreshes", [])), {})


def _ended_before_the_apply(refresh: Description, subject: Subject) -> bool:
    ended: datetime | None = refresh.get("EndTime") or refresh.get("StartTime")
    return ended is not None and ended < (subject.since or datetime.now(UTC) - _RECENT)


def _failed_activities(autoscaling: AwsClient, subject: Subject) -> tuple[str, ...]:
    reply = if_permitted(autoscaling, "describe_scaling_activities", AutoScalingGroupName=subject.name, MaxRecords=1)
    failed = (item for item in reply.get("Activities", []) if item["StatusCode"] in ("Failed", "Cancelled"))
    return tuple(item.get("StatusMessage") or item["StatusCode"] for item in failed)
