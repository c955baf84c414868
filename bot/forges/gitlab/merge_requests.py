"""Reading merge requests: over GraphQL, which takes fewer calls, or over REST where that is refused."""

import re
import time
from datetime import datetime
from itertools import pairwise

from msgspec import structs

from bot.basics.errors import UnavailableError
from bot.basics.refs import Repo
from bot.forges.cache import Cache
from bot.forges.errors import ConflictError, ForgeError, NotFoundError
from bot.forges.gitlab import payloads
from bot.forges.gitlab.api import GitLabApi
from bot.forges.gitlab.fast_forward import Landing, landing_of
from bot.forges.gitlab.graphql_reader import GraphQLReader
from bot.forges.gitlab.reading import MergeRequestReading
from bot.forges.gitlab.rest_reader import RestReader
from bot.forges.model import Pull
from bot.records.evidence import Push

NOT_YET_SECONDS = 3.0
_SECONDS_FOR_A_REBASE = 30
_DIFFS_PER_PAGE = 30  # Older servers answer 500 to more.
_PIPELINE_REF = re.compile(r"refs/merge-requests/(\d+)/\w+")
_RETARGET_NOTES = (
    re.compile(r"changed target branch from `(.+)` to `(.+)`"),
    re.compile(r"deleted the `(.+)` branch\. This merge request now targets the `(.+)` branch"),
)


class MergeRequests:
    def __init__(self, api: GitLabApi, cache: Cache, repo: Repo, rest: RestReader) -> None:
        self._api = api
        self._cache = cache
        self._repo = repo
        self._graphql = GraphQLReader(api, cache, repo)
        self._rest = rest
        self._path = f"/projects/{repo.ref.id}/merge_requests"
        self._readings: dict[int, MergeRequestReading] = {}

    def read(self, number: int) -> MergeRequestReading:
        try:
            reading = self._graphql.read(number)
        except ForgeError:
            reading = self._rest.read(number)
        if not reading.pull.head:
            if reading.preparing:
                raise _not_yet(number)
            raise NotFoundError(f"merge request !{number} of {self._repo.path} has no source branch")
        self._readings[number] = reading
        return reading

    def reading_of(self, pull: Pull) -> MergeRequestReading:
        """The reading that `pull` came from, or else a new one."""
        return self._readings.get(pull.ref.number) or self.read(pull.ref.number)

    def rebase(self, number: int) -> None:
        """GitLab does it in the background."""
        self.forget(number)
        self._api.send("PUT", f"{self._path}/{number}/rebase", {}, payloads.Rebase)
        for _ in range(_SECONDS_FOR_A_REBASE):
            rebase = self._api.get(f"{self._path}/{number}", payloads.Rebase, include_rebase_in_progress="true")
            if not rebase.rebase_in_progress:
                if rebase.merge_error:
                    raise ConflictError("GitLab could not rebase it, so a person has to resolve its conflicts")
                return
            time.sleep(1)
        raise ConflictError("GitLab is still rebasing it")

    def forget(self, number: int) -> None:
        self._readings.pop(number, None)

    def search(self, *, state: str | None = None, source_branch: str | None = None) -> list[MergeRequestReading]:
        """Newest first."""
        try:
            return self._graphql.search(state, source_branch)
        except ForgeError:
            return self._rest.search(state, source_branch)

    def pull(self, reading: MergeRequestReading) -> Pull:
        return self._landed(reading.pull) if reading.pull.state == "merged" else reading.pull

    def fast_forward(self, pull: Pull) -> Landing | None:
        """None if the merge made a commit of its own."""
        return None if self.reading_of(pull).pull.merge_commit else landing_of(self._api, self._cache, pull)

    def merged_since(self, since: datetime) -> list[Pull]:
        listed = self._api.list(self._path, payloads.MergeRequest, state="merged", updated_after=since.isoformat())
        pulls = (request.pull(self._repo.ref) for request in listed)
        return [self._landed(pull) for pull in pulls if pull.merged_at and pull.merged_at >= since]

    def of_pipeline(self, pipeline_id: int) -> int | None:
        try:
            pipeline = self._api.get(f"/projects/{self._repo.ref.id}/pipelines/{pipeline_id}", payloads.Pipeline)
        except NotFoundError:
            return None
        match = _PIPELINE_REF.fullmatch(pipeline.ref)
        return int(match[1]) if match else None

    def changes(self, pull: Pull, reading: MergeRequestReading) -> tuple[str | None, frozenset[str] | None]:
        """The merge base, if there is one, and the changed paths, unless GitLab refuses the list or cuts it short."""
        preparing = reading.preparing and pull.state == "open"
        if reading.pull.head != pull.head or reading.diff_head not in (pull.head, None):
            raise _not_yet(pull.ref.number)
        if reading.merge_base is None:
            if preparing:
                raise _not_yet(pull.ref.number)
            return None, None
        path = f"{self._path}/{pull.ref.number}/diffs"
        try:
            files = list(self._api.list(path, payloads.ChangedFile, per_page=_DIFFS_PER_PAGE))
        except ForgeError:
            return reading.merge_base, None
        if not files and preparing:
            raise _not_yet(pull.ref.number)
        paths = frozenset(path for file in files for path in (file.old_path, file.new_path))
        return reading.merge_base, paths if len(files) == reading.changed_files else None

    def pushes(self, pull: Pull) -> list[Push]:
        """Empty unless both the pushes and the retargets are known, since half would make an old plan look fresh."""
        path = f"{self._path}/{pull.ref.number}"
        try:
            versions = sorted(self._api.list(f"{path}/versions", payloads.Version), key=lambda version: version.id)
            heads = [(version.created_at, version.head_commit_sha) for version in versions if version.head_commit_sha]
            # A retarget makes a version with the head of the one before. Without one, the notes need not be read.
            repeated = any(one == other for (_, one), (_, other) in pairwise(heads))
            retargets = self._retargets(path) if repeated else []
        except ForgeError:
            return []
        return _replay(pull, heads, retargets)

    def _landed(self, pull: Pull) -> Pull:
        return structs.replace(pull, merge_commit=pull.merge_commit or landing_of(self._api, self._cache, pull).commit)

    def _retargets(self, path: str) -> list[tuple[datetime, str]]:
        """When each earlier target branch was given up, oldest first."""
        notes = (note for note in self._api.list(f"{path}/notes", payloads.Note) if note.system)
        matches = ((note, pattern.fullmatch(note.body)) for note in notes for pattern in _RETARGET_NOTES)
        return sorted((note.created_at, match[1]) for note, match in matches if match)


def _replay(pull: Pull, heads: list[tuple[datetime, str]], retargets: list[tuple[datetime, str]]) -> list[Push]:
    pushes: list[Push] = []
    for at in sorted({at for at, _ in [*heads, *retargets]}):
        head = next((head for since, head in reversed(heads) if since <= at), heads[0][1])
        base = next((old for until, old in retargets if at < until), pull.base_branch)
        if not pushes or (pushes[-1].commit, pushes[-1].base_branch) != (head, base):
            pushes.append(Push(head, base, at))
    return pushes


def _not_yet(number: int) -> UnavailableError:
    return UnavailableError(f"GitLab has not yet worked out the changes of !{number}", retry_after=NOT_YET_SECONDS)
