"""A rollout: one merged pull request and recipe, followed until its `moved` blocks are gone."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from bot.basics.refs import PullRef
from bot.workspaces.model import Workspace


class CallRef(Struct, frozen=True):
    directory: str
    label: str


class OwnedBlock(Struct, frozen=True):
    directory: str
    source: str
    target: str


class Rollout(Struct, frozen=True, omit_defaults=True):
    """Module inputs hold secrets, so the calls are kept as two commits and read from the forge again."""

    pull: PullRef
    recipe_id: str
    recipe_text: str
    """The recipe as it was when the rollout began."""
    before: str
    head: str
    merge_commit: str
    base_branch: str
    merged_at: datetime
    calls: tuple[CallRef, ...]
    blocks: tuple[OwnedBlock, ...]
    workspaces: tuple[Workspace, ...]
    applied: tuple[str, ...] = ()
    """The ids of the workspaces that had applied at the last look."""
    cleanup: int | None = None
    """The number of the clean-up pull request."""
    ended: Literal["cleaned up", "reverted"] | None = None
