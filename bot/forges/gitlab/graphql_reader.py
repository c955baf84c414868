"""Readings from GraphQL, where one query gives a merge request, or a hundred, with their project's settings."""

from msgspec import structs

from bot.basics.refs import Repo
from bot.forges.cache import Cache
from bot.forges.errors import NotFoundError
from bot.forges.gitlab import payloads, queries
from bot.forges.gitlab.api import GitLabApi
from bot.forges.gitlab.reading import HeadPipeline, MergeRequestReading
from bot.forges.model import Pull


class GraphQLReader:
    def __init__(self, api: GitLabApi, cache: Cache, repo: Repo) -> None:
        self._api = api
        self._cache = cache
        self._repo = repo

    def read(self, number: int) -> MergeRequestReading:
        # The target branch must be named before it is known. A wrong guess costs `diff` one call, once.
        branch = str(self._cache.get(self._repo.ref, ("target", number)) or self._repo.default_branch) or None
        project = self._ask(queries.MERGE_REQUEST, branch, iid=str(number), head=f"refs/merge-requests/{number}/head")
        if project.merge_request is None:
            raise NotFoundError(f"{self._repo.path} has no merge request !{number}")
        self._cache.put(self._repo.ref, ("target", number), project.merge_request.target_branch)
        return self._reading(project.merge_request, project, branch)

    def search(self, state: str | None, source_branch: str | None) -> list[MergeRequestReading]:
        branch, cursor = self._repo.default_branch or None, None
        filters = {"state": state, "from": [source_branch] if source_branch else None}
        readings = []
        while True:
            project = self._ask(queries.MERGE_REQUESTS, branch, after=cursor, **filters)
            if project.merge_requests is None:
                raise NotFoundError(f"the token cannot list the merge requests of {self._repo.path}")
            readings += [self._reading(request, project, branch) for request in project.merge_requests.nodes]
            if (cursor := project.merge_requests.next_cursor) is None:
                return readings

    def _reading(
        self, request: queries.MergeRequest, project: queries.Project, branch: str | None
    ) -> MergeRequestReading:
        refs, pipeline = request.diff_refs or queries.DiffRefs(), request.head_pipeline
        return MergeRequestReading(
            pull=self._pull(request),
            source_project=request.source_project.number if request.source_project else None,
            pipeline=self._head_pipeline(pipeline, project) if pipeline else None,
            expects_pipeline=pipeline is None and project.has_ci,
            held_by_status_checks=request.detailed_merge_status == "EXTERNAL_STATUS_CHECKS",
            preparing=request.prepared_at is None or request.detailed_merge_status == "PREPARING",
            diff_head=refs.head_sha,
            merge_base=refs.base_sha,
            changed_files=None if request.diff_stats is None else len(request.diff_stats),
            target_tip=project.tip.sha if project.tip and branch == request.target_branch else None,
        )

    def _pull(self, request: queries.MergeRequest) -> Pull:
        pull = request.pull(self._repo.ref)
        if pull.state != "merged" or pull.merge_commit:
            return pull
        # Only REST names the commit of a squash that was fast-forwarded.
        path = f"/projects/{self._repo.ref.id}/merge_requests/{pull.ref.number}"
        return structs.replace(pull, merge_commit=self._api.get(path, payloads.MergeRequest).squash_commit_sha)

    def _head_pipeline(self, pipeline: queries.Pipeline, project: queries.Project) -> HeadPipeline:
        return HeadPipeline(
            id=pipeline.number,
            project=pipeline.project.number if pipeline.project else None,
            commit=pipeline.sha,
            ref=pipeline.ref,
            is_own=bool(pipeline.is_external and pipeline.user and pipeline.user.number == self._api.own_id()),
            blocks_as_skipped=pipeline.status == "SKIPPED" and project.skipped_pipeline_blocks,
        )

    def _ask(self, query: str, branch: str | None, **variables: object) -> queries.Project:
        project = queries.project_id(self._repo.ref)
        reply = self._api.graphql(query, queries.Reply[queries.Project], project=project, branch=branch, **variables)
        return reply.project(self._repo.ref)
