"""What a campaign is asked to do, and what it finds in each repository."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from bot.basics.refs import Repo
from bot.policy.globs import matches

State = Literal[
    "opened",
    "updated",
    "ready",
    "waiting",
    "capped",
    "open",
    "has a person's commits",
    "out of date",
    "person's pull request",
    "needs upgrade",
    "by hand",
    "closed",
    "merged before",
    "branch taken",
    "switched off",
    "failed",
    "other team",
    "nothing to edit",
    "no caller",
]

Pin = Literal["version", "range", "commit", "branch", "no ref", "computed"]

NEED_A_PERSON: tuple[State, ...] = (
    "needs upgrade",
    "by hand",
    "merged before",
    "branch taken",
    "out of date",
    "failed",
)

Outcome = Literal[
    "would lose something",
    "needs a person",
    "not known",
    "behind a wrapper",
    "migrated by Stopbox",
    "unchanged",
    "up to date",
]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
HURT: tuple[Outcome, ...] = ("would lose something", "needs a person")


@dataclass(frozen=True)
class Scope:
    """Where one run goes, and how far."""

    organisation: str
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    teams: tuple[str, ...] = ()
    most_open: int | None = None

    def covers(self, repo: Repo) -> bool:
        return (not self.include or self._fits(repo, self.include)) and not self._fits(repo, self.exclude)

    def _fits(self, repo: Repo, globs: tuple[str, ...]) -> bool:
        """A glob can leave out the organisation."""
        path = repo.path.lower()
        names = (path, path.removeprefix(f"{self.organisation.lower()}/"))
        return any(matches(glob.lower(), name) for glob in globs for name in names)


class Caller(Struct, frozen=True):
    file: str
    line: int
    label: str
    is_unit: bool
    is_direct: bool
    """Its source is the campaign's module, and not a wrapper's, a namesake's or one that is computed."""
    pin: Pin
    at: str
    """The version, range or ref that it has now."""
    outcome: Outcome
    reason: str

    @property
    def follows(self) -> bool:
        """Whether what it fetches can change with no commit."""
        return self.pin in ("range", "branch", "no ref")


class Result(Struct, frozen=True):
    repo: Repo
    state: State
    calls: int = 0
    workspaces: tuple[str, ...] = ()
    team: str | None = None
    notes: tuple[str, ...] = ()
    """What a person has to do, or why it failed. Code is between backticks."""
    pull: int | None = None
    url: str | None = None
    opened_at: datetime | None = None
    """When the campaign opened its own pull request."""
    environment: int = 0
    """The position in `promote` of the one that all this is about."""
    callers: tuple[Caller, ...] = ()
    unread: tuple[str, ...] = ()
    """The remote modules that could not be looked into for a call, each with the reason."""
