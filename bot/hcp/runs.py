"""A run in HCP Terraform: what a finished one did, and the result of its run task.

A notification names the run and nothing else that matters, so the run is read.
"""

import re
from datetime import datetime
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct, field

from bot.hcp.api import HcpApi, HcpRefusedError
from bot.hcp.naming import ConnectedRepo, connected_repo, target_of
from bot.hcp.webhooks import RunTask
from bot.hcp.workspaces import HcpWorkspace
from bot.records.evidence import Answer
from bot.workspaces.workspace import Target

_Shape = TypeVar("_Shape")
_COMMIT_URL = re.compile(r"(.+?)(?:/-)?/commits?/([0-9a-f]{40}|[0-9a-f]{64})/?")
_MAX_MESSAGE = 1000
_MAX_URL = 500

RunOutcome = Literal["applied", "failed", "nothing-to-apply"]


class FinishedRun(Struct, frozen=True, kw_only=True):
    outcome: RunOutcome
    full: bool
    at: datetime | None
    origin: ConnectedRepo
    commit: str
    target: Target
    plan_url: str


class _Run(Struct, rename="kebab"):
    status: str
    plan_only: bool | None = None
    refresh_only: bool | None = None
    is_destroy: bool | None = None
    target_addrs: list[str] | None = None
    invoke_action_addrs: list[str] | None = None
    status_timestamps: dict[str, datetime | None] = field(default_factory=dict)


class _Ingress(Struct, rename="kebab"):
    commit_url: str | None = None


class _Resource(Struct):
    type: str
    attributes: dict[str, Any] = field(default_factory=dict)


class _Document(Struct):
    data: _Resource
    included: list[_Resource] = field(default_factory=list)


def read_finished_run(api: HcpApi, token: str, run_id: str) -> FinishedRun | None:
    """None for a run that is no evidence: one that never began to apply, or that is not of a commit."""
    url = f"{api.url}/api/v2/runs/{run_id}"
    document = api.get(f"{url}?include=workspace,configuration_version.ingress_attributes", token, _Document)
    included = {resource.type: resource.attributes for resource in document.included}
    run = _convert(document.data.attributes, _Run)
    outcome = _outcome(run)
    source = _COMMIT_URL.fullmatch(_convert(included.get("ingress-attributes", {}), _Ingress).commit_url or "")
    if outcome is None or source is None:
        return None
    workspace = _convert(included.get("workspaces"), HcpWorkspace)
    return FinishedRun(
        outcome=outcome,
        full=not (run.refresh_only or run.is_destroy or run.target_addrs or run.invoke_action_addrs),
        at=max((at for at in run.status_timestamps.values() if at and at.tzinfo), default=None),
        origin=connected_repo(source[1]),
        commit=source[2],
        target=target_of(workspace.name, workspace.working_directory),
        plan_url=f"{url}/plan/json-output",
    )


def _outcome(run: _Run) -> RunOutcome | None:
    if run.plan_only:
        return None
    if run.status == "applied":
        return "applied"
    if run.status == "planned_and_finished":
        return "nothing-to-apply"
    if run.status in ("errored", "canceled", "force_canceled") and run.status_timestamps.get("applying-at"):
        return "failed"
    return None


def _convert(attributes: object, shape: type[_Shape]) -> _Shape:
    try:
        return msgspec.convert(attributes, shape)
    except msgspec.ValidationError:
        raise HcpRefusedError("HCP Terraform described the run in a way that Stopbox cannot read") from None


def call_back(api: HcpApi, task: RunTask, answer: Answer) -> None:
    attributes = {"status": "passed" if answer.verdict == "pass" else "failed", "message": _message(answer)}
    if task.vcs_pull_request_url and len(task.vcs_pull_request_url) <= _MAX_URL:
        attributes["url"] = task.vcs_pull_request_url
    document = {"data": {"type": "task-results", "attributes": attributes}}
    api.patch(task.task_result_callback_url, task.access_token, document)


def _message(answer: Answer) -> str:
    findings = (finding.message for finding in answer.findings if finding.message not in answer.message)
    text = " ".join((f"{answer.verdict}:", answer.message, *findings))
    return text if len(text) <= _MAX_MESSAGE else f"{text[: _MAX_MESSAGE - 1]}…"
