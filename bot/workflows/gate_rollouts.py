"""The gate after the merge: one plan, held against every merged change that its workspace may not have applied."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.basics.refs import PullRef
from bot.forges.errors import NotFoundError
from bot.records.evidence import Evidence
from bot.records.findings import worst_first
from bot.records.overrides import Override
from bot.review.current_plan import may_lose
from bot.review.decision import Decision, decide
from bot.review.facts import Facts, LiveRollout
from bot.review.outcome import Outcome
from bot.rollout.blocks import as_owned, stranded
from bot.workflows.gate_candidates import finished_near, has_a_say, names_no_root, rollouts_at_the_gate
from bot.workflows.gather_promotions import promotions_at_the_gate
from bot.workflows.gather_rollouts import undone_by
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workspaces.workspace import Target, Workspace, match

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
    for rollout in rollouts_at_the_gate(session, plan.target, commit, plan.plan):
        fits = match(plan.target, rollout.workspaces)
        if len(fits) == 1 and plan.target != Target():
            met += [(rollout, fits[0])] if has_a_say(session, rollout, fits[0], plan) else []
        elif fits or not rollout.rollout.ended or names_no_root(session, rollout.rollout, plan.target):
            facts = unplaced.get(rollout.rollout.pull) or _facts(rollout, plan)
            workspaces = list(dict.fromkeys((*facts.changed_workspaces, *rollout.workspaces)))
            unplaced[rollout.rollout.pull] = replace(facts, code=rollout.change.verified, changed_workspaces=workspaces)
    placed = {rollout.rollout.pull for rollout, _ in met}
    every = list(_facts_of_each_pull(session, met, plan))
    every += [facts for pull, facts in unplaced.items() if pull not in placed]
    for rollout, promotions in promotions_at_the_gate(session, plan):
        placed.add(rollout.rollout.pull)
        workspaces = [promotions[0].workspace]
        every.append(replace(_facts(rollout, plan), other_workspaces=workspaces, promotions=promotions))
    decisions = list(map(decide, every))
    outcomes = _one_for_each_workspace([outcome for decision in decisions for outcome in decision.outcomes])
    uncounted = tuple(one for decision in decisions for one in decision.uncounted)
    workspaces = [one for facts in every for one in facts.workspaces]
    return GateDecision(Decision(outcomes, uncounted), workspaces, sorted(placed))


def decide_on_unmerged(session: Session, plan: Evidence) -> Iterator[tuple[PullRef, Decision]]:
    """For each unmerged pull request that the workspace has begun to apply: what this plan of its base would undo."""
    commit = plan.commit or ""
    for other in session.store.pulls.begun(session.repo.ref) if may_lose(plan.plan) else ():
        fits = match(plan.target, other.begun) if plan.target != Target() else ()
        with suppress(NotFoundError, InputError):
            tip = session.tip(other.base_branch) if len(fits) == 1 else None
            if tip and session.repository.contains(tip, commit) and (policy := session.best_policy(tip)).mode != "off":
                code, recipes = session.configuration(commit), session.recipes_at(tip)
                undone = list(undone_by(session, code, other, fits, policy, recipes))
                facts = Facts(policy=policy, evidence=[plan], head=commit, gates_an_apply=True, merged=True)
                if undone:
                    yield other.ref, decide(replace(facts, rollouts=undone))


def _overrides(session: Session, met: Sequence[_Met], plan: Evidence) -> list[Override]:
    """An override ends the say of its own pull request, and must still cover the finding under the others."""
    since = max(rollout.rollout.merged_at for rollout, _ in met)
    branches = {rollout.rollout.base_branch for rollout, _ in met}
    near = {one.pull for one in finished_near(session, plan.target) if one.base_branch in branches}
    stored = (one for pull in sorted(near) for one in session.store.overrides.for_pull(pull))
    others = (one for one in stored if one.kind in ("accept", "waive") and one.at >= since)
    own = (one for rollout, workspace in met for one in rollout.overrides_in(workspace))
    return list(dict.fromkeys((*own, *others)))


def _is_due(rollout: RolloutContext, live: LiveRollout, commit: str) -> bool:
    """Whether the plan is that of the change itself. A later commit's also has the ordinary work that came since."""
    if live.at_head == "old" or rollout.rollout.taken:
        return False
    if live.context.has_recipe:
        return not live.applied
    has_later_work = live.planned or rollout.change.deleted_by(commit)
    return commit == rollout.rollout.merge_commit or not has_later_work


def _facts_of_each_pull(session: Session, met: Sequence[_Met], plan: Evidence) -> Iterator[Facts]:
    """Each pull request that is still to be applied is judged as it was while open, beside all the others."""
    if not met:
        return
    facts = _facts(met[0][0], plan)
    as_met = [_as_met(rollout, workspace, facts.head) for rollout, workspace in met]
    facts = replace(facts, overrides=_overrides(session, met, plan), rollouts=as_met)
    due: dict[PullRef, list[_Met]] = defaultdict(list)
    for (rollout, workspace), live in zip(met, as_met, strict=True):
        if _is_due(rollout, live, facts.head):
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
                rollouts=[live for live in as_met if live.pull != pull or _lacks_code(live, plan)],
            )
    if not judged_whole:
        yield facts


def _as_met(rollout: RolloutContext, workspace: Workspace, commit: str) -> LiveRollout:
    live = rollout.as_met(workspace, commit, commit)
    deleted = live.context.deleted_resources | rollout.change.deleted_by(commit)
    return replace(live, context=replace(live.context, deleted_resources=deleted))


def _lacks_code(live: LiveRollout, plan: Evidence) -> bool:
    return live.at_head == "old" or bool(stranded(map(as_owned, live.context.added_blocks), plan.plan))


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
