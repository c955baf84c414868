"""Which plan speaks for a workspace."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from bot.migration.evidence import Evidence
from bot.migration.review.timeline import Timeline


class Selection(Struct, frozen=True):
    newest: Evidence | None = None
    why_not: str | None = None
    """Why the newest plan cannot give a pass."""

    @property
    def current(self) -> Evidence | None:
        return None if self.why_not else self.newest


def select_plan(
    plans: Sequence[Evidence],
    head: str,
    timeline: Timeline,
    *,
    require_commit: bool,
    base_moved_since: Callable[[str], bool],
) -> Selection:
    """The newest plan that may be of `head` wins, even if it cannot be counted: an older pass must not outlive it."""
    trusted = sorted((plan for plan in plans if plan.trusted), key=_age)
    candidates = [plan for plan in trusted if plan.commit in (head, None)]
    if not candidates:
        if not trusted:
            return Selection()
        return Selection(trusted[-1], f"it is of commit `{(trusted[-1].commit or '')[:7]}`, and there has been a push")
    newest = candidates[-1]
    if newest.not_counted:
        return Selection(newest, newest.not_counted)
    if newest.withdrawn:
        return Selection(newest, "its comment was deleted or rewritten")
    if timeline.retargeted_since(newest.at):
        return Selection(newest, "it was made for another base branch")
    if newest.base and base_moved_since(newest.base):
        return Selection(newest, "the base branch has since changed files that this workspace reads")
    if require_commit and newest.binding == "time":
        return Selection(newest, "only its time of posting ties it to this commit, and `require_commit` is set")
    return Selection(newest)


def _age(plan: Evidence) -> tuple[float, int, bool]:
    return plan.at.timestamp(), plan.comment or 0, not plan.withdrawn
