"""Reading merge requests. One query gives all that `pull`, `diff` and `write_check` need to know."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from msgspec import Struct, structs

from bot.basics.errors import UnavailableError
from bot.basics.refs import Repo
from bot.forges.cache import Cache
from bot.forges.errors import NotFoundError
from bot.forges.gitlab import payloads, queries
from bot.forges.gitlab.api import Api
from bot.forges.gitlab.fast_forward import Landing, landing_of
from bot.forges.model import Pull
from bot.migration.evidence import Push

NOT_YET_SECONDS = 3.0
_DIFFS_PER_PAGE = 30  # Older servers answer 500 to more.
_PIPELINE_REF = re.compile(r"refs/merge-requests/(\d+)/\w+")
_RETARGET_NOTES = (
    re.compile(r"changed target branch from `(.+)` to `(.+)`"),
    re.compile(r"deleted the `(.+)` branch\. This merge request now targets the `(.+)` branch"),
)


class Reading(Struct, frozen=True):
    """A merge request and its project at one moment."""

    request: queries.MergeRequest
    project: queries.Project
    own_id: int
    branch: str | None
    """The branch whose tip was read."""

    @property
    def target_tip(self) -> str | None:
        return self.project.tip.sha if self.project.tip and self.branch == self.request.target_branch else None


class MergeRequests:
    def __init__(self, api: Api, cache: Cache, repo: Repo) -> None:
        self._api = api
        self._cache = cache
        self._repo = repo
        self._path = f"/projects/{repo.ref.id}/merge_requests"
        self._readings: dict[int, Reading] = {}

    def read(self, number: int) -> Reading:
        # The target branch must be named before it is known. A wrong guess costs `diff` one call, once.
        branch = str(self._cache.get(self._repo.ref, ("target", number)) or self._repo.default_branch) or None
        project = self._ask(queries.MERGE_REQUEST, branch, iid=str(number), head=f"refs/merge-requests/{number}/head")
        request = project.merge_request
        if request is None:
            raise NotFoundError(f"{self._repo.path} has no merge request !{number}")
        if request.diff_head_sha is None:
            if request.prepared_at is None:
                raise _not_yet(number)
            raise NotFoundError(f"merge request !{number} of {self._repo.path} has no source branch")
        self._cache.put(self._repo.ref, ("target", number), request.target_branch)
        self._readings[number] = Reading(request, project, self._api.own_id(), branch)
        return self._readings[number]

    def reading_of(self, pull: Pull) -> Reading:
        """The reading that `pull` came from, or else a new one."""
        return self._readings.get(pull.ref.number) or self.read(pull.ref.number)

    def forget(self, number: int) -> None:
        self._readings.pop(number, None)

    def search(self, *, state: str | None = None, source_branch: str | None = None) -> Iterator[Reading]:
        """Newest first."""
        branch, cursor = self._repo.default_branch or None, None
        filters = {"state": state, "from": [source_branch] if source_branch else None}
        while True:
            project = self._ask(queries.MERGE_REQUESTS, branch, after=cursor, **filters)
            page = project.merge_requests or queries.Page(nodes=[])
            yield from (Reading(request, project, self._api.own_id(), branch) for request in page.nodes)
            if (cursor := page.next_cursor) is None:
                return

    def pull(self, reading: Reading) -> Pull:
        pull = reading.request.pull(self._repo.ref)
        if pull.state != "merged" or pull.merge_commit:
            return pull
        # Only REST names the commit of a squash that was fast-forwarded.
        return self._landed(structs.replace(pull, merge_commit=self.over_rest(pull.ref.number).squash_commit_sha))

    def fast_forward(self, pull: Pull) -> Landing | None:
        """None if the merge made a commit of its own."""
        if self.reading_of(pull).request.merge_commit_sha or self.over_rest(pull.ref.number).squash_commit_sha:
            return None
        return landing_of(self._api, self._cache, pull)

    def over_rest(self, number: int) -> payloads.MergeRequest:
        return self._api.get(f"{self._path}/{number}", payloads.MergeRequest)

    def merged_since(self, since: datetime) -> list[Pull]:
        listed = self._api.list(self._path, payloads.MergeRequest, state="merged", updated_after=since.isoformat())
        pulls = (request.pull(self._repo.ref) for request in listed)
        return [self._landed(pull) for pull in pulls if pull.merged_at and pull.merged_at >= since]

    def of_pipeline(self, pipeline_id: int) -> int | None:
        try:
            pipeline = self._api.get(f"/projects/{self._repo.ref.id}/pipelines/{pipeline_id}", payloads.Pipeline)
        except NotFoundError:
            return None
        if match := _PIPELINE_REF.fullmatch(pipeline.ref):
            return int(match[1])
        requests = (reading.request for reading in self.search(state="opened", source_branch=pipeline.ref))
        return next((int(request.iid) for request in requests if not request.from_fork), None)

    def changes(self, pull: Pull, reading: Reading) -> tuple[str | None, frozenset[str] | None]:
        """The merge base, if there is one, and the changed paths, unless GitLab cut the list short."""
        request, refs = reading.request, reading.request.diff_refs or queries.DiffRefs()
        preparing = request.prepared_at is None or request.detailed_merge_status == "PREPARING"
        if request.diff_head_sha != pull.head or refs.head_sha not in (pull.head, None):
            raise _not_yet(pull.ref.number)
        if refs.base_sha is None:
            if preparing and pull.state == "open":
                raise _not_yet(pull.ref.number)
            return None, None
        path = f"{self._path}/{pull.ref.number}/diffs"
        files = list(self._api.list(path, payloads.ChangedFile, per_page=_DIFFS_PER_PAGE))
        if not files and preparing and pull.state == "open":
            raise _not_yet(pull.ref.number)
        paths = frozenset(path for file in files for path in (file.old_path, file.new_path))
        counted = {stat.path for stat in request.diff_stats or ()}
        whole = counted <= paths and bool(counted) == bool(paths)
        return refs.base_sha, paths if whole else None

    def pushes(self, pull: Pull) -> list[Push]:
        path = f"{self._path}/{pull.ref.number}"
        versions = sorted(self._api.list(f"{path}/versions", payloads.Version), key=lambda version: version.id)
        heads = [(version.created_at, version.head_commit_sha) for version in versions if version.head_commit_sha]
        # A retarget makes a version with the head of the one before. Without one, the notes need not be read.
        repeated = any(one == other for (_, one), (_, other) in pairwise(heads))
        retargets = self._retargets(path) if repeated else []

        pushes: list[Push] = []
        for at in sorted({at for at, *_ in [*heads, *retargets]} if heads else ()):
            head = next((head for since, head in reversed(heads) if since <= at), heads[0][1])
            base = next((old for until, old in retargets if at < until), pull.base_branch)
            if not pushes or (pushes[-1].commit, pushes[-1].base_branch) != (head, base):
                pushes.append(Push(head, base, at))
        return pushes

    def _landed(self, pull: Pull) -> Pull:
        return structs.replace(pull, merge_commit=pull.merge_commit or landing_of(self._api, self._cache, pull).commit)

    def _retargets(self, path: str) -> list[tuple[datetime, str]]:
        """When each earlier target branch was given up, oldest first."""
        notes = (note for note in self._api.list(f"{path}/notes", payloads.Note) if note.system)
        matches = ((note, pattern.fullmatch(note.body)) for note in notes for pattern in _RETARGET_NOTES)
        return sorted((note.created_at, match[1]) for note, match in matches if match)

    def _ask(self, query: str, branch: str | None, **variables: object) -> queries.Project:
        project = queries.project_id(self._repo.ref)
        reply = self._api.graphql(query, queries.Reply[queries.Project], project=project, branch=branch, **variables)
        return reply.project(self._repo.ref)


def _not_yet(number: int) -> UnavailableError:
    return UnavailableError(f"GitLab has not yet worked out the changes of !{number}", retry_after=NOT_YET_SECONDS)
