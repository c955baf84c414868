"""The world's changes as GitHub's signed webhooks."""

import hashlib
import hmac
import json
import uuid
from functools import partial

from bot.sandbox.github.payloads import Json, Payloads, queue_branch
from bot.sandbox.github.reading import NO_COMMIT, is_forced
from bot.sandbox.github.state import App
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import Change
from bot.sandbox.repository import Repository
from bot.sandbox.webhooks import Delivery, Webhooks

_COMMENT_ACTIONS = {"commented": "created", "comment_edited": "edited", "comment_deleted": "deleted"}
_PULL_ACTIONS = {"synchronized": "synchronize", "retargeted": "edited", "merged": "closed"}


class Hooks:
    """The App's hook, or with a token the hook of each repository that is not a fork."""

    def __init__(self, app: App, show: Payloads, webhooks: Webhooks, *, to_app: bool) -> None:
        self._app = app
        self._show = show
        self._webhooks = webhooks
        self._to_app = to_app

    def on_change(self, change: Change) -> None:
        if not self._webhooks.wanted or change.repo.parent:
            return
        if change.kind == "pushed":
            event, payload = "push", self._push(change)
        elif change.pull is None:
            return
        elif change.kind == "enqueued":
            event, payload = "merge_group", self._merge_group(change, change.pull)
        elif change.comment:
            event, payload = "issue_comment", self._comment(change, change.pull)
            payload["comment"] = self._show.comment(change.pull, change.comment)
        else:
            event, payload = "pull_request", self._pull(change, change.pull)
        if event in self._app.events if self._to_app else event != "merge_group":
            self._send(event, payload | {"repository": self._show.repo(change.repo)}, change.repo, change.actor.login)

    def re_run(self, pull: PullRequest, *, by: str = "author") -> None:
        """Press "Re-run" on Stopbox's check."""
        run = pull.check()
        if run and run.is_run:
            payload = {"check_run": self._show.run(pull.repo, run), "repository": self._show.repo(pull.repo)}
            self._send("check_run", {"action": "rerequested", **payload}, pull.repo, by)

    def install(self, repo: Repository) -> None:
        """Say that the App now covers this repository."""
        self._installation_changed(repo, "added")

    def uninstall(self, repo: Repository) -> None:
        self._installation_changed(repo, "removed")

    def _installation_changed(self, repo: Repository, action: str) -> None:
        shown = self._show.repo(repo)
        brief = {name: shown[name] for name in ("id", "node_id", "name", "full_name", "private")}
        payload = {
            "action": action,
            "installation": self._show.installation(repo.owner, self._app.installations()[repo.owner]),
            "repository_selection": "selected",
            "requester": None,
            "repositories_added": [brief] if action == "added" else [],
            "repositories_removed": [brief] if action == "removed" else [],
        }
        self._send("installation_repositories", payload, repo, "admin")

    def _push(self, change: Change) -> Json:
        repo = change.repo
        head = self._show.hook_commit(repo, repo.git.commits[change.after]) if change.after else None
        return {
            "ref": f"refs/heads/{change.branch}",
            "before": change.before or NO_COMMIT,
            "after": change.after or NO_COMMIT,
            "created": change.before is None,
            "deleted": change.after is None,
            "forced": is_forced(change),
            "base_ref": None,
            "compare": self._show.url(repo, "/compare"),
            "commits": [head] if head else [],
            "head_commit": head,
            "pusher": {"name": change.actor.login},
        }

    def _merge_group(self, change: Change, pull: PullRequest) -> Json:
        group = {
            "head_sha": change.after,
            "head_ref": f"refs/heads/{queue_branch(pull)}",
            "base_sha": change.before,
            "base_ref": f"refs/heads/{pull.base_branch}",
            "head_commit": self._show.hook_commit(pull.repo, pull.repo.git.commits[change.after or ""]),
        }
        return {"action": "checks_requested", "merge_group": group}

    def _comment(self, change: Change, pull: PullRequest) -> Json:
        changes = {"changes": {"body": {"from": change.before}}} if change.kind == "comment_edited" else {}
        return {"action": _COMMENT_ACTIONS[change.kind], "issue": self._show.issue(pull), **changes}

    def _pull(self, change: Change, pull: PullRequest) -> Json:
        action = _PULL_ACTIONS.get(change.kind, change.kind)
        payload: Json = {"action": action, "number": pull.number, "pull_request": self._show.full_pull(pull)}
        if change.kind == "synchronized":
            payload |= {"before": change.before, "after": change.after}
        elif change.kind == "retargeted":
            old_tip = pull.repo.branches.get(change.before or "", NO_COMMIT)
            payload["changes"] = {"base": {"ref": {"from": change.before}, "sha": {"from": old_tip}}}
        elif change.kind == "edited":
            payload["changes"] = {"body": {"from": change.before}}
        return payload

    def _send(self, event: str, payload: Json, repo: Repository, sender: str) -> None:
        if self._to_app:
            if (installation := self._app.installations().get(repo.owner)) is None:
                return
            payload.setdefault("installation", {"id": installation, "node_id": f"node{installation}"})
        body = json.dumps(payload | {"sender": self._show.account(sender)}).encode()
        signature = hmac.new(self._webhooks.secret.encode(), body, hashlib.sha256).hexdigest()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-GitHub-Hook-Installation-Target-Type": "integration" if self._to_app else "repository",
            "X-GitHub-Hook-Installation-Target-ID": str(self._app.id if self._to_app else repo.id),
            "X-Hub-Signature-256": f"sha256={signature}",
        }
        repo.world.afterwards(partial(self._webhooks.emit, Delivery(event, headers, body)))
