"""Where the check goes on GitLab: into the merge request's pipeline, or to an external status check."""

import uuid
from contextlib import suppress
from typing import Any

from msgspec import Struct

from bot.basics.errors import UnavailableError
from bot.basics.refs import Repo
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.forges.gitlab.api import GitLabApi, GitLabRefusedError
from bot.forges.gitlab.merge_requests import NOT_YET_SECONDS
from bot.forges.gitlab.payloads import ExternalCheck, Ignored
from bot.forges.gitlab.quick_actions import one_line
from bot.forges.gitlab.reading import MergeRequestReading
from bot.forges.model import Pull
from bot.records.pull import CHECK_NAME, Check

_STATUS_STATES = {"pending": "pending", "success": "success", "failure": "failed"}
_ANSWERS = {"pending": "pending", "success": "passed", "failure": "failed"}
_URL_LIMIT = 255


class StatusPipeline(Struct, frozen=True):
    """A status is a job in a pipeline. With no `pipeline`, GitLab starts one on the source branch to hold it."""

    project: int | None
    """None for a fork that the token cannot see."""
    commit: str
    pipeline: int | None = None


def status_place(reading: MergeRequestReading) -> StatusPipeline | None:
    """None while a status could only do harm: GitLab refuses the merge without it, and might allow it with it."""
    pull, pipeline = reading.pull, reading.pipeline
    if pipeline and pipeline.blocks_as_skipped:
        return None
    if pipeline and not pipeline.is_own:
        return StatusPipeline(pipeline.project, pipeline.commit, pipeline.id)
    if reading.source_project is None:
        return StatusPipeline(None, pull.head)
    # A pipeline of Stopbox's own would stand in for the team's, and could hide it when it comes.
    if pipeline is None and (reading.expects_pipeline or pull.state != "open"):
        return None
    return StatusPipeline(reading.source_project, pull.head)


class Checks:
    def __init__(self, api: GitLabApi, repo: Repo) -> None:
        self._api = api
        self._repo = repo

    def place(self, reading: MergeRequestReading) -> str:
        """`Pull.check_place`. It costs a call only while an external status check holds the merge."""
        status = status_place(reading)
        place = "nowhere" if status is None else f"pipeline {status.pipeline}" if status.pipeline else "branch"
        if not reading.held_by_status_checks:
            return place
        try:
            external = self._external_check(reading.pull.ref.number)
        except ForgeError:
            return place  # The check may be another tool's. If it is Stopbox's, `answer` reports the refusal.
        if external is None or external.status == "passed":
            return place
        # GitLab goes back to pending when it asks again, and leaves no other trace. So no two are the same place.
        return f"{place}, asked {uuid.uuid4()}" if external.status == "pending" else f"{place}, {external.status}"

    def write_status(self, pull: Pull, reading: MergeRequestReading, check: Check) -> None:
        place = status_place(reading)
        if place is None or reading.pull.head != pull.head:
            return
        if place.project == self._repo.ref.id:
            self._post_in_project(place, pull.head_branch, check)
        elif not self._post_in_fork(place, pull.head_branch, check) and check.state != "success":
            raise ForgeError(
                f"!{pull.ref.number} comes from a fork where Stopbox cannot set a status, so nothing blocks its merge. "
                "Run its pipeline in this project, or set `block_with` to `gate` or `external-check`"
            )

    def write_on_commit(self, commit: str, check: Check) -> None:
        self._post(StatusPipeline(self._repo.ref.id, commit), None, check)

    def answer(self, pull: Pull, check: Check) -> None:
        """Two calls, since only GitLab knows which check applies to this target branch and what it says now."""
        if pull.state != "open":
            return
        external = self._external_check(pull.ref.number)
        if external is None:
            raise ForgeError(
                f"`block_with` is `external-check`, but no status check named {CHECK_NAME} applies to "
                f"!{pull.ref.number}. Add it with `stopbox setup gitlab --external-check`; it needs GitLab Ultimate"
            )
        if external.status != _ANSWERS[check.state]:
            body = {"sha": pull.head, "external_status_check_id": external.id, "status": _ANSWERS[check.state]}
            # A conflict means that the head has moved, and that push brings another look.
            with suppress(ConflictError):
                self._api.send("POST", f"{self._request_path(pull.ref.number)}/status_check_responses", body, Ignored)

    def _external_check(self, number: int) -> ExternalCheck | None:
        try:
            checks = list(self._api.list(f"{self._request_path(number)}/status_checks", ExternalCheck))
        except NotFoundError:
            return None
        return next((check for check in checks if check.name == CHECK_NAME), None)

    def _request_path(self, number: int) -> str:
        return f"/projects/{self._repo.ref.id}/merge_requests/{number}"

    def _post_in_project(self, place: StatusPipeline, branch: str, check: Check) -> None:
        try:
            self._post(place, branch, check)
        except GitLabRefusedError as error:
            if error.status != 403:
                raise
            raise ForgeError(
                f"{error}, so the check blocks nothing. If the source branch is protected, allow Stopbox's user "
                "to merge to it, or set `block_with` to `gate`"
            ) from None

    def _post_in_fork(self, place: StatusPipeline, branch: str, check: Check) -> bool:
        if place.project is None:
            return False
        try:
            self._post(place, branch, check)
        except NotFoundError:
            return False
        except GitLabRefusedError as error:
            if error.status != 403:
                raise
            return False
        return True

    def _post(self, place: StatusPipeline, branch: str | None, check: Check) -> None:
        body: dict[str, Any] = {
            "name": CHECK_NAME,
            "state": _STATUS_STATES[check.state],
            "description": one_line(check.title),
        }
        if check.url and len(check.url) <= _URL_LIMIT:
            body["target_url"] = check.url
        if place.pipeline:
            body["pipeline_id"] = place.pipeline
        elif branch:
            body["ref"] = branch
        try:
            self._api.send("POST", f"/projects/{place.project}/statuses/{place.commit}", body, Ignored)
        except ConflictError:
            raise UnavailableError("another status is being set on this commit", retry_after=NOT_YET_SECONDS) from None
        except GitLabRefusedError as error:
            unfinished_already = check.state == "pending" and "Cannot transition status" in error.reason
            if not unfinished_already:
                raise
