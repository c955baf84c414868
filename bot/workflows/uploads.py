"""Ties what CI uploads to its commit and pull request, records it, and takes a plan to the gate."""

from msgspec.structs import replace

from bot.basics.errors import UnavailableError
from bot.basics.refs import PullRef
from bot.forges.errors import NotFoundError
from bot.forges.model import Pull
from bot.records.evidence import Answer, CiRun, Evidence, Submission
from bot.review.timeline import Timeline
from bot.workflows.gate import (
    Concern,
    answer_after_merge,
    answer_on_pull,
    concern_after_merge,
    concern_on_pull,
    was_refused_by_the_gate,
)
from bot.workflows.posted.binding import FORGE_LAG
from bot.workflows.session import Services, Session
from bot.workspaces.workspace import match


class _RefusedError(Exception):
    """The upload cannot be tied to a commit. Its text is the answer."""


def answer_upload(services: Services, upload_id: str) -> None:
    submission = services.store.uploads.get(upload_id)
    if submission and services.store.uploads.answer_of(upload_id) is None:
        services.store.uploads.answer(upload_id, judge_submission(services, submission))


def judge_submission(services: Services, submission: Submission) -> Answer:
    session = Session.of(services, submission.repo)
    try:
        pull, commit = _place(session, submission)
    except _RefusedError as refusal:
        return Answer("incomplete", str(refusal))
    evidence = _evidence_of(submission, pull, commit)
    if evidence.kind != "plan":
        if pull and was_refused_by_the_gate(session, pull, evidence):
            evidence = replace(evidence, not_counted="the gate was closed, so Atlantis applied nothing")
        session.record([evidence], pull.ref if pull else None)
        return Answer("pass", "Recorded.")
    if pull is None or pull.state == "merged":
        return answer_after_merge(session, replace(evidence, pull=None))
    if commit != pull.head:
        session.record([evidence], pull.ref)
        return Answer("incomplete", f"This plan is stale: the pull request's head is now `{pull.head[:7]}`.")
    return answer_on_pull(session, pull, evidence)


def concern_of(services: Services, submission: Submission) -> Concern:
    """None only when the plan is sure to pass, and no old block waits for it, so that it need not be fetched."""
    session = Session.of(services, submission.repo)
    target = submission.upload.target
    try:
        pull, _ = _place(session, submission)
    except _RefusedError:
        return "changed"
    if pull is None or pull.state == "merged":
        concern = concern_after_merge(session, target, submission.upload.commit)
    else:
        concern = concern_on_pull(session, pull, target)
    old_blocks = session.store.rollouts.of_old_blocks(submission.repo)
    return concern or ("unchanged" if old_blocks and match(target, old_blocks.workspaces) else None)


def _place(session: Session, submission: Submission) -> tuple[Pull | None, str]:
    """The pull request that the upload belongs to, if any, and the commit that it is about."""
    upload, run = submission.upload, submission.run
    number, commit = upload.pull, upload.commit
    proven = run and (run.pull or (session.repository.pull_of_pipeline(run.pipeline) if run.pipeline else None))
    if proven and number not in (None, proven):
        raise _RefusedError(f"This run belongs to pull request {proven}, not to {number}.")
    number = proven or number
    pull = _pull_with(session, commit) if number is None else _numbered(session, number)
    if run and not _ran_for(session, run, commit, pull):
        raise _RefusedError("This run's identity token is for another commit than the one that the upload names.")
    if pull is None:
        return None, commit
    if run and pull.from_fork and pull.state != "merged":
        raise _RefusedError("A run of a fork's code cannot vouch for its own plan.")
    if pull.state != "merged" and commit != pull.head:
        commit = pull.head if commit == pull.train_commit else session.head_behind(commit, [pull.head]) or commit
        may_be_newer = commit != pull.head and commit not in _heads_of(session, pull)[:-1]
        if may_be_newer and session.now - submission.at < FORGE_LAG:
            raise UnavailableError("the forge does not show the uploaded commit yet", retry_after=2)
    return pull, commit


def _numbered(session: Session, number: int) -> Pull:
    try:
        return session.repository.pull(number)
    except NotFoundError as error:
        # To refuse the upload would lose its plan, and leave the check as it was.
        ref = PullRef(session.repo.ref, number)
        if session.store.pulls.get(ref) or session.store.pushes.for_pull(ref):
            raise UnavailableError(str(error)) from None
        raise _RefusedError(f"There is no pull request {number} in `{session.repo.path}`.") from None


def _ran_for(session: Session, run: CiRun, commit: str, pull: Pull | None) -> bool:
    """A merge train may squash or rebase the head first, so its commit's parents do not tell."""
    if run.commit == commit or (pull and run.commit == pull.train_commit):
        return True
    return session.head_behind(run.commit, [commit]) is not None


def _pull_with(session: Session, commit: str) -> Pull | None:
    """A run on a branch that deploys is about to apply, even while a promotion from that branch is open."""
    pulls = session.repository.open_pulls()
    pull = next((one for one in pulls if one.head == commit), None)
    pull = pull or next((one for one in pulls if commit in _heads_of(session, one)), None)
    if pull is None:
        return None
    deploying = {pull.base_branch, session.repo.default_branch}
    deploying.update(rollout.base_branch for rollout in session.store.rollouts.live(session.repo.ref))
    if pull.head_branch in deploying and not pull.from_fork:
        return None
    tips = (session.tip(branch) for branch in sorted(deploying) if branch)
    return None if any(tip and session.repository.contains(tip, commit) for tip in tips) else pull


def _heads_of(session: Session, pull: Pull) -> list[str]:
    return [push.commit for push in Timeline.of(pull.created_at, session.store.pushes.for_pull(pull.ref)).pushes]


def _evidence_of(submission: Submission, pull: Pull | None, commit: str) -> Evidence:
    upload = submission.upload
    return Evidence(
        key=f"upload:{submission.id}",
        kind=upload.kind,
        at=submission.at,
        author=submission.author,
        poster=submission.poster,
        target=upload.target,
        pull=pull.ref.number if pull else None,
        commit=commit,
        url=upload.url,
        plan=upload.plan,
        ok=upload.ok,
        full=upload.full,
        detail=upload.detail,
        from_fork=pull is not None and pull.from_fork and pull.state != "merged",
    )
