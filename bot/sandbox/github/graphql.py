"""Stopbox's GraphQL operations, known by name. A test holds them and these replies to GitHub's schema."""

import base64
import re
from collections.abc import Callable

from bot.sandbox.github.call import Call, not_found
from bot.sandbox.github.payloads import Json, time
from bot.sandbox.records import Comment, User
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply
from bot.terraform.tree import blob_hash

_OPERATION = re.compile(r"\s*(?:query|mutation) (\w+)")
_OBJECT = re.compile(r'(\w+): object\(oid: "([0-9a-f]{40})"\)')
_PAGE = 100


class _QueryError(Exception):
    """The type and the message of an error, which GraphQL answers with 200."""


def answer(call: Call) -> Reply:
    named = _OPERATION.match(call.required("query"))
    if named is None or named[1] not in _OPERATIONS:
        raise not_found("The sandbox does not know this operation")
    try:
        return Reply({"data": _OPERATIONS[named[1]](call, call.body["variables"])})
    except HttpError as error:
        kind, message = "NOT_FOUND" if error.reply.status == 404 else "FORBIDDEN", error.reply.body["message"]
    except _QueryError as error:
        kind, message = error.args
    return Reply({"data": None, "errors": [{"type": kind, "message": message}]})


def _repo(call: Call, path: str) -> Repository:
    repos = call.app.world.repos
    return call.sees(repos.get(path) or next((repo for repo in repos.values() if path in repo.former_paths), None))


def _blobs(call: Call, variables: Json) -> Json:
    repo = _repo(call, "{owner}/{name}".format_map(variables))
    call.needs(repo, "contents")
    asked = _OBJECT.findall(call.body["query"])
    return {"repository": {alias: _text(call, repo.git.blobs.get(blob)) for alias, blob in asked}}


def _file(call: Call, variables: Json) -> Json:
    repo = _repo(call, "{owner}/{name}".format_map(variables))
    call.needs(repo, "contents")
    commit = repo.resolve(variables["commit"])
    data = repo.git.contents(commit).get(variables["file"].partition(":")[2]) if commit else None
    file = None if data is None else {"oid": blob_hash(data), **(_text(call, data) or {})}
    return {"repository": {"commit": commit and {"oid": commit}, "file": file}}


def _text(call: Call, data: bytes | None) -> Json | None:
    if data is None:
        return None
    return {"text": None if b"\0" in data else data[: call.limits.graphql_text_bytes].decode(errors="replace")}


def _retargets(call: Call, variables: Json) -> Json:
    pull = call.pull(_repo(call, "{owner}/{name}".format_map(variables)), str(variables["number"]))
    nodes = [
        {"createdAt": time(change.at), "before": change.before, "after": change.after}
        for change in pull.world.changes
        if change.kind == "retargeted" and change.pull is pull
    ]
    found = {"headRepository": {"nameWithOwner": pull.source.path}, "timelineItems": {"nodes": nodes[-_PAGE:]}}
    return {"repository": {"pullRequest": found}}


def _edits(call: Call, variables: Json) -> Json:
    pull = call.pull(_repo(call, "{owner}/{name}".format_map(variables)), str(variables["number"]))
    end = int(variables.get("before") or len(pull.comments))
    start = max(end - _PAGE, 0)
    comments = {
        "pageInfo": {"hasPreviousPage": start > 0, "startCursor": str(start)},
        "nodes": [_edit_history(comment) for comment in pull.comments[start:end]],
    }
    return {"repository": {"pullRequest": {"comments": comments}}}


def _edit_history(comment: Comment) -> Json:
    """Newest first, and ending with the first writing if there is any edit."""
    versions = [(edit.editor, edit.at) for edit in reversed(comment.edits)]
    versions += [(comment.author, comment.created_at)] if versions else []
    nodes = [{"editedAt": time(at), "editor": _actor(editor)} for editor, at in versions[:_PAGE]]
    return {"fullDatabaseId": str(comment.id), "userContentEdits": {"totalCount": len(versions), "nodes": nodes}}


def _actor(user: User) -> Json:
    login = user.login.removesuffix("[bot]")
    return {"__typename": "User" if login == user.login else "Bot", "login": login, "databaseId": user.id}


def _commit(call: Call, variables: Json) -> Json:
    request = variables["input"]
    repo, branch = _repo(call, request["branch"]["repositoryNameWithOwner"]), request["branch"]["branchName"]
    call.needs(repo, "contents", "write")
    if branch not in repo.branches:
        raise not_found("No ref named that")
    if repo.branches[branch] != request["expectedHeadOid"]:
        raise _QueryError("STALE_DATA", f'Expected branch to point to "{request["expectedHeadOid"]}" but it did not.')
    if branch in repo.protections:
        raise _QueryError("BRANCH_PROTECTION_RULE_VIOLATION", "Protected branch update failed")
    deletions = dict.fromkeys(file["path"] for file in request["fileChanges"]["deletions"])
    if deletions.keys() - repo.git.commits[repo.branches[branch]].files.keys():
        raise _QueryError("UNPROCESSABLE", "A path was requested for deletion which does not exist")
    additions = {file["path"]: base64.b64decode(file["contents"]) for file in request["fileChanges"]["additions"]}
    message = "{headline}\n\n{body}".format_map(request["message"]).strip()
    return {"made": {"commit": {"oid": repo.push(branch, additions | deletions, by=call.login, message=message)}}}


_OPERATIONS: dict[str, Callable[[Call, Json], Json]] = {
    "Blobs": _blobs,
    "File": _file,
    "Retargets": _retargets,
    "Edits": _edits,
    "Commit": _commit,
}
