"""What stands between a pull request and its merge."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.sandbox.records import Status

if TYPE_CHECKING:
    from bot.sandbox.pull_request import PullRequest


class MergeRules:
    """Named, required checks on a commit. A forge that works otherwise puts its own in `World.rules`."""

    def shown(self, pull: PullRequest, name: str) -> Status | None:
        """The check that the pull request's page shows under this name."""
        return pull.repo.check(pull.head, name)

    def obstacle(self, pull: PullRequest, commit: str) -> str | None:
        """Why `commit`, the head or a merge-queue commit, cannot be merged."""
        protection = pull.repo.protections.get(pull.base_branch)
        if protection is None:
            return None
        for name in protection.required:
            # A check run and a status of one name must both pass.
            newest = {
                status.is_run: status.state
                for status in pull.repo.statuses.get(commit, [])
                if status.name == name and (status.author.is_stopbox or not protection.pinned)
            }
            if set(newest.values()) != {"success"}:
                return f"the required check {name} is not green"
        return None
