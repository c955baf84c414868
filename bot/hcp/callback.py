"""The result of a run task, as HCP Terraform shows it on the run's page."""

from bot.hcp.api import Api
from bot.hcp.webhooks import RunTask
from bot.migration.upload import Answer

_MAX_MESSAGE = 1000
_MAX_URL = 500


def call_back(api: Api, task: RunTask, answer: Answer) -> None:
    attributes = {"status": "passed" if answer.verdict == "pass" else "failed", "message": _message(answer)}
    if task.vcs_pull_request_url and len(task.vcs_pull_request_url) <= _MAX_URL:
        attributes["url"] = task.vcs_pull_request_url
    document = {"data": {"type": "task-results", "attributes": attributes}}
    api.patch(task.task_result_callback_url, task.access_token, document)


def _message(answer: Answer) -> str:
    findings = (finding.message for finding in answer.findings if finding.message not in answer.message)
    text = " ".join((f"{answer.verdict}:", answer.message, *findings))
    return text if len(text) <= _MAX_MESSAGE else f"{text[: _MAX_MESSAGE - 1]}…"
