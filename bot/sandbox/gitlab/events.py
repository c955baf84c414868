"""GitLab's webhooks and status check requests, and how it disables a hook that fails."""

import base64
import hmac
import json
import time
import uuid
from datetime import datetime, timedelta
from functools import partial

from bot.sandbox.gitlab import shapes
from bot.sandbox.gitlab.ci import ExternalCheck, Pipeline
from bot.sandbox.gitlab.shapes import Json
from bot.sandbox.gitlab.state import Instance
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import Change, Comment
from bot.sandbox.repository import Repository
from bot.sandbox.webhooks import Delivery, Webhooks

_NO_COMMIT = "0" * 40
_PAUSED_AFTER, _DISABLED_AFTER = 4, 40
_ACTIONS = {
    "opened": "open",
    "synchronized": "update",
    "retargeted": "update",
    "edited": "update",
    "closed": "close",
    "reopened": "reopen",
    "merged": "merge",
}
# A deleted note has no event.
_NOTE_ACTIONS = {"commented": "create", "comment_edited": "update"}


class Events:
    def __init__(self, gitlab: Instance, webhooks: Webhooks) -> None:
        self._gitlab = gitlab
        self._webhooks = webhooks
        self._failures = 0
        self._paused_until: datetime | None = None

    @property
    def disabled(self) -> bool:
        """Only answers outside 2xx count here, so that a test may stop its server."""
        paused = self._paused_until is not None and self._gitlab.world.clock.now() < self._paused_until
        return paused or self._failures >= _DISABLED_AFTER

    def follow(self, change: Change) -> None:
        if not self._webhooks.wanted:
            return
        if change.kind == "pushed":
            commits = {"before": change.before or _NO_COMMIT, "after": change.after or _NO_COMMIT}
            self._emit(self._hook("push", change.repo, ref=f"refs/heads/{change.branch}", **commits))
        elif change.pull and change.comment and change.kind in _NOTE_ACTIONS:
            self._emit(self._note(change.pull, change.comment, _NOTE_ACTIONS[change.kind]))
        elif change.pull and change.kind in _ACTIONS:
            payload = self._merge_request(change.pull, change)
            self._emit(payload)
            for check in self._gitlab.ci.settings[change.repo].external_checks:
                self._ask(check, payload)

    def pipeline_changed(self, pipeline: Pipeline) -> None:
        if not self._webhooks.wanted:
            return
        attributes = {"id": pipeline.id, "sha": pipeline.sha, "ref": pipeline.ref, "tag": False}
        attributes |= {"source": pipeline.source, "status": pipeline.state}
        request = self._attributes(pipeline.pull) if pipeline.pull else None
        self._emit(self._hook("pipeline", pipeline.repo, object_attributes=attributes, merge_request=request))

    def retry_check(self, pull: PullRequest, check: ExternalCheck) -> None:
        """The Retry button: the check is pending again, and nothing else about the merge request changes."""
        with self._gitlab.world.acting():
            check.answers.pop((pull.id, pull.head), None)
            self._ask(check, self._hook("merge_request", pull.repo, object_attributes=self._attributes(pull)))

    def _hook(self, kind: str, repo: Repository, **fields: object) -> Json:
        return {"object_kind": kind, "project": shapes.project(self._gitlab, repo), **fields}

    def _attributes(self, pull: PullRequest) -> Json:
        return shapes.merge_request(self._gitlab, pull) | {
            "url": shapes.url_of(self._gitlab, pull),
            "last_commit": {"id": pull.head},
            "created_at": _time(pull.created_at),
            "updated_at": _time(pull.updated_at),
        }

    def _merge_request(self, pull: PullRequest, change: Change) -> Json:
        attributes = self._attributes(pull) | {"action": _ACTIONS[change.kind]}
        changes: Json = {"updated_at": {"current": _time(change.at)}}
        if change.kind == "synchronized":
            attributes["oldrev"] = change.before
        if change.kind == "retargeted":
            changes["target_branch"] = {"previous": change.before, "current": change.after}
        actor = shapes.user(change.actor)
        return self._hook("merge_request", pull.repo, user=actor, object_attributes=attributes, changes=changes)

    def _note(self, pull: PullRequest, comment: Comment, action: str) -> Json:
        attributes = {"id": comment.id, "note": comment.body, "noteable_type": "MergeRequest", "action": action}
        # Even for an edit, the user is the author.
        fields = {"user": shapes.user(comment.author), "merge_request": self._attributes(pull)}
        return self._hook("note", pull.repo, object_attributes=attributes, **fields)

    def _emit(self, payload: Json) -> None:
        event, body = f"{payload['object_kind'].replace('_', ' ').title()} Hook", json.dumps(payload).encode()
        delivery_id, secret = str(uuid.uuid4()), self._webhooks.secret
        headers = {"Content-Type": "application/json", "X-Gitlab-Event": event, "X-Gitlab-Instance": self._gitlab.url}
        headers |= {"Idempotency-Key": delivery_id}
        if self._gitlab.signs_hooks and secret.startswith("whsec_"):
            headers |= _signed(delivery_id, body, base64.b64decode(secret.removeprefix("whsec_")))
        else:
            headers["X-Gitlab-Token"] = secret
        self._gitlab.world.afterwards(partial(self._send, Delivery(event, headers, body)))

    def _send(self, delivery: Delivery) -> None:
        if self.disabled:
            return
        self._webhooks.emit(delivery)
        if delivery.status is not None:
            self._failures = 0 if 200 <= delivery.status < 300 else self._failures + 1
        if delivery.status is not None and self._failures >= _PAUSED_AFTER:
            pause = timedelta(minutes=min(2 ** (self._failures - _PAUSED_AFTER), 24 * 60))
            self._paused_until = self._gitlab.world.clock.now() + pause

    def _ask(self, check: ExternalCheck, payload: Json) -> None:
        rule = {"id": check.id, "name": check.name, "external_url": check.url}
        body = json.dumps(payload | {"external_approval_rule": rule}).encode()
        signature = hmac.new(check.secret.encode(), body, "sha256").hexdigest()
        delivery = Delivery("Status Check", {"Content-Type": "application/json", "X-GitLab-Signature": signature}, body)
        self._gitlab.world.afterwards(partial(self._webhooks.emit, delivery))


def _signed(delivery_id: str, body: bytes, key: bytes) -> dict[str, str]:
    # Real time, since the receiver does not share the sandbox's clock.
    timestamp = str(int(time.time()))
    digest = hmac.new(key, f"{delivery_id}.{timestamp}.".encode() + body, "sha256").digest()
    signature = f"v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": delivery_id, "webhook-timestamp": timestamp, "webhook-signature": signature}


def _time(at: datetime) -> str:
    return at.strftime("%Y-%m-%d %H:%M:%S UTC")
