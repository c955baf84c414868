"""Which plan speaks for a workspace, and which earlier ones it does not clear."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import Struct

from bot.records.evidence import Evidence
from bot.review.facts import Facts
from bot.rollout.states import says_its_state
from bot.terraform.plans.model import Plan
from bot.workspaces.reads import reads_any
from bot.workspaces.workspace import Workspace


class CurrentPlan(Struct, frozen=True):
    newest: Evidence | None = None
    why_not: str | None = None
    """Why the newest plan cannot give a pass."""
    unreplaced_plans: tuple[Evidence, ...] = ()
    """Other plans of this very code that no whole plan of the same state has replaced. A loss in one still counts."""
    lapsed_plans: tuple[Evidence, ...] = ()
    """The same, of earlier code. A loss in one calls for a whole plan, even where none was required."""

    @property
    def counted(self) -> Evidence | None:
        return None if self.why_not else self.newest


def current_plan(
    facts: Facts, workspace: Workspace, plans: Sequence[Evidence], reading: Sequence[Workspace] = ()
) -> CurrentPlan:
    """`reading` is for plans that fit no workspace: those whose files they may depend on."""
    return _Plans(facts, workspace, reading or [workspace]).current(plans) if plans else CurrentPlan()


@dataclass(frozen=True)
class _Plans:
    facts: Facts
    workspace: Workspace
    reading: Sequence[Workspace]

    def current(self, plans: Sequence[Evidence]) -> CurrentPlan:
        """The newest that may be of the head wins, even if it cannot count: an older pass must not outlive it."""
        newest_first = sorted(plans, key=self._rank)[::-1]
        newest = newest_first[0]
        why_not = self._why_stale(newest) or self._why_lapsed(newest) or self._why_no_pass(newest)
        whole: list[Evidence] = []
        left = []
        for plan in newest_first:
            is_current = plan is newest and not why_not
            if not is_current and may_lose(plan.plan) and not any(self._replaces(later, plan) for later in whole):
                left.append(plan)
            if plan.counted and _is_whole(plan):
                whole.append(plan)
        # After a push, a plan that says its state is waited for again. For one that does not, no wait could tell.
        due = (plan for plan in left if not (self._why_stale(plan) and self._says_its_state(plan)))
        unreplaced = tuple(filter(self._is_of_this_code, due))
        return CurrentPlan(newest, why_not, unreplaced, tuple(plan for plan in left if plan not in unreplaced))

    def _replaces(self, later: Evidence, earlier: Evidence) -> bool:
        if later.plan and earlier.plan and _is_of_an_empty_state(later.plan, earlier.plan):
            return False
        if _are_posted_together(later, earlier) or (later.quoted and not earlier.quoted):
            return False
        if self._says_its_state(later):
            return True
        # Neither says its state. Then only new code, or a person who deletes the comment, ends the doubt.
        is_deleted = earlier.withdrawn and earlier.comment != later.comment
        is_outdated = not self._is_of_this_code(earlier) and (later.commit, later.base) != (
            earlier.commit,
            earlier.base,
        )
        return not self._says_its_state(earlier) and (is_deleted or is_outdated or not earlier.counted)

    def _says_its_state(self, plan: Evidence) -> bool:
        code = self.facts.code
        return code is None or says_its_state(plan, self.workspace, code.after, self.facts.policy)

    def _rank(self, plan: Evidence) -> tuple[bool, float, int, bool]:
        return plan.commit in (self.facts.head, None), plan.at.timestamp(), plan.comment or 0, not plan.withdrawn

    def _is_of_this_code(self, plan: Evidence) -> bool:
        """A loss follows the code: a push that leaves the workspace's files alone changes nothing about it."""
        changed = self.facts.changed_since.get(plan.commit or "")
        is_same = not self._why_stale(plan) or (changed is not None and not self._reads(changed))
        return is_same and not self._why_lapsed(plan)

    def _why_stale(self, plan: Evidence) -> str | None:
        is_stale = plan.commit not in (self.facts.head, None)
        return f"it is of commit `{(plan.commit or '')[:7]}`, and there has been a push" if is_stale else None

    def _why_lapsed(self, plan: Evidence) -> str | None:
        facts = self.facts
        if plan.not_counted:
            return plan.not_counted
        if facts.timeline and facts.timeline.retargeted_since(plan.at):
            return "it was made for another base branch"
        if self._reads(facts.changed_on_base.get(plan.base or "", frozenset())):
            return "the base branch has since changed files that this workspace reads"
        return None

    def _why_no_pass(self, plan: Evidence) -> str | None:
        if plan.withdrawn:
            return "its comment was deleted or rewritten"
        if self.facts.policy.require_commit and plan.binding == "time":
            return "only its time of posting ties it to this commit, and `require_commit` is set"
        return None

    def _reads(self, paths: frozenset[str]) -> bool:
        code = self.facts.code
        configs = (code.after, code.base) if code and paths else ()
        return any(reads_any(config, workspace, paths) for config in configs for workspace in self.reading)


def may_lose(plan: Plan | None) -> bool:
    changes = plan.changes if plan else ()
    return any(change.destroys or "forget" in change.actions for change in changes)


def _is_whole(evidence: Evidence) -> bool:
    """One that failed, or is targeted or cut short, does not show that a loss is gone."""
    return evidence.plan is not None and evidence.plan.complete and not evidence.plan.unplanned


def _are_posted_together(later: Evidence, earlier: Evidence) -> bool:
    """One run that plans a directory twice plans two states. Only Digger adds each new run to its old comment."""
    is_same_post = later.comment is not None and (later.comment, later.at) == (earlier.comment, earlier.at)
    return is_same_post and not earlier.withdrawn and later.poster != "digger"


def _is_of_an_empty_state(plan: Plan, earlier: Plan) -> bool:
    """A poster may leave out the state, so a plan with only creates is doubted if it creates what was there."""
    if not plan.starts_from_nothing:
        return False
    existed = {change.address for change in earlier.changes if change.actions != ("create",)} | set(earlier.unchanged)
    lost = {change.parsed.type for change in earlier.changes if change.destroys}
    return any(change.address in existed or change.parsed.type in lost for change in plan.changes)
