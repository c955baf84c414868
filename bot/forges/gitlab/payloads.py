"""The few fields that Stopbox reads from GitLab's REST replies."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from bot.basics.refs import Account, PullRef, Repo, RepoRef
from bot.forges.model import Comment, Permission, Pull, Status

FORGE = "gitlab"
GHOST = Account(0, "ghost")
"""Stands in for an author whom GitLab will not name."""

_PULL_STATES: dict[str, Literal["open", "closed", "merged"]] = {
    "opened": "open",
    "locked": "open",  # For the moment that a merge takes.
    "closed": "closed",
    "merged": "merged",
}
_STATUS_STATES: dict[str, Literal["pending", "success", "failure"]] = {
    "success": "success",
    "failed": "failure",
    "canceled": "failure",
}
_ROLES = ((50, Permission.ADMIN), (40, Permission.MAINTAIN), (30, Permission.WRITE), (10, Permission.READ))


def pull_state(state: str) -> Literal["open", "closed", "merged"]:
    """A state that is new to Stopbox counts as open, so that the merge request keeps its check."""
    return _PULL_STATES.get(state, "open")


class Ignored(Struct):
    """A reply that tells nothing beyond its status."""


class User(Struct):
    id: int = GHOST.id
    username: str = GHOST.login

    def account(self) -> Account:
        return Account(self.id, self.username)


class Member(Struct):
    access_level: int
    state: str = "active"
    membership_state: str = "active"
    id: int = 0

    @property
    def is_active(self) -> bool:
        return (self.state, self.membership_state) == ("active", "active")

    def permission(self) -> Permission:
        if not self.is_active:
            return Permission.NONE
        return next((permission for level, permission in _ROLES if self.access_level >= level), Permission.NONE)


class Project(Struct):
    id: int
    path_with_namespace: str
    web_url: str = ""
    default_branch: str | None = None
    archived: bool = False

    def repo(self, host: str) -> Repo:
        return Repo(RepoRef(FORGE, host, self.id), self.path_with_namespace, self.default_branch or "", self.web_url)


class Settings(Struct):
    default_branch: str | None = None
    ci_config_path: str | None = None
    builds_access_level: str = "enabled"
    only_allow_merge_if_pipeline_succeeds: bool = False
    allow_merge_on_skipped_pipeline: bool = False
    only_allow_merge_if_all_status_checks_passed: bool = False

    @property
    def skipped_pipeline_blocks(self) -> bool:
        return self.only_allow_merge_if_pipeline_succeeds and not self.allow_merge_on_skipped_pipeline


class Commit(Struct):
    id: str
    parent_ids: tuple[str, ...] = ()


class Branch(Struct):
    name: str
    commit: Commit
    protected: bool = False
    developers_can_merge: bool = False
    can_push: bool = False


class Pipeline(Struct):
    id: int
    sha: str
    ref: str = ""
    project_id: int | None = None
    status: str = ""
    source: str = ""
    user: User | None = None

    @property
    def is_external(self) -> bool:
        """Whether a commit status made the pipeline, and not GitLab CI."""
        return self.source == "external"


class DiffRefs(Struct):
    base_sha: str | None = None
    head_sha: str | None = None
    start_sha: str | None = None


class Rebase(Struct):
    rebase_in_progress: bool = False
    merge_error: str | None = None


class MergeRequest(Struct, kw_only=True):
    iid: int
    web_url: str = ""
    title: str = ""
    description: str | None = None
    author: User | None = None
    state: str
    sha: str | None = None
    source_branch: str
    target_branch: str
    source_project_id: int | None = None
    target_project_id: int
    draft: bool = False
    created_at: datetime
    updated_at: datetime
    merged_at: datetime | None = None
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None
    diff_refs: DiffRefs | None = None
    reviewers: list[User] = []
    prepared_at: str | None = None
    detailed_merge_status: str = ""
    changes_count: str = ""
    head_pipeline: Pipeline | None = None

    def pull(self, repo: RepoRef) -> Pull:
        merged = self.state == "merged"
        return Pull(
            ref=PullRef(repo, self.iid),
            url=self.web_url,
            title=self.title,
            body=self.description or "",
            author=self.author.account() if self.author else GHOST,
            state=pull_state(self.state),
            head=self.sha or "",
            head_branch=self.source_branch,
            base_branch=self.target_branch,
            base=(self.diff_refs.start_sha if self.diff_refs else None) or "",
            from_fork=self.source_project_id != self.target_project_id,
            draft=self.draft,
            created_at=self.created_at,
            updated_at=self.updated_at,
            merged_at=(self.merged_at or self.updated_at) if merged else None,
            merge_commit=(self.merge_commit_sha or self.squash_commit_sha) if merged else None,
        )


class ChangedFile(Struct):
    old_path: str
    new_path: str


class Version(Struct):
    """GitLab makes one on each push, and whenever the target branch is changed."""

    id: int
    created_at: datetime
    head_commit_sha: str | None = None


class Note(Struct):
    id: int
    created_at: datetime
    updated_at: datetime
    body: str = ""
    author: User | None = None
    system: bool = False

    def comment(self, pull_url: str, own_id: int | None) -> Comment:
        author = self.author.account() if self.author else GHOST
        return Comment(
            id=self.id,
            author=author,
            body=self.body,
            url=f"{pull_url}#note_{self.id}",
            created_at=self.created_at,
            updated_at=self.updated_at,
            mine=author.id == own_id,
        )


class CommitStatus(Struct):
    id: int
    created_at: datetime
    name: str = ""
    status: str = ""
    finished_at: datetime | None = None
    description: str | None = None
    author: User | None = None

    def as_status(self) -> Status:
        state = _STATUS_STATES.get(self.status, "pending")
        # Every deleted account is the same ghost, so its status vouches for nobody.
        author = self.author.account() if self.author and self.author.username != GHOST.login else None
        return Status(self.name, state, self.description or "", author, self.finished_at or self.created_at)


class ExternalCheck(Struct):
    id: int
    name: str = ""
    status: str = ""
