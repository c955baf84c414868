"""Gathers what the order of environments is judged by: on an open pull request, and at the gate after its merge."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress

from bot.basics.errors import InputError
from bot.changes.bumps import module_and_version
from bot.changes.detect import Migration, reaching
from bot.policy.promotion import environment_of
from bot.records.evidence import Evidence
from bot.records.rollout import CallRef
from bot.review.facts import Facts, PullRequestCode
from bot.review.promotion import Promotion, Standing
from bot.rollout.applied import ApplyStatus
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.workflows.merged_change import call_of
from bot.workflows.module_callers import Caller, ModuleCallers
from bot.workflows.record import RecordedPull
from bot.workflows.rollout_context import RolloutContext
from bot.workflows.session import Session
from bot.workspaces.instances import instances
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Target, Workspace, match


def promotions_of(session: Session, recorded: RecordedPull, facts: Facts) -> list[Promotion]:
    pull, code, policy = recorded.pull, facts.code, facts.policy
    if code is None or not policy.promote:
        return []
    callers = ModuleCallers(session, policy, pull.ref, pull.base_branch, recorded.diff.base_tip)
    ordered = list(filter(callers.is_ordered, code.migrations(policy)))
    bumped = [
        (Caller(one, bump.new, environment_of(policy, one.id, one.directory)), bump)
        for one in facts.changed_workspaces
        for bump in reaching(ordered, code.after, one)
        if instances(code.after, one, bump.new)
    ]
    others: dict[Hashable, list[Standing]] = {}
    found = []
    for caller, bump in (pair for pair in bumped if pair[0].environment):
        key = (module_and_version(bump.old), module_and_version(bump.new))
        if key not in others:
            others[key] = list(_standings(callers, facts, code, bump))
        earlier = (one for one, _ in bumped if one.environment < caller.environment)
        together = (one.environment for one in earlier if _is_one_edit(code, one, caller))
        found.append(Promotion(caller.workspace, bump, others[key], min(together, default=caller.environment)))
    return found


def promotions_at_the_gate(session: Session, plan: Evidence) -> Iterator[tuple[RolloutContext, list[Promotion]]]:
    """The merged bumps that this plan would bring to its workspace for the first time."""
    for rollout in session.store.rollouts.promoting(session.repo.ref) if plan.target != Target() else ():
        tip = session.tip(rollout.base_branch)
        if tip is None or (policy := session.best_policy(tip)).mode == "off" or not policy.promote:
            continue
        context = RolloutContext(session, rollout, policy, tip)
        fits = match(plan.target, context.workspaces)
        if len(fits) != 1 or not _would_begin(context, fits[0], plan):
            continue
        own = environment_of(policy, fits[0].id, fits[0].directory)
        callers = ModuleCallers(session, policy, rollout.pull, rollout.base_branch, tip)
        found = []
        for bump in filter(callers.is_ordered, awaited_bumps(context, fits[0]) if own else ()):
            earlier = [callers.standing(one, bump) for one in callers.of(bump) if one.environment < own]
            found.append(Promotion(fits[0], bump, earlier, own))
        if found:
            yield context, found


def awaited_bumps(context: RolloutContext, workspace: Workspace) -> Sequence[Migration]:
    """Those of the rollout that the workspace takes, and that a promotion or a campaign waits for."""
    calls = set(context.rollout.awaited) & context.calls_in(workspace) if context.rollout.awaited else ()
    bumps = context.change.verified.migrations(context.policy) if calls else ()
    return [
        one
        for one in bumps
        if call_of(one) in calls and instances(context.after, context.as_merged(workspace), one.new)
    ]


def _would_begin(context: RolloutContext, workspace: Workspace, plan: Evidence) -> bool:
    """An apply that failed half way must be free to finish, and a hotfix of the old code to go out."""
    is_old = context.code_state(plan.commit or context.tip, workspace) == "old"
    return not (is_old or context.apply_status(workspace).begun or context.is_of_another_branch(plan, workspace))


def _standings(callers: ModuleCallers, facts: Facts, code: PullRequestCode, bump: Migration) -> Iterator[Standing]:
    """As they would be after the merge. Nothing waits for the last environment."""
    bumps = {CallRef(one.old.directory, one.old.label): one for one in code.migrations(facts.policy)}
    for caller in (one for one in callers.of(bump) if one.environment < len(facts.policy.promote) - 1):
        workspace = caller.workspace
        if caller.ref in bumps:
            yield Standing(workspace, status=facts.apply_statuses.get(workspace.id, ApplyStatus()))
        elif _has(code.after, caller) or not _has(code.before, caller):
            yield callers.standing(caller, bump)


def _has(config: Configuration, caller: Caller) -> bool:
    with suppress(InputError):
        return config.module(caller.call.directory).call(caller.call.label) is not None
    return True


def _is_one_edit(code: PullRequestCode, one: Caller, other: Caller) -> bool:
    """Whether no pull request could bump the one without the other. Where that is in doubt, the gate orders them."""
    if one.workspace.directory == other.workspace.directory:
        return True
    if not (one.call.has_computed_source or other.call.has_computed_source):
        return _file_of_the_version(code.after, one.call) == _file_of_the_version(code.after, other.call)
    return any(all(reads_any(code.after, each.workspace, {path}) for each in (one, other)) for path in code.paths)


def _file_of_the_version(config: Configuration, call: ModuleCall) -> str:
    return config.files.resolve(call.meta_written_in.get("version" if call.version else "source", call.file))
