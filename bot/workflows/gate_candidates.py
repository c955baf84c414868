"""Which merged changes have a say about a plan at the gate. Most are ruled out without reading their code."""

from collections.abc import Iterator, Sequence

from bot.recipes.recipe import NO_RECIPE
from bot.records.evidence import Evidence
from bot.records.rollout import BLOCKS_REMOVED, Rollout
from bot.review.current_plan import may_lose
from bot.rollout.blocks import stranded
from bot.rollout.unseen_states import has_states_of_its_own
from bot.terraform.plans.model import Plan
from bot.workflows.gather_rollouts import lacked_by, newest_of_each_call
from bot.workflows.holds import is_long_lived
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR
from bot.workspaces.workspace import Target, Workspace, directory_of_target, match


def rollouts_at_the_gate(session: Session, target: Target, commit: str, plan: Plan | None) -> Iterator[RolloutContext]:
    """A change with no written recipe, or whose rollout is over, has something to say only about a loss.

    With no `plan`, it is taken to have one.
    """
    has_loss = plan is None or may_lose(plan)
    stored = [one for one in session.store.rollouts.live(session.repo.ref) if has_loss or one.recipe_id != NO_RECIPE]
    if has_loss:
        finished = finished_near(session, target)
        recent = (one for one in finished if session.now - one.merged_at < MERGES_ARE_NOTICED_FOR)
        stored += [one for one in recent if one.recipe_id == NO_RECIPE and not one.taken]
        stored += newest_of_each_call(one for one in finished if one.unplanned)
        stored += [one for one in finished if stranded(one.blocks, plan)]
        for branch in {one.base_branch for one in finished}:
            own = [one for one in finished if one.base_branch == branch]
            lacked = lacked_by(session, commit, own)
            stored += lacked if lacked and _is_applied_like(session, commit, lacked[0]) else ()
            stored += _last_bumps([one for one in own if one not in lacked], plan)
    for rollout in {(one.pull, one.recipe_id): one for one in stored}.values():
        tip = session.tip(rollout.base_branch) or rollout.merge_commit
        policy = session.best_policy(tip)
        if policy.mode != "off":
            yield RolloutContext(session, rollout, policy, tip)


def finished_near(session: Session, target: Target) -> list[Rollout]:
    """Newest first."""
    return [one for one in session.store.rollouts.finished(session.repo.ref) if _may_reach(session, one, target)]


def names_no_root(session: Session, rollout: Rollout, target: Target) -> bool:
    """As when `terraform -chdir` was run and `--dir` was not given. Such a plan may be of any workspace."""
    directory, tip = directory_of_target(target), session.tip(rollout.base_branch)
    if directory is None:
        return target == Target()
    return tip is not None and directory == "." and directory not in session.configuration(tip).directories


def has_a_say(session: Session, rollout: RolloutContext, workspace: Workspace, plan: Evidence) -> bool:
    stored, commit = rollout.rollout, plan.commit or rollout.tip
    if rollout.is_of_another_branch(plan, workspace):
        return False
    code_state = rollout.code_state(commit, workspace)
    if code_state == "old":
        return not rollout.is_reverted(workspace)
    if code_state == BLOCKS_REMOVED and stranded(rollout.blocks_of(workspace), plan.plan):
        return True
    if stored.recipe_id != NO_RECIPE or stored.taken:
        return not stored.ended
    applied = rollout.apply_status(workspace).applied
    if applied and commit != stored.merge_commit:
        return False
    if session.now - stored.merged_at < MERGES_ARE_NOTICED_FOR or rollout.is_unplanned(workspace):
        return True
    if not stored.ended and rollout.is_followed(workspace):
        return True
    return not applied and bool(_last_bumps([stored], plan.plan)) and not _has_been_let_through(rollout, workspace)


def _has_been_let_through(rollout: RolloutContext, workspace: Workspace) -> bool:
    """A pipeline that reports no applies applies what the gate has passed."""
    return any(
        item.pull is None and item.plan and item.plan.complete and not may_lose(item.plan)
        for item in rollout.evidence_of(workspace)
        if item.commit and rollout.code_state(item.commit, workspace) != "old"
    )


def _last_bumps(rollouts: Sequence[Rollout], plan: Plan | None) -> list[Rollout]:
    """Of those given newest first: for each call in which the plan destroys something, the last that bumped it."""
    labels = {label for one in (plan.changes if plan else ()) if one.destroys for label in one.parsed.labels}
    last = {call: one for one in reversed(rollouts) for call in one.calls if call.label in labels}
    return [one for one in last.values() if one.recipe_id == NO_RECIPE]


def _is_applied_like(session: Session, commit: str, rollout: Rollout) -> bool:
    """Like the rollout's base branch, as a hotfix is. A long-lived branch may have other states of the same names."""
    tip = session.tip(rollout.base_branch)
    if tip is None or session.repository.contains(tip, commit):
        return tip is not None
    policy = session.best_policy(tip)
    return not any(
        session.repository.contains(branch.commit, commit)
        for branch in session.repository.branches()
        if is_long_lived(session, policy, branch) and has_states_of_its_own(branch.name, rollout.workspaces)
    )


def _may_reach(session: Session, rollout: Rollout, target: Target) -> bool:
    """Without reading its code. A root module that has gone since may have been renamed."""
    roots = {one.directory for one in rollout.workspaces}
    if directory_of_target(target) in roots or match(target, rollout.workspaces):
        return True
    tip = session.tip(rollout.base_branch) if rollout.unplanned else None
    if tip is None:
        return False
    return names_no_root(session, rollout, target) or not roots <= set(session.configuration(tip).directories)
