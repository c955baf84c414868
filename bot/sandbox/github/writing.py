"""Endpoints that write git objects and move branches."""

import base64

from bot.sandbox.git import DIRECTORY, Entry, Git
from bot.sandbox.github.call import Call, Endpoints
from bot.sandbox.github.reading import show_tree
from bot.sandbox.repository import Repository
from bot.sandbox.routing import HttpError, Reply, Routes

routes: Endpoints = Routes()


@routes.on("POST", "/git/blobs")
def create_blob(call: Call, repo: Repository) -> Reply:
    call.needs(repo, "contents", "write")
    content = call.body["content"]
    blob = repo.git.write_blob(base64.b64decode(content) if call.body.get("encoding") == "base64" else content)
    return Reply({"sha": blob, "url": call.show.url(repo, f"/git/blobs/{blob}")}, 201)


@routes.on("POST", "/git/trees")
def create_tree(call: Call, repo: Repository) -> Reply:
    call.needs(repo, "contents", "write")
    files = _files(repo.git, call.body["base_tree"]) if "base_tree" in call.body else {}
    for entry in call.required("tree"):
        blob = repo.git.write_blob(entry["content"]) if "content" in entry else entry["sha"]
        if blob is not None:
            files[entry["path"]] = Entry(blob, entry["mode"])
        elif files.pop(entry["path"], None) is None:
            raise HttpError(422, "GitRPC::BadObjectState")
    return Reply(show_tree(call, repo.git, repo.git.write_tree(files)), 201)


@routes.on("POST", "/git/commits")
def create_commit(call: Call, repo: Repository) -> Reply:
    call.needs(repo, "contents", "write")
    git, parents = repo.git, call.body.get("parents", [])
    files = _files(git, call.required("tree"))
    commit = git.write_commit(parents, files, call.required("message"), call.login, repo.world.clock.now())
    return Reply(call.show.git_commit(repo, git.commits[commit]), 201)


@routes.on("POST", "/git/refs")
def create_ref(call: Call, repo: Repository) -> Reply:
    call.needs(repo, "contents", "write")
    branch = call.required("ref").removeprefix("refs/heads/")
    if branch in repo.branches:
        raise HttpError(422, "Reference already exists")
    repo.set_branch(branch, call.required("sha"), by=call.login)
    return Reply(call.show.ref(repo, branch), 201)


@routes.on("PATCH", "/git/refs/heads/{branch*}")
def update_ref(call: Call, repo: Repository, branch: str) -> Reply:
    call.needs(repo, "contents", "write")
    commit = call.required("sha")
    if branch not in repo.branches:
        raise HttpError(422, "Reference does not exist")
    if branch in repo.protections:
        raise HttpError(422, "Protected branch update failed")
    if not call.body.get("force") and repo.branches[branch] not in repo.git.history(commit):
        raise HttpError(422, "Update is not a fast forward")
    repo.set_branch(branch, commit, by=call.login)
    return Reply(call.show.ref(repo, branch))


def _files(git: Git, tree: str, prefix: str = "") -> dict[str, Entry]:
    if tree not in git.trees:
        raise HttpError(422, "Tree SHA does not exist")
    files: dict[str, Entry] = {}
    for name, entry in git.trees[tree].items():
        files |= _files(git, entry.hash, f"{prefix}{name}/") if entry.mode == DIRECTORY else {prefix + name: entry}
    return files
