"""A pull request in the sandbox, and what people do to it. `by` is always a login."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

from bot.forges.model import Permission
from bot.records.pull import CHECK_NAME
from bot.sandbox.errors import MergeRefusedError, RefusedError
from bot.sandbox.git import Edits
from bot.sandbox.records import Change, Comment, Edit, MergeMethod, State, Status, User

if TYPE_CHECKING:
    from bot.sandbox.repository import Repository


class PullRequest:
    def __init__(
        self,
        repo: Repository,
        source: Repository,
        head_branch: str,
        base_branch: str,
        author: User,
        title: str,
        body: str,
        draft: bool,
    ) -> None:
        self.world = repo.world
        self.repo = repo
        self.source = source
        self.id = self.world.next_id()
        self.number = len(repo.pulls) + 1
        self.author = author
        self.title = title
        self.body = body
        self.draft = draft
        self.state: Literal["open", "closed", "merged"] = "open"
        self.head_branch = head_branch
        self.head = source.branches[head_branch]
        self.base_branch = base_branch
        self.base = repo.branches[base_branch]
        """The base branch's tip at the last push, retarget or merge. It goes stale, as on a real forge."""
        self.created_at = self.updated_at = self.world.clock.stamp()
        self.closed_at: datetime | None = None
        self.merge_commit: str | None = None
        self.merge_method: MergeMethod | None = None
        self.queue_commit: str | None = None
        self.comments: list[Comment] = []
        self.labels: list[str] = []
        self.reviewers: list[str] = []

    @property
    def merged_at(self) -> datetime | None:
        return self.closed_at if self.state == "merged" else None

    @property
    def merge_base(self) -> str:
        tip = self.repo.branches[self.base_branch] if self.state == "open" else self.base
        return self.repo.git.merge_base(tip, self.head)

    @property
    def stopbox_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if comment.author.is_stopbox]

    def check(self, name: str = CHECK_NAME) -> Status | None:
        return self.world.rules.shown(self, name)

    def files(self) -> dict[str, bytes]:
        """Every file at the head."""
        return self.repo.git.contents(self.head)

    def changes(self) -> list[tuple[str | None, str | None]]:
        """Old and new paths."""
        return self.repo.git.changes(self.merge_base, self.head)

    def push(self, edits: Edits, *, by: str | None = None, message: str = "Change", onto: str | None = None) -> str:
        """With `onto`, it is a force-push."""
        return self.source.push(self.head_branch, edits, by=by or self.author.login, message=message, onto=onto)

    def rebase(self) -> str:
        with self.world.acting():
            head = self.repo.git.rebased(self.head, self.repo.branches[self.base_branch])
            self.source.set_branch(self.head_branch, head, by=self.author.login)
            return head

    def update_branch(self) -> str:
        """Merge the base branch into the head."""
        with self.world.acting():
            head = self._merge_commit(self.head, self.repo.branches[self.base_branch], self.author.login)
            self.source.set_branch(self.head_branch, head, by=self.author.login)
            return head

    def follow_branch(self, actor: User, at: datetime) -> None:
        """The head branch has moved, or is gone."""
        head = self.source.branches.get(self.head_branch)
        if head is None:
            self.close(by=actor.login)
            return
        before, self.head = self.head, head
        self.base, self.updated_at = self.repo.branches[self.base_branch], at
        self.dequeue()
        self.world.announce(Change("synchronized", self.repo, actor, at, self, before=before, after=head))

    def retarget(self, base: str, *, by: str = "author") -> None:
        with self.world.acting():
            before, self.base_branch, self.base = self.base_branch, base, self.repo.branches[base]
            self._announce("retargeted", by, before=before, after=base)

    def edit(self, body: str, *, by: str = "author") -> None:
        with self.world.acting():
            before, self.body = self.body, body
            self._announce("edited", by, before=before, after=body)

    def close(self, *, by: str = "author") -> None:
        with self.world.acting():
            self._expect("open")
            self.dequeue()
            self.state, self.closed_at = "closed", self.world.clock.stamp()
            self._announce("closed", by, self.closed_at)

    def reopen(self, *, by: str = "author") -> None:
        with self.world.acting():
            self._expect("closed")
            self.state, self.closed_at, self.head = "open", None, self.source.branches[self.head_branch]
            self._announce("reopened", by)

    def merge(self, method: MergeMethod = "merge", *, by: str = "maintainer", bypass: bool = False) -> str:
        """Returns the base branch's new tip. `bypass` merges past the required checks, as an admin can."""
        with self.world.acting():
            self._expect_mergeable(by, None if bypass else self.queue_commit or self.head)
            tip = self.repo.branches[self.base_branch]
            commit = self.queue_commit or self._merged_onto(tip, method, by)
            if tip not in self.repo.git.history(commit) or self in self.repo.queue[1:]:
                raise MergeRefusedError("it is not at the front of the merge queue")
            self.dequeue()
            self.base, self.merge_commit, self.merge_method = tip, commit, method
            self.state, self.closed_at = "merged", self.world.clock.stamp()
            self.repo.set_branch(self.base_branch, commit, by=by)
            self._announce("merged", by, self.closed_at)
            return commit

    def enqueue(self, *, by: str = "maintainer") -> str:
        """Join the merge queue, and return the commit that needs the checks. `merge` then lands that commit."""
        with self.world.acting():
            self._expect_mergeable(by, self.head)
            ahead = self.repo.queue[-1].queue_commit if self.repo.queue else None
            parent = ahead or self.repo.branches[self.base_branch]
            self.queue_commit = self._merge_commit(parent, self.head, by)
            self.repo.queue.append(self)
            self._announce("enqueued", by, before=parent, after=self.queue_commit)
            return self.queue_commit

    def dequeue(self) -> None:
        if self.queue_commit:
            self.repo.queue.remove(self)
            self.queue_commit = None

    def comment(self, body: str, *, by: str = "author") -> Comment:
        with self.world.acting():
            comment = Comment(self.world.next_id(), self.world.user(by), body, self.world.clock.stamp())
            self.comments.append(comment)
            self._announce("commented", by, comment.created_at, comment=comment)
            return comment

    def edit_comment(self, comment: Comment, body: str, *, by: str | None = None) -> None:
        with self.world.acting():
            edit = Edit(self.world.user(by) if by else comment.author, self.world.clock.stamp(), comment.body)
            comment.edits.append(edit)
            comment.body = body
            self._announce(
                "comment_edited", edit.editor.login, edit.at, comment=comment, before=edit.previous_body, after=body
            )

    def delete_comment(self, comment: Comment, *, by: str | None = None) -> None:
        with self.world.acting():
            self.comments.remove(comment)
            self._announce("comment_deleted", by or comment.author.login, comment=comment)

    def post_status(self, name: str, state: State, title: str = "", *, by: str = "atlantis") -> Status:
        return self.repo.post_status(self.head, name, state, title, by=by)

    def _announce(self, kind: Any, by: str, at: datetime | None = None, **details: Any) -> None:
        self.updated_at = at or self.world.clock.stamp()
        self.world.announce(Change(kind, self.repo, self.world.user(by), self.updated_at, self, **details))

    def _expect(self, state: str) -> None:
        if self.state != state:
            raise RefusedError(f"pull request {self.number} is {self.state}")

    def _expect_mergeable(self, by: str, checked_commit: str | None) -> None:
        if self.state != "open" or self.draft:
            raise MergeRefusedError(f"it is {'a draft' if self.state == 'open' else self.state}")
        if self.repo.permission(by) < Permission.WRITE:
            raise MergeRefusedError(f"{by} has no write access")
        if checked_commit and (obstacle := self.world.rules.obstacle(self, checked_commit)):
            raise MergeRefusedError(obstacle)

    def _merged_onto(self, tip: str, method: MergeMethod, by: str) -> str:
        git, now = self.repo.git, self.world.clock.now()
        if method == "rebase":
            return git.rebased(self.head, tip)
        if method == "squash":
            return git.write_commit([tip], git.merged(tip, self.head), self.title, by, now)
        return self._merge_commit(tip, self.head, by)

    def _merge_commit(self, ours: str, theirs: str, by: str) -> str:
        git = self.repo.git
        return git.write_commit([ours, theirs], git.merged(ours, theirs), "Merge", by, self.world.clock.now())
