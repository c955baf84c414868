"""What a live rollout asks of other code that reaches one of its workspaces."""

from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from bot.records.evidence import Evidence
from bot.records.findings import Finding, Judgement
from bot.records.rollout import BLOCKS_REMOVED
from bot.review.facts import Facts, LiveRollout
from bot.review.workspace_check import WorkspaceCheck, is_hidden
from bot.rollout.blocks import as_owned, stranded
from bot.rollout.traces import Traces
from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext
from bot.verdict.judge import joined, judge
from bot.verdict.unchanged import judge_old_module

_RECORD_IT = "For a workspace that has applied it, comment `/stopbox applied WORKSPACE`."
_LET_GO = Finding(
    "unexpected",
    "This deletes old blocks that Stopbox does not follow, so some state may still need them.",
    action="blocks-deleted",
    cause="They may have been edited, shared or marked to be kept since it opened. Close it, or restore them.",
)

SILENCE_MEANS_EMPTY_AFTER = timedelta(minutes=30)
"""How long the clean-up waits for a plan of a workspace that has applied. Some posters never post an empty one."""


def rollout_checks(facts: Facts, rollout: LiveRollout, evidence: Sequence[Evidence]) -> Iterator[WorkspaceCheck]:
    """The first to find a loss gives its cause."""
    if rollout.at_head == BLOCKS_REMOVED and rollout.at_merge_base != "migrated":
        judge_if_shown = partial(_judge_stranded, rollout)
        yield WorkspaceCheck(rollout.workspace, "other pull request", rollout.context, judge_if_shown=judge_if_shown)
    yield _rollout_check(facts, rollout, evidence)
    if bare := rollout.context.without_untrusted:
        # A recipe also decides which plans are looked at.
        yield replace(_rollout_check(facts, replace(rollout, context=bare), evidence), reason="")


def _rollout_check(facts: Facts, rollout: LiveRollout, evidence: Sequence[Evidence]) -> WorkspaceCheck:
    context, workspace, number = rollout.context, rollout.workspace, rollout.pull.number
    if facts.code:
        deleted = context.deleted_resources | facts.code.detection.deleted_resources
        rollout = replace(rollout, context=(context := replace(context, deleted_resources=deleted)))
    if rollout.at_head == "old":
        return _old_code_check(facts, rollout)
    if rollout.at_head == BLOCKS_REMOVED and rollout.at_merge_base == "migrated":
        return _cleanup_check(facts, rollout, evidence)
    check = WorkspaceCheck(workspace, "other pull request", context)
    if context.migrated:
        return check
    if not context.has_recipe:
        reason = f"This plan may carry the change of pull request {number}, which the workspace has not applied. "
        return replace(check, judge_if_shown=partial(_judge_with_no_recipe, rollout), reason=reason + _RECORD_IT)
    reason = f"The migration of pull request {number} has not been applied everywhere, so this plan may carry it. "
    judge_if_shown = partial(_judge_newcomer, context) if rollout.is_newcomer else None
    return replace(check, needs_plan=True, reason=reason + _RECORD_IT, judge_if_shown=judge_if_shown)


def _old_code_check(facts: Facts, rollout: LiveRollout) -> WorkspaceCheck:
    context, workspace = rollout.context, rollout.workspace
    if context.has_recipe and facts.merged and not context.migrated:
        # A workspace that is promoted later still runs the old code, and may well have to mend it meanwhile.
        judge_if_shown = partial(judge_old_module, context=context)
        return WorkspaceCheck(workspace, "unchanged call", context, judge_if_shown=judge_if_shown)
    check = WorkspaceCheck(workspace, "other pull request", context)
    if not context.has_recipe:
        check = replace(check, judge_if_shown=partial(_judge_undoing, rollout))
        if not rollout.begun or not (context.added_blocks or context.refactors or _has_a_major_bump(context)):
            number = rollout.pull.number
            return replace(check, reason=f"This code lacks the change of pull request {number}, and may undo it.")
    if rollout.at_merge_base == "old":
        return replace(check, findings=(_behind(rollout),))
    return replace(check, role="revert", findings=(_revert(rollout.pull.number),))


def _cleanup_check(facts: Facts, rollout: LiveRollout, evidence: Sequence[Evidence]) -> WorkspaceCheck:
    context = replace(rollout.context, purpose="cleanup")
    judge_if_shown = None if context.has_recipe else partial(_judge_without_blocks, context)
    check = WorkspaceCheck(rollout.workspace, "cleanup", context, judge_if_shown=judge_if_shown)
    if rollout.is_let_go:
        return replace(check, findings=(_LET_GO,))
    if rollout.applied:
        return replace(check, needs_plan=_cleanup_expects_plan(facts, evidence))
    if not context.has_recipe and all(block.kind == "import" for block in context.added_blocks):
        return replace(check, role="blocks deleted")  # An import that is never applied destroys nothing.
    return replace(check, findings=(_deleted_too_early(rollout.pull.number),))


def _has_a_major_bump(context: PlanContext) -> bool:
    return context.policy.names_every_loss and any(migration.is_major for migration in context.migrations)


def _judge_newcomer(context: PlanContext, plan: Plan) -> Judgement:
    """A state that is created on the new code has nothing to migrate."""
    return judge(plan, replace(context, migrated=plan.starts_from_nothing))


def _judge_with_no_recipe(rollout: LiveRollout, plan: Plan) -> Judgement:
    """Once the change has had its plan and this one shows none of it, a deletion elsewhere is ordinary work."""
    if rollout.planned and not Traces(rollout.context).has_work_left(plan):
        return _judge_own_addresses(rollout.context, plan)
    return judge(plan, rollout.context)


def _judge_own_addresses(context: PlanContext, plan: Plan) -> Judgement:
    traces, judgement = Traces(context), judge(plan, replace(context, migrated=False))
    own = {change.address for change in plan.changes if traces.concerns(change.parsed)}
    return Judgement(tuple(one for one in judgement.findings if one.kind == "stop" or one.address in own))


def _judge_undoing(rollout: LiveRollout, plan: Plan) -> Judgement:
    """Old code has no block that leads back, so it destroys what was moved or imported."""
    judgement = _judge_own_addresses(rollout.context, plan)
    others = {change.address for change in plan.changes} - {one.address for one in judgement.findings}
    cause = f"This code lacks the change of pull request {rollout.pull.number}, and would undo it."
    return joined([judgement, _own_losses(rollout.context, plan, others, cause)]) if rollout.begun else judgement


def _judge_stranded(rollout: LiveRollout, plan: Plan) -> Judgement | None:
    """Whatever the evidence said, a state that still has the old addresses has not applied the blocks."""
    addresses = stranded(map(as_owned, rollout.context.added_blocks), plan)
    cause = (
        f"The blocks of pull request {rollout.pull.number} were deleted before this state applied them. Restore them."
    )
    return _own_losses(rollout.context, plan, addresses, cause) if addresses else None


def _own_losses(context: PlanContext, plan: Plan, among: Collection[str], cause: str) -> Judgement:
    """Weighed as on the change's own pull request."""
    traces = Traces(context)
    own = {change.address for change in plan.changes if change.address in among and traces.concerns(change.parsed)}
    judgement = judge(plan, replace(context, purpose="migration", migrated=False, deleted_resources=frozenset()))
    return Judgement(
        tuple(replace(one, cause=cause) for one in judgement.findings if one.is_loss and one.address in own)
    )


def _judge_without_blocks(context: PlanContext, plan: Plan) -> Judgement:
    return joined([judge(plan, context), Judgement(tuple(Traces(context).without_the_blocks(plan)))])


def _cleanup_expects_plan(facts: Facts, evidence: Sequence[Evidence]) -> bool:
    # A poster that is silent about an empty plan also deletes its last comment when the plan becomes one.
    plans = [item for item in evidence if item.plan and item.commit in (facts.head, None) and not item.withdrawn]
    return not all(map(is_hidden, plans)) if plans else facts.since_push < SILENCE_MEANS_EMPTY_AFTER


def _behind(rollout: LiveRollout) -> Finding:
    number = rollout.pull.number
    update = "Merge the base branch into it, or rebase it, and plan again."
    return Finding(
        "unexpected",
        f"This branch lacks the migration of pull request {number}, so applying it would undo that migration.",
        action="behind",
        cause=update
        if rollout.is_merged
        else f"The workspace has begun to apply that one, so merge it first. {update}",
    )


def _revert(number: int) -> Finding:
    message = f"This goes back to the module from before pull request {number}, which the workspace may have applied."
    return Finding("unexpected", message, action="revert", cause="What was moved is lost unless a block moves it back.")


def _deleted_too_early(number: int) -> Finding:
    blocks = f"the blocks of pull request {number}" if number else "old blocks"
    return Finding(
        "unexpected",
        f"This deletes {blocks} before the workspace has applied them.",
        action="blocks-deleted",
        cause="Its next apply would destroy what they protect. Apply it first, or record `/stopbox applied WORKSPACE`.",
    )
