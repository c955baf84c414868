"""The migration of Upwind's guide, from pull request to clean-up."""

import re
from collections.abc import Callable

from bot.policy.model import POLICY_FILE
from bot.records.pull import CHECK_NAME
from bot.sandbox.demo import atlantis
from bot.sandbox.demo.server import DemoError
from bot.sandbox.demo.story import Story, StoryStep, expect
from bot.sandbox.errors import MergeRefusedError
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.server import Sandbox

STAGING, PROD = "envs/staging", "envs/prod"

_OLD_ARCHIVE = "aws-ecs-sensor/aws-ecs-sensor-1.0.0"
_NEW_ARCHIVE = "aws-ecs-runtime/aws-ecs-runtime-1.5.1"
_LOGGING_INPUT = re.compile(r"^  logging = \{\n.*?^  \}\n\n?", re.MULTILINE | re.DOTALL)


class GuideStory(Story):
    name = "guide"
    title = "A migration with a recipe"
    ending = "The clean-up is merged."

    def __init__(self, sandbox: Sandbox, settle: Callable[[], None]) -> None:
        super().__init__(settle)
        files = {POLICY_FILE: "no_recipe: quiet\n"}  # The sandbox lacks the vendor's modules, so none is asked for.
        for directory, name in ((STAGING, "staging.tf"), (PROD, "prod.tf")):
            files |= {f"{directory}/main.tf": self.recorded(name), f"{directory}/root.tf": self.recorded("root.tf")}
        self.repo = sandbox.world.create_repo("acme/infra", files)
        self.repo.protect()
        self.steps = (
            StoryStep("Swap the source", "The author changes the module's source in two workspaces.", self._swap),
            StoryStep("Translate", "`/stopbox fix` commits the translated inputs and `moved.tf`.", self._fix),
            StoryStep("A bad plan", "A push drops prod's `logging` input, and Atlantis plans.", self._drop_log_group),
            StoryStep("Try to merge", "A maintainer tries to merge all the same.", self._try_to_merge),
            StoryStep("A good plan", "`/stopbox fix` puts the input back, and Atlantis plans again.", self._restore),
            StoryStep("Merge", "The maintainer merges.", self._merge),
            StoryStep("One apply", "Staging applies. Prod still needs the `moved` blocks.", self._apply_staging),
            StoryStep("The second apply", "Prod applies, and Stopbox opens the clean-up.", self._apply_prod),
            StoryStep("Plan the clean-up", "Atlantis finds no changes without the `moved` blocks.", self._plan_cleanup),
            StoryStep("Merge the clean-up", "The maintainer merges the clean-up.", self._merge_cleanup),
        )

    @property
    def _migration(self) -> PullRequest:
        return self.repo.pulls[1]

    @property
    def _cleanup(self) -> PullRequest:
        return self.repo.pulls[2]

    def _swap(self) -> str:
        calls = {path: data.decode() for path, data in self.repo.files().items() if path.endswith("/main.tf")}
        swapped = {path: text.replace(_OLD_ARCHIVE, _NEW_ARCHIVE) for path, text in calls.items()}
        self.repo.open_pull("ecs-runtime", swapped, title="Move to aws-ecs-runtime 1.5.1")
        return self._outcome(self._migration, "pending")

    def _fix(self) -> str:
        self._migration.comment("/stopbox fix")
        said = self._outcome(self._migration, "pending")
        expect(len(_moved_files(self._migration.files())) == 2, "each workspace should have got its moved.tf")
        return said

    def _drop_log_group(self) -> str:
        path = f"{PROD}/main.tf"
        tidied, dropped = _LOGGING_INPUT.subn("", self._migration.files()[path].decode())
        expect(dropped == 1, "the translation should have had a `logging` input")
        self._migration.push({path: tidied}, message="Tidy prod's inputs")
        self._plan_migration("prod-plan-without-log-group.txt")
        said = self._outcome(self._migration, "failure")
        expect(PROD in said and "log_group" in said, "the comment should name prod's log group")
        return said

    def _try_to_merge(self) -> str:
        try:
            self._migration.merge()
        except MergeRefusedError:
            return f"🔒 The merge is refused, because `{CHECK_NAME}` has failed"
        raise DemoError("the merge should have been refused")

    def _restore(self) -> str:
        self._migration.comment("/stopbox fix")
        self._outcome(self._migration, "pending")
        self._plan_migration("prod-plan.txt")
        return self._outcome(self._migration, "success")

    def _merge(self) -> str:
        self._migration.merge()
        return self._outcome(self._migration, "success")

    def _apply_staging(self) -> str:
        atlantis.apply(self._migration, STAGING, self.recorded("apply.txt"))
        said = self._outcome(self._migration, "success")
        expect(PROD in said and STAGING not in said, "Stopbox should be waiting for prod alone")
        expect(len(self.repo.pulls) == 1, "no clean-up should open before prod has applied")
        return said

    def _apply_prod(self) -> str:
        atlantis.apply(self._migration, PROD, self.recorded("apply.txt"))
        said = self._outcome(self._migration, "success")
        expect(len(self.repo.pulls) == 2, "exactly one clean-up should have opened")
        deletions = {(path, None) for path in _moved_files(self.repo.files())}
        expect(set(self._cleanup.changes()) == deletions, "the clean-up should delete each moved.tf, and no more")
        self._outcome(self._cleanup, "pending")
        return said

    def _plan_cleanup(self) -> str:
        atlantis.plan(self._cleanup, dict.fromkeys((PROD, STAGING), self.recorded("empty-plan.txt")))
        return self._outcome(self._cleanup, "success")

    def _merge_cleanup(self) -> str:
        self._cleanup.merge()
        said = self._outcome(self._migration, "success")
        expect(not _moved_files(self.repo.files()), "no moved.tf should be left")
        expect("finished" in said and len(self.repo.pulls) == 2, "the rollout should have ended")
        return said

    def _plan_migration(self, prod_plan: str) -> None:
        self._settle()  # A real plan takes long enough for Stopbox to have seen the push.
        atlantis.plan(self._migration, {PROD: self.recorded(prod_plan), STAGING: self.recorded("staging-plan.txt")})


def _moved_files(files: dict[str, bytes]) -> list[str]:
    return [path for path in files if path.endswith("/moved.tf")]
