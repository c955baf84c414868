"""What the stories share. Each step acts as people do, then checks what Stopbox made of it."""

import html
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import files

from bot.sandbox.demo.server import DemoError
from bot.sandbox.pull_request import PullRequest
from bot.sandbox.repository import Repository

_HEADLINE = re.compile(r"^#+ (.*)", re.MULTILINE)


@dataclass(frozen=True)
class StoryStep:
    title: str
    telling: str
    play: Callable[[], str]
    """Returns what Stopbox or the forge then says. Raises `DemoError` if that is not what it should be."""


class Story:
    name: str
    """For `--story`, and the folder of its recordings."""
    title: str
    ending: str
    repo: Repository
    steps: Sequence[StoryStep]

    def __init__(self, settle: Callable[[], None]) -> None:
        """`settle` returns once Stopbox has nothing left to do."""
        self._settle = settle

    @classmethod
    def recorded(cls, name: str) -> str:
        """The story's Terraform code, or what real Terraform printed for it against a mock of AWS."""
        return (files(__package__) / "recordings" / cls.name / name).read_text(encoding="utf-8")

    def _outcome(self, pull: PullRequest, check_state: str) -> str:
        """The headline of Stopbox's one comment, once it has caught up."""
        self._settle()
        check, comments = pull.check(), pull.stopbox_comments
        state = check.state if check else "missing"
        expect(state == check_state, f"the check of pull request {pull.number} is {state}, not {check_state}")
        expect(len(comments) == 1, f"Stopbox has {len(comments)} comments on pull request {pull.number}, not one")
        return _without_escapes(_HEADLINE.findall(comments[0].body)[0])


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise DemoError(otherwise)


def _without_escapes(markdown: str) -> str:
    return html.unescape(re.sub(r"\\(.)", r"\1", markdown)).replace("\u200b", "")
