"""Which workspace each plan is of."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Literal

from msgspec import Struct

from bot.records.evidence import Evidence
from bot.review.facts import Facts
from bot.review.workspace_check import WorkspaceCheck, is_hidden
from bot.rollout.states import is_paste
from bot.workspaces.find import has_other_roots, names_a_root, other_root_named
from bot.workspaces.instances import label_paths
from bot.workspaces.workspace import Target, Workspace, Workspaces, match

_SAMPLES_OF_A_KIND = 3


class Uncounted(Struct, frozen=True):
    """Plans that were seen but speak for no workspace, all under one name."""

    plans: tuple[Evidence, ...]
    why: Literal["untrusted", "unmatched", "ambiguous"]
    other_root: str | None = None
    """The root module that its name points to, which the change does not reach."""

    @property
    def evidence(self) -> Evidence:
        """The newest."""
        return self.plans[-1]


def place_plans(facts: Facts, checks: Sequence[WorkspaceCheck]) -> tuple[dict[str, list[Evidence]], list[Uncounted]]:
    """Each workspace's plans by its id, and those that speak for none."""
    workspaces = Workspaces({check.workspace.id: check.workspace for check in checks if check.context}.values())
    plans = sorted(_plans(facts, checks), key=lambda plan: plan.at)
    has_named_plan = any(plan.trusted and plan.target != Target() and match(plan.target, workspaces) for plan in plans)
    placed: dict[str, list[Evidence]] = defaultdict(list)
    uncounted: dict[tuple[str, Target], list[Evidence]] = defaultdict(list)
    samples = cache(lambda: _some_of_each_kind(checks))
    for plan in plans:
        fits = match(plan.target, workspaces)
        if not fits and (not workspaces or facts.code_is_assumed or _is_elsewhere(facts, plan, samples())):
            if plan.trusted and len(others := match(plan.target, facts.other_workspaces)) == 1:
                placed[others[0].id].append(plan)
        elif not plan.trusted:
            uncounted[plan.author, plan.target].append(plan)
        elif len(fits) == 1 and (
            plan.target != Target() or (not has_named_plan and _can_only_be_of(facts, plan, fits[0], checks))
        ):
            placed[fits[0].id].append(plan)
        elif _shows_something(plan):
            uncounted["", plan.target].append(plan)
    return placed, [
        Uncounted(
            tuple(own),
            "untrusted" if author else "ambiguous" if match(target, workspaces) else "unmatched",
            other_root_named(target, facts.code.after, workspaces) if facts.code else None,
        )
        for (author, target), own in uncounted.items()
    ]


def unmatched_workspace(target: Target) -> Workspace:
    """What stands for the state of a plan that fits no workspace, in the comment and in commands."""
    names = dict.fromkeys(name for name in (target.directory, target.name, target.project, target.label) if name)
    return Workspace(f"({':'.join(names) or 'unnamed'})", found_by="a posted plan")


def _plans(facts: Facts, checks: Sequence[WorkspaceCheck]) -> list[Evidence]:
    """Where a recipe needs a plan, a hidden one is kept, so that the comment says why it is not enough."""
    needy = Workspaces(one.workspace for one in checks if one.needs_plan and one.role != "cleanup")
    plans = (item for item in facts.evidence if item.kind == "plan")
    return [plan for plan in plans if not is_hidden(plan) or facts.code_is_assumed or match(plan.target, needy)]


def _can_only_be_of(facts: Facts, plan: Evidence, workspace: Workspace, checks: Sequence[WorkspaceCheck]) -> bool:
    """For a plan that names no workspace. Outside a pull request, nothing narrows down whose it is."""
    code = facts.code
    if code is None or plan.pull is None or not code.changes_only(workspace):
        return False
    if not has_other_roots(code.after, workspace.directory):
        return True
    if is_paste(plan, facts.policy):
        return False
    # A pipeline may plan every root module. Only this one's plan can show the change.
    judgements = filter(None, (check.judge(plan.plan) for check in checks))
    return not (plan.plan and plan.plan.complete) or any(one.effect != "none" or one.findings for one in judgements)


def _is_elsewhere(facts: Facts, plan: Evidence, checks: Sequence[WorkspaceCheck]) -> bool:
    """For a plan that fits no workspace here: whether it is of another root module."""
    code = facts.code
    if code is None or not any(names_a_root(plan.target, config) for config in (code.after, code.before, code.base)):
        return False
    # A plan that does this migration is ours, whatever it claims to be of.
    judgements = (check.judge(plan.plan) for check in checks if plan.plan)
    return not any(judgement and judgement.effect == "migrates" for judgement in judgements)


def _some_of_each_kind(checks: Sequence[WorkspaceCheck]) -> list[WorkspaceCheck]:
    """The same change at the same addresses looks alike in any workspace's plan, so a few can tell it."""
    kinds: dict[Hashable, list[WorkspaceCheck]] = defaultdict(list)
    for check in checks:
        if context := check.context:
            root = check.workspace.directory
            calls = tuple((one.recipe.id, label_paths(context.after, root, one.new)) for one in context.migrations)
            kinds[check.role, calls, tuple(one.target for one in context.refactors)].append(check)
    return [check for alike in kinds.values() for check in alike[:_SAMPLES_OF_A_KIND]]


def _shows_something(evidence: Evidence) -> bool:
    """A tool that fails early cannot say which workspace it was at, and no setting would make that count."""
    plan = evidence.plan
    failed = plan is not None and not plan.changes and any(gap.kind == "errored" for gap in plan.gaps)
    return evidence.comment is None or not failed
