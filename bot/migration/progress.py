"""Where each workspace stands, as the dashboard and `stopbox status` show it. Derived, and rewritten on each look."""

from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct

from bot.basics.refs import RepoRef

Stage = Literal["not started", "open", "blocked", "merged", "applied", "cleaned up"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Happening(Struct, frozen=True):
    at: datetime
    text: str
    url: str | None = None


class Progress(Struct, frozen=True, omit_defaults=True):
    repo: RepoRef
    repo_path: str
    recipe: str
    workspace: str
    stage: Stage
    pull: int | None = None
    """None for a caller that a campaign found and that has no pull request yet."""
    url: str | None = None
    team: str | None = None
    waiting_for: str = ""
    alerts: tuple[str, ...] = ()
    history: tuple[Happening, ...] = ()
