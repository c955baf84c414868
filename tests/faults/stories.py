"""Stories to play while something goes wrong. Each acts on the forge, and yields what Stopbox must then show."""

from dataclasses import dataclass, field

from tests.support.guide import (
    NO_CHANGES,
    WORKSPACES,
    code,
    create_repo,
    open_migration,
    post_apply,
    post_plan,
    source_swapped,
)


@dataclass
class Step:
    name: str
    checks: dict = field(default_factory=dict)
    """The state of the check, by the number of its pull request."""
    says: str = ""
    """Words in the comment on the migration."""
    no_longer_says: str | None = None
    cleanups: int = 0


def whole_migration(repo):
    pull = repo.open_pull("migrate", source_swapped())
    yield Step("opened", {1: "pending"}, "Comment `/stopbox fix`")

    opened_at = pull.head
    pull.comment("/stopbox fix")
    yield Step("fixed", {1: "pending"}, no_longer_says="Comment `/stopbox fix`")
    assert pull.files()["envs/prod/main.tf"].decode() == code("after")["envs/prod/main.tf"]
    assert list(repo.git.commits[pull.head].parents) == [opened_at]

    for directory in WORKSPACES:
        post_plan(pull, directory)
    yield Step("planned", {1: "success"})

    post_plan(pull, "envs/prod", "log-group-dropped")
    yield Step("planned badly", {1: "failure"}, "Do not apply")

    post_plan(pull, "envs/prod")
    yield Step("planned again", {1: "success"})

    pull.merge("squash")
    post_apply(pull, "envs/staging")
    yield Step("merged", says="waiting for `envs/prod` to apply")

    post_apply(pull, "envs/prod")
    yield Step("applied", {2: "pending"}, cleanups=1)
    cleanup = repo.pulls[2]
    assert cleanup.reviewers == ["author"]

    for directory in WORKSPACES:
        post_plan(cleanup, directory, text=NO_CHANGES)
    yield Step("planned the clean-up", {2: "success"}, cleanups=1)

    cleanup.merge()
    yield Step("cleaned up", says="The migration is finished", cleanups=1)


def evidence_on_other_pull_requests(repo):
    """What one review learns has to reach the reviews of other pull requests."""
    old_commit = repo.resolve()
    pull = open_migration(repo)
    for directory in WORKSPACES:
        post_plan(pull, directory)
    pull.merge(by="admin", bypass=True)
    post_apply(pull, "envs/staging")
    yield Step("merged", says="waiting for `envs/prod` to apply")

    other = repo.open_pull("other", {"envs/prod/notes.tf": "locals {}\n"})
    post_plan(other, "envs/prod", workspace="blue")
    post_plan(other, "envs/prod")
    post_apply(other, "envs/prod")
    yield Step("a new workspace planned", {2: "success"}, "blue` to apply")

    post_apply(other, "envs/prod", workspace="blue")
    yield Step("it applied", {2: "success", 3: "pending"}, cleanups=1)

    repo.push("hotfix", {"envs/prod/hotfix.tf": "locals {}\n"}, onto=old_commit)
    post_apply(repo.open_pull("hotfix"), "envs/prod")
    yield Step("old code applied", {2: "success", 3: "failure", 4: "failure"}, "old code", cleanups=1)


class Playing:
    """Iterate for the steps. Moving on from one asserts that it was reached, and that no harm was done on the way."""

    def __init__(self, sandbox, story=whole_migration):
        self.world = sandbox.world
        self.repo = create_repo(sandbox, path=f"acme/infra-{len(self.world.repos)}")
        self._story = story

    def __iter__(self):
        greens = set()
        for step in self._story(self.repo):
            self.step = step
            yield step
            assert self.missing() == [], self.step.name
            assert all(len(pull.stopbox_comments) <= 1 for pull in self.repo.pulls.values()), self.step.name
            rightly_green = {self.repo.pulls[one].head for one, state in self.step.checks.items() if state == "success"}
            assert {commit for _, commit in self._greens() - greens} <= rightly_green, self.step.name
            greens = self._greens()

    def missing(self):
        """How the forge differs from what the present step wants."""
        with self.world.acting():
            pulls = self.repo.pulls
            checks = {number: pull.check().state for number, pull in pulls.items() if pull.check()}
            comment = "".join(one.body for one in pulls[1].stopbox_comments).replace("\u200b", "")
            cleanups = sum(pull.author.is_stopbox for pull in pulls.values())
        facts = [
            (checks.items() >= self.step.checks.items(), f"the checks are {checks}"),
            (self.step.says in comment, f"the comment is {comment[:400]!r}"),
            (self.step.no_longer_says is None or self.step.no_longer_says not in comment, "the comment is as it was"),
            (cleanups == self.step.cleanups, f"there are {cleanups} clean-ups"),
        ]
        return [fact for as_wanted, fact in facts if not as_wanted]

    def _greens(self):
        """Every green check that was ever written, however briefly it stood."""
        with self.world.acting():
            written = [status for statuses in self.repo.statuses.values() for status in statuses]
        return {(status.id, status.commit) for status in written if status.state == "success"}
