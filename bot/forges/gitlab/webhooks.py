"""Whether a webhook came from GitLab, and what it means. Neither question makes a call."""

import base64
import hmac
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from bot.basics.refs import Job, PullRef, Repo, RepoRef
from bot.forges.decoding import decode
from bot.forges.gitlab.payloads import FORGE
from bot.forges.model import Event
from bot.records.evidence import Push

_SIGNING_PREFIX = "whsec_"
MAX_AGE_SECONDS = 300

_Id = Annotated[int, Meta(ge=1, le=2**63 - 1)]
_Name = Annotated[str, Meta(max_length=1024, pattern=r"^[^\x00]*$")]


def authentic(headers: Mapping[str, str], body: bytes, secrets: Sequence[str]) -> bool:
    """Any of the secrets will do: as the secret token, as the signing token, or as a status check's shared secret."""
    sent = {name.lower(): _bytes(value) for name, value in headers.items()}
    return any(
        hmac.compare_digest(sent.get("x-gitlab-token", b""), _bytes(secret))
        or _is_signed(sent, body, secret)
        or _is_status_check(sent, body, secret)
        for secret in secrets
        if secret
    )


def _is_signed(headers: Mapping[str, bytes], body: bytes, secret: str) -> bool:
    if not secret.startswith(_SIGNING_PREFIX):
        return False
    try:
        key = base64.b64decode(secret.removeprefix(_SIGNING_PREFIX), validate=True)
        delivery, timestamp = headers["webhook-id"], headers["webhook-timestamp"]
        fresh = abs(int(time.time()) - int(timestamp)) <= MAX_AGE_SECONDS
    except (KeyError, ValueError):
        return False
    expected = b"v1," + base64.b64encode(hmac.digest(key, b".".join((delivery, timestamp, body)), "sha256"))
    signatures = headers.get("webhook-signature", b"").split()
    return bool(key) and fresh and any(hmac.compare_digest(signature, expected) for signature in signatures)


def _is_status_check(headers: Mapping[str, bytes], body: bytes, secret: str) -> bool:
    signature = headers.get("x-gitlab-signature")
    return signature is not None and hmac.compare_digest(
        signature, hmac.digest(_bytes(secret), body, "sha256").hex().encode()
    )


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


class _Project(Struct):
    id: _Id
    path_with_namespace: _Name
    web_url: _Name = ""
    default_branch: _Name | None = None


class _Commit(Struct):
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}$")] = ""


class _Attributes(Struct):
    """Of a merge request or a pipeline."""

    iid: _Id | None = None
    action: str | None = None
    oldrev: str | None = None
    last_commit: _Commit | None = None
    target_branch: _Name | None = None
    created_at: str | None = None
    source: Any = None
    tag: bool | None = None


class _Mention(Struct):
    """The merge request that a note or a pipeline belongs to."""

    iid: _Id
    target_project_id: _Id | None = None
    url: _Name = ""


class _Change(Struct):
    current: Any = None


class _Changes(Struct):
    target_branch: _Change | None = None
    updated_at: _Change | None = None


class _Hook(Struct):
    object_kind: str
    project: _Project
    object_attributes: _Attributes = msgspec.field(default_factory=_Attributes)
    merge_request: _Mention | None = None
    changes: _Changes | None = None
    ref: str | None = None
    external_approval_rule: Any = None


def parse(headers: Mapping[str, str], body: bytes, host: str, now: datetime) -> list[Event]:
    """Never raises, because GitLab disables a hook that fails. Reads only the body: a status check has no header."""
    try:
        hook = decode(body, _Hook)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return []
    project, attributes = hook.project, hook.object_attributes
    repo = Repo(
        RepoRef(FORGE, host, project.id), project.path_with_namespace, project.default_branch or "", project.web_url
    )
    if hook.object_kind == "merge_request" and attributes.iid:
        push = _push(hook, now)
        return [Event(repo, _look_at(repo, attributes.iid), (attributes.iid, push) if push else None)]
    if hook.object_kind in ("note", "pipeline") and hook.merge_request:
        target = _target(repo, hook.merge_request) if hook.object_kind == "pipeline" else repo
        return [Event(target, _look_at(target, hook.merge_request.iid))] if target else []
    # A branch's pipeline does not name the merge requests that show it.
    branch_pipeline = hook.object_kind == "pipeline" and not attributes.tag and attributes.source != "parent_pipeline"
    if branch_pipeline or (hook.object_kind == "push" and (hook.ref or "").startswith("refs/heads/")):
        return [Event(repo, (Job("repo", repo.ref),))]
    return []


def _look_at(repo: Repo, number: int) -> tuple[Job, ...]:
    return (Job.for_pull(PullRef(repo.ref, number)),)


def _target(repo: Repo, request: _Mention) -> Repo | None:
    """A pipeline can run in a fork, for a merge request of another project."""
    if request.target_project_id is None or request.target_project_id == repo.ref.id:
        return repo
    instance = repo.url.removesuffix(repo.path)
    url, separator, _ = request.url.partition("/-/merge_requests/")
    if not (separator and instance and url.startswith(instance)):
        return None
    return Repo(RepoRef(FORGE, repo.ref.host, request.target_project_id), url.removeprefix(instance), url=url)


def _push(hook: _Hook, now: datetime) -> Push | None:
    request, changes = hook.object_attributes, hook.changes or _Changes()
    # A status check's request repeats the hook, and comes again whenever someone retries the check.
    if hook.external_approval_rule or not (request.last_commit and request.last_commit.id and request.target_branch):
        return None
    if request.action == "open":
        at = _time(request.created_at)
    elif request.oldrev or changes.target_branch:
        # `updated_at` is this push's time only if this event changed it.
        at = _time(changes.updated_at.current) if changes.updated_at else None
    else:
        return None
    return Push(request.last_commit.id, request.target_branch, at or now, exact=at is not None)


def _time(text: object) -> datetime | None:
    """GitLab writes `2026-01-16 05:56:22 UTC`, the same with an offset, or ISO 8601."""
    with suppress(ValueError, OverflowError):
        at = datetime.fromisoformat(str(text).replace(" UTC", "Z").replace(" +", "+").replace(" -", "-"))
        return at.astimezone(UTC) if at.tzinfo else None
    return None
