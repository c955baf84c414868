"""Branches, trees, files and commits."""

import base64
import io
import tarfile
from datetime import datetime
from typing import Any
from urllib.parse import parse_qs

from bot.forges.model import Permission
from bot.sandbox.git import DIRECTORY, LINK, Entry
from bot.sandbox.gitlab import shapes
from bot.sandbox.gitlab.calls import Call, Table, not_found
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply

routes = Table()

_BASE = "/projects/{project}/repository"


@routes.on("GET", f"{_BASE}/branches")
def branches(call: Call) -> Reply:
    return call.page([_branch(call, name) for name in sorted(call.repo.branches)])


@routes.on("GET", f"{_BASE}/branches/{{branch}}")
def branch(call: Call) -> Reply:
    if call.params["branch"] not in call.repo.branches:
        raise not_found("Branch")
    return Reply(_branch(call, call.params["branch"]))


@routes.on("GET", f"{_BASE}/tags/{{tag}}")
def tag(call: Call) -> Reply:
    name = call.params["tag"]
    if name not in call.repo.tags:
        raise not_found("Tag")
    return Reply({"name": name, "commit": shapes.commit(call.repo.git.commits[call.repo.tags[name]])})


@routes.on("GET", f"{_BASE}/tree")
def tree(call: Call) -> Reply:
    commit = call.repo.resolve(call.query.get("ref"))
    if commit is None:
        raise not_found("Tree")
    git = call.repo.git
    found = list(git.trees[git.write_tree(git.commits[commit].files)].items())
    for path, entry in found:  # It grows as it goes.
        if entry.mode == DIRECTORY and call.query.get("recursive") == "true":
            found.extend((f"{path}/{name}", inner) for name, inner in git.trees[entry.hash].items())
    found.sort(key=lambda item: (item[1].mode != DIRECTORY, item[0]))
    return call.page(
        [
            {"id": entry.hash, "type": "tree" if entry.mode == DIRECTORY else "blob", "path": path, "mode": entry.mode}
            for path, entry in found
        ]
    )


@routes.on("GET", f"{_BASE}/archive.tar.gz")
def archive(call: Call) -> Reply:
    commit, git, packed = call.commit(call.query["sha"]), call.repo.git, io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as members:
        for path, entry in git.commits[commit].files.items():
            member, content = tarfile.TarInfo(f"{call.repo.name}-{commit}/{path}"), git.blobs[entry.hash]
            if entry.mode == LINK:
                member.type, member.linkname = tarfile.SYMTYPE, content.decode()
            else:
                member.size = len(content)
            members.addfile(member, io.BytesIO(content))
    return Reply(packed.getvalue())


@routes.on("GET", f"{_BASE}/blobs/{{blob}}/raw")
def raw_blob(call: Call) -> Reply:
    if call.params["blob"] not in call.repo.git.blobs:
        raise not_found("Blob")
    return Reply(call.repo.git.blobs[call.params["blob"]])


@routes.on("GET", f"{_BASE}/files/{{path}}/raw")
def raw_file(call: Call) -> Reply:
    return Reply(call.repo.git.blobs[_file(call).hash])


@routes.on("GET", f"{_BASE}/files/{{path}}")
def file(call: Call) -> Reply:
    blob, last = _file(call).hash, _last_commit(call.repo, call.commit(call.query["ref"]), call.params["path"])
    return Reply({"file_path": call.params["path"], "blob_id": blob, "last_commit_id": last})


@routes.on("GET", f"{_BASE}/commits")
def first_parents(call: Call) -> Reply:
    commits = call.repo.git.commits
    line = [commits[tip]] if (tip := call.repo.resolve(call.query["ref_name"])) else []
    while line and line[-1].parents:
        line.append(commits[line[-1].parents[0]])
    since, until = (datetime.fromisoformat(call.query[name]) for name in ("since", "until"))
    return call.page([shapes.commit(commit) for commit in line if since <= commit.at <= until])


@routes.on("GET", f"{_BASE}/commits/{{ref}}")
def commit(call: Call) -> Reply:
    return Reply(shapes.commit(call.repo.git.commits[call.commit(call.params["ref"])]))


@routes.on("GET", f"{_BASE}/merge_base")
def merge_base(call: Call) -> Reply:
    refs = parse_qs(call.request.query_string)["refs[]"]
    if unknown := [ref for ref in refs if call.repo.resolve(ref) is None]:
        raise HttpError(400, f"Could not find ref: {', '.join(unknown)}")
    return Reply(shapes.commit(call.repo.git.commits[call.repo.git.merge_base(*map(call.commit, refs))]))


@routes.on("POST", f"{_BASE}/commits")
def create_commit(call: Call) -> Reply:
    """There is no guard on the branch's head: only on each file."""
    repo, name, start = call.repo, call.body["branch"], call.body.get("start_sha")
    least = Permission.MAINTAIN if name in repo.protections else Permission.WRITE
    if repo.permission(call.user.login) < least:
        raise HttpError(403, "403 Forbidden - You are not allowed to push into this branch")
    if start and name in repo.branches and not call.body.get("force"):
        raise HttpError(400, f"A branch called '{name}' already exists. Switch to that branch in order to make changes")
    if not start and name not in repo.branches:
        raise HttpError(400, "You can only create or edit files when you are on a branch")
    parent = call.commit(start or name)
    edits = {action["file_path"]: _content(repo, parent, action) for action in call.body["actions"]}
    made = repo.push(name, edits, by=call.user.login, message=call.body["commit_message"], onto=parent)
    return Reply(shapes.commit(repo.git.commits[made]), 201)


def _branch(call: Call, name: str) -> shapes.Json:
    repo = call.repo
    restricted = name in call.gitlab.ci.settings[repo].maintainers_only
    protected = restricted or name in repo.protections
    tip = shapes.commit(repo.git.commits[repo.branches[name]])
    return {
        "name": name,
        "commit": tip,
        "protected": protected,
        "developers_can_merge": protected and not restricted,
        "can_push": repo.permission(call.user.login) >= (Permission.MAINTAIN if protected else Permission.WRITE),
    }


def _file(call: Call) -> Entry:
    entry = call.repo.git.commits[call.commit(call.query.get("ref"))].files.get(call.params["path"])
    if entry is None:
        raise not_found("File")
    return entry


def _last_commit(repo: Repository, start: str, path: str) -> str:
    commits = repo.git.commits
    last = commits[start]
    while same := [parent for parent in last.parents if commits[parent].files.get(path) == last.files.get(path)]:
        last = commits[same[0]]
    return last.hash


def _content(repo: Repository, parent: str, action: dict[str, Any]) -> bytes | None:
    path, creating = action["file_path"], action["action"] == "create"
    exists = path in repo.git.commits[parent].files
    if creating == exists:
        raise HttpError(
            400, "A file with this name already exists" if exists else "A file with this name doesn't exist"
        )
    if not creating and action.get("last_commit_id") not in (None, _last_commit(repo, parent, path)):
        raise HttpError(400, f"The file has changed since you started editing it: {path}")
    if action["action"] == "delete":
        return None
    content: str = action["content"]
    return base64.b64decode(content) if action.get("encoding") == "base64" else content.encode()
