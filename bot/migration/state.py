"""What Stopbox remembers of a pull request between looks. The forge and the evidence hold the truth."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from bot.basics.refs import PullRef

CHECK_NAME = "stopbox/plan"


class Check(Struct, frozen=True, omit_defaults=True):
    state: Literal["pending", "success", "failure"]
    title: str
    """One line of plain text."""
    summary: str = ""
    """Markdown, already made safe."""
    url: str | None = None


class PullState(Struct, frozen=True, omit_defaults=True):
    ref: PullRef
    open: bool = True
    head: str = ""
    base_branch: str = ""
    updated_at: datetime | None = None
    """The forge's own time of the last change, as of the last look."""
    check: Check | None = None
    """The decision for `head`, whatever the mode. The gate reads it."""
    enforced: bool = True
    check_written: str = ""
    """A digest of the check on the forge and of where it went; empty while a write is in doubt."""
    check_id: int | None = None
    comment_id: int | None = None
    watched: bool = False
    """Whether a change to the base branch or to a rollout can change the decision."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Each judged workspace's files at `head`, by directory, for the merge queue."""
    shown: dict[str, dict[str, datetime]] = field(default_factory=dict)
    """When each finding was first shown, by workspace and identity."""
    answered: dict[int, str] = field(default_factory=dict)
    """The reply to each comment command, by the comment's id."""
    fix_commit: str | None = None
