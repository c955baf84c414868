"""A look at a merged pull request: follow its rollouts until every workspace has applied, then clean up."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cache

from msgspec.structs import replace

from bot.basics.refs import Job
from bot.forges.model import Pull
from bot.migration.following import Place, RolloutReport
from bot.migration.review.decision import Decision
from bot.migration.review.outcomes import Duty, Outcome, assess
from bot.migration.review.selection import Selection
from bot.migration.rollout import Rollout
from bot.migration.state import PullState
from bot.report.notices import stalled_notice
from bot.report.rollout import render_rollouts, worth_a_comment
from bot.workflows.cleanup import advance_cleanup
from bot.workflows.commands import Scope, obey
from bot.workflows.fixing import Fixer
from bot.workflows.followed import Followed
from bot.workflows.judging import Judging
from bot.workflows.progress import record_rollouts
from bot.workflows.publishing import ensure_comment, notify_of_stop, notify_once, writes
from bot.workflows.review import shown_findings
from bot.workflows.session import Session
from bot.workflows.snapshot import Snapshot, take_snapshot
from bot.workflows.starting import new_rollouts
from bot.workspaces.model import Workspace


def follow_pull(session: Session, pull: Pull, earlier: PullState) -> None:
    # Many teams apply after the merge, so any merged pull request can bring evidence for a live rollout.
    if earlier.merged and not earlier.watched and not session.store.rollouts.live(pull.ref.repo):
        return
    tip = session.tip(pull.base_branch)
    snapshot = take_snapshot(session, pull, earlier, policy=session.best_policy(tip or pull.base))
    state = earlier if earlier.merged else _note_merge(session, snapshot, earlier)
    if state.watched and snapshot.policy.mode != "off":
        state = _follow(session, snapshot, state, session.store.rollouts.for_pull(pull.ref), tip)
        session.store.pulls.save(state)


def _note_merge(session: Session, snapshot: Snapshot, earlier: PullState) -> PullState:
    pull = snapshot.pull
    rollouts = new_rollouts(session, snapshot, earlier)
    for rollout in rollouts:
        session.store.rollouts.save(rollout)
    if rollouts:
        _mark_open_pulls(session)
    elif earlier.watched:
        session.store.progress.replace(pull.ref.repo, pull.ref.number, ())
    state = replace(
        earlier,
        open=False,
        merged=True,
        head=pull.head,
        last_comment=None,
        watched=bool(rollouts),
        gated=() if rollouts else tuple(snapshot.own_workspaces),
    )
    session.store.pulls.save(state)
    return state


def _follow(
    session: Session, snapshot: Snapshot, state: PullState, rollouts: Sequence[Rollout], tip: str | None
) -> PullState:
    pull, policy = snapshot.pull, snapshot.policy
    followed = [Followed(session, one, policy, tip or one.merge_commit) for one in rollouts]
    if writes(policy):
        replies = obey(session, _scope(session, snapshot, state, followed), snapshot.comments or (), state)
        state = replace(state, replies=(*state.replies, *replies))
    decision = cache(Judging(session, snapshot).decision)
    reports = [_advance(session, pull, one, decision) for one in followed]
    record_rollouts(session, pull, policy, reports)

    outcomes = Decision(tuple(place.outcome for report in reports for place in report.places if place.outcome))
    asked = any(not reply.unauthorised for reply in state.replies)
    if writes(policy) and (snapshot.own_comment or asked or worth_a_comment(reports)):
        comment_id = ensure_comment(session, pull, snapshot.own_comment, render_rollouts(reports, state.replies))
        state = replace(state, comment_id=comment_id, shown=shown_findings(outcomes))
    notify_of_stop(session, policy, pull, outcomes)
    for report in reports:
        if report.stalled:
            notice = stalled_notice(session.repo.path, pull.url, report)
            notify_once(session, policy, f"stalled:{pull.ref.number}:{report.recipe.id}:{report.applied_at}", notice)
    return replace(state, watched=not all(report.rollout.ended for report in reports))


def _scope(session: Session, snapshot: Snapshot, state: PullState, followed: Sequence[Followed]) -> Scope:
    workspaces = {workspace.id: workspace for one in followed for workspace in one.workspaces}
    return Scope(
        snapshot.pull,
        snapshot.policy,
        list(workspaces.values()),
        lambda _: state.shown,
        Fixer(session, snapshot, None).fix,
        {id_: [snapshot.pull.ref] for id_ in workspaces},
    )


def survey(followed: Followed, decision: Callable[[], Decision]) -> RolloutReport:
    """`decision` is the pull request's own, which speaks for a workspace until it has a later plan."""
    places = []
    for workspace in followed.workspaces:
        place = Place(
            workspace,
            followed.standing(workspace),
            reverted=followed.is_reverted(workspace),
            unprotected=followed.side(followed.tip, workspace) == "bare",
        )
        if place.waiting:
            place = replace(place, outcome=_later_outcome(followed, workspace) or decision().by_id.get(workspace.id))
        places.append(place)
    return RolloutReport(followed.rollout, followed.recipe, tuple(places), tuple(followed.overrides))


def _later_outcome(followed: Followed, workspace: Workspace) -> Outcome | None:
    """The newest plan that was uploaded to gate an apply after the merge."""
    for plan in sorted(followed.evidence_of(workspace), key=lambda item: item.at, reverse=True):
        gates_an_apply = plan.kind == "plan" and plan.pull is None
        if gates_an_apply and plan.commit and followed.side(plan.commit, workspace) != "old":
            return assess([gate_duty(followed, workspace, plan.commit)], Selection(plan), followed.overrides)
    return None


def gate_duty(followed: Followed, workspace: Workspace, commit: str) -> Duty:
    case = followed.migration_case(workspace, commit, migrated=followed.standing(workspace).migrated)
    return Duty(replace(workspace, plan="pull-request"), "migration", case, needs_plan=True)


def _advance(session: Session, pull: Pull, followed: Followed, decision: Callable[[], Decision]) -> RolloutReport:
    before = followed.rollout
    report = survey(followed, decision)
    if before.ended:
        return report
    report = advance_cleanup(session, pull, followed, report)
    rollout = replace(
        report.rollout,
        workspaces=followed.workspaces,
        applied=tuple(place.workspace.id for place in report.places if place.standing.applied),
        sides=followed.sides_worth_keeping(),
    )
    if rollout != before:
        _save(session, rollout, before)
    idle = session.now - report.applied_at > timedelta(days=followed.policy.stalled_after_days)
    return replace(report, rollout=rollout, stalled=idle and not rollout.ended)


def _save(session: Session, rollout: Rollout, before: Rollout) -> None:
    with session.store.together():
        session.store.rollouts.save(rollout)
        if (rollout.applied, rollout.ended, rollout.workspaces) != (before.applied, before.ended, before.workspaces):
            _mark_open_pulls(session)


def _mark_open_pulls(session: Session) -> None:
    """What a live rollout asks of other pull requests has changed."""
    states = session.store.pulls.open_in(session.repo.ref)
    session.store.jobs.mark_all(Job.for_pull(state.ref) for state in states if state.touches_terraform)
