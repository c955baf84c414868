"""Which head a pull request had at a given moment."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from bot.records.evidence import Push


class Timeline(Struct, frozen=True):
    opened_at: datetime
    pushes: tuple[Push, ...]

    @classmethod
    def of(cls, opened_at: datetime, reports: Iterable[Push]) -> "Timeline":
        """One push can be reported by a webhook, by the forge's history and by a review. Keep the firmest report."""
        pushes: list[Push] = []
        for push in sorted(reports, key=lambda report: report.at):
            if not pushes or (pushes[-1].commit, pushes[-1].base_branch) != (push.commit, push.base_branch):
                pushes.append(push)
            elif push.exact and not pushes[-1].exact:
                pushes[-1] = push
        return cls(opened_at, tuple(pushes))

    def ends_with(self, commit: str, base_branch: str) -> bool:
        return bool(self.pushes) and (self.pushes[-1].commit, self.pushes[-1].base_branch) == (commit, base_branch)

    def head_at(self, moment: datetime) -> str | None:
        """None when the moment cannot be placed before or after a push."""
        head = None
        for push in self.pushes:
            if push.at <= self.opened_at or _second(push.at) < _second(moment):
                head = push.commit
            elif push.exact and _second(push.at) > _second(moment):
                break
            else:
                return None
        return head

    def push_before(self, commit: str) -> Push | None:
        """The push that `commit` last replaced."""
        commits = [push.commit for push in self.pushes]
        for index in range(len(commits) - 1, 0, -1):
            if commits[index] == commit != commits[index - 1]:
                return self.pushes[index - 1]
        return None

    def retargeted_since(self, moment: datetime) -> bool:
        """Whether the base branch may have been another at that moment."""
        for earlier, later in zip(self.pushes, self.pushes[1:], strict=False):
            if earlier.base_branch != later.base_branch and _second(later.at) >= _second(moment):
                return True
        return False


def _second(moment: datetime) -> datetime:
    # GitHub gives whole seconds, so two events in the same one have no order.
    return moment.replace(microsecond=0)
