"""Records what CI uploads, and gives a plan the verdict that gates its apply."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.basics.errors import UnavailableError
from bot.basics.refs import Job
from bot.forges.errors import NotFoundError
from bot.forges.model import Pull
from bot.records.evidence import Answer, Evidence, Submission
from bot.records.pull import PullState
from bot.report.answers import answer_for
from bot.review.current_plan import Selection
from bot.review.decision import Decision, Uncounted, is_elsewhere
from bot.review.outcome import Outcome, outcome_of
from bot.review.timeline import Timeline
from bot.review.workspace import LiveRollout, rollout_check
from bot.workflows.follow import gate_check
from bot.workflows.judging import Judging
from bot.workflows.posted.binding import FORGE_LAG
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Services, Session
from bot.workflows.snapshot import Snapshot, take_snapshot
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR, enqueue_unseen_merges
from bot.workspaces.workspace import Target, Workspace, match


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
        _record(session, evidence, pull)
        return Answer("pass", "Recorded.")
    if pull is None or pull.state == "merged":
        return _answer_after_merge(session, replace(evidence, pull=None))
    if commit != pull.head:
        _record(session, evidence, pull)
        return Answer("incomplete", f"This plan is stale: the pull request's head is now `{pull.head[:7]}`.")
    return _answer_on(session, pull, evidence)


def concerns_migration(services: Services, submission: Submission) -> bool:
    """False only when the plan is sure to pass, so that it need not be fetched."""
    session = Session.of(services, submission.repo)
    target = submission.upload.target
    try:
        pull, _ = _place(session, submission)
    except _RefusedError:
        return True
    if pull is None or pull.state == "merged":
        _wait_for_rollouts(session)
        in_a_rollout = any(match(target, followed.workspaces) for followed in _live_rollouts(session))
        return in_a_rollout or any(_gating_pulls(session, target, submission.upload.commit))
    snapshot = _snapshot(session, pull, target)
    return snapshot.unreadable is not None or bool(match(target, snapshot.workspaces))


def _place(session: Session, submission: Submission) -> tuple[Pull | None, str]:
    """The pull request that the upload belongs to, if any, and the commit that it is about."""
    upload, run = submission.upload, submission.run
    number, commit = upload.pull, upload.commit
    if run:
        proven = run.pull or (session.repository.pull_of_pipeline(run.pipeline) if run.pipeline else None)
        if proven and number not in (None, proven):
            raise _RefusedError(f"This run belongs to pull request {proven}, not to {number}.")
        if commit != run.commit and session.head_behind(run.commit, [commit]) is None:
            raise _RefusedError("This run's identity token is for another commit than the one that the upload names.")
        number = proven or number
    try:
        pull = _pull_with(session, commit) if number is None else session.repository.pull(number)
    except NotFoundError:
        raise _RefusedError(f"There is no pull request {number} in `{session.repo.path}`.") from None
    if pull is None:
        return None, commit
    if run and pull.from_fork and pull.state != "merged":
        raise _RefusedError("A run of a fork's code cannot vouch for its own plan.")
    if pull.state != "merged" and commit != pull.head:
        commit = session.head_behind(commit, [pull.head]) or commit
        may_be_newer = commit != pull.head and commit not in _heads_of(session, pull)[:-1]
        if may_be_newer and session.now - submission.at < FORGE_LAG:
            raise UnavailableError("the forge does not show the uploaded commit yet", retry_after=2)
    return pull, commit


def _pull_with(session: Session, commit: str) -> Pull | None:
    """A run on a branch that deploys is about to apply, even while a promotion from that branch is open."""
    pulls = session.repository.open_pulls()
    pull = next((one for one in pulls if one.head == commit), None)
    pull = pull or next((one for one in pulls if commit in _heads_of(session, one)), None)
    if pull is None:
        return None
    deploying = {pull.base_branch, session.repo.default_branch}
    deploying.update(rollout.base_branch for rollout in session.store.rollouts.live(session.repo.ref))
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


def _record(session: Session, evidence: Evidence, pull: Pull | None) -> None:
    session.record([evidence])
    if pull:
        session.store.jobs.enqueue(Job.for_pull(pull.ref))


def _answer_on(session: Session, pull: Pull, plan: Evidence) -> Answer:
    snapshot = _snapshot(session, pull, plan.target)
    plan = replace(plan, base=snapshot.diff.base_tip)
    _record(session, plan, pull)
    return answer_for(Judging(session, snapshot.with_evidence(plan)).decision_on(plan))


def _snapshot(session: Session, pull: Pull, target: Target) -> Snapshot:
    state = session.store.pulls.get(pull.ref) or PullState(pull.ref)
    return take_snapshot(session, pull, state, also_seen=[target])


def _answer_after_merge(session: Session, plan: Evidence) -> Answer:
    """The plan belongs to the rollouts, whichever pull request its commit came from."""
    _wait_for_rollouts(session)
    _record(session, plan, None)
    answer = answer_for(_decide_after_merge(session, plan))
    if answer.verdict != "pass" or not (plan.plan and plan.plan.destroys):
        return answer
    for pull in _gating_pulls(session, plan.target, plan.commit or ""):
        number = pull.ref.number
        own = _answer_on(session, pull, replace(plan, key=f"{plan.key}:{number}", pull=number, commit=pull.head))
        if own.verdict != "pass":
            return replace(own, message=f"It carries the module change of pull request {number}. {own.message}")
    return answer


def _gating_pulls(session: Session, target: Target, commit: str) -> Iterator[Pull]:
    """A change with no recipe can merge with no plan, so the gate may be the first to see what it destroys."""
    for pull in session.merged_within(MERGES_ARE_NOTICED_FOR):
        state = session.store.pulls.get(pull.ref)
        if state and match(target, state.gated) and session.repository.contains(commit, pull.merge_commit or pull.head):
            yield pull


def _wait_for_rollouts(session: Session) -> None:
    """CI can be quicker than the merge's webhook, and a plan must not pass because its rollout is not known yet."""
    if enqueue_unseen_merges(session, MERGES_ARE_NOTICED_FOR):
        raise UnavailableError("a recent merge has not been looked at yet", retry_after=1)


def _live_rollouts(session: Session) -> Iterator[RolloutContext]:
    for rollout in session.store.rollouts.live(session.repo.ref):
        tip = session.tip(rollout.base_branch) or rollout.merge_commit
        policy = session.best_policy(tip)
        if policy.mode != "off":
            yield RolloutContext(session, rollout, policy, tip)


def _decide_after_merge(session: Session, plan: Evidence) -> Decision:
    outcomes: list[Outcome] = []
    uncounted = []
    for followed in _live_rollouts(session):
        fits = match(plan.target, followed.workspaces)
        contexts = (followed.other_pull_context(workspace, migrated=False) for workspace in followed.workspaces)
        if len(fits) == 1 and plan.target != Target():
            outcomes += _gate(followed, fits[0], plan)
        elif fits or not is_elsewhere(plan, [session.configuration(followed.tip)], contexts):
            uncounted.append(Uncounted(plan, "ambiguous" if fits else "unmatched"))
    return Decision(tuple(outcomes), tuple(uncounted))


def _gate(followed: RolloutContext, workspace: Workspace, plan: Evidence) -> list[Outcome]:
    if followed.is_of_another_branch(plan, workspace):
        return []
    commit = plan.commit or followed.tip
    applied = followed.apply_status(workspace).applied
    context = followed.other_pull_context(workspace, migrated=applied)
    number = followed.rollout.pull.number
    if followed.code_state(commit, workspace) == "old":
        # A workspace that is promoted later still runs the old code, and may well have to mend it meanwhile.
        if followed.is_reverted(workspace) or not (applied or followed.undoes(plan, workspace)):
            return []
        check = rollout_check(LiveRollout(number, context, "old", "old"), expects_plan=True)
    elif applied:
        check = rollout_check(LiveRollout(number, context, "migrated", "migrated"), expects_plan=True)
    else:
        check = gate_check(followed, workspace, commit)
    return [outcome_of([check], Selection(plan), followed.overrides)]
