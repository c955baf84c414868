"""Frozen values that a forge adapter returns. No payload or library object travels past the adapter."""

from datetime import datetime
from enum import IntEnum
from typing import Literal

from msgspec import Struct

from bot.basics.refs import Account, Job, PullRef, Repo
from bot.records.evidence import Push


class Permission(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2
    MAINTAIN = 3
    ADMIN = 4


class Pull(Struct, frozen=True, kw_only=True):
    ref: PullRef
    url: str
    title: str
    body: str
    author: Account
    state: Literal["open", "closed", "merged"]
    head: str
    head_branch: str
    base_branch: str
    base: str
    """The base branch's tip as the forge last noted it. It may be stale, and is not the merge base."""
    from_fork: bool
    draft: bool = False
    created_at: datetime
    updated_at: datetime
    merged_at: datetime | None = None
    merge_commit: str | None = None
    """Set only once merged: the commit on the base branch that holds the change."""
    check_place: str = ""
    """Where a check goes, beyond the head. When it changes the check must be written again (GitLab's pipeline)."""
    train_commit: str | None = None
    """What GitLab would merge, while the pipeline that the merge request shows is a merge train's."""


class Diff(Struct, frozen=True):
    base_tip: str
    """The base branch's tip: now for an open pull request, and from before the merge for a merged one."""
    merge_base: str
    paths: frozenset[str] | None
    """What the pull request changes, old and new names alike; None when the forge cut the list short."""


class Comment(Struct, frozen=True, kw_only=True):
    id: int
    author: Account
    body: str
    url: str
    created_at: datetime
    updated_at: datetime
    mine: bool = False
    """Written by Stopbox's own account."""


class Status(Struct, frozen=True):
    """A commit status. A name has one for each time that it was set, as far as the forge keeps them."""

    name: str
    state: Literal["pending", "success", "failure"]
    description: str
    author: Account | None
    at: datetime


class Branch(Struct, frozen=True):
    name: str
    commit: str
    protected: bool


class Event(Struct, frozen=True):
    """What one webhook means for one repository."""

    repo: Repo
    jobs: tuple[Job, ...] = ()
    pushed: tuple[int, Push] | None = None
    """A pull request's number, and its new head or base branch."""
    uninstalled: bool = False


class Diagnosis(Struct, frozen=True):
    """One line of `stopbox doctor`. `ok` is None when it cannot be told."""

    subject: str
    ok: bool | None
    detail: str
    mend: str = ""
