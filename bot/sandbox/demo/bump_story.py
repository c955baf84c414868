"""A bot's minor bump of a team's own module, for which there is no recipe."""

from collections.abc import Callable

from bot.sandbox.demo import atlantis
from bot.sandbox.demo.story import Story, StoryStep, expect
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.server import Sandbox

PROD = "envs/prod"
MAIN = f"{PROD}/main.tf"
OLD, NEW = "1.4.0", "1.5.0"


class BumpStory(Story):
    name = "bump"
    title = "A bump that looks harmless"
    ending = "The bump is merged, and it changes nothing."

    def __init__(self, sandbox: Sandbox, settle: Callable[[], None]) -> None:
        super().__init__(settle)
        module = sandbox.world.create_repo("acme/table", {"main.tf": self.recorded(f"module-{OLD}.tf")})
        module.tag(f"v{OLD}")
        module.push(module.default_branch, {"main.tf": self.recorded(f"module-{NEW}.tf")}, message="Tidy the inputs")
        module.tag(f"v{NEW}")
        self.module_url = f"{sandbox.url}/{module.path}.git"
        call = self.recorded("main.tf").replace("MODULE_URL", self.module_url)
        self.repo = sandbox.world.create_repo("acme/shop", {MAIN: call, f"{PROD}/root.tf": self.recorded("root.tf")})
        self.repo.protect()
        self.repo.grant("renovate")
        self.steps = (
            StoryStep("A bot's bump", f"Renovate raises the team's table module from {OLD} to {NEW}.", self._bump),
            StoryStep("Plan it", "Atlantis plans, and Terraform agrees with the forecast.", self._plan_the_bump),
            StoryStep("Fix it", "`/stopbox fix` commits the edit that Stopbox has derived.", self._fix),
            StoryStep("An empty plan", "Atlantis plans again, and finds no changes.", self._plan_the_fix),
            StoryStep("Merge the bump", "The maintainer merges.", self._merge),
        )

    @property
    def pull(self) -> PullRequest:
        return self.repo.pulls[1]

    def _bump(self) -> str:
        bumped = self.repo.files()[MAIN].decode().replace(f"ref=v{OLD}", f"ref=v{NEW}")
        self.repo.open_pull("renovate/table-1.x", {MAIN: bumped}, by="renovate", title=f"Update acme/table to v{NEW}")
        said = self._outcome(self.pull, "failure")
        comment = self.pull.stopbox_comments[0].body
        expect("point_in_time" in comment and "hash_key" in comment, "the comment should name the key and the default")
        return said

    def _plan_the_bump(self) -> str:
        atlantis.plan(self.pull, {PROD: self.recorded("plan-of-the-bump.txt")})
        said = self._outcome(self.pull, "failure")
        expect("Do not apply" in said, "the loss of the table should be a stop")
        return said

    def _fix(self) -> str:
        bumped = self.pull.head
        self.pull.comment("/stopbox fix", by="maintainer")
        said = self._outcome(self.pull, "pending")
        expect(self.pull.head != bumped, "Stopbox should have pushed a commit")
        return said

    def _plan_the_fix(self) -> str:
        atlantis.plan(self.pull, {PROD: self.recorded("plan-of-the-fix.txt")})
        return self._outcome(self.pull, "success")

    def _merge(self) -> str:
        self.pull.merge()
        return self._outcome(self.pull, "success")
