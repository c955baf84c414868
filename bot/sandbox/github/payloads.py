"""The world's things in GitHub's JSON, with every field that GitHub's published schemas require."""

from datetime import datetime
from typing import Any

from bot.sandbox.git import Commit
from bot.sandbox.github.state import App
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import Comment, Status, User
from bot.sandbox.repository import Repository

Json = dict[str, Any]

_USER_LINKS = "avatar events followers following gists organizations received_events repos starred subscriptions"
_REPO_LINKS = """archive assignees blobs branches clone collaborators comments commits compare contents contributors
    deployments downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys
    labels languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription
    svn tags teams trees"""
_REPO_COUNTS = """forks forks_count network_count open_issues open_issues_count size stargazers_count subscribers_count
    watchers watchers_count"""
_REPO_FLAGS = "disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki is_template"
_PULL_LINKS = "comments commits issue review_comment review_comments statuses"
_REACTIONS = "total_count +1 -1 laugh confused heart hooray eyes rocket"


def queue_branch(pull: PullRequest) -> str:
    parent = pull.repo.git.commits[pull.queue_commit or ""].parents[0]
    return f"gh-readonly-queue/{pull.base_branch}/pr-{pull.number}-{parent}"


def time(at: datetime | None) -> str | None:
    return at.strftime("%Y-%m-%dT%H:%M:%SZ") if at else None


def links(url: str, names: str) -> Json:
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def each(names: str, value: object) -> Json:
    return dict.fromkeys(names.split(), value)


def _identity(number: int, url: str) -> Json:
    return {"id": number, "node_id": f"node{number}", "url": url}


class Payloads:
    def __init__(self, url: str, app: App) -> None:
        self.web = url
        self.api = f"{url}/api/v3"
        self._app = app
        self._world = app.world

    def url(self, repo: Repository, rest: str = "") -> str:
        return f"{self.api}/repos/{repo.path}{rest}"

    def user(self, user: User) -> Json:
        url = f"{self.api}/users/{user.id}"
        return {
            **_identity(user.id, url),
            **links(url, _USER_LINKS),
            "login": user.login,
            "type": "Bot" if user.login.endswith("[bot]") else "User",
            "html_url": f"{self.web}/{user.id}",
            "gravatar_id": "",
            "site_admin": False,
        }

    def account(self, login: str) -> Json:
        return self.user(self._world.user(login))

    def repo(self, repo: Repository) -> Json:
        return {
            **_identity(repo.id, self.url(repo)),
            **links(self.url(repo), _REPO_LINKS),
            **each(_REPO_COUNTS, 0),
            **each(_REPO_FLAGS, False),
            **each("description homepage language license mirror_url", None),
            **each("created_at updated_at pushed_at", time(repo.created_at)),
            "name": repo.name,
            "full_name": repo.path,
            "owner": self.account(repo.owner),
            "html_url": f"{self.web}/{repo.path}",
            "default_branch": repo.default_branch,
            "private": True,
            "visibility": "private",
            "topics": [],
            "fork": repo.parent is not None,
            "archived": repo.archived,
        }

    def pull(self, pull: PullRequest) -> Json:
        """As in a list."""
        url = self.url(pull.repo, f"/pulls/{pull.number}")
        return {
            **_identity(pull.id, url),
            **links(url, f"{_PULL_LINKS} diff patch"),
            **each("assignee milestone auto_merge active_lock_reason", None),
            **each("assignees requested_reviewers requested_teams", []),
            "_links": each(f"{_PULL_LINKS} html self", {"href": url}),
            "number": pull.number,
            "html_url": self._page(pull),
            "title": pull.title,
            "body": pull.body or None,
            "user": self.user(pull.author),
            "author_association": "CONTRIBUTOR",
            "state": "open" if pull.state == "open" else "closed",
            "draft": pull.draft,
            "locked": False,
            "labels": self.labels(pull),
            "head": self._side(pull.source, pull.head_branch, pull.head),
            "base": self._side(pull.repo, pull.base_branch, pull.base),
            "created_at": time(pull.created_at),
            "updated_at": time(pull.updated_at),
            "closed_at": time(pull.closed_at),
            "merged_at": time(pull.merged_at),
            # Before the merge this is a test merge, which nothing should use.
            "merge_commit_sha": pull.merge_commit or pull.head[::-1],
        }

    def full_pull(self, pull: PullRequest) -> Json:
        return {
            **self.pull(pull),
            **each("additions deletions review_comments", 0),
            **each("mergeable merged_by", None),
            "changed_files": len(pull.changes()),
            "commits": len(pull.repo.git.between(pull.merge_base, pull.head)),
            "comments": len(pull.comments),
            "merged": pull.state == "merged",
            "mergeable_state": "unknown",
            "maintainer_can_modify": False,
        }

    def issue(self, pull: PullRequest) -> Json:
        url = self.url(pull.repo, f"/issues/{pull.number}")
        shared = """number title body user state locked labels assignee assignees milestone html_url created_at
            updated_at closed_at author_association active_lock_reason"""
        as_pull = self.pull(pull)
        return {
            **{name: as_pull[name] for name in shared.split()},
            **_identity(pull.id, url),
            **links(url, "repository labels comments events"),
            "comments": len(pull.comments),
            "reactions": {"url": url, **each(_REACTIONS, 0)},
            "pull_request": {"url": as_pull["url"], "html_url": as_pull["html_url"]},
        }

    def labels(self, pull: PullRequest) -> list[Json]:
        plain = {"color": "ededed", "default": False, "description": "", **each("archived_at archived_by", None)}
        url = self.url(pull.repo, "/labels")
        return [{**_identity(number, url), **plain, "name": name} for number, name in enumerate(pull.labels, 1)]

    def comment(self, pull: PullRequest, comment: Comment) -> Json:
        url = self.url(pull.repo, f"/issues/comments/{comment.id}")
        return {
            **_identity(comment.id, url),
            "html_url": f"{self._page(pull)}#issuecomment-{comment.id}",
            "issue_url": self.url(pull.repo, f"/issues/{pull.number}"),
            "user": self.user(comment.author),
            "author_association": "CONTRIBUTOR",
            "body": comment.body,
            "created_at": time(comment.created_at),
            "updated_at": time(comment.updated_at),
            "reactions": {"url": url, **each(_REACTIONS, 0)},
            "performed_via_github_app": self.app() if comment.author == self._app.user else None,
        }

    def app(self) -> Json:
        page = f"{self.web}/apps/{self._app.slug}"
        return {
            **_identity(self._app.id, page),
            **each("name slug", self._app.slug),
            **each("html_url external_url", page),
            **each("created_at updated_at", time(self._world.clock.now())),
            "description": None,
            "owner": self.account("admin"),
            "permissions": self._app.permissions,
            "events": self._app.events,
        }

    def installation(self, owner: str, number: int) -> Json:
        times = each("created_at updated_at", time(self._world.clock.now()))
        return {
            **links(f"{self.api}/app/installations/{number}", "access_tokens html repositories"),
            **each("single_file_name suspended_by suspended_at", None),
            **times,
            "id": number,
            "app_id": self._app.id,
            "app_slug": self._app.slug,
            # The schema wants both a user's fields and an enterprise's.
            "account": self.account(owner) | each("name slug", owner) | times,
            "target_id": self._world.user(owner).id,
            "target_type": "Organization",
            "repository_selection": "all",
            "permissions": self._app.permissions,
            "events": self._app.events,
        }

    def status(self, repo: Repository, status: Status) -> Json:
        return {
            **_identity(status.id, self.url(repo, f"/statuses/{status.commit}")),
            **each("created_at updated_at", time(status.at)),
            "avatar_url": None,
            "context": status.name,
            "state": status.state,
            "description": status.title or None,
            "target_url": status.url,
            "creator": self.user(status.author),
        }

    def run(self, repo: Repository, run: Status) -> Json:
        url, finished = self.url(repo, f"/check-runs/{run.id}"), run.state != "pending"
        output = {"title": run.title, "summary": run.summary, "text": None, "annotations_count": 0}
        return {
            **_identity(run.id, url),
            "name": run.name,
            "head_sha": run.commit,
            "external_id": run.external_id,
            "html_url": url,
            "details_url": run.url or self.web,
            "status": "completed" if finished else "in_progress",
            "conclusion": run.state if finished else None,
            "started_at": time(run.at),
            "completed_at": time(run.at) if finished else None,
            "output": output | links(url, "annotations"),
            "check_suite": {"id": repo.id},
            "app": self.app(),
            "pull_requests": [],
        }

    def git_commit(self, repo: Repository, commit: Commit) -> Json:
        url = self.url(repo, f"/git/commits/{commit.hash}")
        place = each("url html_url", url)
        return {
            **place,
            **each("author committer", {"name": commit.author, "email": "git@example.com", "date": time(commit.at)}),
            "sha": commit.hash,
            "node_id": commit.hash,
            "message": commit.message,
            "tree": {"sha": repo.git.write_tree(commit.files), "url": url},
            "parents": [{"sha": parent, **place} for parent in commit.parents],
            "verification": {"verified": False, "reason": "unsigned", **each("signature payload verified_at", None)},
        }

    def commit(self, repo: Repository, commit: Commit) -> Json:
        inner = self.git_commit(repo, commit)
        return {
            **{name: inner[name] for name in ("sha", "node_id", "url", "html_url", "parents")},
            **links(inner["url"], "comments"),
            **each("author committer", self.account(commit.author)),
            "commit": {name: inner[name] for name in ("author", "committer", "message", "tree", "url")}
            | {"comment_count": 0},
        }

    def hook_commit(self, repo: Repository, commit: Commit) -> Json:
        return {
            **each("author committer", {"name": commit.author, "email": "git@example.com"}),
            "id": commit.hash,
            "tree_id": repo.git.write_tree(commit.files),
            "distinct": True,
            "message": commit.message,
            "timestamp": time(commit.at),
            "url": self.url(repo, f"/git/commits/{commit.hash}"),
        }

    def ref(self, repo: Repository, branch: str, tip: str | None = None) -> Json:
        url = self.url(repo, f"/git/refs/heads/{branch}")
        target = {"type": "commit", "sha": tip or repo.branches[branch], "url": url}
        return {"ref": f"refs/heads/{branch}", "node_id": branch, "url": url, "object": target}

    def _side(self, repo: Repository, branch: str, commit: str) -> Json:
        described = self.repo(repo)
        label = f"{repo.owner}:{branch}"
        return {"label": label, "ref": branch, "sha": commit, "repo": described, "user": described["owner"]}

    def _page(self, pull: PullRequest) -> str:
        return f"{self.web}/{pull.repo.path}/pull/{pull.number}"
