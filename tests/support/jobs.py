"""Run due jobs in the test's own thread. Move the store's `ManualClock` on to reach delayed jobs and retries."""

from bot.basics.errors import StopboxError
from bot.worker.runner import Reporting, Runner
from bot.workflows.jobs import run_job


def drain(services, *, crashes_allowed=False):
    """The number of runs. An unexpected exception in a job fails the test, unless it is allowed."""
    crashes = []

    def run(job, check_lease):
        try:
            run_job(services, job, check_lease)
        except Exception as error:
            if not isinstance(error, StopboxError):
                crashes.append(error)
            raise

    runs = Runner(services.store, run, Reporting.in_process(services), lease_seconds=3600).drain()
    if crashes and not crashes_allowed:
        raise crashes[0]
    return runs
