"""Writing commits. None names an author, so that GitHub signs an App's."""

import base64
from urllib.parse import quote

from msgspec import Struct

from bot.forges.errors import ConflictError, NotFoundError
from bot.forges.github.api import GitHubApi, GitHubRefusedError, Ignored
from bot.forges.github.payloads import GitCommit, Hashed, Ref
from bot.forges.graphql_pauses import NoGraphQLError
from bot.forges.protocol import Edits

_MAX_TAGS_OF_TAGS = 4
_COMMIT = """
mutation Commit($input: CreateCommitOnBranchInput!) { made: createCommitOnBranch(input: $input) { commit { oid } } }
"""


class _Target(Struct):
    sha: str
    type: str


class _Tag(Struct):
    object: _Target
    ref: str = ""


class _Oid(Struct):
    oid: str


class _Made(Struct):
    commit: _Oid


class _Data(Struct):
    made: _Made


def tip(api: GitHubApi, branch: str) -> str | None:
    """From a list, because the branch's own route says that it is gone with a 404, as a fault can."""
    return branches_starting(api, branch).get(branch)


def tagged(api: GitHubApi, tag: str) -> str | None:
    found = api.get(f"/git/matching-refs/tags/{quote(tag)}", list[_Tag])
    target = next((one.object for one in found if one.ref == f"refs/tags/{tag}"), None)
    for _ in range(_MAX_TAGS_OF_TAGS):
        if target and target.type == "tag":
            target = api.get(f"/git/tags/{target.sha}", _Tag).object
    return target.sha if target and target.type == "commit" else None


def branches_starting(api: GitHubApi, prefix: str) -> dict[str, str]:
    """Their tips, by name."""
    found = api.get(f"/git/matching-refs/heads/{quote(prefix)}", list[Ref])
    return {one.ref.removeprefix("refs/heads/"): one.object.sha for one in found}


def commit(api: GitHubApi, path: str, branch: str, expected_head: str, edits: Edits, message: str) -> str:
    headline, _, body = message.partition("\n")
    request = {
        "branch": {"repositoryNameWithOwner": path, "branchName": branch},
        "expectedHeadOid": expected_head,
        "message": {"headline": headline, "body": body.strip()},
        "fileChanges": {
            "additions": [
                {"path": file, "contents": _base64(data)} for file, data in edits.items() if data is not None
            ],
            "deletions": [{"path": file} for file, data in edits.items() if data is None],
        },
    }
    try:
        return api.graphql(_COMMIT, {"input": request}, _Data).made.commit.oid
    except NoGraphQLError:
        return fast_forward(api, branch, expected_head, edits, message)
    except GitHubRefusedError as error:
        if isinstance(error, NotFoundError) or error.says("expected branch to point to"):
            raise ConflictError("the branch has moved, or is gone") from None
        raise


def start_branch(api: GitHubApi, branch: str, parent: str, edits: Edits, message: str) -> str:
    """The branch moves in one step. Were it first reset to `parent`, GitHub would close its pull request as empty."""
    made = _write_commit(api, [parent], edits, message)
    try:
        api.write("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": made}, Ignored)
    except GitHubRefusedError as error:
        if not error.says("already exists"):
            raise
        api.write("PATCH", f"/git/refs/heads/{quote(branch)}", {"sha": made, "force": True}, Ignored)
    return made


def fast_forward(
    api: GitHubApi, branch: str, expected_head: str, edits: Edits, message: str, *, merging: str | None = None
) -> str:
    """REST refuses to overwrite a newer push, but not to undo a rewind, so look at the branch last of all."""
    made = _write_commit(api, [expected_head, *filter(None, [merging])], edits, message)
    if tip(api, branch) != expected_head:
        raise ConflictError("the branch has moved, or is gone")
    try:
        api.write("PATCH", f"/git/refs/heads/{quote(branch)}", {"sha": made, "force": False}, Ignored)
    except GitHubRefusedError as error:
        if error.says("fast forward"):
            raise ConflictError("the branch has moved") from None
        raise
    return made


def _write_commit(api: GitHubApi, parents: list[str], edits: Edits, message: str) -> str:
    """The edits are made to the last parent's files."""
    base_tree = api.get(f"/git/commits/{parents[-1]}", GitCommit).tree.sha
    entries = [{"path": path, "mode": "100644", "type": "blob"} | _content(api, data) for path, data in edits.items()]
    tree = api.write("POST", "/git/trees", {"base_tree": base_tree, "tree": entries}, Hashed).sha
    return api.write("POST", "/git/commits", {"message": message, "tree": tree, "parents": parents}, Hashed).sha


def _content(api: GitHubApi, data: bytes | None) -> dict[str, str | None]:
    if data is None:
        return {"sha": None}
    try:
        return {"content": data.decode()}
    except UnicodeDecodeError:
        return {"sha": api.write("POST", "/git/blobs", {"content": _base64(data), "encoding": "base64"}, Hashed).sha}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
