"""Comments, which GitLab calls notes."""

from collections.abc import Iterator

from msgspec import Struct

from bot.basics.refs import Account, Repo
from bot.forges.gitlab import queries
from bot.forges.gitlab.api import GitLabApi
from bot.forges.gitlab.payloads import GHOST, Ignored, Note, User
from bot.forges.gitlab.quick_actions import defused
from bot.forges.model import Comment


class _Edited(queries.Node):
    last_edited_by: queries.User | None = None


class _Request(Struct):
    notes: queries.Page[_Edited]


class _Project(Struct, rename="camel"):
    merge_request: _Request | None = None


class Notes:
    def __init__(self, api: GitLabApi, repo: Repo, number: int) -> None:
        self._api = api
        self._repo = repo.ref
        self._number = number
        self._path = f"/projects/{repo.ref.id}/merge_requests/{number}/notes"
        self._url = f"{repo.url or f'{api.url}/{repo.path}'}/-/merge_requests/{number}"

    def comments(self) -> list[Comment]:
        # Oldest first, so that a note that is added meanwhile does not shift the pages.
        notes = {note.id: note for note in self._api.list(self._path, Note, order_by="created_at", sort="asc")}
        own_id = self._api.own_id()
        return [note.comment(self._url, own_id) for note in notes.values() if not note.system]

    def last_editors(self) -> Iterator[tuple[int, tuple[Account, ...]]]:
        """GitLab keeps only the last editor of a note."""
        cursor, project = None, queries.project_id(self._repo)
        while True:
            reply = self._api.graphql(
                queries.EDITORS, queries.Reply[_Project], project=project, iid=str(self._number), after=cursor
            )
            request = reply.project(self._repo).merge_request
            if request is None:
                return
            # An event that is shown as a note, such as a change of labels, has a hash for an id.
            for note in (note for note in request.notes.nodes if note.id.rpartition("/")[2].isdecimal()):
                yield note.number, (note.last_edited_by.account(),) if note.last_edited_by else ()
            if (cursor := request.notes.next_cursor) is None:
                return

    def post(self, body: str) -> Comment:
        note = self._api.send("POST", self._path, {"body": defused(body)}, Note)
        own_id = (note.author or User()).id
        if own_id != GHOST.id:
            self._api.learn_own_id(own_id)
        return note.comment(self._url, own_id)

    def edit(self, note_id: int, body: str) -> None:
        self._api.send("PUT", f"{self._path}/{note_id}", {"body": defused(body)}, Ignored)
