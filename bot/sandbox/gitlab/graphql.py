"""The GraphQL operations that Stopbox sends, known by their names. A field that a query does not name is left out."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from bot.sandbox.gitlab import shapes
from bot.sandbox.gitlab.calls import Call
from bot.sandbox.gitlab.ci import Pipeline
from bot.sandbox.gitlab.shapes import Json
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import User
from bot.sandbox.repository import Repository
from bot.sandbox.routing import Reply

_PAGE = 100
_MAX_PATHS = 240  # Each adds one to a complexity that may not pass 250.
_CI_FILE = ".gitlab-ci.yml"
_AS_IN_REST = (
    *("web_url", "title", "description", "state", "draft", "created_at", "updated_at", "merged_at"),
    *("source_branch", "target_branch", "source_project_id", "target_project_id", "merge_commit_sha"),
)


def answer(call: Call) -> Reply:
    query, variables = call.body["query"], call.body["variables"]
    words = re.findall(r"\w+", query)
    if len(variables.get("paths", ())) > _MAX_PATHS:
        return Reply({"errors": [{"message": "Query has a complexity which exceeds max complexity of 250"}]})
    repo = call.gitlab.world.repo_by_id(int(variables["project"].rpartition("/")[2]))
    readable = repo and call.gitlab.can_read(call.user.login, repo)
    nodes = [_OPERATIONS[words[1]](call, repo, variables)] if repo and readable else []
    return Reply({"data": _only(set(words), {"projects": {"nodes": nodes}})})


def _one(call: Call, repo: Repository, variables: Json) -> Json:
    pull = repo.pulls.get(int(variables["iid"]))
    return _settings(call, repo, variables) | {
        "atHead": {"ciFile": _ci_file(repo, pull.head if pull else None)},
        "mergeRequest": _merge_request(call, pull) if pull else None,
    }


def _many(call: Call, repo: Repository, variables: Json) -> Json:
    state = {"opened": "open"}.get(variables.get("state", ""), variables.get("state"))
    pulls = [
        pull
        for pull in reversed(repo.pulls.values())
        if state in (None, pull.state) and pull.head_branch in (variables["from"] or [pull.head_branch])
    ]
    page = _page(pulls, variables, lambda pull: _merge_request(call, pull))
    return _settings(call, repo, variables) | {"mergeRequests": page}


def _editors(call: Call, repo: Repository, variables: Json) -> Json:
    pull = repo.pulls.get(int(variables["iid"]))
    if pull is None:
        return {"mergeRequest": None}
    notes = [
        {"id": f"gid://gitlab/Note/{note.id}", "lastEditedBy": _user(note.edits[-1].editor) if note.edits else None}
        for note in [*pull.comments, *call.gitlab.system_notes[pull]]
    ]
    return {"mergeRequest": {"notes": _page(notes, variables, dict)}}


def _blobs(call: Call, repo: Repository, variables: Json) -> Json:
    commit = repo.resolve(variables["ref"])
    files = repo.git.commits[commit].files if commit else {}
    contents = [repo.git.blobs[files[path].hash] for path in variables["paths"] if path in files]
    # Text that is not UTF-8 comes back changed, and a binary file not at all.
    nodes = [{"rawTextBlob": None if b"\0" in data else data.decode(errors="replace")} for data in contents]
    return {"repository": {"blobs": {"nodes": nodes[:_PAGE]}}}


_OPERATIONS = {"MergeRequest": _one, "MergeRequests": _many, "Editors": _editors, "Blobs": _blobs}


def _settings(call: Call, repo: Repository, variables: Json) -> Json:
    ci, tip = call.gitlab.ci, repo.branches.get(variables.get("branch") or repo.default_branch)
    pipelines = [_pipeline(each) for each in ci.of_commit(repo, tip or "")]
    return {
        "ciConfigPathOrDefault": ci.settings[repo].ci_config_path,
        "jobsEnabled": True,
        "onlyAllowMergeIfPipelineSucceeds": ci.must_succeed(repo),
        "allowMergeOnSkippedPipeline": ci.settings[repo].skipped_counts_as_success,
        "repository": {
            "ciFile": _ci_file(repo, repo.resolve()),
            "tree": {"lastCommit": {"sha": tip, "pipelines": {"nodes": pipelines}} if tip else None},
        },
    }


def _ci_file(repo: Repository, commit: str | None) -> Json:
    return {"nodes": [{"path": _CI_FILE}] if commit and _CI_FILE in repo.git.commits[commit].files else []}


def _merge_request(call: Call, pull: PullRequest) -> Json:
    gitlab = call.gitlab
    rest, pipeline = shapes.whole_merge_request(gitlab, pull), gitlab.ci.head_pipeline(pull)
    status = rest["detailed_merge_status"].replace("status_checks_must_pass", "external_status_checks")
    return {_camel(name): rest[name] for name in _AS_IN_REST} | {
        "iid": str(pull.number),
        "author": _user(pull.author),
        "preparedAt": rest["prepared_at"],
        "sourceProject": _project(pull.source) if gitlab.can_read(call.user.login, pull.source) else None,
        "diffHeadSha": pull.head,
        "diffRefs": rest["diff_refs"] and {_camel(name): sha for name, sha in rest["diff_refs"].items()},
        "diffStats": [{"path": new or old} for old, new in gitlab.diffs.changes(pull)],
        "detailedMergeStatus": status.upper(),
        "headPipeline": _pipeline(pipeline) if pipeline and gitlab.can_read(call.user.login, pipeline.repo) else None,
    }


def _pipeline(pipeline: Pipeline) -> Json:
    return {
        "id": f"gid://gitlab/Ci::Pipeline/{pipeline.id}",
        "sha": pipeline.sha,
        "ref": pipeline.ref,
        "status": pipeline.state.upper(),
        "configSource": None if pipeline.source == "external" else "REPOSITORY_SOURCE",
        "user": _user(pipeline.user),
        "project": _project(pipeline.repo),
    }


def _project(repo: Repository) -> Json:
    return {"id": f"gid://gitlab/Project/{repo.id}"}


def _user(user: User) -> Json:
    return {"id": f"gid://gitlab/User/{user.id}", "username": user.login}


def _page(items: Sequence[Any], variables: Json, shape: Callable[[Any], Json]) -> Json:
    start = int(variables.get("after") or 0)
    return {
        "nodes": [shape(item) for item in items[start : start + _PAGE]],
        "pageInfo": {"hasNextPage": start + _PAGE < len(items), "endCursor": str(start + _PAGE)},
    }


def _camel(name: str) -> str:
    return re.sub(r"_(\w)", lambda letter: letter[1].upper(), name)


def _only(names: set[str], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _only(names, inner) for name, inner in value.items() if name in names}
    return [_only(names, inner) for inner in value] if isinstance(value, list) else value
