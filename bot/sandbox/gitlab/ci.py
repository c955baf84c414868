"""Pipelines, and the project settings that decide what blocks a merge."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from bot.sandbox.merge_rules import MergeRules
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.records import State, Status, User
from bot.sandbox.repository import Repository
from bot.sandbox.world import World

PipelineKind = Literal["branch", "merge-request", "merged-result"]

UNFINISHED = ("pending", "running")
STATES: dict[str, State] = {"success": "success", "passed": "success", "failed": "failure", "canceled": "failure"}


@dataclass(eq=False)
class Job:
    """A job of GitLab CI or a commit status: GitLab keeps both in one table."""

    status: Status
    state: str
    created_at: datetime


@dataclass(eq=False)
class Pipeline:
    id: int
    repo: Repository
    sha: str
    ref: str
    source: str
    user: User
    pull: PullRequest | None = None
    source_sha: str | None = None
    """The head whose merged result `sha` is."""
    jobs: list[Job] = field(default_factory=list)

    @property
    def shown(self) -> dict[str, Job]:
        """A newer job hides one of the same name."""
        return {job.status.name: job for job in self.jobs}

    @property
    def state(self) -> str:
        states = {job.state for job in self.shown.values()}
        return next((state for state in (*UNFINISHED, "failed", "canceled", "success") if state in states), "skipped")


@dataclass(eq=False)
class ExternalCheck:
    id: int
    name: str
    url: str
    secret: str
    answers: dict[tuple[int, str], Status] = field(default_factory=dict)
    """By merge request and head. Without one, the check is pending."""


@dataclass
class Settings:
    pipelines_must_succeed: bool | None = None
    """None follows `Repository.protect`, which is the nearest that GitLab comes to a required check."""
    skipped_counts_as_success: bool = False
    status_checks_must_succeed: bool = False
    ultimate: bool = False
    ci_config_path: str = ".gitlab-ci.yml"
    public: bool = False
    """A fork of a project is readable by that project's members only if it is public."""
    maintainers_only: set[str] = field(default_factory=set)
    """Protected branches that Developers may not merge to. They may merge to those of `Repository.protect`."""
    external_checks: list[ExternalCheck] = field(default_factory=list)


class Ci(MergeRules):
    """Nothing runs by itself: a test starts the team's pipeline and finishes it."""

    def __init__(self, world: World, on_change: Callable[[Pipeline], None]) -> None:
        self._world = world
        self._on_change = on_change
        self.settings: dict[Repository, Settings] = defaultdict(Settings)
        self.pipelines: list[Pipeline] = []

    def must_succeed(self, repo: Repository) -> bool:
        chosen = self.settings[repo].pipelines_must_succeed
        return any(protection.required for protection in repo.protections.values()) if chosen is None else chosen

    def start_pipeline(
        self, pull: PullRequest, kind: PipelineKind = "merge-request", *, skipped: bool = False, in_fork: bool = False
    ) -> Pipeline:
        """The team's own, with one running job, `test`; or with none, as after `[skip ci]`."""
        with self._world.acting():
            repo = pull.source if in_fork or kind == "branch" else pull.repo
            pipeline = self.create(repo, pull.head, pull.head_branch, "push", pull.author)
            if kind != "branch":
                pipeline.pull, pipeline.source = pull, "merge_request_event"
                pipeline.ref = f"refs/merge-requests/{pull.number}/{'merge' if kind == 'merged-result' else 'head'}"
            if kind == "merged-result":
                parents, now = (pull.repo.branches[pull.base_branch], pull.head), self._world.clock.now()
                pipeline.sha = repo.git.write_commit(parents, repo.git.merged(*parents), "Merge", "admin", now)
                pipeline.source_sha = pull.head
            if skipped:
                self._on_change(pipeline)
            else:
                self.set_job(pipeline, "test", "running", pull.author)
            return pipeline

    def start_train(self, pull: PullRequest) -> Pipeline:
        """The pipeline of a merge train that squashes, so that the head is no parent of its commit."""
        with self._world.acting():
            repo, ref = pull.repo, f"refs/merge-requests/{pull.number}/train"
            cars = (each for each in reversed(self.pipelines) if each.repo is repo and each.ref.endswith("/train"))
            ahead = next((car.sha for car in cars if car.state in UNFINISHED), repo.branches[pull.base_branch])
            files, now = repo.git.merged(ahead, pull.head), self._world.clock.now()
            commit = repo.git.write_commit([ahead], files, pull.title, pull.author.login, now)
            pipeline = self.create(repo, commit, ref, "merge_request_event", pull.author)
            pipeline.pull, pipeline.source_sha = pull, pull.head
            self.set_job(pipeline, "test", "running", pull.author)
            return pipeline

    def finish(self, pipeline: Pipeline, state: str = "success", job: str = "test") -> None:
        with self._world.acting():
            self.set_job(pipeline, job, state, pipeline.user)

    def create(self, repo: Repository, sha: str, ref: str, source: str, user: User) -> Pipeline:
        self.pipelines.append(Pipeline(self._world.next_id(), repo, sha, ref, source, user))
        return self.pipelines[-1]

    def of_commit(self, repo: Repository, sha: str) -> list[Pipeline]:
        """Newest first."""
        return [pipeline for pipeline in reversed(self.pipelines) if (pipeline.repo, pipeline.sha) == (repo, sha)]

    def head_pipeline(self, pull: PullRequest) -> Pipeline | None:
        """A merge request's own pipeline wins over a newer one of its branch."""
        own = [each for each in self.pipelines if each.pull is pull and pull.head in (each.sha, each.source_sha)]
        of_branch = (each for each in self.of_commit(pull.source, pull.head) if each.ref == pull.head_branch)
        return own[-1] if own else next(of_branch, None)

    def last_head_pipeline(self, pull: PullRequest) -> Pipeline | None:
        """After a push, REST shows an earlier head's until there is a new one."""
        of_branch = (pull.source, pull.head_branch)
        earlier = (each for each in reversed(self.pipelines) if each.pull is pull or (each.repo, each.ref) == of_branch)
        return self.head_pipeline(pull) or next(earlier, None)

    def unfinished_job(self, pipeline: Pipeline, name: str, user: User) -> Job | None:
        job = pipeline.shown.get(name)
        return job if job and job.state in UNFINISHED and job.status.author == user else None

    def set_job(
        self, pipeline: Pipeline, name: str, state: str, user: User, title: str = "", url: str | None = None
    ) -> Job:
        at = self._world.clock.stamp()
        status = Status(self._world.next_id(), pipeline.sha, name, STATES.get(state, "pending"), title, user, at, url)
        pipeline.repo.statuses.setdefault(pipeline.sha, []).append(status)
        return self._place(pipeline, status, state)

    def adopt(self, repo: Repository, status: Status) -> None:
        """A status that an actor set goes where one from the API would."""
        pipeline = next(iter(self.of_commit(repo, status.commit)), None)
        if pipeline is None:
            branch = branch_holding(repo, status.commit) or repo.default_branch
            pipeline = self.create(repo, status.commit, branch, "external", status.author)
        self._place(pipeline, status, "failed" if status.state == "failure" else status.state)

    def shown(self, pull: PullRequest, name: str) -> Status | None:
        for check in self.settings[pull.repo].external_checks:
            if check.name == name and (answer := check.answers.get((pull.id, pull.head))):
                return answer
        pipeline = self.head_pipeline(pull)
        job = pipeline.shown.get(name) if pipeline else None
        return job.status if job else None

    def obstacle(self, pull: PullRequest, commit: str) -> str | None:
        """In the words of `detailed_merge_status`."""
        settings, pipeline = self.settings[pull.repo], self.head_pipeline(pull)
        answers = [check.answers.get((pull.id, pull.head)) for check in settings.external_checks]
        if settings.status_checks_must_succeed and not all(answer and answer.state == "success" for answer in answers):
            return "status_checks_must_pass"
        state = pipeline.state if pipeline else None
        passes = state == "success" or (state == "skipped" and settings.skipped_counts_as_success)
        if self.must_succeed(pull.repo) and not passes:
            return "ci_still_running" if state in UNFINISHED else "ci_must_pass"
        return None

    def _place(self, pipeline: Pipeline, status: Status, state: str) -> Job:
        before = pipeline.state if pipeline.jobs else None
        job = self.unfinished_job(pipeline, status.name, status.author)
        if job:
            job.status, job.state = status, state
        else:
            job = Job(status, state, status.at)
            pipeline.jobs.append(job)
        if pipeline.state != before:
            self._on_change(pipeline)
        return job


def branch_holding(repo: Repository, commit: str) -> str | None:
    names = sorted(repo.branches, key=lambda name: (repo.branches[name] != commit, name))
    return next((name for name in names if commit in repo.git.history(repo.branches[name])), None)
