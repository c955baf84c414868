"""The gate after the merge: one plan, held against every merged change that its workspace may not have applied."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.refs import PullRef
from bot.recipes.recipe import NO_RECIPE
from bot.records.evidence import Evidence
from bot.records.findings import worst_first
from bot.records.rollout import Rollout
from bot.review.current_plan import may_lose
from bot.review.decision import Decision, decide
from bot.review.facts import Facts
from bot.review.outcome import Outcome
from bot.workflows.gather_rollouts import lacked_by, newest_of_each_call
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workflows.sweep import MERGES_ARE_NOTICED_FOR
from bot.workspaces.workspace import Target, Workspace, directory_of_target, match

_Met = tuple[RolloutContext, Workspace]


class GateDecision(Struct, frozen=True):
    decision: Decision
    workspaces: Sequence[Workspace]
    """Those that the plan could have been of."""
    pulls: Sequence[PullRef]
    """Those whose changes it was held against. An override on any of them counts."""


def decide_after_merge(session: Session, plan: Evidence) -> GateDecision:
    commit = plan.commit or ""
    met: list[_Met] = []
    unplaced: dict[PullRef, Facts] = {}
    for rollout in rollouts_at_the_gate(session, plan.target, commit, has_loss=may_lose(plan.plan)):
        fits = match(plan.target, rollout.workspaces)
        if len(fits) == 1 and plan.target != Target():
            met += [(rollout, fits[0])] if _has_a_say(session, rollout, fits[0], plan) else []
        elif fits or not rollout.rollout.ended:
            facts = unplaced.get(rollout.rollout.pull) or _facts(rollout, plan)
            workspaces = list(dict.fromkeys((*facts.changed_workspaces, *rollout.workspaces)))
            unplaced[rollout.rollout.pull] = replace(facts, code=rollout.change.verified, changed_workspaces=workspaces)
    placed = {rollout.rollout.pull for rollout, _ in met}
    every = [*_facts_of_each_pull(met, plan), *(facts for pull, facts in unplaced.items() if pull not in placed)]
    decisions = list(map(decide, every))
    outcomes = _one_for_each_workspace([outcome for decision in decisions for outcome in decision.outcomes])
    uncounted = tuple(one for decision in decisions for one in decision.uncounted)
    workspaces = [one for facts in every for one in facts.workspaces]
    return GateDecision(Decision(outcomes, uncounted), workspaces, sorted(placed))


def rollouts_at_the_gate(session: Session, target: Target, commit: str, *, has_loss: bool) -> Iterator[RolloutContext]:
    """A change with no written recipe, or whose rollout is over, has something to say only about a loss."""
    store, repo = session.store.rollouts, session.repo.ref
    stored = [one for one in store.live(repo) if has_loss or one.recipe_id != NO_RECIPE]
    if has_loss:
        finished = [one for one in store.finished(repo) if _may_reach(session, one, target)]
        recent = (one for one in finished if session.now - one.merged_at < MERGES_ARE_NOTICED_FOR)
        stored += [one for one in recent if one.recipe_id == NO_RECIPE]
        stored += newest_of_each_call(one for one in finished if one.unplanned)
        for branch in {one.base_branch for one in finished}:
            lacked = lacked_by(session, commit, (one for one in finished if one.base_branch == branch))
            # Another branch may be applied to other states of the same names.
            tip = session.tip(branch) if lacked else None
            stored += lacked if tip and session.repository.contains(tip, commit) else ()
    for rollout in {(one.pull, one.recipe_id): one for one in stored}.values():
        tip = session.tip(rollout.base_branch) or rollout.merge_commit
        policy = session.best_policy(tip)
        if policy.mode != "off":
            yield RolloutContext(session, rollout, policy, tip)


def _may_reach(session: Session, rollout: Rollout, target: Target) -> bool:
    """Without reading its code. A root module that has gone since may have been renamed."""
    roots = {one.directory for one in rollout.workspaces}
    if directory_of_target(target) in roots or match(target, rollout.workspaces):
        return True
    tip = session.tip(rollout.base_branch) if rollout.unplanned else None
    return tip is not None and not roots <= set(session.configuration(tip).directories)


def _has_a_say(session: Session, rollout: RolloutContext, workspace: Workspace, plan: Evidence) -> bool:
    stored, commit = rollout.rollout, plan.commit or rollout.tip
    if rollout.is_of_another_branch(plan, workspace):
        return False
    if rollout.code_state(commit, workspace) == "old":
        return not rollout.is_reverted(workspace)
    if stored.recipe_id != NO_RECIPE:
        return not stored.ended
    if rollout.apply_status(workspace).applied and commit != stored.merge_commit:
        return False
    is_recent = session.now - stored.merged_at < MERGES_ARE_NOTICED_FOR
    return is_recent or rollout.is_unplanned(workspace) or (not stored.ended and rollout.is_followed(workspace))


def _facts_of_each_pull(met: Sequence[_Met], plan: Evidence) -> Iterator[Facts]:
    """Each pull request that is still to be applied is judged as it was while open, beside all the others."""
    if not met:
        return
    facts = _facts(met[0][0], plan)
    overrides = list(dict.fromkeys(one for rollout, workspace in met for one in rollout.overrides_in(workspace)))
    as_met = [rollout.as_met(workspace, facts.head, facts.head) for rollout, workspace in met]
    facts = replace(facts, overrides=overrides, rollouts=as_met)
    due: dict[PullRef, list[_Met]] = defaultdict(list)
    for (rollout, workspace), live in zip(met, as_met, strict=True):
        if live.at_head != "old" and not (live.applied and live.context.has_recipe):
            due[live.pull].append((rollout, workspace))
    judged_whole = False
    for pull, own in due.items():
        rollout, workspace = own[0]
        code = rollout.change.code_with({call for one, _ in own for call in one.calls_in(workspace)}, facts.head)
        is_created = rollout.is_newcomer(workspace) and plan.plan is not None and plan.plan.starts_from_nothing
        if workspace.directory in code.after.directories and not is_created:
            judged_whole = True
            yield replace(
                facts,
                code=code,
                changed_workspaces=[workspace],
                apply_statuses={workspace.id: rollout.apply_status(workspace)},
                rollouts=[live for live in as_met if live.pull != pull or live.at_head == "old"],
            )
    if not judged_whole:
        yield facts


def _facts(rollout: RolloutContext, plan: Evidence) -> Facts:
    return Facts(
        policy=rollout.policy,
        evidence=[plan],
        overrides=rollout.overrides,
        head=plan.commit or rollout.tip,
        gates_an_apply=True,
        merged=True,
    )


def _one_for_each_workspace(outcomes: Sequence[Outcome]) -> tuple[Outcome, ...]:
    found: dict[str, Outcome] = {}
    for outcome in outcomes:
        first = found.setdefault(outcome.workspace.id, outcome)
        found[outcome.workspace.id] = replace(
            first,
            roles=first.roles | outcome.roles,
            findings=worst_first((*first.findings, *outcome.findings)),
            overridden=tuple(dict.fromkeys((*first.overridden, *outcome.overridden))),
            waiting=first.waiting or outcome.waiting,
        )
    return tuple(found.values())
