"""Follows a merged pull request: begins its rollouts, waits until every workspace has applied, then cleans up."""

from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import Job, PullRef
from bot.forges.model import Pull
from bot.records.evidence import Evidence
from bot.records.pull import PullState
from bot.records.rollout import BLOCKS_REMOVED, Rollout
from bot.report.notices import stalled_notice
from bot.report.rollout import render_rollouts, worth_a_comment
from bot.review.decision import Decision, decide
from bot.review.facts import Facts
from bot.review.outcome import Outcome
from bot.review.rollout_status import RolloutStatus, WorkspaceStatus
from bot.workflows.campaign_bumps import campaigns_of
from bot.workflows.cleanup import advance_cleanup
from bot.workflows.commands import CommandContext, run_commands
from bot.workflows.fixing import Fixer
from bot.workflows.gate_rollouts import decide_after_merge
from bot.workflows.gather import gather_facts
from bot.workflows.gather_promotions import awaited_bumps
from bot.workflows.new_rollouts import new_rollouts
from bot.workflows.notifying import notify_of_stop, notify_once
from bot.workflows.progress import save_rollout_progress
from bot.workflows.promoting import advance_promotion
from bot.workflows.publishing import ensure_comment, shown_findings, writes
from bot.workflows.record import RecordedPull, record_pull
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workspaces.workspace import Workspace

_STILL_LISTENS = (None, "no blocks", "awaits command")


def follow_pull(session: Session, pull: Pull, earlier: PullState) -> None:
    store, is_noted = session.store.rollouts, earlier.merged and not earlier.gated
    # Many teams apply after the merge, so any merged pull request can bring evidence for another's rollout.
    listening = (store.waiting, store.unplanned, store.promoting)
    if is_noted and not (store.for_pull(pull.ref) or any(rollouts(pull.ref.repo) for rollouts in listening)):
        return
    tip = session.tip(pull.base_branch)
    recorded = record_pull(session, pull, earlier, policy=session.best_policy(tip or pull.base))
    state = earlier if is_noted else _note_merge(session, recorded, earlier)
    if (rollouts := store.for_pull(pull.ref)) and recorded.policy.mode != "off":
        session.store.pulls.save(_follow(session, recorded, state, rollouts, tip))


def note_applies_before_the_merge(
    session: Session, recorded: RecordedPull, facts: Facts, earlier: PullState
) -> PullState:
    """From the first apply on, the base branch's code is old code for that workspace."""
    statuses = facts.apply_statuses
    begun = tuple(one for one in facts.changed_workspaces if one.id in statuses and statuses[one.id].begun)
    if recorded.pull.state == "closed":
        begun = tuple(one for one in begun if one.id not in facts.let_go_back)
    state = replace(earlier, begun=begun, merge_base=recorded.diff.merge_base if begun else "")
    if begun != earlier.begun:
        with session.store.together():
            session.store.pulls.save(state)
            _enqueue_open_pulls(session, but=state.ref)
    return state


def _note_merge(session: Session, recorded: RecordedPull, earlier: PullState) -> PullState:
    pull, facts = recorded.pull, gather_facts(session, recorded)
    rollouts = new_rollouts(session, recorded, facts, earlier)
    state = replace(
        earlier,
        open=False,
        merged=True,
        is_unread_merge=False,
        head=pull.head,
        last_comment=None,
        watched=bool(rollouts),
        gated=(),
        begun=(),
        merge_base="",
    )
    with session.store.together():
        for rollout in rollouts:
            session.store.rollouts.save(rollout)
        session.store.pulls.save(state)
        if earlier.begun or any(rollout.promoting or not rollout.is_minor for rollout in rollouts):
            _enqueue_open_pulls(session)
    if earlier.watched and not rollouts:
        session.store.progress.replace(pull.ref.repo, pull.ref.number, ())
    return state


def _follow(
    session: Session, recorded: RecordedPull, state: PullState, rollouts: Sequence[Rollout], tip: str | None
) -> PullState:
    pull, policy = recorded.pull, recorded.policy
    contexts = [RolloutContext(session, one, policy, tip or one.merge_commit) for one in rollouts]
    if writes(policy):
        replies = run_commands(
            session, _command_context(session, recorded, state, contexts), recorded.comments or (), state
        )
        state = replace(state, replies=(*state.replies, *replies))
    newest = _NewestOutcomes(session, recorded)
    reports = [_advance(session, pull, one, newest) for one in contexts]
    by_id = {one.workspace.id: one.outcome for report in reports for one in report.statuses if one.outcome}
    outcomes = Decision(tuple(by_id.values()))
    notify_of_stop(session, policy, pull, outcomes)  # First, so that no failed write holds it back.
    save_rollout_progress(session, pull, policy, reports)

    asked = any(not reply.unauthorised for reply in state.replies)
    if writes(policy) and (recorded.own_comment or asked or worth_a_comment(reports)):
        comment_id = ensure_comment(session, pull, recorded.own_comment, render_rollouts(reports, state.replies))
        state = replace(state, comment_id=comment_id, shown=shown_findings(outcomes))
    for report in reports:
        if report.stalled and writes(policy):
            notice = stalled_notice(session.repo.path, pull.url, report)
            notify_once(session, f"stalled:{pull.ref.number}:{report.recipe.id}:{report.applied_at}", notice)
    return replace(state, watched=any(report.rollout.ended in _STILL_LISTENS for report in reports))


def _command_context(
    session: Session, recorded: RecordedPull, state: PullState, contexts: Sequence[RolloutContext]
) -> CommandContext:
    workspaces = {workspace.id: workspace for one in contexts for workspace in one.workspaces}
    return CommandContext(
        recorded.pull,
        recorded.policy,
        list(workspaces.values()),
        lambda _: state.shown,
        Fixer(session, recorded, Facts(policy=recorded.policy), None).fix,
        {id_: [recorded.pull.ref] for id_ in workspaces},
    )


class _NewestOutcomes:
    """What each workspace's newest plan gets, over all its changes. The rollouts of a pull request share this."""

    def __init__(self, session: Session, recorded: RecordedPull) -> None:
        self._session = session
        self._recorded = recorded
        self._at_the_gate: dict[str, Decision] = {}

    def of(self, context: RolloutContext, workspace: Workspace) -> Outcome | None:
        proof = context.apply_status(workspace).proof
        plans = [one for one in context.evidence_of(workspace) if one.plan and (not proof or one.at >= proof.at)]
        gated = [one for one in plans if one.pull is None and one.commit]
        for plan in sorted(gated, key=lambda one: one.at, reverse=True):
            outcome = self._decided(plan).by_id.get(workspace.id)
            # A hotfix of the old code that passes says nothing about the migration.
            if (outcome and outcome.findings) or context.code_state(plan.commit or "", workspace) != "old":
                return outcome
        return None if proof or context.rollout.ended not in _STILL_LISTENS else self._own.by_id.get(workspace.id)

    @cached_property
    def _own(self) -> Decision:
        return decide(gather_facts(self._session, self._recorded))

    def _decided(self, plan: Evidence) -> Decision:
        if plan.key not in self._at_the_gate:
            self._at_the_gate[plan.key] = decide_after_merge(self._session, plan).decision
        return self._at_the_gate[plan.key]


def _status_of(
    session: Session, context: RolloutContext, workspace: Workspace, newest: _NewestOutcomes
) -> WorkspaceStatus:
    reverted, bumps = context.is_reverted(workspace), awaited_bumps(context, workspace)
    return WorkspaceStatus(
        workspace,
        context.apply_status(workspace),
        outcome=None if reverted else newest.of(context, workspace),
        reverted=reverted,
        unprotected=context.code_state(context.tip, workspace) == BLOCKS_REMOVED,
        followed=context.is_followed(workspace) or bool(bumps),
        unplanned=context.is_unplanned(workspace),
        campaigns=tuple(one.name for one in campaigns_of(session, bumps)),
    )


def _advance(session: Session, pull: Pull, context: RolloutContext, newest: _NewestOutcomes) -> RolloutStatus:
    before = rollout = context.rollout
    if before.ended == "awaits command" and any(override.kind == "cleanup" for override in context.overrides):
        rollout = replace(before, ended=None)
    statuses = tuple(_status_of(session, context, workspace, newest) for workspace in context.workspaces)
    report = RolloutStatus(rollout, context.recipe, statuses, tuple(context.overrides))
    if not rollout.ended:
        report = advance_cleanup(session, pull, context, report)
        rollout = replace(report.rollout, applied=tuple(one.workspace.id for one in statuses if one.apply.applied))
        if rollout.ended not in _STILL_LISTENS:
            report = replace(report, statuses=tuple(replace(one, outcome=None) for one in statuses))
    report = advance_promotion(session, context, replace(report, rollout=rollout))
    rollout = report.rollout
    if not before.ended or before.unplanned or before.promoting:
        rollout = replace(
            rollout,
            workspaces=context.workspaces,
            newcomers=tuple(context.as_merged(one).id for one in context.workspaces if context.is_newcomer(one)),
            unplanned=context.unplanned_directories(),
            code_states=context.code_states_worth_keeping(),
        )
    if rollout != before:
        _save(session, rollout, before)
    idle = session.now - report.applied_at > timedelta(days=context.policy.stalled_after_days)
    # A library has nobody to wait for, and `import` or `removed` blocks that stay do no harm.
    matters = bool(report.followed) and (bool(rollout.calls) or any(one.kind == "moved" for one in rollout.blocks))
    is_waiting = not rollout.ended or (rollout.promoting and bool(context.policy.promote) and not report.all_applied)
    return replace(report, rollout=rollout, stalled=idle and matters and is_waiting)


def _save(session: Session, rollout: Rollout, before: Rollout) -> None:
    with session.store.together():
        session.store.rollouts.save(rollout)
        now, then = ((one.applied, one.ended, one.workspaces) for one in (rollout, before))
        if rollout.health != before.health or (now != then and not rollout.is_minor):
            _enqueue_open_pulls(session)
        if rollout.health != before.health:
            waiting = session.store.rollouts.promoting(rollout.pull.repo)
            session.store.jobs.enqueue_all(Job.for_pull(one.pull) for one in waiting if one.pull != rollout.pull)


def _enqueue_open_pulls(session: Session, but: PullRef | None = None) -> None:
    """What a live rollout asks of other pull requests has changed."""
    states = session.store.pulls.open_in(session.repo.ref)
    session.store.jobs.enqueue_all(
        Job.for_pull(state.ref) for state in states if state.touches_terraform and state.ref != but
    )


def is_switched_off(session: Session) -> bool:
    tip = session.tip(session.repo.default_branch)
    return (session.policy_at(tip) if tip else session.operator_policy()).mode == "off"


def merges_to_adopt(session: Session, within: timedelta) -> list[Pull]:
    """Oldest first, so that a rollout is live by the time of a later pull request that holds its applies."""
    if is_switched_off(session):
        raise InputError("Its `mode` is `off`, so Stopbox follows nothing there. `observe` follows and writes nothing.")
    pulls = session.repository.merged_pulls(session.now - within)
    return sorted(pulls, key=lambda pull: (pull.merged_at or pull.updated_at, pull.ref.number))


def enqueue_adoption(session: Session, pull: PullRef) -> Job:
    state = session.store.pulls.get(pull)
    if state and state.merged and not session.store.rollouts.for_pull(pull):
        # It may have been merged while the mode was `off`, or before its recipe was written.
        session.store.pulls.save(replace(state, merged=False))
    job = Job.for_pull(pull)
    session.store.jobs.enqueue(job)
    return job
