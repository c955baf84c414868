"""All that the workflows ask of a forge. A method is one call, paging aside, unless it says otherwise."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from bot.basics.refs import Account, Repo
from bot.forges.model import Branch, Comment, Diagnosis, Diff, Permission, Pull, Status
from bot.policy.model import BlockWith
from bot.records.evidence import Push
from bot.records.pull import Check
from bot.terraform.tree import Tree

Edits = Mapping[str, bytes | None]
"""New contents by path. None deletes the file."""


class Repository(Protocol):
    """One repository, for one job in one thread. No write is ever retried here."""

    @property
    def repo(self) -> Repo: ...

    def pull(self, number: int) -> Pull: ...

    def current(self) -> tuple[Repo, bool]:
        """The repository as the forge has it now, and whether it is archived."""

    def open_pulls(self) -> list[Pull]: ...

    def merged_pulls(self, since: datetime) -> list[Pull]:
        """A refusal is raised, since an empty list would hide a rollout."""

    def pulls_from(self, branch: str) -> list[Pull]:
        """Pull requests in any state whose head is this repository's `branch`, newest first."""

    def pull_of_pipeline(self, pipeline: int) -> int | None:
        """The number of the pull request that a CI pipeline ran for. A branch's pipeline ran for none."""

    def diff(self, pull: Pull) -> Diff:
        """Raises `UnavailableError` while the forge has not yet worked it out for `pull.head`."""

    def pushes(self, pull: Pull) -> list[Push]:
        """When the head and the base branch changed, oldest first, as far as the forge can tell. Up to three calls."""

    def comments(self, number: int) -> list[Comment]:
        """Oldest first, without the forge's own system notes."""

    def editors(self, number: int, comments: Sequence[Comment]) -> Mapping[int, tuple[Account, ...]]:
        """Who has edited each comment, by its id. A comment is left out when the forge will not say."""

    def statuses(self, commit: str) -> list[Status]:
        """A refusal is raised, since an empty list would let a stale plan count."""

    def permission(self, account: Account) -> Permission: ...

    def team_members(self, team: str) -> frozenset[int]:
        """The account ids in a team or group, such as `acme/platform`. Raises `ForgeError` if it cannot be read."""

    def tree(self, commit: str) -> Tree:
        """Cached by commit, and its files by hash, across jobs. Its `prefetch` is one call."""

    def file(self, commit: str, path: str) -> bytes | None:
        """One file, without listing the tree. Cached by commit, as is its absence."""

    def tip(self, branch: str) -> str | None: ...

    def tagged(self, tag: str) -> str | None:
        """The commit that a tag names. On GitHub, an annotated tag takes a second call."""

    def branches(self) -> list[Branch]: ...

    def parents(self, commit: str) -> tuple[str, ...]: ...

    def contains(self, commit: str, ancestor: str) -> bool:
        """Whether `ancestor` is `commit` or in its history. Cached. False if either is unknown to the forge."""

    def write_check(self, pull: Pull, check: Check, *, via: BlockWith) -> int | None:
        """Set the check on `pull.head`. Gives its id if it would stay unfinished beside the next one."""

    def update_check(self, check_id: int, check: Check) -> None:
        """Change a check whose id `write_check` gave. Any that was set on the commit since then hides it."""

    def queue_commits(self, number: int, base_branch: str) -> list[str]:
        """The merge-queue commits that stand for this pull request now."""

    def write_queue_check(self, commit: str, check: Check) -> None: ...

    def post_comment(self, number: int, body: str) -> Comment: ...

    def edit_comment(self, number: int, comment_id: int, body: str) -> None: ...

    def commit(self, branch: str, expected_head: str, edits: Edits, message: str) -> str:
        """Add one commit. Raises `ConflictError`, and changes nothing, unless the branch is at `expected_head`."""

    def start_branch(self, branch: str, parent: str, edits: Edits, message: str) -> str:
        """Make `branch` one commit on top of `parent`, replacing it if it exists. Only for Stopbox's own branches."""

    def catch_up(self, pull: Pull, base_tip: str, edits: Edits, message: str) -> str:
        """Bring the base branch into a branch of Stopbox's own, losing no commit, and give the new head. Several calls.

        GitHub merges, and the result is `base_tip` with `edits`. GitLab rebases, and has no use for `edits`.
        Raises `ConflictError` if that cannot be done.
        """

    def open_pull(
        self, branch: str, base_branch: str, title: str, body: str, *, draft: bool = False, labels: Sequence[str] = ()
    ) -> Pull:
        """Raises `ConflictError` if one is open from that branch already."""

    def request_review(self, number: int, reviewers: Sequence[str]) -> None:
        """Reviewers are logins, or `org/team`. One that the forge refuses is passed over."""

    def diagnose(self, via: BlockWith | None = None) -> list[Diagnosis]:
        """Whether Stopbox has the rights that it needs, and whether a failed check really blocks a merge.

        Without `via`, it judges the way of blocking that the repository seems to be set up for.
        """


class Forge(Protocol):
    """One GitHub or GitLab host. Safe to share between threads; making one makes no call."""

    @property
    def name(self) -> str: ...

    @property
    def host(self) -> str: ...

    def open(self, repo: Repo) -> Repository:
        """Makes no call."""

    def find(self, path: str) -> Repo: ...

    def repos(self, organisation: str | None = None) -> Iterator[Repo]:
        """The unarchived repositories of an organisation or group; with none, all that Stopbox is installed on."""

    def quota_left(self) -> float | None:
        """The share of the rate limit that was left at the last reply, from 0 to 1. Makes no call."""

    def diagnose(self) -> list[Diagnosis]:
        """Whether the credentials work."""
