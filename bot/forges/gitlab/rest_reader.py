"""Readings from REST alone. One takes a single call if the merge request shows a pipeline of its head."""

from functools import cached_property

from bot.basics.refs import Repo
from bot.forges.errors import ForgeError, NotFoundError
from bot.forges.gitlab import payloads
from bot.forges.gitlab.api import GitLabApi, segment
from bot.forges.gitlab.files import GitLabFiles
from bot.forges.gitlab.reading import CI_FILE, HeadPipeline, MergeRequestReading, is_train
from bot.forges.remote import Remote


class RestReader:
    """For one job, in which it reads the project's settings once."""

    def __init__(self, api: GitLabApi, repo: Repo, files: GitLabFiles, remote: Remote) -> None:
        self._api = api
        self._repo = repo
        self._files = files
        self._remote = remote
        self._path = f"/projects/{repo.ref.id}"
        self._ci_ran_on: dict[str, bool] = {}

    def read(self, number: int) -> MergeRequestReading:
        request = self._api.get(f"{self._path}/merge_requests/{number}", payloads.MergeRequest)
        pull, pipeline = request.pull(self._repo.ref), self._head_pipeline(request)
        refs, status = request.diff_refs or payloads.DiffRefs(), request.detailed_merge_status
        return MergeRequestReading(
            pull=pull,
            source_project=request.source_project_id,
            pipeline=pipeline,
            expects_pipeline=pipeline is None and pull.state == "open" and self._has_ci(request),
            held_by_status_checks=status in ("status_checks_must_pass", "external_status_checks"),
            preparing=status == "preparing" or not (request.diff_refs or request.prepared_at),
            diff_head=refs.head_sha,
            merge_base=refs.base_sha,
            # A list that was cut short is counted as "1000+".
            changed_files=int(request.changes_count) if request.changes_count.isdecimal() else None,
        )

    def search(self, state: str | None, source_branch: str | None) -> list[MergeRequestReading]:
        """The list shows no pipelines, so each merge request is read again."""
        filters = {"state": state or "all"} | ({"source_branch": source_branch} if source_branch else {})
        listed = self._api.list(f"{self._path}/merge_requests", payloads.MergeRequest, **filters)
        return [self.read(request.iid) for request in listed]

    def _head_pipeline(self, request: payloads.MergeRequest) -> HeadPipeline | None:
        pipeline = request.head_pipeline
        # After a push, REST goes on showing the last head's pipeline until there is a new one.
        if pipeline is None or not (pipeline.sha == request.sha or self._is_merged_result(pipeline, request.sha)):
            return None
        return HeadPipeline(
            id=pipeline.id,
            project=pipeline.project_id or self._repo.ref.id,
            commit=pipeline.sha,
            ref=pipeline.ref,
            is_own=bool(pipeline.is_external and pipeline.user and pipeline.user.id == self._api.own_id()),
            blocks_as_skipped=pipeline.status == "skipped" and self._settings.skipped_pipeline_blocks,
        )

    def _is_merged_result(self, pipeline: payloads.Pipeline, head: str | None) -> bool:
        if is_train(pipeline.ref):
            # The head may have been squashed or rebased. If the train was an earlier head's, a status does no harm.
            return True
        if not (pipeline.ref.startswith("refs/merge-requests/") and pipeline.ref.endswith("/merge")):
            return False
        path = f"{self._path}/repository/commits/{segment(pipeline.sha)}"
        try:
            parents = self._remote.parents(pipeline.sha, lambda: self._api.get(path, payloads.Commit).parent_ids)
        except NotFoundError as error:
            if "Commit Not Found" not in str(error):
                raise
            return False
        return head in parents[1:]

    def _has_ci(self, request: payloads.MergeRequest) -> bool:
        if self._settings.builds_access_level == "disabled":
            return False
        return (
            self._has_ci_file
            or bool(request.sha and self._remote.file(request.sha, CI_FILE) is not None)
            or self._ci_ran(request.target_branch)
        )

    @cached_property
    def _settings(self) -> payloads.Settings:
        return self._api.get(self._path, payloads.Settings)

    @cached_property
    def _has_ci_file(self) -> bool:
        if (self._settings.ci_config_path or CI_FILE) != CI_FILE:
            return True
        branch = self._settings.default_branch
        return branch is not None and self._remote.file(branch, CI_FILE) is not None

    def _ci_ran(self, branch: str) -> bool:
        """Auto DevOps and policies need no file. If GitLab will not say, to wait for a pipeline is the safe way."""
        if branch not in self._ci_ran_on:
            tip = self._files.tip(branch)
            try:
                pipelines = self._api.list(f"{self._path}/pipelines", payloads.Pipeline, sha=tip) if tip else ()
                self._ci_ran_on[branch] = any(not pipeline.is_external for pipeline in pipelines)
            except ForgeError:
                self._ci_ran_on[branch] = True
        return self._ci_ran_on[branch]
