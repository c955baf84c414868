"""One GitHub repository, behind `bot.forges.protocol.Repository`."""

import logging
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from urllib.parse import quote

from bot.basics.errors import UnavailableError
from bot.basics.refs import Account, Repo
from bot.forges.cache import Cache
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.forges.github import commits, comparing, diagnosis, history, payloads
from bot.forges.github.api import GitHubApi, GitHubRefusedError, Host, Ignored, MissingError
from bot.forges.github.checks import update_run, write_run, write_status
from bot.forges.github.credentials import AppAuth, Auth, Installed, TokenAuth
from bot.forges.github.files import GitHubFiles
from bot.forges.model import Branch, Comment, Diagnosis, Diff, Permission, Pull, Status
from bot.forges.protocol import Edits
from bot.forges.remote import Remote
from bot.policy.model import BlockWith
from bot.records.evidence import Push
from bot.records.pull import Check
from bot.terraform.tree import Tree

_log = logging.getLogger(__name__)
_PERMISSIONS = {"admin": Permission.ADMIN, "write": Permission.WRITE, "read": Permission.READ}


class GitHubRepository:
    def __init__(self, host: Host, auth: Auth, cache: Cache, repo: Repo) -> None:
        self.repo = repo
        self._host = host
        self._auth = auth
        bearer = Installed(auth, host, repo.installation, repo.path) if isinstance(auth, AppAuth) else auth
        self._api = GitHubApi(host, bearer, f"/repos/{repo.path}")
        self._remote = Remote(cache, repo.ref, GitHubFiles(self._api, repo.path))

    def pull(self, number: int) -> Pull:
        return self._pull(self._api.get(f"/pulls/{number}", payloads.Pull))

    def current(self) -> tuple[Repo, bool]:
        found, ref = self._api.get("", payloads.Repo), self.repo.ref
        if found.id != ref.id:
            raise NotFoundError(f"{self.repo.path} is now the name of another repository")
        return found.repo(ref.host, self.repo.installation), found.archived

    def open_pulls(self) -> list[Pull]:
        return [self._pull(found) for found in self._api.each("/pulls", list[payloads.Pull], state="open")]

    def merged_pulls(self, since: datetime) -> list[Pull]:
        closed = self._api.each("/pulls", list[payloads.Pull], state="closed", sort="updated", direction="desc")
        recent = takewhile(lambda found: found.updated_at >= since, closed)
        return [self._pull(found) for found in recent if found.merged_at and found.merged_at >= since]

    def pulls_from(self, branch: str) -> list[Pull]:
        head = f"{self.repo.path.partition('/')[0]}:{branch}"
        pulls = map(self._pull, self._api.each("/pulls", list[payloads.Pull], state="all", head=head))
        return [pull for pull in pulls if pull.head_branch == branch and not pull.from_fork]

    def pull_of_pipeline(self, pipeline: int) -> int | None:
        """An Actions identity token names its pull request itself, so the App is given no right to read runs."""
        return None

    def diff(self, pull: Pull) -> Diff:
        return comparing.diff(self._api, pull)

    def pushes(self, pull: Pull) -> list[Push]:
        return history.pushes(self._api, self.repo.path, pull)

    def comments(self, number: int) -> list[Comment]:
        found = list(self._api.each(f"/issues/{number}/comments", list[payloads.Comment]))
        if isinstance(self._auth, AppAuth):
            return [item.comment(mine=item.is_by_app(self._auth.app_id)) for item in found]
        own_id = None
        if found:
            with suppress(ForgeError):
                own_id = self._auth.owner(self._host).id
        return [item.comment(mine=item.user is not None and item.user.id == own_id) for item in found]

    def editors(self, number: int, comments: Sequence[Comment]) -> Mapping[int, tuple[Account, ...]]:
        return history.editors(self._api, self.repo.path, number, comments)

    def statuses(self, commit: str) -> list[Status]:
        newest_first = list(self._api.each(f"/commits/{quote(commit)}/statuses", list[payloads.Status]))
        return [found.status() for found in reversed(newest_first)]

    def permission(self, account: Account) -> Permission:
        try:
            found = self._api.get(f"/collaborators/{quote(account.login, safe='')}/permission", payloads.Collaborator)
        except MissingError as error:
            # A stranger has the permission `none`, so any other 404 is a fault and no answer.
            if error.says("is not a user") or account.login == payloads.GHOST.login:
                return Permission.NONE
            raise UnavailableError(str(error)) from None
        # A login that was given up can be taken by someone else.
        if account.login == payloads.GHOST.login or (found.user and found.user.id != account.id):
            return Permission.NONE
        if (found.permission, found.role_name) == ("write", "maintain"):
            return Permission.MAINTAIN
        return _PERMISSIONS.get(found.permission, Permission.NONE)

    def team_members(self, team: str) -> frozenset[int]:
        if not (named := re.fullmatch(r"(\w[\w-]*)/(\w[\w.-]*)", team)):
            raise NotFoundError(f"{team!r} is not a GitHub team's name, which is like ORGANISATION/TEAM")
        api = self._api.under(f"/orgs/{quote(named[1])}/teams/{quote(named[2])}")
        return frozenset(user.id for user in api.each("/members", list[payloads.User]))

    def tree(self, commit: str) -> Tree:
        return self._remote.tree(commit)

    def file(self, commit: str, path: str) -> bytes | None:
        return self._remote.file(commit, path)

    def tip(self, branch: str) -> str | None:
        return commits.tip(self._api, branch)

    def tagged(self, tag: str) -> str | None:
        return commits.tagged(self._api, tag)

    def branches(self) -> list[Branch]:
        found = self._api.each("/branches", list[payloads.Branch])
        return [Branch(branch.name, branch.commit.sha, branch.protected) for branch in found]

    def parents(self, commit: str) -> tuple[str, ...]:
        def ask() -> tuple[str, ...]:
            found = self._api.get(f"/git/commits/{quote(commit, safe='')}", payloads.GitCommit)
            return tuple(parent.sha for parent in found.parents)

        return self._remote.parents(commit, ask)

    def contains(self, commit: str, ancestor: str) -> bool:
        return self._remote.contains(commit, ancestor, lambda: comparing.contains(self._api, commit, ancestor))

    def write_check(self, pull: Pull, check: Check, *, via: BlockWith) -> int | None:
        # A re-run's webhook names no pull request when that comes from a fork, so the run carries the number.
        run = self._write_check(pull.head, check, str(pull.ref.number))
        return run if check.state == "pending" else None

    def update_check(self, check_id: int, check: Check) -> None:
        update_run(self._api, check_id, check)

    def queue_commits(self, number: int, base_branch: str) -> list[str]:
        return list(commits.branches_starting(self._api, f"gh-readonly-queue/{base_branch}/pr-{number}-").values())

    def write_queue_check(self, commit: str, check: Check) -> None:
        self._write_check(commit, check, "queue")

    def post_comment(self, number: int, body: str) -> Comment:
        made = self._api.write("POST", f"/issues/{number}/comments", {"body": body}, payloads.Comment)
        if isinstance(self._auth, TokenAuth):
            self._auth.learn_owner(made.user)
        return made.comment(mine=True)

    def edit_comment(self, number: int, comment_id: int, body: str) -> None:
        self._api.write("PATCH", f"/issues/comments/{comment_id}", {"body": body}, Ignored)

    def commit(self, branch: str, expected_head: str, edits: Edits, message: str) -> str:
        return commits.commit(self._api, self.repo.path, branch, expected_head, edits, message)

    def start_branch(self, branch: str, parent: str, edits: Edits, message: str) -> str:
        return commits.start_branch(self._api, branch, parent, edits, message)

    def catch_up(self, pull: Pull, base_tip: str, edits: Edits, message: str) -> str:
        return commits.fast_forward(self._api, pull.head_branch, pull.head, edits, message, merging=base_tip)

    def open_pull(
        self, branch: str, base_branch: str, title: str, body: str, *, draft: bool = False, labels: Sequence[str] = ()
    ) -> Pull:
        request = {"head": branch, "base": base_branch, "title": title, "body": body, "draft": draft}
        try:
            made = self._api.write("POST", "/pulls", request, payloads.Pull)
        except GitHubRefusedError as error:
            if error.says("already exists"):
                raise ConflictError(f"a pull request from {branch} is open already") from None
            raise
        if labels:
            with suppress(GitHubRefusedError):
                self._api.write("POST", f"/issues/{made.number}/labels", {"labels": list(labels)}, list[Ignored])
        return self._pull(made)

    def request_review(self, number: int, reviewers: Sequence[str]) -> None:
        """One call for each, because GitHub refuses a whole list for one name in it."""
        for reviewer in dict.fromkeys(reviewers):
            _, is_team, name = reviewer.removeprefix("@").rpartition("/")
            request = {"team_reviewers" if is_team else "reviewers": [name]}
            try:
                self._api.write("POST", f"/pulls/{number}/requested_reviewers", request, Ignored)
            except GitHubRefusedError as error:
                advice = "; asking a team takes the permission `members: read`" if is_team else ""
                _log.warning("review not requested", extra={"reviewer": reviewer, "reason": f"{error}{advice}"})

    def diagnose(self, via: BlockWith | None = None) -> list[Diagnosis]:
        return diagnosis.of_repository(self._host, self._auth, self._api, self.repo.path)

    def _pull(self, found: payloads.Pull) -> Pull:
        if found.base.repo and found.base.repo.id != self.repo.ref.id:
            raise NotFoundError(f"{self.repo.path} is now the name of another repository")
        return found.pull(self.repo.ref)

    def _write_check(self, commit: str, check: Check, external_id: str) -> int | None:
        if isinstance(self._auth, AppAuth):
            return write_run(self._api, commit, check, external_id)
        self._auth.learn_owner(write_status(self._api, commit, check))
        return None
