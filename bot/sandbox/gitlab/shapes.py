"""The world's things as GitLab's REST API and webhooks spell them."""

from datetime import datetime
from typing import Any

from bot.sandbox.git import Commit
from bot.sandbox.gitlab.ci import Pipeline
from bot.sandbox.gitlab.state import Instance
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import Comment, User
from bot.sandbox.repository import Repository

Json = dict[str, Any]


def time(at: datetime | None) -> str | None:
    return at.isoformat(timespec="milliseconds").replace("+00:00", "Z") if at else None


def user(account: User) -> Json:
    return {"id": account.id, "username": account.login, "name": account.login, "state": "active"}


def project(gitlab: Instance, repo: Repository) -> Json:
    return {
        "id": repo.id,
        "name": repo.name,
        "path_with_namespace": repo.path,
        "web_url": f"{gitlab.url}/{repo.path}",
        "default_branch": repo.default_branch,
    }


def commit(made: Commit) -> Json:
    return {
        "id": made.hash,
        "parent_ids": made.parents,
        "message": made.message,
        "author_name": made.author,
        "created_at": time(made.at),
    }


def note(comment: Comment, *, system: bool = False) -> Json:
    return {
        "id": comment.id,
        "body": comment.body,
        "author": user(comment.author),
        "created_at": time(comment.created_at),
        "updated_at": time(comment.updated_at),
        "system": system,
    }


def pipeline(run: Pipeline) -> Json:
    return {
        "id": run.id,
        "project_id": run.repo.id,
        "sha": run.sha,
        "ref": run.ref,
        "source": run.source,
        "status": run.state,
        "user": user(run.user),
    }


def url_of(gitlab: Instance, pull: PullRequest) -> str:
    return f"{gitlab.url}/{pull.repo.path}/-/merge_requests/{pull.number}"


def merge_request(gitlab: Instance, pull: PullRequest) -> Json:
    """As in a list. The world's `squash` and `rebase` are GitLab's fast-forward merge, with and without a squash."""
    return {
        "id": pull.id,
        "iid": pull.number,
        "web_url": url_of(gitlab, pull),
        "title": f"Draft: {pull.title}" if pull.draft else pull.title,
        "description": pull.body or None,
        "author": user(pull.author),
        "state": "opened" if pull.state == "open" else pull.state,
        "draft": pull.draft,
        "sha": pull.head,
        "source_branch": pull.head_branch,
        "target_branch": pull.base_branch,
        "source_project_id": pull.source.id,
        "target_project_id": pull.repo.id,
        "created_at": time(pull.created_at),
        "updated_at": time(pull.updated_at),
        "merged_at": time(pull.merged_at),
        "merge_commit_sha": pull.merge_commit if pull.merge_method == "merge" else None,
        "squash_commit_sha": pull.merge_commit if pull.merge_method == "squash" else None,
        "labels": pull.labels,
        "reviewers": [user(gitlab.world.user(login)) for login in pull.reviewers],
    }


def whole_merge_request(gitlab: Instance, pull: PullRequest) -> Json:
    version = gitlab.diffs.latest(pull)
    refs = {"base_sha": version.base, "head_sha": version.head, "start_sha": version.start} if version else None
    status = (gitlab.ci.obstacle(pull, pull.head) or "mergeable") if version else "preparing"
    shown, changed, most = gitlab.ci.last_head_pipeline(pull), len(gitlab.diffs.changes(pull)), gitlab.diffs.max_files
    return merge_request(gitlab, pull) | {
        "prepared_at": time(pull.created_at) if version else None,
        "changes_count": f"{most}+" if changed > most else str(changed) if changed else None,
        "head_pipeline": pipeline(shown) if shown else None,
        "diff_refs": refs,
        "detailed_merge_status": status if pull.state == "open" else "not_open",
    }
