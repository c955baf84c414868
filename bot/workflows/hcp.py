"""HCP Terraform's runs: a run task gets its verdict, and a finished run becomes evidence of an apply."""

import logging
from datetime import timedelta

from msgspec.structs import replace

from bot.basics.errors import InputError, StopboxError, UnavailableError
from bot.basics.refs import Job, Repo
from bot.forges.errors import NotFoundError
from bot.hcp.api import HcpRefusedError
from bot.hcp.jobs import run_id_of, unseal
from bot.hcp.naming import POSTER, ConnectedRepo, connected_repo, target_of
from bot.hcp.runs import call_back, read_finished_run
from bot.hcp.settings import Hcp
from bot.hcp.webhooks import RunTask, WaitingTask
from bot.policy.model import Mode
from bot.posts.reading import read_file
from bot.records.evidence import Answer, Submission, Upload
from bot.terraform.plans.model import Plan
from bot.workflows.posted.binding import FORGE_LAG
from bot.workflows.session import Services, Session
from bot.workflows.uploads import concern_of, judge_submission

_log = logging.getLogger(__name__)

# An outage is waited out for less than HCP Terraform's ten minutes, so that the run is told why it failed.
PATIENCE = timedelta(minutes=5)
_RETRY_SECONDS = 10
_NO_CONCERN = Answer("pass", "No migration concerns this workspace.")


def run(services: Services, job: Job) -> None:
    if services.hcp is None:
        raise StopboxError("this worker is not set up for HCP Terraform: give it the server's STOPBOX_HCP_* settings")
    if run_id := run_id_of(job):
        _record_apply(services, services.hcp, run_id)
    else:
        _answer_task(services, services.hcp, job)


def refuse(services: Services, job: Job, message: str) -> None:
    """Fail a run task that cannot be judged."""
    if services.hcp and (sealed := services.store.encrypted_blobs.get(job.subject)):
        task = unseal(sealed, services.hcp.hmac_keys()).task
        _finish(services, services.hcp, job, task, Answer("incomplete", message))


def _answer_task(services: Services, hcp: Hcp, job: Job) -> None:
    store = services.store
    sealed = store.encrypted_blobs.get(job.subject)
    if sealed is None:
        return
    waiting = unseal(sealed, hcp.hmac_keys())
    try:
        answer = _judge_task(services, hcp, waiting)
    except StopboxError as error:
        if isinstance(error, UnavailableError) and store.now() - waiting.received_at < PATIENCE:
            store.jobs.enqueue(job, min(error.retry_after or _RETRY_SECONDS, _RETRY_SECONDS))
            return
        answer = Answer("incomplete", f"Stopbox could not judge this plan: {error}. Start the run again.")
    except Exception:
        _finish(services, hcp, job, waiting.task, Answer("incomplete", "Stopbox failed on this plan; see its log."))
        raise
    _finish(services, hcp, job, waiting.task, answer)


def _finish(services: Services, hcp: Hcp, job: Job, task: RunTask, answer: Answer) -> None:
    try:
        call_back(hcp.api, task, answer)
    except HcpRefusedError as refusal:
        _log.warning("run task's result not taken", extra={"run": task.run_id, "reason": str(refusal)})
    services.store.encrypted_blobs.delete(job.subject)


def _judge_task(services: Services, hcp: Hcp, waiting: WaitingTask) -> Answer:
    task = waiting.task
    if task.stage not in ("post_plan", "pre_apply"):
        return Answer("pass", "Nothing is judged at this stage. Attach the task to post-plan or pre-apply.")
    if not task.vcs_repo_url:
        return Answer("pass", "Not judged: this run is of no commit. Use `stopbox upload plan` where it is started.")
    if task.commit is None and task.is_speculative:
        return Answer("pass", "Not judged: this plan is of no commit, and cannot be applied.")
    may_lag = services.store.now() - waiting.received_at < FORGE_LAG
    repo = _find_repo(services, connected_repo(task.vcs_repo_url), doubts_a_404=may_lag)
    if repo is None:
        return Answer("pass", "Not judged: Stopbox is not installed on this repository.")
    answer = _verdict(services, hcp, waiting, repo)
    if answer.verdict != "pass" and (mode := _mode(Session(services, repo), task)) != "enforce":
        return Answer("pass", f"Not enforced in mode `{mode}`. The verdict is `{answer.verdict}`.", answer.findings)
    return answer


def _verdict(services: Services, hcp: Hcp, waiting: WaitingTask, repo: Repo) -> Answer:
    task = waiting.task
    if task.commit is None:
        return Answer("incomplete", "HCP Terraform did not say which commit this run is of.")
    target = target_of(task.workspace_name, task.workspace_working_directory)
    upload = Upload(kind="plan", commit=task.commit, pull=task.pull, target=target, url=task.run_app_url)
    submission = Submission(f"hcp-{task.task_result_id}", repo.ref, waiting.received_at, POSTER, upload, POSTER)
    concern = concern_of(services, submission)
    if concern is None or (concern == "unchanged" and task.plan_json_api_url is None):
        return _NO_CONCERN
    if task.plan_json_api_url is None:
        return Answer("incomplete", "HCP Terraform offered no plan for this run.")
    try:
        plan = _fetch_plan(hcp, task.plan_json_api_url, task.access_token)
    except StopboxError:
        if concern == "unchanged":
            return _NO_CONCERN  # Ordinary work needs no plan.
        raise
    return judge_submission(services, replace(submission, upload=replace(upload, plan=plan)))


def _mode(session: Session, task: RunTask) -> Mode:
    """A pull request's own branch has no say in it."""
    branch = session.repository.pull(task.pull).base_branch if task.pull else task.vcs_branch
    branch = branch or session.repo.default_branch
    tip = session.tip(branch) if branch else None
    return (session.best_policy(tip) if tip else session.operator_policy()).mode


def _record_apply(services: Services, hcp: Hcp, run_id: str) -> None:
    if hcp.token is None:
        raise StopboxError("this worker needs STOPBOX_HCP_TOKEN to read a run")
    finished = read_finished_run(hcp.api, hcp.token(), run_id)
    repo = _find_repo(services, finished.origin) if finished else None
    if finished is None or repo is None:
        return
    upload = Upload(
        kind="apply",
        commit=finished.commit,
        target=finished.target,
        ok=finished.outcome != "failed",
        full=finished.full,
    )
    submission = Submission(f"hcp-{run_id}", repo.ref, finished.at or services.store.now(), POSTER, upload, POSTER)
    if finished.outcome == "nothing-to-apply" and not (
        finished.full
        and concern_of(services, submission)
        and _is_empty(_fetch_plan(hcp, finished.plan_url, hcp.token()))
    ):
        return
    judge_submission(services, submission)


def _is_empty(plan: Plan) -> bool:
    """A plan can count no changes and still hold moves, which only an apply writes to the state."""
    return plan.complete and not any(change.previous_address or change.actions != ("read",) for change in plan.changes)


def _fetch_plan(hcp: Hcp, url: str, token: str) -> Plan:
    plans = read_file(hcp.api.plan_json(url, token), "the run's plan").plans
    if len(plans) != 1:
        raise InputError("HCP Terraform sent something other than one plan")
    return plans[0].plan


def _find_repo(services: Services, origin: ConnectedRepo, *, doubts_a_404: bool = False) -> Repo | None:
    forge = next((forge for forge in services.forges if forge.host == origin.host), None)
    if forge is None:
        return None
    if known := services.store.repos.find(forge.name, forge.host, origin.path):
        return known
    try:
        # HCP Terraform keeps the old path after a rename, which the forge still knows.
        return services.store.repos.get(forge.find(origin.path).ref)
    except NotFoundError as error:
        if doubts_a_404:
            raise UnavailableError(str(error)) from None
        return None
