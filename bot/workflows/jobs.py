"""What a worker does with each kind of job."""

from collections.abc import Callable

from bot.basics.refs import Job
from bot.records.pull import PullState
from bot.workflows import hcp
from bot.workflows.failures import code_of, state_to_review
from bot.workflows.follow import follow_pull
from bot.workflows.merge_queue import check_queue_commit
from bot.workflows.old_blocks import follow_old_blocks
from bot.workflows.review import review_pull
from bot.workflows.session import Services, Session
from bot.workflows.sweep import sweep_repository
from bot.workflows.uploads import answer_upload


def run_job(
    services: Services, job: Job, check_lease: Callable[[], None], reading: Callable[[str], None] = lambda commit: None
) -> None:
    """Raises to be tried again. `reading` is told the commit that is to blame, should a review never return."""
    if job.kind == "hcp":
        hcp.run(services, job)
        return
    repo = services.store.repos.get(job.repo) if job.repo else None
    if repo is None:
        return  # Stopbox has been uninstalled since.
    session = Session(services, repo, check_lease)
    match job.kind:
        case "pull":
            process_pull(session, int(job.subject), reading)
        case "queue":
            number, _, commit = job.subject.partition(":")
            check_queue_commit(session, int(number), commit)
        case "repo":
            sweep_repository(session)
        case "blocks":
            follow_old_blocks(session)
        case "upload":
            answer_upload(services, job.subject)


def process_pull(session: Session, number: int, reading: Callable[[str], None]) -> None:
    pull = session.repository.pull(number)
    earlier = session.store.pulls.get(pull.ref) or PullState(pull.ref)
    reading(code_of(session, pull))
    state = state_to_review(session, pull, earlier)
    if state is None:
        return
    if pull.state == "merged":
        follow_pull(session, pull, state)
    else:
        review_pull(session, pull, state)
    if (earlier.open and pull.state == "closed") or (not earlier.merged and pull.state == "merged"):
        session.enqueue_rollouts()  # A clean-up waits until it has been read.
