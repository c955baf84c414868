"""Names for repositories, pull requests, accounts and the jobs that work on them."""

from typing import Literal

from msgspec import Struct

NO_PULL = 0
"""The number under which old blocks are kept, since no pull request stands behind them."""


class RepoRef(Struct, frozen=True, order=True):
    """A repository, by the id that survives a rename."""

    forge: str
    host: str
    id: int

    def __str__(self) -> str:
        return f"{self.forge}/{self.host}/{self.id}"


class Repo(Struct, frozen=True):
    """A repository, with what is needed to call the forge about it."""

    ref: RepoRef
    path: str
    default_branch: str = ""
    url: str = ""
    installation: int | None = None


class PullRef(Struct, frozen=True, order=True):
    repo: RepoRef
    number: int

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"

    @classmethod
    def none_in(cls, repo: RepoRef) -> "PullRef":
        return cls(repo, NO_PULL)


class Account(Struct, frozen=True):
    id: int
    login: str


JobKind = Literal["pull", "queue", "repo", "blocks", "upload", "hcp"]


class Job(Struct, frozen=True):
    """Something for a worker to do. Equal jobs are one job.

    The subject is a pull request's number (`pull`), a merge-queue `NUMBER:COMMIT`, or `NUMBER:` for any (`queue`),
    nothing (`repo`, `blocks`), or the id of a stored upload (`upload`) or HCP Terraform run (`hcp`).
    """

    kind: JobKind
    repo: RepoRef | None
    subject: str = ""

    @classmethod
    def for_pull(cls, pull: PullRef) -> "Job":
        return cls("blocks", pull.repo) if pull.number == NO_PULL else cls("pull", pull.repo, str(pull.number))
