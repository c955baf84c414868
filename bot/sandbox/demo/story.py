"""One migration from pull request to clean-up. Each step acts as people do, then checks what Stopbox made of it."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files

from bot.records.pull import CHECK_NAME
from bot.sandbox.demo import atlantis
from bot.sandbox.demo.server import DemoError
from bot.sandbox.errors import MergeRefusedError
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.world import World

STAGING, PROD = "envs/staging", "envs/prod"

_OLD_ARCHIVE = "aws-ecs-sensor/aws-ecs-sensor-1.0.0"
_NEW_ARCHIVE = "aws-ecs-runtime/aws-ecs-runtime-1.5.1"
_LOGGING_INPUT = re.compile(r"^  logging = \{\n.*?^  \}\n\n?", re.MULTILINE | re.DOTALL)
_HEADLINE = re.compile(r"^#+ (.*)", re.MULTILINE)


@dataclass(frozen=True)
class StoryStep:
    title: str
    telling: str
    play: Callable[[], str]
    """Returns what Stopbox or the forge then says. Raises `DemoError` if that is not what it should be."""


class Story:
    def __init__(self, world: World, settle: Callable[[], None]) -> None:
        """`settle` returns once Stopbox has nothing left to do."""
        self._settle = settle
        files: dict[str, str] = {}
        for directory, name in ((STAGING, "staging.tf"), (PROD, "prod.tf")):
            files |= {f"{directory}/main.tf": _recorded(name), f"{directory}/root.tf": _recorded("root.tf")}
        self.repo = world.create_repo("acme/infra", files)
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
        _expect(len(_moved_files(self._migration.files())) == 2, "each workspace should have got its moved.tf")
        return said

    def _drop_log_group(self) -> str:
        path = f"{PROD}/main.tf"
        tidied, dropped = _LOGGING_INPUT.subn("", self._migration.files()[path].decode())
        _expect(dropped == 1, "the translation should have had a `logging` input")
        self._migration.push({path: tidied}, message="Tidy prod's inputs")
        self._plan_migration("prod-plan-without-log-group.txt")
        said = self._outcome(self._migration, "failure")
        _expect(PROD in said and "log_group" in said, "the comment should name prod's log group")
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
        atlantis.apply(self._migration, STAGING, _recorded("apply.txt"))
        said = self._outcome(self._migration, "success")
        _expect(PROD in said and STAGING not in said, "Stopbox should be waiting for prod alone")
        _expect(len(self.repo.pulls) == 1, "no clean-up should open before prod has applied")
        return said

    def _apply_prod(self) -> str:
        atlantis.apply(self._migration, PROD, _recorded("apply.txt"))
        said = self._outcome(self._migration, "success")
        _expect(len(self.repo.pulls) == 2, "exactly one clean-up should have opened")
        deletions = {(path, None) for path in _moved_files(self.repo.files())}
        _expect(set(self._cleanup.changes()) == deletions, "the clean-up should delete each moved.tf, and no more")
        self._outcome(self._cleanup, "pending")
        return said

    def _plan_cleanup(self) -> str:
        atlantis.plan(self._cleanup, dict.fromkeys((PROD, STAGING), _recorded("empty-plan.txt")))
        return self._outcome(self._cleanup, "success")

    def _merge_cleanup(self) -> str:
        self._cleanup.merge()
        said = self._outcome(self._migration, "success")
        _expect(not _moved_files(self.repo.files()), "no moved.tf should be left")
        _expect("finished" in said and len(self.repo.pulls) == 2, "the rollout should have ended")
        return said

    def _plan_migration(self, prod_plan: str) -> None:
        self._settle()  # A real plan takes long enough for Stopbox to have seen the push.
        atlantis.plan(self._migration, {PROD: _recorded(prod_plan), STAGING: _recorded("staging-plan.txt")})

    def _outcome(self, pull: PullRequest, check_state: str) -> str:
        """The headline of Stopbox's one comment, once it has caught up."""
        self._settle()
        check, comments = pull.check(), pull.stopbox_comments
        state = check.state if check else "missing"
        _expect(state == check_state, f"the check of pull request {pull.number} is {state}, not {check_state}")
        _expect(len(comments) == 1, f"Stopbox has {len(comments)} comments on pull request {pull.number}, not one")
        return _without_escapes(_HEADLINE.findall(comments[0].body)[0])


def _expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise DemoError(otherwise)


def _moved_files(files: dict[str, bytes]) -> list[str]:
    return [path for path in files if path.endswith("/moved.tf")]


def _without_escapes(markdown: str) -> str:
    return html.unescape(re.sub(r"\\(.)", r"\1", markdown)).replace("\u200b", "")


def _recorded(name: str) -> str:
    """The demo's Terraform code, or what real Terraform printed for it against a mock of AWS."""
    return (files(__package__) / "recordings" / name).read_text(encoding="utf-8")
