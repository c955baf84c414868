"""What a live rollout asks of other code that reaches one of its workspaces."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial

from msgspec.structs import replace

from bot.records.evidence import Evidence
from bot.records.findings import Finding
from bot.records.rollout import BLOCKS_REMOVED
from bot.review.facts import Facts, LiveRollout
from bot.review.workspace_check import WorkspaceCheck, is_hidden
from bot.verdict.unchanged import judge_old_module

SILENCE_MEANS_EMPTY_AFTER = timedelta(minutes=30)
"""How long the clean-up waits for a plan of a workspace that has applied. Some posters never post an empty one."""


def rollout_check(facts: Facts, rollout: LiveRollout, evidence: Sequence[Evidence]) -> WorkspaceCheck:
    context, workspace, number = rollout.context, rollout.context.workspace, rollout.pull.number
    if facts.code:
        context = replace(context, deleted_resources=facts.code.detection.deleted_resources)
    if rollout.at_head == "old":
        if facts.merged and not context.migrated:
            # A workspace that is promoted later still runs the old code, and may well have to mend it meanwhile.
            return WorkspaceCheck(
                workspace, "unchanged call", context, judge_if_shown=partial(judge_old_module, context=context)
            )
        if rollout.at_merge_base == "old":
            return WorkspaceCheck(workspace, "other pull request", context, (_behind(number),))
        return WorkspaceCheck(workspace, "revert", context, (_revert(number),))
    if rollout.at_head == BLOCKS_REMOVED and rollout.at_merge_base == "migrated":
        context = replace(context, purpose="cleanup")
        if context.migrated:
            return WorkspaceCheck(workspace, "cleanup", context, needs_plan=_cleanup_expects_plan(facts, evidence))
        return WorkspaceCheck(workspace, "cleanup", context, (_deleted_too_early(number),))
    if context.migrated or not context.has_recipe:
        return WorkspaceCheck(workspace, "other pull request", context)
    reason = (
        f"The migration of pull request {number} has not been applied everywhere, so this plan may carry it. "
        "For a workspace that has applied it, comment `/stopbox applied WORKSPACE`."
    )
    return WorkspaceCheck(workspace, "other pull request", context, needs_plan=True, reason=reason)


def _cleanup_expects_plan(facts: Facts, evidence: Sequence[Evidence]) -> bool:
    # A poster that is silent about an empty plan also deletes its last comment when the plan becomes one.
    plans = [item for item in evidence if item.plan and item.commit in (facts.head, None) and not item.withdrawn]
    return not all(map(is_hidden, plans)) if plans else facts.since_push < SILENCE_MEANS_EMPTY_AFTER


def _behind(number: int) -> Finding:
    return Finding(
        "unexpected",
        f"This branch lacks the migration of pull request {number}, so applying it would undo that migration.",
        action="behind",
        cause="Merge the base branch into it, or rebase it, and plan again.",
    )


def _revert(number: int) -> Finding:
    message = f"This goes back to the module from before pull request {number}, whose rollout is still live."
    return Finding("unexpected", message, action="revert", cause="The resources that were moved would be destroyed.")


def _deleted_too_early(number: int) -> Finding:
    return Finding(
        "unexpected",
        f"This deletes the `moved` blocks of pull request {number} before the workspace has applied them.",
        action="blocks-deleted",
        cause="Its next apply would destroy what they protect. Apply it first, or record `/stopbox applied WORKSPACE`.",
    )
