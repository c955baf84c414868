"""Endpoints that read a repository's files, branches and history."""

import base64
from collections.abc import Iterator
from datetime import datetime

from bot.forges.model import Permission
from bot.sandbox.git import DIRECTORY, Entry, Git
from bot.sandbox.github.call import Call, Endpoints, not_found
from bot.sandbox.github.payloads import Json, each, links, queue_branch, time
from bot.sandbox.records import Change
from bot.sandbox.repository import Repository
from bot.sandbox.routing import Reply, Routes
from bot.terraform.tree import blob_hash

NO_COMMIT = "0" * 40
_MOST_COMMITS = 250
_ROLES = {
    Permission.NONE: ("none", ""),
    Permission.READ: ("read", "read"),
    Permission.WRITE: ("write", "write"),
    Permission.MAINTAIN: ("write", "maintain"),
    Permission.ADMIN: ("admin", "admin"),
}

routes: Endpoints = Routes()


@routes.on("GET", "")
def get_repo(call: Call, repo: Repository) -> Reply:
    level = repo.permission(call.login)
    rights = {"pull": level >= Permission.READ, "push": level >= Permission.WRITE, "admin": level >= Permission.ADMIN}
    return Reply(call.show.repo(repo) | {"permissions": rights})


@routes.on("GET", "/collaborators/{login}/permission")
def get_permission(call: Call, repo: Repository, login: str) -> Reply:
    if login not in repo.world.users:
        raise not_found(f"{login} is not a user")
    permission, role = _ROLES[repo.permission(login)]
    return Reply({"permission": permission, "role_name": role, "user": call.show.account(login) | {"role_name": role}})


@routes.on("GET", "/branches")
def list_branches(call: Call, repo: Repository) -> Reply:
    def show(name: str) -> Json:
        commit = {"sha": repo.branches[name], "url": call.show.url(repo, f"/commits/{repo.branches[name]}")}
        return {"name": name, "commit": commit, "protected": name in repo.protections}

    call.needs(repo, "contents")
    return call.page(sorted(repo.branches), show)


@routes.on("GET", "/git/matching-refs/heads/{prefix*}")
def list_refs(call: Call, repo: Repository, prefix: str) -> Reply:
    call.needs(repo, "contents")
    queued = {queue_branch(pull): pull.queue_commit for pull in repo.queue if pull.queue_commit}
    tips = sorted((repo.branches | queued).items())
    return Reply([call.show.ref(repo, branch, tip) for branch, tip in tips if branch.startswith(prefix)])


@routes.on("GET", "/git/matching-refs/tags/{prefix*}")
def list_tags(call: Call, repo: Repository, prefix: str) -> Reply:
    def show(name: str) -> Json:
        target = {"type": "tag", "sha": _tag_hash(name), "url": call.show.url(repo, f"/git/tags/{_tag_hash(name)}")}
        url = call.show.url(repo, f"/git/refs/tags/{name}")
        return {"ref": f"refs/tags/{name}", "node_id": _tag_hash(name), "url": url, "object": target}

    call.needs(repo, "contents")
    return Reply([show(name) for name in sorted(repo.tags) if name.startswith(prefix)])


@routes.on("GET", "/git/tags/{sha}")
def get_tag(call: Call, repo: Repository, sha: str) -> Reply:
    call.needs(repo, "contents")
    name = next((name for name in repo.tags if _tag_hash(name) == sha), None)
    if name is None:
        raise not_found()
    commit = call.show.git_commit(repo, repo.git.commits[repo.tags[name]])
    target = {"type": "commit", "sha": commit["sha"], "url": commit["url"]}
    about = {"tag": name, "sha": sha, "node_id": sha, "message": name, "tagger": commit["author"]}
    return Reply({**about, "url": call.show.url(repo, f"/git/tags/{sha}"), "object": target})


def _tag_hash(name: str) -> str:
    return blob_hash(name.encode())


@routes.on("GET", "/commits")
def list_commits(call: Call, repo: Repository) -> Reply:
    call.needs(repo, "contents")
    query = call.request.query
    if (tip := repo.resolve(query["sha"])) is None:
        raise not_found()
    since, until = (datetime.fromisoformat(query[name]) for name in ("since", "until"))
    history = (repo.git.commits[commit] for commit in repo.git.history(tip))
    return call.page([one for one in history if since <= one.at <= until], lambda one: call.show.commit(repo, one))


@routes.on("GET", "/git/commits/{commit}")
def get_commit(call: Call, repo: Repository, commit: str) -> Reply:
    call.needs(repo, "contents")
    if commit not in repo.git.commits:
        raise not_found()
    return Reply(call.show.git_commit(repo, repo.git.commits[commit]))


@routes.on("GET", "/git/trees/{ref*}")
def get_tree(call: Call, repo: Repository, ref: str) -> Reply:
    call.needs(repo, "contents")
    commit = repo.resolve(ref)
    tree = repo.git.write_tree(repo.git.commits[commit].files) if commit else ref
    if tree not in repo.git.trees:
        raise not_found()
    return Reply(show_tree(call, repo.git, tree))


@routes.on("GET", "/git/blobs/{blob}")
def get_blob(call: Call, repo: Repository, blob: str) -> Reply:
    call.needs(repo, "contents")
    if blob not in repo.git.blobs:
        raise not_found()
    return Reply(_blob(call, repo, blob) | {"node_id": blob})


@routes.on("GET", "/contents/")
@routes.on("GET", "/contents/{path*}")
def get_content(call: Call, repo: Repository, path: str = "") -> Reply:
    call.needs(repo, "contents")
    ref = call.request.query.get("ref")
    if (commit := repo.resolve(ref)) is None:
        raise not_found(f"No commit found for the ref {ref}")
    files = repo.git.commits[commit].files
    if path in files:
        content = _content(call, repo, path, files[path])
        return Reply(
            content | ({"content": "", "encoding": "none"} if content["size"] > call.limits.content_bytes else {})
        )
    prefix = f"{path}/" if path else ""
    names = {prefix + name.removeprefix(prefix).partition("/")[0] for name in files if name.startswith(prefix)}
    if names:
        return Reply([_listed(call, repo, name, files.get(name)) for name in sorted(names)])
    raise not_found()


@routes.on("GET", "/compare/{base*}[.][.][.]{head*}")
def compare(call: Call, repo: Repository, base: str, head: str) -> Reply:
    call.needs(repo, "contents")
    git, base, head = repo.git, _revision(repo, base), _revision(repo, head)
    merge_base, ahead, behind = git.merge_base(base, head), git.between(base, head), git.between(head, base)
    url, changes = call.show.url(repo, "/compare"), git.changes(merge_base, head)[: call.limits.compared_files]
    return Reply(
        {
            **links(url, "html permalink diff patch"),
            "url": url,
            "base_commit": call.show.commit(repo, git.commits[base]),
            "merge_base_commit": call.show.commit(repo, git.commits[merge_base]),
            "status": ("diverged" if behind else "ahead") if ahead else ("behind" if behind else "identical"),
            **each("ahead_by total_commits", len(ahead)),
            "behind_by": len(behind),
            "commits": [call.show.commit(repo, commit) for commit in ahead[-_MOST_COMMITS:]],
            "files": [_changed_file(url, old, new) for old, new in changes],
        }
    )


@routes.on("GET", "/pulls/{number}/files")
def list_pull_files(call: Call, repo: Repository, number: str) -> Reply:
    changes, url = call.pull(repo, number).changes(), call.show.url(repo, f"/pulls/{number}/files")
    return call.page(changes[: call.limits.pull_files], lambda change: _changed_file(url, *change))


@routes.on("GET", "/pulls/{number}/commits")
def list_pull_commits(call: Call, repo: Repository, number: str) -> Reply:
    pull = call.pull(repo, number)
    own = repo.git.between(pull.merge_base, pull.head)[:_MOST_COMMITS]
    return call.page(own, lambda commit: call.show.commit(repo, commit))


@routes.on("GET", "/activity")
def list_activity(call: Call, repo: Repository) -> Reply:
    def show(push: Change) -> Json:
        kind = "force_push" if is_forced(push) else "push"
        return {
            "id": int(push.at.timestamp()),
            "node_id": push.branch,
            "ref": f"refs/heads/{push.branch}",
            "before": push.before or NO_COMMIT,
            "after": push.after or NO_COMMIT,
            "timestamp": time(push.at),
            "activity_type": "branch_creation" if not push.before else kind if push.after else "branch_deletion",
            "actor": call.show.user(push.actor),
        }

    call.needs(repo, "contents")
    branch = call.request.query.get("ref", "").removeprefix("refs/heads/")
    pushes = [change for change in repo.world.changes if change.kind == "pushed" and change.repo is repo]
    return call.page([push for push in reversed(pushes) if branch in ("", push.branch)], show)


def is_forced(push: Change) -> bool:
    return bool(push.before and push.after and push.before not in push.repo.git.history(push.after))


def show_tree(call: Call, git: Git, tree: str) -> Json:
    def walk(tree: str, prefix: str) -> Iterator[Json]:
        for name, entry in git.trees[tree].items():
            kind = "tree" if entry.mode == DIRECTORY else "blob"
            yield {"path": prefix + name, "mode": entry.mode, "type": kind, "sha": entry.hash}
            if kind == "tree" and "recursive" in call.request.query:
                yield from walk(entry.hash, f"{prefix}{name}/")

    entries, limit = list(walk(tree, "")), call.limits.tree_entries
    return {"sha": tree, "tree": entries[:limit], "truncated": len(entries) > limit}


def _revision(repo: Repository, ref: str) -> str:
    commit = repo.resolve(ref.removesuffix("^"))
    if commit and ref.endswith("^"):
        commit = next(iter(repo.git.commits[commit].parents), None)
    if commit is None:
        raise not_found()
    return commit


def _changed_file(url: str, old: str | None, new: str | None) -> Json:
    status = "added" if not old else "removed" if not new else "modified" if old == new else "renamed"
    previous = {"previous_filename": old} if status == "renamed" else {}
    filler = {**links(url, "blob raw contents"), **each("additions deletions changes", 0), "sha": None}
    return {"filename": new or old, "status": status, **previous, **filler}


def _blob(call: Call, repo: Repository, blob: str) -> Json:
    data, url = repo.git.blobs[blob], call.show.url(repo, f"/git/blobs/{blob}")
    return {
        "sha": blob,
        "url": url,
        "size": len(data),
        "content": base64.encodebytes(data).decode(),
        "encoding": "base64",
    }


def _content(call: Call, repo: Repository, path: str, entry: Entry) -> Json:
    return _listed(call, repo, path, entry) | _blob(call, repo, entry.hash)


def _listed(call: Call, repo: Repository, path: str, entry: Entry | None) -> Json:
    """Without an entry it is a directory, whose hash nothing reads."""
    url = call.show.url(repo, "/contents")
    places = {**each("git_url html_url download_url", None), "url": url, "_links": each("git html self", url)}
    kind = {"type": "file", "sha": entry.hash} if entry else {"type": "dir", "sha": NO_COMMIT}
    size = len(repo.git.blobs[entry.hash]) if entry else 0
    return {**places, **kind, "size": size, "path": path, "name": path.rpartition("/")[2]}
