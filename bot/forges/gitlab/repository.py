"""One GitLab project, as the workflows see it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import structs

from bot.basics.errors import UnavailableError
from bot.basics.refs import Account, Repo
from bot.forges.cache import Cache
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.gitlab import payloads
from bot.forges.gitlab.api import GitLabApi, GitLabRefusedError, segment
from bot.forges.gitlab.checks import Checks
from bot.forges.gitlab.diagnosis import diagnose_graphql, diagnose_project
from bot.forges.gitlab.files import GitLabFiles
from bot.forges.gitlab.merge_requests import MergeRequests
from bot.forges.gitlab.notes import Notes
from bot.forges.gitlab.quick_actions import defused, one_line
from bot.forges.gitlab.reading import MergeRequestReading, is_train
from bot.forges.gitlab.rest_reader import RestReader
from bot.forges.model import Branch, Comment, Diagnosis, Diff, Permission, Pull, Status
from bot.forges.protocol import Edits
from bot.forges.remote import Remote
from bot.policy.model import BlockWith
from bot.records.evidence import Push
from bot.records.pull import Check
from bot.terraform.tree import Tree


class GitLabRepository:
    def __init__(self, api: GitLabApi, cache: Cache, repo: Repo) -> None:
        self._api = api
        self._repo = repo
        self._path = f"/projects/{repo.ref.id}"
        self._checks = Checks(api, repo)
        self._files = GitLabFiles(api, cache, repo.ref)
        self._remote = Remote(cache, repo.ref, self._files)
        self._requests = MergeRequests(api, cache, repo, RestReader(api, repo, self._files, self._remote))

    @property
    def repo(self) -> Repo:
        return self._repo

    def pull(self, number: int) -> Pull:
        return self._pull(self._requests.read(number))

    def current(self) -> tuple[Repo, bool]:
        found = self._api.get(self._path, payloads.Project)
        return found.repo(self.repo.ref.host), found.archived

    def open_pulls(self) -> list[Pull]:
        return [self._pull(found) for found in self._requests.search(state="opened") if found.pull.head]

    def merged_pulls(self, since: datetime) -> list[Pull]:
        return self._requests.merged_since(since)

    def pulls_from(self, branch: str) -> list[Pull]:
        return [self._pull(found) for found in self._requests.search(source_branch=branch) if not found.pull.from_fork]

    def pull_of_pipeline(self, pipeline: int) -> int | None:
        return self._requests.of_pipeline(pipeline)

    def diff(self, pull: Pull) -> Diff:
        """The base branch's tip is as `pull()` saw it in this job."""
        reading = self._requests.reading_of(pull)
        try:
            merge_base, paths = self._requests.changes(pull, reading)
        except UnavailableError:
            self._requests.forget(pull.ref.number)
            raise
        base_tip = self._base_tip(pull, reading) or merge_base or pull.base
        return Diff(base_tip, merge_base or base_tip, paths)

    def pushes(self, pull: Pull) -> list[Push]:
        return self._requests.pushes(pull)

    def comments(self, number: int) -> list[Comment]:
        return self._notes(number).comments()

    def editors(self, number: int, comments: Sequence[Comment]) -> Mapping[int, tuple[Account, ...]]:
        wanted = {comment.id for comment in comments}
        try:
            return {note: who for note, who in self._notes(number).last_editors() if note in wanted} if wanted else {}
        except ForgeError:
            return {}  # REST shows no editor.

    def statuses(self, commit: str) -> list[Status]:
        path = f"{self._path}/repository/commits/{segment(commit)}/statuses"
        jobs = sorted(self._api.list(path, payloads.CommitStatus, all="true"), key=lambda job: job.id)
        return [job.as_status() for job in jobs]

    def permission(self, account: Account) -> Permission:
        try:
            return self._api.get(f"{self._path}/members/all/{account.id}", payloads.Member).permission()
        except NotFoundError:
            return self._listed_permission(account)

    def team_members(self, team: str) -> frozenset[int]:
        """Direct members only, or everyone in `acme` would be in `acme/platform`."""
        members = self._api.list(f"/groups/{segment(team)}/members", payloads.Member)
        return frozenset(member.id for member in members if member.is_active)

    def tree(self, commit: str) -> Tree:
        return self._remote.tree(commit)

    def file(self, commit: str, path: str) -> bytes | None:
        return self._remote.file(commit, path)

    def tip(self, branch: str) -> str | None:
        return self._files.tip(branch)

    def tagged(self, tag: str) -> str | None:
        return self._files.tagged(tag)

    def branches(self) -> list[Branch]:
        listed = self._api.list(f"{self._path}/repository/branches", payloads.Branch)
        return [Branch(branch.name, branch.commit.id, branch.protected) for branch in listed]

    def parents(self, commit: str) -> tuple[str, ...]:
        path = f"{self._path}/repository/commits/{segment(commit)}"
        return self._remote.parents(commit, lambda: self._api.get(path, payloads.Commit, stats="false").parent_ids)

    def contains(self, commit: str, ancestor: str) -> bool:
        return self._remote.contains(commit, ancestor, lambda: self._is_merge_base(commit, ancestor))

    def write_check(self, pull: Pull, check: Check, *, via: BlockWith) -> None:
        if via == "external-check":
            self._checks.answer(pull, check)
        elif via == "status":
            self._checks.write_status(pull, self._requests.reading_of(pull), check)

    def update_check(self, check_id: int, check: Check) -> None:
        raise NotFoundError("a status on GitLab takes the place of an unfinished one, and has no id")

    def queue_commits(self, number: int, base_branch: str) -> list[str]:
        """A merge train's pipeline is the merge request's own, so `write_check` reaches it."""
        return []

    def write_queue_check(self, commit: str, check: Check) -> None:
        self._checks.write_on_commit(commit, check)

    def post_comment(self, number: int, body: str) -> Comment:
        return self._notes(number).post(body)

    def edit_comment(self, number: int, comment_id: int, body: str) -> None:
        self._notes(number).edit(comment_id, body)

    def commit(self, branch: str, expected_head: str, edits: Edits, message: str) -> str:
        return self._files.commit(branch, expected_head, edits, message)

    def start_branch(self, branch: str, parent: str, edits: Edits, message: str) -> str:
        return self._files.start_branch(branch, parent, self.tree(parent).files, edits, message)

    def catch_up(self, pull: Pull, base_tip: str, edits: Edits, message: str) -> str:
        """The API makes no merge commit, and its `force` would overwrite a push that races with it."""
        self._requests.rebase(pull.ref.number)
        return self.tip(pull.head_branch) or pull.head

    def open_pull(
        self, branch: str, base_branch: str, title: str, body: str, *, draft: bool = False, labels: Sequence[str] = ()
    ) -> Pull:
        fields = {
            "source_branch": branch,
            "target_branch": base_branch,
            "title": one_line(f"Draft: {title}" if draft else title),
            "description": defused(body),
            "labels": ",".join(labels),
            "remove_source_branch": True,
        }
        return self._api.send("POST", f"{self._path}/merge_requests", fields, payloads.MergeRequest).pull(
            self._repo.ref
        )

    def request_review(self, number: int, reviewers: Sequence[str]) -> None:
        """A call for each login, and two more. GitLab cannot ask a group for a review."""
        logins = (reviewer.removeprefix("@") for reviewer in reviewers if "/" not in reviewer)
        with suppress(ForgeError):
            users = [user for login in logins if login for user in self._users_named(login)]
            if users:
                present = self._api.get(f"{self._path}/merge_requests/{number}", payloads.MergeRequest).reviewers
                self._update(number, {"reviewer_ids": list(dict.fromkeys(user.id for user in [*present, *users]))})

    def diagnose(self, via: BlockWith | None = None) -> list[Diagnosis]:
        own_id = self._api.own_id()
        own = None if own_id is None else self.permission(Account(own_id, ""))
        return [*diagnose_project(self._api, self._repo, own, via), *diagnose_graphql(self._api, self._repo)]

    def _listed_permission(self, account: Account) -> Permission:
        """GitLab answers 404 for a stranger, but so can a fault. Only a list that lacks the account is an answer."""
        try:
            members = self._api.get(f"{self._path}/members/all", list[payloads.Member], **{"user_ids[]": account.id})
        except NotFoundError as error:
            raise UnavailableError(str(error)) from None
        return next((member.permission() for member in members if member.id == account.id), Permission.NONE)

    def _users_named(self, login: str) -> list[payloads.User]:
        return self._api.get("/users", list[payloads.User], username=login)

    def _pull(self, reading: MergeRequestReading) -> Pull:
        pipeline = reading.pipeline
        train_commit = pipeline.commit if pipeline and is_train(pipeline.ref) else None
        place = self._checks.place(reading)
        return structs.replace(self._requests.pull(reading), check_place=place, train_commit=train_commit)

    def _base_tip(self, pull: Pull, reading: MergeRequestReading) -> str | None:
        if pull.merge_commit is None:
            return reading.target_tip or self.tip(pull.base_branch)
        if landing := self._requests.fast_forward(pull):
            return landing.onto
        return next(iter(self.parents(pull.merge_commit)), None)

    def _is_merge_base(self, commit: str, ancestor: str) -> bool | None:
        refs = {"refs[]": [commit, ancestor]}
        try:
            return self._api.get(f"{self._path}/repository/merge_base", payloads.Commit, **refs).id == ancestor
        except NotFoundError as error:
            if "Merge Base Not Found" not in str(error):
                raise UnavailableError(str(error)) from None
            return False
        except GitLabRefusedError as error:
            if "Could not find ref" not in error.reason:
                raise
            return None

    def _notes(self, number: int) -> Notes:
        return Notes(self._api, self._repo, number)

    def _update(self, number: int, fields: Mapping[str, object]) -> None:
        self._api.send("PUT", f"{self._path}/merge_requests/{number}", fields, payloads.Ignored)
