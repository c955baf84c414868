"""What people do on Gitea, with the names and arguments of the sandbox's world. `by` is always a login."""

import time
from datetime import datetime
from types import SimpleNamespace
from urllib.parse import quote

from bot.forges.model import Permission
from bot.records.pull import CHECK_NAME
from bot.sandbox.errors import MergeRefusedError
from bot.sandbox.records import Comment, Status, User
from tests.support.servers import wait_until

# Gitea has no role between write and admin.
_ROLES = {Permission.READ: "read", Permission.WRITE: "write", Permission.MAINTAIN: "admin", Permission.ADMIN: "admin"}


def _user(fields):
    return User(fields["id"], fields["login"])


def _comment(fields):
    return Comment(fields["id"], _user(fields["user"]), fields["body"], datetime.fromisoformat(fields["created_at"]))


def _next_second():
    """Gitea tells time in whole seconds, which would hide the order of two actions."""
    time.sleep(1 - time.time() % 1)


class Repository:
    def __init__(self, world, fields):
        self.world = world
        self.id = fields["id"]
        self.path = fields["full_name"]
        self.default_branch = fields["default_branch"]

    def do(self, method, path, body=None, **options):
        return self.world.server.do(method, f"/repos/{self.path}{path}", body, **options)

    @property
    def pulls(self):
        listed = sorted(self.do("GET", "/pulls?state=all&limit=100"), key=lambda fields: fields["number"])
        return {fields["number"]: PullRequest(self, fields["number"], self) for fields in listed}

    def resolve(self, ref=None):
        path = f"/repos/{self.path}/git/commits/{quote(ref or self.default_branch, safe='')}?stat=false&files=false"
        reply = self.world.server.call("GET", path)
        return reply.json()["sha"] if reply.ok else None

    def files(self, ref=None):
        self.world.clone.fetch(self.path)
        return self.world.clone.files(self.resolve(ref))

    def check(self, commit, name=CHECK_NAME):
        listed = [each for each in self.do("GET", f"/statuses/{commit}?limit=100") if each["context"] == name]
        if not listed:
            return None
        last = max(listed, key=lambda each: each["id"])
        at, author = datetime.fromisoformat(last["created_at"]), _user(last["creator"])
        return Status(last["id"], commit, name, last["status"], last["description"], author, at, last["target_url"])

    def tag(self, name):
        self.do("POST", "/tags", {"tag_name": name, "target": self.default_branch, "message": name})

    def grant(self, login, permission=Permission.WRITE):
        self.do("PUT", f"/collaborators/{self.world.user(login).login}", {"permission": _ROLES[permission]})

    def protect(self, branch=None, required=(CHECK_NAME,)):
        rule = {"rule_name": branch or self.default_branch, "enable_push": True}
        self.do("POST", "/branch_protections", rule | {"enable_status_check": True, "status_check_contexts": required})

    def fork(self, by):
        self.grant(by, Permission.READ)
        return Repository(self.world, self.do("POST", "/forks", {}, by=by))

    def push(self, branch, edits, *, by="author", message="Change", onto=None):
        parent = onto or self.resolve(branch) or self.resolve()
        self.world.clone.fetch(self.path)
        commit = self.world.clone.commit(parent, edits, by, message)
        self.set_branch(branch, commit, by=by)
        return commit

    def set_branch(self, branch, commit, *, by="author"):
        self.world.clone.push(self.path, branch, commit, by)

    def open_pull(self, branch, edits=None, *, base=None, by="author", title="Change", body="", source=None):
        source, base = source or self, base or self.default_branch
        if edits is not None:
            source.push(branch, edits, by=by, message=title, onto=source.resolve(branch) or self.resolve(base))
        head = branch if source is self else f"{source.path.partition('/')[0]}:{branch}"
        fields = self.do("POST", "/pulls", {"head": head, "base": base, "title": title, "body": body}, by=by)
        return PullRequest(self, fields["number"], source)

    def post_status(self, commit, name, state, title="", *, by="atlantis"):
        _next_second()
        self.do("POST", f"/statuses/{commit}", {"context": name, "state": state, "description": title}, by=by)
        return self.check(commit, name)


class PullRequest:
    """Any attribute in `_now` is read from Gitea each time."""

    def __init__(self, repo, number, source):
        self.repo = repo
        self.number = number
        self.source = source

    def __getattr__(self, name):
        return getattr(self._now(), name)

    def _now(self):
        fields = self.repo.do("GET", f"/pulls/{self.number}")
        times = ("created_at", "updated_at", "merged_at")
        return SimpleNamespace(
            **{name: fields[name] for name in ("title", "body", "draft")},
            **{name: fields[name] and datetime.fromisoformat(fields[name]) for name in times},
            author=_user(fields["user"]),
            state="merged" if fields["merged"] else fields["state"],
            head=fields["head"]["sha"],
            head_branch=fields["head"]["label"],
            base_branch=fields["base"]["label"],
            merge_commit=fields["merge_commit_sha"],
            labels=[label["name"] for label in fields["labels"]],
            reviewers=[user["login"] for user in fields["requested_reviewers"] or []],
        )

    @property
    def comments(self):
        return [_comment(fields) for fields in self.repo.do("GET", f"/issues/{self.number}/comments")]

    @property
    def stopbox_comments(self):
        return [comment for comment in self.comments if comment.author.is_stopbox]

    def check(self, name=CHECK_NAME):
        return self.repo.check(self.head, name)

    def files(self):
        return self.source.files(self.head)

    def changes(self):
        self.repo.world.clone.fetch(self.repo.path)
        return self.repo.world.clone.changes(self.repo.resolve(self.base_branch), self.head)

    def push(self, edits, *, by=None, message="Change", onto=None):
        commit = self.source.push(self.head_branch, edits, by=by or self.author.login, message=message, onto=onto)
        wait_until(lambda: commit in str(self.repo.do("GET", f"/issues/{self.number}/timeline")))
        _next_second()
        return commit

    def close(self, *, by="author"):
        self.repo.do("PATCH", f"/pulls/{self.number}", {"state": "closed"}, by=by)

    def merge(self, method="merge", *, by="maintainer"):
        """Waits while Gitea is still checking for conflicts, so that a refusal is a real one."""

        def answer():
            path = f"/repos/{self.repo.path}/pulls/{self.number}/merge"
            reply = self.repo.world.server.call("POST", path, {"Do": method}, by=by)
            return None if "try again later" in reply.text else [reply]

        [reply] = wait_until(answer)
        if reply.status_code == 405:
            raise MergeRefusedError(reply.json()["message"])
        assert reply.ok, reply.text
        return self.merge_commit

    def comment(self, body, *, by="author"):
        return _comment(self.repo.do("POST", f"/issues/{self.number}/comments", {"body": body}, by=by))

    def edit_comment(self, comment, body, *, by=None):
        _next_second()
        self.repo.do("PATCH", f"/issues/comments/{comment.id}", {"body": body}, by=by or comment.author.login)

    def delete_comment(self, comment, *, by=None):
        self.repo.do("DELETE", f"/issues/comments/{comment.id}", by=by or comment.author.login)

    def post_status(self, name, state, title="", *, by="atlantis"):
        return self.repo.post_status(self.head, name, state, title, by=by)
