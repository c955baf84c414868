"""`stopbox adopt`."""

import logging
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from datetime import timedelta

import click

from bot.basics.errors import InputError, StopboxError, UnavailableError
from bot.basics.refs import Job, PullRef, Repo
from bot.cli.output import say
from bot.cli.repositories import find_repo, names_many, repos_matching
from bot.forges.errors import ForgeError
from bot.forges.model import Pull
from bot.forges.protocol import Forge
from bot.records.progress import Progress
from bot.records.rollout import Rollout
from bot.report.old_blocks import counted_blocks
from bot.report.wording import counted
from bot.server.settings import Settings
from bot.server.wiring import Part, wire
from bot.worker.runner import Reporting, Runner
from bot.workflows.adopting import Adoption, record_plans, record_word, take_old_blocks
from bot.workflows.follow import enqueue_adoption, is_switched_off, merges_to_adopt
from bot.workflows.jobs import run_job
from bot.workflows.old_blocks_progress import old_blocks_progress
from bot.workflows.session import Services, Session

_SHARE_KEPT_FOR_CHECKS = 0.5
_QUOTA_PAUSE_SECONDS = 60
_REVIEW_SECONDS = 120
_AUTHOR = "stopbox adopt"


@click.command("adopt")
@click.argument("repositories", metavar="REPO...", nargs=-1, required=True)
@click.option("--days", type=click.IntRange(1, 3660), default=90, show_default=True, help="How far back to look.")
@click.option("--forge", "forge_name", metavar="github|gitlab", help="Needed when both have the repository.")
@click.option("--applied", metavar="WORKSPACE", multiple=True, help="Record that it has applied its old blocks.")
@click.option("--cleanup", metavar="REASON", help="Lift the holds on the next clean-up of old blocks.")
@click.option("--merges-only", is_flag=True, help="Take over no old blocks.")
@click.pass_obj
def command(
    parts: Sequence[Part] | None,
    repositories: Sequence[str],
    days: int,
    forge_name: str | None,
    applied: Sequence[str],
    cleanup: str | None,
    merges_only: bool,
) -> None:
    """Follow what came before Stopbox: merged migrations, and old `moved`, `removed` and `import` blocks.

    Run it with the server's settings. REPO can be a glob or an organisation. The clean-up follows once every
    workspace has applied. It is safe to interrupt and to repeat.
    """
    if cleanup is not None and not cleanup.strip():
        raise click.BadParameter("Give a reason.", param_hint="--cleanup")
    if merges_only and (applied or cleanup):
        raise click.UsageError("--applied and --cleanup are about old blocks, which --merges-only leaves alone.")
    # With no handler at all, Python prints a job's failure raw. It is told below, in words.
    logging.getLogger(Runner.__module__).addHandler(logging.NullHandler())
    services = wire(Settings(), parts or ()).services
    exit_code = 0
    with closing(services.store):
        found: dict[Repo, bool] = {}
        for name in dict.fromkeys(repositories):
            try:
                for repo in _repos(services.forges, name, forge_name):
                    found[repo] = found.get(repo) or not names_many(name)
            except StopboxError as error:
                say(f"Error: {name}: {error}", err=True)
                exit_code = 2
        for repo, is_named in found.items():
            try:
                services.store.repos.remember(repo)
                session = Session(services, repo)
                if not is_named and is_switched_off(session):
                    say(f"{repo.path}: passed over, since its `mode` is `off`.")
                elif not _adopt(session, days, applied, cleanup, merges_only=merges_only):
                    exit_code = max(exit_code, 1)
            except StopboxError as error:
                say(f"Error: {repo.path}: {error}", err=True)
                exit_code = 2
    raise SystemExit(exit_code)


def _repos(forges: Sequence[Forge], name: str, forge_name: str | None) -> list[Repo]:
    if not names_many(name):
        return [find_repo(forges, name, forge_name)]
    if found := [repo for forge in forges if forge_name in (None, forge.name) for repo in repos_matching(forge, name)]:
        return found
    raise InputError("No repository that Stopbox can see fits it. Run this with the server's STOPBOX_* variables.")


def _adopt(session: Session, days: int, applied: Sequence[str], cleanup: str | None, *, merges_only: bool) -> bool:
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
    if merges_only:
        return not failed
    return _adopt_old_blocks(Session(session.services, session.repo), reviews, pulls, applied, cleanup) and not failed


def _adopt_old_blocks(
    session: Session, reviews: "_Reviews", merged: Sequence[Pull], applied: Sequence[str], cleanup: str | None
) -> bool:
    """After the merges, whose rollouts keep their own blocks."""
    adoption, job = take_old_blocks(session), Job.for_pull(PullRef.none_in(session.repo.ref))
    for pull in (*merged, *session.repository.open_pulls()) if adoption.new else ():
        _leave_quota_for_checks(session)
        with suppress(ForgeError, UnavailableError):  # Its review says so, and later plans do as well.
            record_plans(session, pull)
    for glob in applied:
        record_word(session, "applied", _AUTHOR, "", glob)
    if cleanup:
        record_word(session, "cleanup", _AUTHOR, cleanup, "")
    if session.store.rollouts.of_old_blocks(session.repo.ref):
        session.store.jobs.enqueue(job)
        reviews.wait_for(job)
    if rollout := session.store.rollouts.of_old_blocks(session.repo.ref):
        if rollout.cleanup:
            reviews.wait_for(Job.for_pull(PullRef(session.repo.ref, rollout.cleanup)))
        _print_old_blocks(session, rollout, adoption)
    for directory, why in adoption.left:
        say(f"  {directory}  blocks not taken: {why}")
    if job in reviews.failures:
        say(f"  old blocks not done, and left for the server to try again: {reviews.failures[job]}")
    return job not in reviews.failures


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
    _print_rows([row for row in rows if (row.pull, row.recipe) == (pull.ref.number, rollout.recipe_id)])


def _print_old_blocks(session: Session, rollout: Rollout, adoption: Adoption) -> None:
    blocks, roots = counted(len(rollout.blocks), "old block"), counted(len(rollout.taken), "root module")
    say(f"{session.repo.path}: {blocks} in {roots}.")
    rows = {row.workspace: row for row in old_blocks_progress(session)}
    for root in sorted(rollout.taken):
        own = [block for block in rollout.blocks if block.directory == root]
        say(f"  {root}  {counted_blocks(own)}: {'followed already' if adoption.new.isdisjoint(own) else 'adopted'}")
        ids = [one.id for one in rollout.workspaces if one.directory == root]
        _print_rows([rows[id_] for id_ in ids if id_ in rows])
        if not ids:
            say("    waiting for its code to be readable and to have a workspace")


def _print_rows(rows: Sequence[Progress]) -> None:
    width = max((len(row.workspace) for row in rows), default=0)
    for row in rows:
        details = "; ".join(filter(None, (row.waiting_for and f"waiting for {row.waiting_for}", *row.alerts)))
        say(f"    {row.workspace:{width}}  {row.stage:11}  {details}".rstrip())
