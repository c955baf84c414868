"""The two requests that HCP Terraform sends: a run task, and a run's notification."""

import hashlib
import hmac
import re
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from bot.basics.errors import InputError

TASK_SIGNATURE = "X-TFC-Task-Signature"
NOTIFICATION_SIGNATURE = "X-TFE-Notification-Signature"

_Id = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9-]{1,64}\Z")]
_Token = Annotated[str, Meta(pattern=r"\A[!-~]+\Z")]
_Shape = TypeVar("_Shape")
_COMMIT_URL = re.compile(r"/([0-9a-f]{40}|[0-9a-f]{64})/?\Z")
_PULL_URL = re.compile(r"/(?:pull|merge_requests)/(\d{1,9})/?\Z")


class RunTask(Struct, frozen=True):
    task_result_id: _Id
    task_result_callback_url: str
    access_token: _Token
    stage: str
    run_id: _Id
    workspace_name: str
    is_speculative: bool | None = None
    workspace_working_directory: str | None = None
    run_app_url: str | None = None
    plan_json_api_url: str | None = None
    vcs_repo_url: str | None = None
    vcs_branch: str | None = None
    vcs_commit_url: str | None = None
    vcs_pull_request_url: str | None = None

    @property
    def commit(self) -> str | None:
        found = _COMMIT_URL.search(self.vcs_commit_url or "")
        return found[1] if found else None

    @property
    def pull(self) -> int | None:
        found = _PULL_URL.search(self.vcs_pull_request_url or "")
        return int(found[1]) if found else None

    def __repr__(self) -> str:
        return f"RunTask({self.task_result_id})"


class WaitingTask(Struct, frozen=True):
    task: RunTask
    received_at: datetime


class _Greeting(Struct):
    access_token: str


class _Trigger(Struct):
    trigger: str


class _Notification(Struct):
    notifications: list[_Trigger]
    run_id: _Id | None = None


def authentic(signature: str | None, body: bytes, keys: Iterable[str]) -> bool:
    given = (signature or "").encode(errors="replace")
    expected = (hmac.new(key.encode(), body, hashlib.sha512).hexdigest().encode() for key in keys if key)
    return any(hmac.compare_digest(given, digest) for digest in expected)


def read_run_task(body: bytes) -> RunTask | None:
    """None for the test that HCP Terraform sends when a task is created, whose other fields are dummies."""
    if _decode(body, _Greeting, "run task").access_token == "test-token":
        return None
    return _decode(body, RunTask, "run task")


def finished_run(body: bytes) -> str | None:
    """The id of the run that a notification says has ended, well or badly."""
    notification = _decode(body, _Notification, "run notification")
    ended = any(item.trigger in ("run:completed", "run:errored") for item in notification.notifications)
    return notification.run_id if ended else None


def _decode(body: bytes, shape: type[_Shape], what: str) -> _Shape:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise InputError(f"the body is not that of a {what}") from None
