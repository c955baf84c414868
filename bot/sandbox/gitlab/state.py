"""What GitLab keeps beyond the forge-neutral world."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from bot.sandbox.gitlab.ci import Ci
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import Change, Comment
from bot.sandbox.repository import Repository
from bot.sandbox.world import World


class Version(NamedTuple):
    id: int
    head: str
    base: str
    start: str
    at: datetime


class Diffs:
    """GitLab works out a merge request's diff in the background. `hold` keeps it from finishing."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._waiting: list[tuple[PullRequest, Version]] | None = None
        self.versions: dict[PullRequest, list[Version]] = defaultdict(list)
        self.max_files = 1000

    def hold(self) -> None:
        self._waiting = self._waiting or []

    def release(self) -> None:
        for pull, version in self._waiting or []:
            self.versions[pull].append(version)
        self._waiting = None

    def add(self, pull: PullRequest, at: datetime) -> None:
        start = pull.repo.branches[pull.base_branch]
        version = Version(self._world.next_id(), pull.head, pull.merge_base, start, at)
        if self._waiting is None:
            self.versions[pull].append(version)
        else:
            self._waiting.append((pull, version))

    def latest(self, pull: PullRequest) -> Version | None:
        return self.versions[pull][-1] if self.versions[pull] else None

    def changes(self, pull: PullRequest) -> list[tuple[str | None, str | None]]:
        version = self.latest(pull)
        return pull.repo.git.changes(version.base, version.head) if version else []


@dataclass
class Instance:
    url: str
    world: World
    ci: Ci
    diffs: Diffs
    signs_hooks: bool
    """GitLab 19.0 and later."""
    tokens: dict[str, str] = field(default_factory=dict)
    """Logins by token."""
    quick_actions: list[str] = field(default_factory=list)
    """Each line sent to the API that GitLab might have run."""
    rebase_errors: dict[PullRequest, str] = field(default_factory=dict)
    system_notes: dict[PullRequest, list[Comment]] = field(default_factory=lambda: defaultdict(list))
    hooks: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))
    """As added through the API, by the project's or group's path. `Webhooks` decides where deliveries go."""

    def follow(self, change: Change) -> None:
        if change.status:
            self.ci.adopt(change.repo, change.status)
        if change.pull and change.kind in ("opened", "reopened", "synchronized", "retargeted"):
            self.diffs.add(change.pull, change.at)
        words = {
            "synchronized": "added 1 commit",
            "retargeted": f"changed target branch from `{change.before}` to `{change.after}`",
        }
        if change.pull and change.kind in words:
            note = Comment(self.world.next_id(), change.actor, words[change.kind], change.at)
            self.system_notes[change.pull].append(note)

    def can_read(self, login: str, repo: Repository) -> bool:
        return bool(repo.permission(login)) or self.ci.settings[repo].public

    def saved(self, text: str) -> str:
        """Text as it is stored. Stricter than any one version: no fence hides a command, and no command is unknown."""
        lines = text.replace("\r", "").split("\n")
        self.quick_actions += [line for line in lines if line.startswith("/")]
        return "\n".join(line for line in lines if not line.startswith("/")).rstrip()
