"""What a pull request and its comments do not show: when it was pushed to, and who edited what."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Generic, TypeVar

from msgspec import Struct, field

from bot.basics.refs import Account
from bot.forges.errors import ForgeError
from bot.forges.github.api import GitHubApi
from bot.forges.github.files import owner_and_name
from bot.forges.github.payloads import Time
from bot.forges.model import Comment, Pull
from bot.records.evidence import Push

T = TypeVar("T")

_RETARGETS = """
query Retargets($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      headRepository { nameWithOwner }
      timelineItems(last: 100, itemTypes: [BASE_REF_CHANGED_EVENT, AUTOMATIC_BASE_CHANGE_SUCCEEDED_EVENT]) {
        nodes {
          ... on BaseRefChangedEvent { createdAt before: previousRefName after: currentRefName }
          ... on AutomaticBaseChangeSucceededEvent { createdAt before: oldBase after: newBase }
        }
      }
    }
  }
}
"""

_EDITS = """
query Edits($owner: String!, $name: String!, $number: Int!, $before: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      comments(last: 100, before: $before) {
        pageInfo { hasPreviousPage startCursor }
        nodes {
          fullDatabaseId
          userContentEdits(first: 100) {
            totalCount
            nodes { editedAt editor { __typename login ... on User { databaseId } ... on Bot { databaseId } } }
          }
        }
      }
    }
  }
}
"""


class _PageInfo(Struct, rename="camel"):
    has_previous_page: bool = False
    start_cursor: str | None = None


class _Connection(Struct, Generic[T], rename="camel"):
    nodes: list[T]
    total_count: int = 0
    page_info: _PageInfo = field(default_factory=_PageInfo)


class _Repository(Struct, Generic[T], rename="camel"):
    pull_request: T


class _Data(Struct, Generic[T]):
    repository: _Repository[T]


class _Retarget(Struct, rename="camel"):
    created_at: Time
    before: str
    after: str


class _Named(Struct, rename="camel"):
    name_with_owner: str


class _Timeline(Struct, rename="camel"):
    timeline_items: _Connection[_Retarget]
    head_repository: _Named | None = None


class _Activity(Struct):
    after: str
    timestamp: Time


class _Editor(Struct, rename="camel"):
    kind: str = field(name="__typename")
    login: str
    database_id: int | None = None


class _Edit(Struct, rename="camel"):
    edited_at: Time
    editor: _Editor | None = None


class _EditedComment(Struct, rename="camel"):
    full_database_id: str | None = None
    user_content_edits: _Connection[_Edit] | None = None


class _Comments(Struct):
    comments: _Connection[_EditedComment]


def pushes(api: GitHubApi, path: str, pull: Pull) -> list[Push]:
    """Empty unless both the pushes and the retargets are known: half of the story would make an old plan look fresh."""
    try:
        variables = owner_and_name(path) | {"number": pull.ref.number}
        timeline = api.graphql(_RETARGETS, variables, _Data[_Timeline], only_way=True).repository.pull_request
        if timeline.head_repository is None:
            return []
        source = api.under(f"/repos/{timeline.head_repository.name_with_owner}")
        activity = source.get("/activity", list[_Activity], ref=f"refs/heads/{pull.head_branch}", per_page=100)
    except ForgeError:
        return []
    return _replay(pull, activity[::-1], timeline.timeline_items.nodes)


def _replay(pull: Pull, activity: list[_Activity], retargets: list[_Retarget]) -> list[Push]:
    end = pull.merged_at or pull.updated_at
    moments: list[tuple[datetime, str | None, str | None]] = [
        *((item.timestamp, item.after, None) for item in activity if item.after.strip("0") and item.timestamp <= end),
        *((item.created_at, None, item.after) for item in retargets),
    ]
    head, base = None, retargets[0].before if retargets else pull.base_branch
    found: list[Push] = []
    for at, new_head, new_base in sorted(moments, key=lambda moment: moment[0]):
        head, base = new_head or head, new_base or base
        if at <= pull.created_at:
            found.clear()
        if head:
            found.append(Push(head, base, max(at, pull.created_at)))
    return found


def editors(api: GitHubApi, path: str, number: int, comments: Sequence[Comment]) -> dict[int, tuple[Account, ...]]:
    """Equal times prove nothing: they are whole seconds, and an edit can come in the second of posting."""
    known: dict[int, tuple[Account, ...]] = {}
    wanted = {str(item.id): item for item in comments}
    with suppress(ForgeError):
        for node in _newest_first(api, path, number) if wanted else ():
            comment = wanted.pop(node.full_database_id or "", None)
            if comment and (accounts := _editors_of(comment, node.user_content_edits)) is not None:
                known[comment.id] = accounts
            if not wanted:
                break
    return known


def _newest_first(api: GitHubApi, path: str, number: int) -> Iterator[_EditedComment]:
    page_info = _PageInfo(has_previous_page=True)
    while page_info.has_previous_page:
        variables = owner_and_name(path) | {"number": number, "before": page_info.start_cursor}
        page = api.graphql(_EDITS, variables, _Data[_Comments], only_way=True).repository.pull_request.comments
        yield from reversed(page.nodes)
        page_info = page.page_info


def _editors_of(comment: Comment, edits: _Connection[_Edit] | None) -> tuple[Account, ...] | None:
    if edits is None or edits.total_count > len(edits.nodes):
        return None
    accounts = []
    for edit in sorted(edits.nodes, key=lambda edit: edit.edited_at):
        if edit.editor is None or edit.editor.database_id is None:
            return None
        # GraphQL leaves out the suffix that REST gives a bot's login.
        suffix = "[bot]" if edit.editor.kind == "Bot" else ""
        account = Account(edit.editor.database_id, edit.editor.login.removesuffix("[bot]") + suffix)
        # The history of an edited comment starts with its first writing.
        if (account.id, edit.edited_at) != (comment.author.id, comment.created_at):
            accounts.append(account)
    return tuple(dict.fromkeys(accounts))
