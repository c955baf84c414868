"""`stopbox adopt`."""

import logging
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import timedelta

import click

from bot.basics.errors import StopboxError
from bot.basics.refs import Job
from bot.cli.output import say
from bot.cli.repositories import find_repo
from bot.forges.model import Pull
from bot.records.rollout import Rollout
from bot.report.wording import counted
from bot.server.settings import Settings
from bot.server.wiring import Part, wire
from bot.worker.runner import Reporting, Runner
from bot.workflows.follow import enqueue_adoption, merges_to_adopt
from bot.workflows.jobs import run_job
from bot.workflows.session import Services, Session

_SHARE_KEPT_FOR_CHECKS = 0.5
_QUOTA_PAUSE_SECONDS = 60
_REVIEW_SECONDS = 120


@click.command("adopt")
@click.argument("repositories", metavar="REPO...", nargs=-1, required=True)
@click.option("--days", type=click.IntRange(1, 3660), default=90, show_default=True, help="How far back to look.")
@click.option("--forge", "forge_name", metavar="github|gitlab", help="Needed when both have the repository.")
@click.pass_obj
def command(parts: Sequence[Part] | None, repositories: Sequence[str], days: int, forge_name: str | None) -> None:
    """Follow migrations that were merged before Stopbox was installed. Run it with the server's settings.

    Each gets its comment, and its clean-up once every workspace has applied. It is safe to interrupt and to repeat.
    """
    # With no handler at all, Python prints a job's failure raw. It is told below, in words.
    logging.getLogger(Runner.__module__).addHandler(logging.NullHandler())
    services = wire(Settings(), parts or ()).services
    exit_code = 0
    with closing(services.store):
        for path in dict.fromkeys(repositories):
            try:
                repo = find_repo(services.forges, path, forge_name)
                services.store.repos.remember(repo)
                exit_code = max(exit_code, 0 if _adopt(Session(services, repo), days) else 1)
            except StopboxError as error:
                say(f"Error: {path}: {error}", err=True)
                exit_code = 2
    raise SystemExit(exit_code)


def _adopt(session: Session, days: int) -> bool:
    """Whether every pull request could be reviewed."""
    rollouts, reviews = session.store.rollouts, _Reviews(session.services)
    pulls = merges_to_adopt(session, timedelta(days=days))
    known = {pull.ref for pull in pulls if rollouts.for_pull(pull.ref)}
    with click.progressbar(pulls, label=session.repo.path, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        for pull in bar:
            _leave_quota_for_checks(session)
            reviews.wait_for(enqueue_adoption(session, pull.ref))
    # A later pull request may have brought evidence, and so asked for another review.
    for live in rollouts.live(session.repo.ref):
        reviews.wait_for(Job.for_pull(live.pull))

    found = [
        (pull, rollout) for pull in pulls for rollout in rollouts.for_pull(pull.ref) if rollout.ended != "no blocks"
    ]
    merged = f"{counted(len(pulls), 'pull request')} merged in the last {counted(days, 'day')}"
    say(f"{session.repo.path}: {counted(len(found), 'rollout')} in {merged}.")
    for pull, rollout in found:
        _print_rollout(session, pull, rollout, is_new=pull.ref not in known)
    failed = [pull for pull in pulls if Job.for_pull(pull.ref) in reviews.failures]
    for pull in failed:
        say(f"  {pull.url}  not done, and left for the server to try again: {reviews.failures[Job.for_pull(pull.ref)]}")
    return not failed


class _Reviews:
    """Works beside the server's workers, under the same leases, so it does not matter whether the server runs."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._runner = Runner(services.store, self._run, Reporting.in_process(services), lease_seconds=600)
        self.failures: dict[Job, str] = {}

    def wait_for(self, job: Job) -> None:
        deadline = time.monotonic() + _REVIEW_SECONDS
        while job not in self.failures and self._services.store.jobs.outstanding(job):
            if time.monotonic() > deadline:
                self.failures[job] = "no worker finished it in time"
            elif lease := self._runner.claim():
                try:
                    self._runner.run(lease)
                except KeyboardInterrupt:
                    self._services.store.jobs.hand_back(lease)
                    raise
            else:
                time.sleep(0.05)

    def _run(self, job: Job, check_lease: Callable[[], None]) -> None:
        try:
            run_job(self._services, job, check_lease)
        except Exception as error:
            safe = isinstance(error, StopboxError)
            self.failures[job] = str(error) if safe else f"an internal error ({type(error).__name__})"
            raise
        self.failures.pop(job, None)


def _leave_quota_for_checks(session: Session) -> None:
    forge = session.services.forge_of(session.repo.ref)
    while (left := forge.quota_left()) is not None and left < _SHARE_KEPT_FOR_CHECKS:
        say(f"Waiting: {left:.0%} of the rate limit is left, and checks need it.", err=True)
        time.sleep(_QUOTA_PAUSE_SECONDS)
        session.repository.tip(session.repo.default_branch)  # Only a reply tells what is left now.


def _print_rollout(session: Session, pull: Pull, rollout: Rollout, *, is_new: bool) -> None:
    state = rollout.ended or "live"
    say(f"  {pull.url}  {rollout.recipe_id}: {'adopted' if is_new else 'followed already'}, {state}")
    rows = session.store.progress.in_repo(session.repo.ref)
    rows = [row for row in rows if (row.pull, row.recipe) == (pull.ref.number, rollout.recipe_id)]
    width = max((len(row.workspace) for row in rows), default=0)
    for row in rows:
        details = "; ".join(filter(None, (row.waiting_for and f"waiting for {row.waiting_for}", *row.alerts)))
        say(f"    {row.workspace:{width}}  {row.stage:11}  {details}".rstrip())
