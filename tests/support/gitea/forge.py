"""Gitea behind the `Forge` and `Repository` Protocols, but for `catch_up`, which only a campaign needs.

Its account must be an admin of a repository, to read roles.
"""

import json
from contextlib import suppress
from datetime import datetime
from urllib.parse import quote, urlsplit

from bot.basics.errors import UnavailableError
from bot.basics.refs import Account, PullRef, Repo, RepoRef
from bot.forges.cache import Cache
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.forges.model import Branch, Comment, Diagnosis, Diff, Permission, Pull, Status
from bot.forges.remote import Remote
from bot.records.evidence import Push
from bot.records.pull import CHECK_NAME
from bot.terraform.tree import changed_paths
from tests.support.gitea.api import Api
from tests.support.gitea.files import Files

_ROLES = {"read": Permission.READ, "write": Permission.WRITE, "admin": Permission.ADMIN, "owner": Permission.ADMIN}
_STATES = {"pending": "pending", "success": "success"}


def repo_of(fields, host):
    ref = RepoRef("gitea", host, fields["id"])
    return Repo(ref, fields["full_name"], fields["default_branch"], fields["html_url"])


def _time(text):
    return datetime.fromisoformat(text) if text else None


def _account(fields):
    return Account(fields["id"], fields["login"])


class GiteaForge:
    name = "gitea"

    def __init__(self, url, token, on_call=None):
        self.host = urlsplit(url).netloc
        self._api = Api(url, token, on_call)
        self._cache = Cache()

    def open(self, repo):
        return GiteaRepository(self._api, self._cache, repo)

    def find(self, path):
        return repo_of(self._api.get(f"/repos/{path}"), self.host)

    def repos(self, organisation=None):
        listed = self._api.list(f"/users/{organisation}/repos" if organisation else "/user/repos")
        return (repo_of(fields, self.host) for fields in listed if not fields["archived"])

    def quota_left(self):
        return None

    def diagnose(self):
        return [Diagnosis("Gitea token", True, f"signed in as {self._api.get('/user')['login']}")]


class GiteaRepository:
    def __init__(self, api, cache, repo):
        self.repo = repo
        self._api = api
        self._path = f"/repos/{repo.path}"
        self._files = Files(api, self._path)
        self._remote = Remote(cache, repo.ref, self._files)

    def pull(self, number):
        return self._pull(self._api.get(f"{self._path}/pulls/{number}"))

    def current(self):
        fields = self._api.get(f"/repositories/{self.repo.ref.id}")
        return repo_of(fields, self.repo.ref.host), fields["archived"]

    def open_pulls(self):
        return self._pulls("open")

    def merged_pulls(self, since):
        return [pull for pull in self._pulls("closed") if pull.merged_at and pull.merged_at >= since]

    def pulls_from(self, branch):
        return [pull for pull in self._pulls("all") if pull.head_branch == branch and not pull.from_fork]

    def pull_of_pipeline(self, pipeline):
        """This Gitea runs no CI."""

    def diff(self, pull):
        base_tip = self._before_merge(pull) if pull.merge_commit else pull.base
        own = self._compare(base_tip, pull.head)
        if own is None:
            raise UnavailableError("Gitea has not yet fetched the head", retry_after=1)
        edge = {parent["sha"] for commit in own for parent in commit["parents"]} - {commit["sha"] for commit in own}
        merge_base = next((one for one in edge if all(self.contains(one, other) for other in edge)), pull.head)
        return Diff(base_tip, merge_base, changed_paths(self.tree(merge_base), self.tree(pull.head)))

    def pushes(self, pull):
        events = list(self._api.list(f"{self._path}/issues/{pull.ref.number}/timeline"))
        retargets = [event for event in events if event["type"] == "change_target_branch"]
        head, base, pushes = None, retargets[0]["old_ref"] if retargets else pull.base_branch, []
        for event in events:
            if event["type"] == "pull_push":
                head = (json.loads(event["body"])["commit_ids"] or [head])[-1]
            elif event in retargets:
                base = event["new_ref"]
            if head and (not pushes or (pushes[-1].commit, pushes[-1].base_branch) != (head, base)):
                pushes.append(Push(head, base, _time(event["created_at"])))
        return pushes

    def comments(self, number):
        return [self._comment(fields) for fields in self._api.get(f"{self._path}/issues/{number}/comments")]

    def editors(self, number, comments):
        """Gitea's API does not say."""
        return {}

    def statuses(self, commit):
        listed = sorted(self._api.list(f"{self._path}/statuses/{commit}"), key=lambda fields: fields["id"])
        return [
            Status(
                fields["context"],
                _STATES.get(fields["status"], "failure"),
                fields["description"],
                _account(fields["creator"]),
                _time(fields["created_at"]),
            )
            for fields in listed
        ]

    def permission(self, account):
        found = self._api.find(f"{self._path}/collaborators/{account.login}/permission")
        known = found and found["user"]["id"] == account.id
        return _ROLES.get(found["permission"], Permission.NONE) if known else Permission.NONE

    def team_members(self, team):
        organisation, _, name = team.partition("/")
        for found in self._api.list(f"/orgs/{quote(organisation)}/teams"):
            if found["name"].lower() == name.lower():
                return frozenset(user["id"] for user in self._api.list(f"/teams/{found['id']}/members"))
        raise NotFoundError(f"Gitea has no team {team}")

    def tree(self, commit):
        return self._remote.tree(commit)

    def file(self, commit, path):
        return self._remote.file(commit, path)

    def tip(self, branch):
        found = self._api.find(f"{self._path}/branches/{quote(branch)}")
        return found["commit"]["id"] if found else None

    def tagged(self, tag):
        found = self._api.find(f"{self._path}/tags/{quote(tag)}")
        return found["commit"]["sha"] if found else None

    def branches(self):
        listed = self._api.list(f"{self._path}/branches")
        return [Branch(fields["name"], fields["commit"]["id"], fields["protected"]) for fields in listed]

    def parents(self, commit):
        return self._remote.parents(commit, lambda: tuple(each["sha"] for each in self._commit(commit)["parents"]))

    def contains(self, commit, ancestor):
        def ask():
            missing = self._compare(commit, ancestor)
            return None if missing is None else not missing

        return self._remote.contains(commit, ancestor, ask)

    def write_check(self, pull, check, *, via):
        self.write_queue_check(pull.head, check)

    def queue_commits(self, number, base_branch):
        return []

    def write_queue_check(self, commit, check):
        body = {"context": CHECK_NAME, "state": check.state, "description": check.title[:255], "target_url": check.url}
        self._api.call("POST", f"{self._path}/statuses/{commit}", body)

    def post_comment(self, number, body):
        return self._comment(self._api.call("POST", f"{self._path}/issues/{number}/comments", {"body": body}).json())

    def edit_comment(self, number, comment_id, body):
        self._api.call("PATCH", f"{self._path}/issues/comments/{comment_id}", {"body": body})

    def commit(self, branch, expected_head, edits, message):
        present = self.tree(expected_head).files
        if self.tip(branch) != expected_head:
            raise ConflictError(f"{branch} has moved")
        made = self._files.commit(branch, present, edits, message)
        if made["parents"][0]["sha"] != expected_head:
            raise ConflictError(f"{branch} moved while Stopbox committed")
        return made["sha"]

    def start_branch(self, branch, parent, edits, message):
        return self._files.start_branch(branch, parent, edits, message)

    def open_pull(self, branch, base_branch, title, body, *, draft=False, labels=()):
        fields = {"head": branch, "base": base_branch, "title": f"WIP: {title}" if draft else title, "body": body}
        fields["labels"] = [self._label(name) for name in labels]
        return self._pull(self._api.call("POST", f"{self._path}/pulls", fields).json())

    def request_review(self, number, reviewers):
        for login in reviewers:
            with suppress(ForgeError):
                self._api.call("POST", f"{self._path}/pulls/{number}/requested_reviewers", {"reviewers": [login]})

    def diagnose(self, via=None):
        branch = self._api.get(f"{self._path}/branches/{quote(self.repo.default_branch)}")
        required = branch["enable_status_check"] and CHECK_NAME in branch["status_check_contexts"]
        detail = f"{CHECK_NAME} is {'' if required else 'not '}required on {self.repo.default_branch}"
        return [Diagnosis("A stop blocks the merge", required, detail)]

    def _pulls(self, state):
        pulls = (self._pull(fields) for fields in self._api.list(f"{self._path}/pulls", state=state))
        return sorted(pulls, key=lambda pull: pull.ref.number, reverse=True)

    def _pull(self, fields):
        return Pull(
            ref=PullRef(self.repo.ref, fields["number"]),
            url=fields["html_url"],
            title=fields["title"],
            body=fields["body"],
            author=_account(fields["user"]),
            state="merged" if fields["merged"] else fields["state"],
            head=fields["head"]["sha"],
            head_branch=fields["head"]["label"],
            base_branch=fields["base"]["label"],
            base=fields["base"]["sha"],
            from_fork=fields["head"]["repo_id"] != fields["base"]["repo_id"],
            draft=fields["draft"],
            created_at=_time(fields["created_at"]),
            updated_at=_time(fields["updated_at"]),
            merged_at=_time(fields["merged_at"]),
            merge_commit=fields["merge_commit_sha"] if fields["merged"] else None,
        )

    def _comment(self, fields):
        return Comment(
            id=fields["id"],
            author=_account(fields["user"]),
            body=fields["body"],
            url=fields["html_url"],
            created_at=_time(fields["created_at"]),
            updated_at=_time(fields["updated_at"]),
            mine=fields["user"]["id"] == self._api.own_id(),
        )

    def _commit(self, commit):
        return self._api.get(f"{self._path}/git/commits/{commit}", stat="false", files="false", verification="false")

    def _compare(self, base, head):
        """The commits that `head` has and `base` lacks; None if either is unknown."""
        found = self._api.find(f"{self._path}/compare/{base}...{head}", files="false", verification="false")
        return found and found["commits"]

    def _before_merge(self, pull):
        landed = self._commit(pull.merge_commit)
        tip, head = landed["parents"][0]["sha"], self._commit(pull.head)
        if len(landed["parents"]) == 1 and landed["commit"]["message"] == head["commit"]["message"]:  # A rebase.
            for _ in self._compare(tip, pull.head)[1:]:
                tip = self.parents(tip)[0]
        return tip

    def _label(self, name):
        path = f"{self._path}/labels"
        found = next((label for label in self._api.list(path) if label["name"] == name), None)
        return (found or self._api.call("POST", path, {"name": name, "color": "#888888"}).json())["id"]
