"""What a worker does with each kind of job."""

from collections.abc import Callable

from msgspec.structs import replace

from bot.basics.refs import Job, PullRef
from bot.records.pull import PullState
from bot.report.check import failed_review_check
from bot.workflows import hcp
from bot.workflows.follow import follow_pull
from bot.workflows.publishing import check_queue_commit
from bot.workflows.review import review_pull
from bot.workflows.session import Services, Session
from bot.workflows.sweep import sweep_repository
from bot.workflows.uploads import answer_upload


def run_job(services: Services, job: Job, check_lease: Callable[[], None]) -> None:
    """Raises to be tried again."""
    if job.kind == "hcp":
        hcp.run(services, job)
        return
    repo = services.store.repos.get(job.repo) if job.repo else None
    if repo is None:
        return  # Stopbox has been uninstalled since.
    session = Session(services, repo, check_lease)
    match job.kind:
        case "pull":
            process_pull(session, int(job.subject))
        case "queue":
            number, _, commit = job.subject.partition(":")
            check_queue_commit(session, int(number), commit)
        case "repo":
            sweep_repository(session)
        case "upload":
            answer_upload(services, job.subject)


def process_pull(session: Session, number: int) -> None:
    pull = session.repository.pull(number)
    earlier = session.store.pulls.get(pull.ref) or PullState(pull.ref)
    if pull.state == "merged" and not earlier.gated:
        follow_pull(session, pull, earlier)
    else:
        review_pull(session, pull, earlier)
    if (earlier.open and pull.state == "closed") or (not earlier.merged and pull.state == "merged"):
        session.enqueue_rollouts()  # A clean-up waits until it has been read.


def report_failure(services: Services, job: Job, reason: str) -> None:
    """Say on the pull request that it could not be decided. The next review that succeeds overwrites this."""
    repo = services.store.repos.get(job.repo) if job.repo else None
    if repo is None or job.kind not in ("pull", "queue"):
        return
    number, _, queue_commit = job.subject.partition(":")
    session = Session(services, repo)
    ref = PullRef(repo.ref, int(number))
    state = services.store.pulls.get(ref) or PullState(ref)
    if queue_commit:
        if state.enforced:
            session.repository.write_queue_check(queue_commit, failed_review_check(reason, None))
        return
    pull = session.repository.pull(ref.number)
    policy = session.best_policy(state.base_tip or pull.base)
    if pull.state == "open" and policy.mode == "enforce":
        check = failed_review_check(reason, pull.url)
        if state.head != pull.head:
            state = replace(state, head=pull.head, last_comment=None)
        services.store.pulls.save(replace(state, check=check, check_written="", updated_at=None))
        session.repository.write_check(pull, check, via=policy.block_with)
