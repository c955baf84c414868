"""Which workspace each plan is of."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from bot.records.evidence import Evidence
from bot.review.facts import Facts
from bot.review.workspace import WorkspaceCheck, is_hidden
from bot.workspaces.find import names_a_root
from bot.workspaces.workspace import Target, Workspace, match


class Uncounted(Struct, frozen=True):
    """A plan that was seen but speaks for no workspace."""

    evidence: Evidence
    why: Literal["untrusted", "unmatched", "ambiguous"]


def place_plans(facts: Facts, checks: Sequence[WorkspaceCheck]) -> tuple[dict[str, list[Evidence]], list[Uncounted]]:
    """Each workspace's plans by its id, and the newest of those that speak for none."""
    workspaces = list({check.workspace.id: check.workspace for check in checks if check.context}.values())
    placed: dict[str, list[Evidence]] = defaultdict(list)
    uncounted: dict[tuple[str, Target], Uncounted] = {}
    for plan in sorted(_plans(facts, checks), key=lambda plan: plan.at):
        fits = match(plan.target, workspaces)
        if not fits and (not workspaces or facts.code_is_assumed or _is_elsewhere(facts, plan, checks)):
            if plan.trusted and len(others := match(plan.target, facts.other_workspaces)) == 1:
                placed[others[0].id].append(plan)
        elif not plan.trusted:
            uncounted[plan.author, plan.target] = Uncounted(plan, "untrusted")
        elif len(fits) == 1 and (plan.target != Target() or _can_only_be_of(facts, plan, workspaces)):
            placed[fits[0].id].append(plan)
        elif _shows_something(plan):
            uncounted["", plan.target] = Uncounted(plan, "ambiguous" if fits else "unmatched")
    return placed, list(uncounted.values())


def unmatched_name(target: Target) -> str:
    names = dict.fromkeys(name for name in (target.directory, target.name, target.project, target.label) if name)
    return f"({':'.join(names) or 'unnamed'})"


def _plans(facts: Facts, checks: Sequence[WorkspaceCheck]) -> list[Evidence]:
    """Where a plan is needed, a hidden one is kept, so that the comment says why it is not enough."""
    needy = [check.workspace for check in checks if check.needs_plan and check.role != "cleanup"]
    plans = (item for item in facts.evidence if item.kind == "plan")
    return [plan for plan in plans if not is_hidden(plan) or facts.code_is_assumed or match(plan.target, needy)]


def _can_only_be_of(facts: Facts, plan: Evidence, workspaces: Sequence[Workspace]) -> bool:
    """For a plan that names no workspace. Outside a pull request, nothing narrows down whose it is."""
    return (
        len(workspaces) == 1 and plan.pull is not None and bool(facts.code and facts.code.changes_only(workspaces[0]))
    )


def _is_elsewhere(facts: Facts, plan: Evidence, checks: Sequence[WorkspaceCheck]) -> bool:
    """For a plan that fits no workspace here: whether it is of another root module."""
    code = facts.code
    if code is None or not any(names_a_root(plan.target, config) for config in (code.after, code.before, code.base)):
        return False
    # A plan that does this migration is ours, whatever it claims to be of.
    judgements = (check.judge(plan.plan) for check in checks if plan.plan)
    return not any(judgement and judgement.effect == "migrates" for judgement in judgements)


def _shows_something(evidence: Evidence) -> bool:
    """A tool that fails early cannot say which workspace it was at, and no setting would make that count."""
    plan = evidence.plan
    failed = plan is not None and not plan.changes and any(gap.kind == "errored" for gap in plan.gaps)
    return evidence.comment is None or not failed
