"""Looking again and again, until everything is healthy at once or time runs out."""

from collections.abc import Callable, Iterable, Sequence

from bot.basics.errors import UnavailableError
from bot.health.autoscaling import read_group
from bot.health.aws import Aws, aws_errors
from bot.health.ecs import read_service
from bot.health.eks import read_cluster
from bot.health.model import HealthReading, Subject, SubjectKind

_READERS: dict[SubjectKind, Callable[[Aws, Subject], HealthReading]] = {
    "ecs-services": read_service,
    "autoscaling-groups": read_group,
    "eks-cluster": read_cluster,
}


def watch(
    aws: Aws, subjects: Sequence[Subject], attempts: Iterable[None], progress: Callable[[str], None]
) -> list[HealthReading]:
    """The readings of the last look that AWS answered. `progress` hears of each one that has changed."""
    readings: list[HealthReading] = []
    trouble = UnavailableError("AWS was not asked")
    for _ in attempts:
        try:
            with aws_errors():
                latest = [_READERS[subject.kind](aws, subject) for subject in subjects]
        except UnavailableError as error:
            trouble = error
            progress(str(error))
            continue
        told = set(map(str, readings))
        for line in map(str, latest):
            if line not in told:
                progress(line)
        readings = latest
        if all(reading.healthy for reading in readings) or any(reading.final for reading in readings):
            break
    if not readings:
        raise trouble
    return readings
