"""GitHub's webhooks, as events. A payload says only what needs a look: the truth is read from the API later."""

import hashlib
import hmac
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple
from urllib.parse import parse_qs

import msgspec
from msgspec import Struct, field

from bot.basics.errors import InputError
from bot.basics.refs import Job, JobKind, Repo
from bot.forges.decoding import decode
from bot.forges.github import payloads
from bot.forges.model import Event
from bot.records.evidence import Push

_PULL_ACTIONS = {"opened", "reopened", "synchronize", "edited", "closed", "ready_for_review", "labeled", "unlabeled"}
_QUEUE_BRANCH = re.compile(r"(?:refs/heads/)?gh-readonly-queue/.+/pr-([0-9]{1,10})-[0-9a-f]+")
_NUMBER = re.compile(r"[0-9]{1,10}")


class _Side(Struct):
    sha: str = ""
    ref: str = ""
    repo: payloads.Identified | None = None


class _Pull(Struct):
    number: int
    head: _Side = field(default_factory=_Side)
    base: _Side = field(default_factory=_Side)
    created_at: payloads.Time | None = None
    updated_at: payloads.Time | None = None


class _Issue(Struct):
    number: int
    pull_request: dict[str, object] | None = None


class _MergeGroup(Struct):
    head_sha: str
    head_ref: str


class _Suite(Struct):
    head_sha: str = ""
    head_branch: str | None = None
    pull_requests: list[_Pull] = []


class _Run(Struct):
    external_id: str | None = None
    check_suite: _Suite | None = None


class _Payload(Struct):
    action: str = ""
    repository: payloads.Repo | None = None
    installation: payloads.Identified | None = None
    sender: payloads.User | None = None
    pull_request: _Pull | None = None
    changes: dict[str, object] | None = None
    after: str = ""
    ref: str = ""
    issue: _Issue | None = None
    comment: msgspec.Raw = msgspec.Raw(b"null")
    merge_group: _MergeGroup | None = None
    check_run: _Run | None = None
    check_suite: _Suite | None = None
    repositories: list[payloads.Repo] | None = None
    repositories_added: list[payloads.Repo] = []
    repositories_removed: list[payloads.Repo] = []


class _Hook(NamedTuple):
    payload: _Payload
    repo: Repo
    now: datetime
    app_id: str

    def event(self, kind: JobKind, subjects: Iterable[object] = ("",)) -> Event:
        return Event(self.repo, tuple(Job(kind, self.repo.ref, str(subject)) for subject in subjects))


def authentic(headers: Mapping[str, str], body: bytes, secrets: Sequence[str]) -> bool:
    given = _header(headers, "x-hub-signature-256").encode(errors="replace")
    signatures = (hmac.new(secret.encode(), body, hashlib.sha256).hexdigest() for secret in secrets if secret)
    return any(hmac.compare_digest(given, f"sha256={signature}".encode()) for signature in signatures)


def parse(headers: Mapping[str, str], body: bytes, host: str, now: datetime) -> list[Event]:
    """Empty for what cannot matter. Raises `InputError` for a body that is not GitHub's."""
    name = _header(headers, "x-github-event")
    if name in ("installation", "installation_repositories"):
        return _installation(_decode(body), host)
    if name not in _READERS:
        return []
    payload = _decode(body)
    if payload.repository is None:
        raise InputError(f"the {name} webhook names no repository")
    repo = payload.repository.repo(host, payload.installation.id if payload.installation else None)
    to_app = _header(headers, "x-github-hook-installation-target-type") == "integration"
    app_id = _header(headers, "x-github-hook-installation-target-id") if to_app else ""
    event = _READERS[name](_Hook(payload, repo, now, app_id))
    return [event] if event else []


def _pull_request(hook: _Hook) -> Event | None:
    payload, pull = hook.payload, hook.payload.pull_request
    if pull is None or payload.action not in _PULL_ACTIONS:
        return None
    event = hook.event("pull", [pull.number])
    retargeted = payload.action == "edited" and "base" in (payload.changes or {})
    if not (retargeted or payload.action in ("opened", "synchronize")):
        return event
    head = payload.after or pull.head.sha
    if not (head and pull.base.ref):
        return event
    at = pull.created_at if payload.action == "opened" else pull.updated_at
    push = Push(head, pull.base.ref, at or hook.now, exact=at is not None)
    return Event(event.repo, event.jobs, pushed=(pull.number, push))


def _issue_comment(hook: _Hook) -> Event | None:
    issue = hook.payload.issue
    if issue is None or issue.pull_request is None or _is_own_writing(hook):
        return None
    return hook.event("pull", [issue.number])


def _is_own_writing(hook: _Hook) -> bool:
    try:
        comment = decode(hook.payload.comment, payloads.Comment)
    except msgspec.DecodeError:
        return False
    sender = hook.payload.sender
    by_author = comment.user is not None and sender is not None and sender.id == comment.user.id
    return by_author and comment.is_by_app(hook.app_id)


def _push(hook: _Hook) -> Event | None:
    ref = hook.payload.ref
    return hook.event("repo") if ref.startswith("refs/heads/") and not _QUEUE_BRANCH.fullmatch(ref) else None


def _merge_group(hook: _Hook) -> Event | None:
    group = hook.payload.merge_group
    if group is None or hook.payload.action != "checks_requested":
        return None
    return _queue_entry(hook, group.head_ref, group.head_sha)


def _queue_entry(hook: _Hook, branch: str, commit: str) -> Event | None:
    match = _QUEUE_BRANCH.fullmatch(branch)
    return hook.event("queue", [f"{match[1]}:{commit}"]) if match else None


def _re_run(hook: _Hook) -> Event | None:
    if hook.payload.action not in ("rerequested", "requested_action"):
        return None
    run = hook.payload.check_run or _Run()
    if _NUMBER.fullmatch(run.external_id or ""):
        return hook.event("pull", [run.external_id])
    suite = run.check_suite or hook.payload.check_suite or _Suite()
    if entry := _queue_entry(hook, suite.head_branch or "", suite.head_sha):
        return entry
    # The list can hold other repositories' pull requests from this branch.
    here = payloads.Identified(hook.repo.ref.id)
    numbers = [pull.number for pull in suite.pull_requests if pull.base.repo == here]
    return hook.event("pull", numbers) if numbers else hook.event("repo")


def _repository(hook: _Hook) -> Event | None:
    if hook.payload.action == "deleted":
        return Event(hook.repo, uninstalled=True)
    changes = ("renamed", "transferred", "edited", "archived", "unarchived")
    return hook.event("repo") if hook.payload.action in changes else None


def _installation(payload: _Payload, host: str) -> list[Event]:
    """A suspension is passed over: what Stopbox knows should outlast it."""
    installation = payload.installation.id if payload.installation else None
    added, removed = payload.repositories_added, payload.repositories_removed
    if payload.action in ("created", "unsuspend", "new_permissions_accepted"):
        added = payload.repositories or []
    elif payload.action == "deleted":
        removed = payload.repositories or []
    return [
        *(Event(repo, (Job("repo", repo.ref),)) for repo in (found.repo(host, installation) for found in added)),
        *(Event(found.repo(host, installation), uninstalled=True) for found in removed),
    ]


_READERS: dict[str, Callable[[_Hook], Event | None]] = {
    "pull_request": _pull_request,
    "issue_comment": _issue_comment,
    "push": _push,
    "merge_group": _merge_group,
    "check_run": _re_run,
    "check_suite": _re_run,
    "repository": _repository,
}


def _decode(body: bytes) -> _Payload:
    try:
        document = parse_qs(body.decode(), max_num_fields=8)["payload"][0] if body.startswith(b"payload=") else body
        return decode(document, _Payload)
    except (msgspec.DecodeError, KeyError, ValueError, RecursionError):
        raise InputError("the body is not the JSON of a GitHub webhook") from None


def _header(headers: Mapping[str, str], name: str) -> str:
    return next((value for key, value in headers.items() if key.lower() == name), "")
