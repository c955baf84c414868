"""The two jobs of kind `hcp`. One answers a run task, and one reads a finished run."""

from bot.basics.refs import Job

_TASK = "task:"
_RUN = "run:"


def task_job(task_result_id: str) -> Job:
    """Its subject is also the key under which the task waits in the store."""
    return Job("hcp", None, f"{_TASK}{task_result_id}")


def run_job(run_id: str) -> Job:
    return Job("hcp", None, f"{_RUN}{run_id}")


def run_id_of(job: Job) -> str | None:
    """None for the job of a run task."""
    return job.subject.removeprefix(_RUN) if job.subject.startswith(_RUN) else None
