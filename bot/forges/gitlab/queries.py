"""What Stopbox asks over GraphQL, where REST would take several calls or will not say.

A project is always named by its id, because its path can pass to another project.
"""

from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct

from bot.basics.refs import Account, PullRef, RepoRef
from bot.forges.errors import NotFoundError
from bot.forges.gitlab.payloads import GHOST, pull_state
from bot.forges.gitlab.reading import CI_FILE
from bot.forges.model import Pull

T = TypeVar("T")

_FRAGMENTS = """
fragment Settings on Project {
  ciConfigPathOrDefault jobsEnabled onlyAllowMergeIfPipelineSucceeds allowMergeOnSkippedPipeline
  repository {
    ciFile: blobs(paths: [".gitlab-ci.yml"]) { nodes { path } }
    tree(ref: $branch, refType: HEADS) { lastCommit { sha pipelines(first: 10) { nodes { configSource } } } }
  }
}
fragment Summary on MergeRequest {
  iid webUrl title description state draft createdAt updatedAt mergedAt preparedAt
  author { id username }
  sourceBranch targetBranch sourceProjectId targetProjectId sourceProject { id }
  diffHeadSha mergeCommitSha diffRefs { baseSha headSha startSha }
  headPipeline { id sha ref status configSource user { id username } project { id } }
}"""

MERGE_REQUEST = f"""query MergeRequest($project: ID!, $branch: String, $iid: String!, $head: String!) {{
  projects(ids: [$project], first: 1) {{ nodes {{
    ...Settings
    atHead: repository {{ ciFile: blobs(paths: [".gitlab-ci.yml"], ref: $head) {{ nodes {{ path }} }} }}
    mergeRequest(iid: $iid) {{ ...Summary detailedMergeStatus diffStats {{ path }} }}
  }} }}
}}{_FRAGMENTS}"""

MERGE_REQUESTS = f"""query MergeRequests(
  $project: ID!, $branch: String, $state: MergeRequestState, $from: [String!], $after: String
) {{
  projects(ids: [$project], first: 1) {{ nodes {{
    ...Settings
    mergeRequests(state: $state, sourceBranches: $from, sort: CREATED_DESC, first: 100, after: $after) {{
      nodes {{ ...Summary }} pageInfo {{ hasNextPage endCursor }}
    }}
  }} }}
}}{_FRAGMENTS}"""

EDITORS = """query Editors($project: ID!, $iid: String!, $after: String) {
  projects(ids: [$project], first: 1) { nodes { mergeRequest(iid: $iid) {
    notes(first: 100, after: $after) { nodes { id lastEditedBy { id username } } pageInfo { hasNextPage endCursor } }
  } } }
}"""

BLOBS = """query Blobs($project: ID!, $ref: String!, $paths: [String!]!) {
  projects(ids: [$project], first: 1) { nodes {
    repository { blobs(ref: $ref, paths: $paths) { nodes { rawTextBlob } } }
  } }
}"""


def project_id(repo: RepoRef) -> str:
    return f"gid://gitlab/Project/{repo.id}"


class _Shape(Struct, rename="camel", kw_only=True):
    pass


class Node(_Shape):
    id: str

    @property
    def number(self) -> int:
        """The id that REST uses."""
        return int(self.id.rpartition("/")[2])


class User(Node):
    username: str

    def account(self) -> Account:
        return Account(self.number, self.username)


class PageInfo(_Shape):
    has_next_page: bool = False
    end_cursor: str | None = None


class Page(_Shape, Generic[T]):
    nodes: list[T]
    page_info: PageInfo | None = None

    @property
    def next_cursor(self) -> str | None:
        return self.page_info.end_cursor if self.page_info and self.page_info.has_next_page else None


class Reply(_Shape, Generic[T]):
    projects: Page[T]

    def project(self, repo: RepoRef) -> T:
        if not self.projects.nodes:
            raise NotFoundError(f"{repo.host} has no project {repo.id} that the token can read")
        return self.projects.nodes[0]


class Path(_Shape):
    path: str


class Origin(_Shape):
    config_source: str | None = None

    @property
    def is_external(self) -> bool:
        """Whether a commit status made the pipeline, and not GitLab CI."""
        return self.config_source in (None, "UNKNOWN_SOURCE")


class Pipeline(Origin, kw_only=True):
    id: str
    sha: str
    ref: str = ""
    status: str
    user: User | None = None
    project: Node | None = None

    @property
    def number(self) -> int:
        return Node(id=self.id).number


class DiffRefs(_Shape):
    head_sha: str | None = None
    start_sha: str | None = None
    base_sha: str | None = None


class MergeRequest(_Shape, kw_only=True):
    iid: str
    web_url: str = ""
    title: str = ""
    description: str = ""
    state: str
    draft: bool = False
    created_at: datetime
    updated_at: datetime
    merged_at: datetime | None = None
    prepared_at: datetime | None = None
    author: User | None = None
    source_branch: str
    target_branch: str
    source_project_id: int | None = None
    target_project_id: int
    source_project: Node | None = None
    """None for a fork that is gone, or that the token cannot see."""
    diff_head_sha: str | None = None
    merge_commit_sha: str | None = None
    diff_refs: DiffRefs | None = None
    head_pipeline: Pipeline | None = None
    """Unlike REST's, it is None unless it ran for the current head, or for the merged result of that head."""
    detailed_merge_status: str | None = None
    diff_stats: list[Path] | None = None
    """Never cut short."""

    def pull(self, repo: RepoRef) -> Pull:
        merged = self.state == "merged"
        return Pull(
            ref=PullRef(repo, int(self.iid)),
            url=self.web_url,
            title=self.title,
            body=self.description,
            author=self.author.account() if self.author else GHOST,
            state=pull_state(self.state),
            head=self.diff_head_sha or "",
            head_branch=self.source_branch,
            base_branch=self.target_branch,
            base=(self.diff_refs.start_sha if self.diff_refs else None) or "",
            from_fork=self.source_project_id != self.target_project_id,
            draft=self.draft,
            created_at=self.created_at,
            updated_at=self.updated_at,
            merged_at=(self.merged_at or self.updated_at) if merged else None,
            merge_commit=self.merge_commit_sha if merged else None,
        )


class Tip(_Shape):
    sha: str
    pipelines: Page[Origin] | None = None


class Tree(_Shape):
    last_commit: Tip | None = None


class Repository(_Shape):
    ci_file: Page[Path] | None = None
    tree: Tree | None = None

    @property
    def has_ci_file(self) -> bool:
        return bool(self.ci_file and self.ci_file.nodes)


class Project(_Shape):
    ci_config_path_or_default: str | None = None
    jobs_enabled: bool | None = None
    only_allow_merge_if_pipeline_succeeds: bool | None = None
    allow_merge_on_skipped_pipeline: bool | None = None
    repository: Repository | None = None
    at_head: Repository | None = None
    merge_request: MergeRequest | None = None
    merge_requests: Page[MergeRequest] | None = None

    @property
    def tip(self) -> Tip | None:
        """Of the branch that was asked for."""
        return self.repository.tree.last_commit if self.repository and self.repository.tree else None

    @property
    def skipped_pipeline_blocks(self) -> bool:
        return bool(self.only_allow_merge_if_pipeline_succeeds) and not self.allow_merge_on_skipped_pipeline

    @property
    def has_ci(self) -> bool:
        """Whether GitLab CI can be expected to make a pipeline. Auto DevOps and policies need no file to do so."""
        if self.jobs_enabled is False:
            return False
        recent = self.tip.pipelines.nodes if self.tip and self.tip.pipelines else []
        return (
            (self.ci_config_path_or_default or CI_FILE) != CI_FILE
            or any(files.has_ci_file for files in (self.repository, self.at_head) if files)
            or any(not pipeline.is_external for pipeline in recent)
        )
