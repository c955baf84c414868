"""Follows a merged pull request: begins its rollouts, waits until every workspace has applied, then cleans up."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import cache

from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import Job, PullRef
from bot.changes.detect import Migration, reaching
from bot.forges.model import Pull
from bot.recipes.recipe import NO_RECIPE
from bot.records.pull import PullState
from bot.records.rollout import BLOCKS_REMOVED, CallRef, Rollout
from bot.report.check import check_for
from bot.report.headline import Review
from bot.report.notices import stalled_notice
from bot.report.rollout import render_rollouts, worth_a_comment
from bot.review.decision import Decision, decide
from bot.review.facts import Facts
from bot.review.outcome import Outcome
from bot.review.rollout_status import RolloutStatus, WorkspaceStatus
from bot.rollout.blocks import owned_blocks
from bot.workflows.cleanup import advance_cleanup
from bot.workflows.commands import CommandContext, run_commands
from bot.workflows.fixing import Fixer
from bot.workflows.gather import gather_facts
from bot.workflows.notifying import notify_of_stop, notify_once
from bot.workflows.progress import save_rollout_progress
from bot.workflows.publishing import ensure_comment, shown_findings, writes
from bot.workflows.record import RecordedPull, record_pull
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workspaces.workspace import Workspace


def _new_rollouts(session: Session, recorded: RecordedPull, facts: Facts, earlier: PullState) -> list[Rollout]:
    """One for each recipe. With no recipe there is something to follow only if `moved` blocks were added."""
    pull, code = recorded.pull, facts.code
    if code is None or pull.merged_at is None:
        return []
    by_recipe: dict[str, list[Migration]] = defaultdict(list)
    for migration in code.migrations(facts.policy):
        if migration.recipe.id != NO_RECIPE or owned_blocks(migration, code.after, code.detection.added_moves):
            by_recipe[migration.recipe.id].append(migration)
    if not by_recipe:
        return []

    check = check_for(Review(decision=decide(replace(facts, merged=False)), head=pull.head), pull.url)
    rollouts = []
    for migrations in by_recipe.values():
        blocks = (owned_blocks(one, code.after, code.detection.added_moves) for one in migrations)
        calls = tuple(CallRef(one.new.directory, one.new.label) for one in migrations)
        rollouts.append(
            Rollout(
                pull=pull.ref,
                recipe_id=migrations[0].recipe.id,
                recipe_text=migrations[0].recipe.text,
                before=recorded.diff.merge_base,
                head=pull.head,
                merge_commit=pull.merge_commit or pull.head,
                base_branch=pull.base_branch,
                merged_at=pull.merged_at,
                calls=calls,
                blocks=tuple(dict.fromkeys(block for owned in blocks for block in owned)),
                workspaces=tuple(one for one in facts.changed_workspaces if reaching(migrations, code.after, one)),
                head_branch="" if pull.from_fork else pull.head_branch,
                promoted_since=_begun_elsewhere(session, pull, migrations[0].recipe.id, calls),
                adopted=earlier.check is None,
                merged_past=check.title if earlier.check and earlier.enforced and check.state != "success" else None,
            )
        )
    return rollouts


def _begun_elsewhere(session: Session, pull: Pull, recipe_id: str, calls: Sequence[CallRef]) -> datetime | None:
    starts = []
    for other in session.store.rollouts.live(pull.ref.repo):
        if other.base_branch != pull.base_branch and other.recipe_id == recipe_id and set(other.calls) & set(calls):
            starts.append(other.promoted_since or other.merged_at)
            starts += [item.at for item in session.store.evidence.for_pull(other.pull)]
    return min(starts, default=None)


def follow_pull(session: Session, pull: Pull, earlier: PullState) -> None:
    # Many teams apply after the merge, so any merged pull request can bring evidence for a live rollout.
    if earlier.merged and not earlier.watched and not session.store.rollouts.live(pull.ref.repo):
        return
    tip = session.tip(pull.base_branch)
    recorded = record_pull(session, pull, earlier, policy=session.best_policy(tip or pull.base))
    state = earlier if earlier.merged else _note_merge(session, recorded, earlier)
    if state.watched and recorded.policy.mode != "off":
        state = _follow(session, recorded, state, session.store.rollouts.for_pull(pull.ref), tip)
        session.store.pulls.save(state)


def _note_merge(session: Session, recorded: RecordedPull, earlier: PullState) -> PullState:
    pull, facts = recorded.pull, gather_facts(session, recorded)
    rollouts = _new_rollouts(session, recorded, facts, earlier)
    for rollout in rollouts:
        session.store.rollouts.save(rollout)
    if rollouts:
        _enqueue_open_pulls(session)
    elif earlier.watched:
        session.store.progress.replace(pull.ref.repo, pull.ref.number, ())
    state = replace(
        earlier,
        open=False,
        merged=True,
        head=pull.head,
        last_comment=None,
        watched=bool(rollouts),
        gated=() if rollouts else tuple(facts.changed_workspaces),
    )
    session.store.pulls.save(state)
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
    decision = cache(lambda: decide(gather_facts(session, recorded)))
    reports = [_advance(session, pull, one, decision) for one in contexts]
    outcomes = Decision(tuple(status.outcome for report in reports for status in report.statuses if status.outcome))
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
    return replace(state, watched=not all(report.rollout.ended for report in reports))


def _command_context(
    session: Session, recorded: RecordedPull, state: PullState, contexts: Sequence[RolloutContext]
) -> CommandContext:
    workspaces = {workspace.id: workspace for one in contexts for workspace in one.workspaces}
    return CommandContext(
        recorded.pull,
        recorded.policy,
        list(workspaces.values()),
        lambda _: state.shown,
        Fixer(session, recorded.pull, Facts(policy=recorded.policy), None).fix,
        {id_: [recorded.pull.ref] for id_ in workspaces},
    )


def _status_of(context: RolloutContext, decision: Callable[[], Decision]) -> RolloutStatus:
    """`decision` is the pull request's own, which speaks for a workspace until it has a later plan."""
    statuses = []
    for workspace in context.workspaces:
        status = WorkspaceStatus(
            workspace,
            context.apply_status(workspace),
            reverted=context.is_reverted(workspace),
            unprotected=context.code_state(context.tip, workspace) == BLOCKS_REMOVED,
        )
        if status.waiting:
            status = replace(status, outcome=_later_outcome(context, workspace) or decision().by_id.get(workspace.id))
        statuses.append(status)
    return RolloutStatus(context.rollout, context.recipe, tuple(statuses), tuple(context.overrides))


def _later_outcome(context: RolloutContext, workspace: Workspace) -> Outcome | None:
    """The newest plan that was uploaded to gate an apply after the merge."""
    for plan in sorted(context.evidence_of(workspace), key=lambda item: item.at, reverse=True):
        gates_an_apply = plan.kind == "plan" and plan.pull is None
        if gates_an_apply and plan.commit and context.code_state(plan.commit, workspace) != "old":
            facts = context.gate_facts(plan)
            return decide(facts).by_id.get(workspace.id) if facts else None
    return None


def _advance(session: Session, pull: Pull, context: RolloutContext, decision: Callable[[], Decision]) -> RolloutStatus:
    before = context.rollout
    report = _status_of(context, decision)
    if before.ended:
        return report
    report = advance_cleanup(session, pull, context, report)
    rollout = replace(
        report.rollout,
        workspaces=context.workspaces,
        applied=tuple(status.workspace.id for status in report.statuses if status.apply.applied),
        code_states=context.code_states_worth_keeping(),
    )
    if rollout != before:
        _save(session, rollout, before)
    idle = session.now - report.applied_at > timedelta(days=context.policy.stalled_after_days)
    return replace(report, rollout=rollout, stalled=idle and not rollout.ended)


def _save(session: Session, rollout: Rollout, before: Rollout) -> None:
    with session.store.together():
        session.store.rollouts.save(rollout)
        if (rollout.applied, rollout.ended, rollout.workspaces) != (before.applied, before.ended, before.workspaces):
            _enqueue_open_pulls(session)


def _enqueue_open_pulls(session: Session) -> None:
    """What a live rollout asks of other pull requests has changed."""
    states = session.store.pulls.open_in(session.repo.ref)
    session.store.jobs.enqueue_all(Job.for_pull(state.ref) for state in states if state.touches_terraform)


def merges_to_adopt(session: Session, within: timedelta) -> list[Pull]:
    """Oldest first, so that a rollout is live by the time of a later pull request that holds its applies."""
    tip = session.tip(session.repo.default_branch)
    if (session.policy_at(tip) if tip else session.operator_policy()).mode == "off":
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
