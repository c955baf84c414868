"""The second step of a review: reads the facts from the forge and the store, and writes to neither."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cache

from msgspec.structs import replace

from bot.basics.errors import InputError, UnavailableError
from bot.basics.refs import PullRef
from bot.changes.detect import Detection
from bot.changes.recognising import detect_reading
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.model import Diff, Pull
from bot.records.evidence import Evidence
from bot.records.rollout import CodeState
from bot.review.facts import Facts, PullRequestCode, by_workspace
from bot.review.forecasts import with_forecasts, with_sharing
from bot.review.workspace import checks_of, own_context, unchanged_call_checks
from bot.rollout.applied import ApplyStatus, apply_status
from bot.rollout.blocks import code_state_of
from bot.rollout.states import says_its_state
from bot.terraform.module import ModuleCall
from bot.terraform.tree import changed_paths
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge
from bot.workflows.campaign_recipes import with_campaigns_recipe
from bot.workflows.earlier_plans import LATELY, earlier_losses
from bot.workflows.gather_promotions import promotions_of
from bot.workflows.gather_rollouts import live_rollouts
from bot.workflows.posted.binding import says_it_is_planning
from bot.workflows.record import RecordedPull
from bot.workflows.session import Session, shows_a_state
from bot.workspaces.instances import directories_reaching
from bot.workspaces.workspace import Target, Workspace, Workspaces, directory_of_target, match


def gather_facts(
    session: Session, recorded: RecordedPull, *, about_to_plan: Sequence[Target] = (), as_if_open: bool = False
) -> Facts:
    pull = recorded.pull
    facts = Facts(
        policy=recorded.policy,
        unreadable=recorded.unreadable,
        evidence=recorded.evidence,
        overrides=session.store.overrides.for_pull(pull.ref),
        head=pull.head,
        timeline=recorded.timeline,
        since_push=session.now - recorded.timeline.pushes[-1].at,
        merged=pull.state == "merged",
    )
    planned = [*about_to_plan, *_planned(recorded.evidence)]
    with_changes = (one for one in recorded.evidence if one.trusted and one.plan and one.plan.changes)
    acting = [*about_to_plan, *(one.target for one in with_changes)]
    may_matter = recorded.touches_terraform or (recorded.rollouts and planned)
    if facts.unreadable or recorded.policy.mode == "off" or not (may_matter or (acting and pull.state == "open")):
        return facts
    try:
        code, workspaces = _code(session, recorded, planned)
        facts = replace(facts, code=code, changed_workspaces=workspaces)
        if session.services.modules and workspaces and (pull.state == "open" or as_if_open):
            facts = _with_forecasts(session, pull, facts, code, about_to_plan)
            code = facts.code or code
        facts = replace(facts, rollouts=live_rollouts(session, recorded, code, planned, about_to_plan))
        facts = replace(facts, other_workspaces=_other_workspaces(session, recorded, facts, code, acting))
        facts = _with_signs_of_a_plan(session, pull.ref, facts) if pull.state == "open" and not about_to_plan else facts
        facts = replace(
            facts,
            changed_since=_changed_since(session, facts),
            earlier_losses=earlier_losses(session, pull.ref, facts),
            apply_statuses=_apply_statuses(session, facts, code),
            changed_on_base=_changed_on_base(session, recorded.diff, facts),
        )
        return replace(facts, promotions=promotions_of(session, recorded, facts)) if pull.state == "open" else facts
    except InputError as error:
        # A broken recipe on the base branch must not hold a pull request with no Terraform, which may be its repair.
        return replace(facts, unreadable=error) if may_matter else facts


def _planned(evidence: Sequence[Evidence]) -> list[Target]:
    """A plan that failed names a workspace too, unless its comment is deleted, as after a typing mistake."""
    real = {item.target for item in evidence if shows_a_state(item) or (item.plan and item.plan.destroys)}
    kept = (item for item in evidence if item.trusted and (item.target in real or not item.withdrawn))
    targets = list(dict.fromkeys(item.target for item in kept))
    # When a plan fails, Atlantis leaves out the project's name.
    of_projects = {Target(target.directory, target.name) for target in targets if target.project}
    return [target for target in targets if target in real or target not in of_projects]


def _code(
    session: Session, recorded: RecordedPull, planned: Sequence[Target]
) -> tuple[PullRequestCode, Sequence[Workspace]]:
    pull, diff, policy = recorded.pull, recorded.diff, recorded.policy
    before, after, base = map(session.configuration, (diff.merge_base, pull.head, diff.base_tip))
    before, base = before.leniently, base.leniently
    fetch = session.module_fetch(base, from_fork=pull.from_fork)
    book = with_campaigns_recipe(session, pull, session.recipes_at(diff.base_tip))
    recipes, detection = detect_reading(before, after, book, fetch, published=policy.names_every_loss)
    _insist_on_published(session, pull, detection)
    code = PullRequestCode(before, after, base, recorded.paths, recipes, detection)
    changed = session.workspaces(
        after, code.changed_directories(policy), policy, base=base, base_branch=pull.base_branch, also_seen=planned
    )
    new, added = _newly_declared(session, recorded, code, changed), _added_on_base(session, recorded, code)
    return replace(code, new_workspaces=new, added_on_base=added), changed


def _insist_on_published(session: Session, pull: Pull, detection: Detection) -> None:
    """To go on without a recipe that an earlier review had would drop its findings, and its rollout."""
    state = session.store.pulls.get(pull.ref) if detection.unfetched else None
    for call in (call for call in detection.unfetched if state and place_of(call) in state.published):
        reason = f"`{call.source.safe_name}` publishes recipes, and cannot be fetched just now"
        if pull.state == "merged":
            raise UnavailableError(reason)
        session.is_partial = True
        raise InputError(f"{reason}. Stopbox will try again.", file=call.file, line=call.line)


def place_of(call: ModuleCall) -> str:
    return f"{call.directory}:{call.label}"


def workspace_finder(
    session: Session, pull: Pull, facts: Facts, about_to_plan: Sequence[Target] = ()
) -> Callable[[Collection[str]], Sequence[Workspace]]:
    """Finds those that reach some directories at the head."""
    code, planned = facts.code, [*about_to_plan, *_planned(facts.evidence)]

    @cache
    def find(directories: frozenset[str]) -> Sequence[Workspace]:
        if code is None:
            return ()
        return session.workspaces(
            code.after, directories, facts.policy, base=code.base, base_branch=pull.base_branch, also_seen=planned
        )

    return lambda directories: find(frozenset(directories))


def _with_forecasts(
    session: Session, pull: Pull, facts: Facts, code: PullRequestCode, about_to_plan: Sequence[Target]
) -> Facts:
    fetch = session.module_fetch(code.base, from_fork=pull.from_fork)
    facts = with_forecasts(with_sharing(facts, workspace_finder(session, pull, facts, about_to_plan), fetch), fetch)
    unread = [module for forecast in facts.forecasts.values() for module in forecast.unread]
    session.is_partial |= any(module.why.is_passing for module in unread)
    state = session.store.pulls.get(pull.ref) if unread else None
    return replace(facts, foreseen=state.foreseen) if state else facts


def _newly_declared(
    session: Session, recorded: RecordedPull, code: PullRequestCode, changed: Sequence[Workspace]
) -> frozenset[str]:
    declared = [workspace for workspace in changed if workspace.found_by in code.paths]
    if not declared:
        return frozenset()
    directories = {workspace.directory for workspace in declared}
    earlier = session.workspaces(
        code.before, directories, recorded.policy, base=code.base, base_branch=recorded.pull.base_branch
    )
    # Only beside others that were declared: a directory's first declaration names a state that exists already.
    listed = {one.directory for one in earlier if one.found_by != "the code"}
    states = {(one.directory, one.name) for one in earlier}
    return frozenset(one.id for one in declared if one.directory in listed and (one.directory, one.name) not in states)


def _added_on_base(session: Session, recorded: RecordedPull, code: PullRequestCode) -> tuple[Workspace, ...]:
    directories = {migration.old.directory for migration in code.detection.migrations}
    on_base, before, after = (
        {each for directory in directories for each in directories_reaching(config, directory)}
        for config in (code.base, code.before, code.after)
    )
    new = on_base - before - after
    found = session.workspaces(code.base, new, recorded.policy, base=code.base, base_branch=recorded.pull.base_branch)
    return tuple(workspace for workspace in found if workspace.directory in new)


def _other_workspaces(
    session: Session, recorded: RecordedPull, facts: Facts, code: PullRequestCode, acting: Sequence[Target]
) -> Workspaces:
    """Code that the pull request leaves alone cannot fail it, so what is unreadable there is passed over."""
    known = facts.workspaces
    targets = [target for target in dict.fromkeys(acting) if not match(target, known)]
    named = {directory_of_target(target) or target.label for target in targets}
    directories = {directory for directory in named if directory in code.after.directories}
    if len(directories) < len(named):
        directories |= code.after.directories_reading(code.paths)
    found = []
    with suppress(InputError):
        branch = recorded.pull.base_branch
        there = session.workspaces(
            code.after, directories, facts.policy, base=code.base, base_branch=branch, also_seen=targets
        )
        planned = {one for target in targets for one in match(target, there)}.difference(known)
        for one in filter(planned.__contains__, there):
            with suppress(InputError):
                if unchanged_call_checks(facts, one, ()):
                    found.append(one)
    return Workspaces(found)


def _apply_statuses(session: Session, facts: Facts, code: PullRequestCode) -> dict[str, ApplyStatus]:
    evidence = by_workspace(facts.evidence, facts.workspaces)
    has_records = any(override.kind == "applied" for override in facts.overrides)
    statuses = {}
    for workspace in facts.changed_workspaces:
        # Plans alone are for the decision to judge; leaving them out spares fetching their commits.
        own = evidence[workspace.id] if any(item.kind == "apply" for item in evidence[workspace.id]) else []
        if own or has_records:
            statuses[workspace.id] = _apply_status(session, facts, own_context(facts, code, workspace), own)
    return statuses


def _apply_status(session: Session, facts: Facts, context: PlanContext, evidence: Sequence[Evidence]) -> ApplyStatus:
    def code_state(item: Evidence) -> CodeState:
        if item.commit == facts.head:
            return "migrated"
        with suppress(NotFoundError, InputError):
            if item.commit and code_state_of(session.configuration(item.commit), context.migrations, ()) == "old":
                return "old"
        return "unknown"

    return apply_status(
        context.workspace,
        evidence,
        facts.overrides_of(context.workspace),
        code_state,
        lambda plan, migrated: judge(plan.plan, replace(context, migrated=migrated)),
        lambda item: says_its_state(item, context.workspace, context.after, facts.policy),
    )


def _changed_on_base(session: Session, diff: Diff, facts: Facts) -> dict[str, frozenset[str]]:
    """What the base branch has changed since each plan was made, less what the head has taken in already."""
    plans = (item for item in facts.evidence if item.plan and item.counted and item.commit in (facts.head, None))
    bases = {plan.base for plan in plans if plan.base and plan.base != diff.base_tip}
    if not bases or diff.base_tip == diff.merge_base or not (facts.workspaces or facts.other_workspaces):
        return {}
    tree = session.repository.tree
    not_in_head = changed_paths(tree(diff.merge_base), tree(diff.base_tip))
    changed = dict.fromkeys(bases, not_in_head)
    for base in bases:
        with suppress(NotFoundError):
            changed[base] &= changed_paths(tree(base), tree(diff.base_tip))
    return changed


def _changed_since(session: Session, facts: Facts) -> dict[str, frozenset[str]]:
    commits = {item.commit for item in facts.evidence if item.counted and item.plan and item.plan.destroys}
    tree, changed = session.repository.tree, {}
    for commit in filter(None, commits - {facts.head}):
        try:
            changed[commit] = changed_paths(tree(commit), tree(facts.head))
        except NotFoundError:
            session.is_partial = True
    return changed


def _with_signs_of_a_plan(session: Session, pull: PullRef, facts: Facts) -> Facts:
    """Asks only while some workspace could go green without its plan."""
    of_head = (item for item in facts.evidence if item.plan and item.commit == facts.head)
    planned = by_workspace(of_head, facts.workspaces)
    checks = checks_of(replace(facts, poster_is_planning=True)) if facts.policy.no_recipe == "auto" else ()
    if not any(check.expects_plan and not check.needs_plan and check.workspace.id not in planned for check in checks):
        return facts
    try:
        statuses = session.repository.statuses(facts.head)
    except ForgeError:
        # A poster may be planning, so the check waits as it would for a plan that is likely to come.
        session.is_partial = True
        return replace(facts, shows_plans=True)
    return replace(
        facts,
        shows_plans=session.store.evidence.has_plan_since(pull, session.now - LATELY),
        poster_is_planning=says_it_is_planning(statuses, session.now),
    )
