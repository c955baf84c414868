"""Which plan speaks for a workspace."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from bot.records.evidence import Evidence
from bot.review.facts import Facts
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace

_NAMES_NO_STATE = "setup-terraform"
"""A build matrix posts this script's comment once for each state, with nothing to tell them apart."""


class CurrentPlan(Struct, frozen=True):
    newest: Evidence | None = None
    why_not: str | None = None
    """Why the newest plan cannot give a pass."""
    unreplaced_plans: tuple[Evidence, ...] = ()
    """Other plans of this very code that no whole plan has replaced. A `stop` in one still holds."""
    lapsed_plans: tuple[Evidence, ...] = ()
    """The same, of earlier code. A `stop` in one calls for a whole plan, even where none was required."""

    @property
    def counted(self) -> Evidence | None:
        return None if self.why_not else self.newest


def current_plan(facts: Facts, workspace: Workspace, plans: Sequence[Evidence]) -> CurrentPlan:
    """The newest plan that may be of the head wins, even if it cannot count: an older pass must not outlive it."""
    newest_first = sorted(plans, key=lambda plan: _rank(facts, plan))[::-1]
    if not newest_first:
        return CurrentPlan()
    newest = newest_first[0]
    why_not = _why_lapsed(facts, workspace, newest) or _why_no_pass(facts, newest)
    others = [plan for plan in _not_replaced(newest_first) if why_not or plan is not newest]
    lapsed = [plan for plan in others if _why_lapsed(facts, workspace, plan)]
    unreplaced = tuple(plan for plan in others if plan not in lapsed)
    return CurrentPlan(newest, why_not, unreplaced, tuple(lapsed) if why_not or not _is_whole(newest) else ())


def _rank(facts: Facts, plan: Evidence) -> tuple[bool, float, int, bool]:
    return plan.commit in (facts.head, None), plan.at.timestamp(), plan.comment or 0, not plan.withdrawn


def _why_lapsed(facts: Facts, workspace: Workspace, plan: Evidence) -> str | None:
    if plan.commit not in (facts.head, None):
        return f"it is of commit `{(plan.commit or '')[:7]}`, and there has been a push"
    if plan.not_counted:
        return plan.not_counted
    if facts.timeline and facts.timeline.retargeted_since(plan.at):
        return "it was made for another base branch"
    code, paths = facts.code, facts.changed_on_base.get(plan.base or "")
    if code and paths and any(reads_any(config, workspace, paths) for config in (code.after, code.base)):
        return "the base branch has since changed files that this workspace reads"
    return None


def _why_no_pass(facts: Facts, plan: Evidence) -> str | None:
    if plan.withdrawn:
        return "its comment was deleted or rewritten"
    if facts.policy.require_commit and plan.binding == "time":
        return "only its time of posting ties it to this commit, and `require_commit` is set"
    return None


def _not_replaced(newest_first: Sequence[Evidence]) -> Iterator[Evidence]:
    """Back to the last whole plan. One that failed, or is targeted or cut short, does not show that a loss is gone."""
    for index, evidence in enumerate(newest_first):
        yield evidence
        if evidence.counted and _is_whole(evidence):
            yield from (other for other in newest_first[index + 1 :] if _may_be_another_state(evidence, other))
            return


def _is_whole(evidence: Evidence) -> bool:
    return evidence.plan is not None and evidence.plan.complete and not evidence.plan.unplanned


def _may_be_another_state(plan: Evidence, other: Evidence) -> bool:
    return plan.poster == other.poster == _NAMES_NO_STATE and plan.commit == other.commit and not other.withdrawn
