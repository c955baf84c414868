"""What is checked, and what a check finds."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

SubjectKind = Literal["ecs-services", "autoscaling-groups", "eks-cluster"]

_NOUNS: dict[SubjectKind, str] = {
    "ecs-services": "ECS service",
    "autoscaling-groups": "Auto Scaling group",
    "eks-cluster": "EKS cluster",
}


class Subject(Struct, frozen=True):
    kind: SubjectKind
    name: str
    cluster: str | None = None
    """The cluster of an ECS service."""
    region: str | None = None
    task_definition: str | None = None
    """What Terraform gave an ECS service to run: an ARN, `FAMILY:REVISION` or `FAMILY`."""
    since: datetime | None = None
    """When the apply began, if that is known."""

    def __str__(self) -> str:
        return f"{_NOUNS[self.kind]} {self.cluster}/{self.name}" if self.cluster else f"{_NOUNS[self.kind]} {self.name}"


class HealthReading(Struct, frozen=True):
    subject: Subject
    healthy: bool
    status: str
    """Such as "1 of 2 tasks running"."""
    reasons: tuple[str, ...] = ()
    """In Stopbox's own words, so that they may be uploaded."""
    quotes: tuple[str, ...] = ()
    """In AWS's words, which can hold the names of secrets and images. They stay in the CI log."""
    final: bool = False
    """Waiting cannot make it healthy."""

    def __str__(self) -> str:
        return "; ".join((f"{self.subject}: {self.status}", *self.reasons))
