"""A rollout: one merged pull request and recipe, followed until its blocks are gone."""

from datetime import datetime
from typing import Final, Literal

from msgspec import Struct, field

from bot.basics.refs import PullRef
from bot.workspaces.workspace import Workspace

CodeState = Literal["old", "migrated", "bare", "unknown"]
"""What a commit holds for a workspace: the old module; the new one with its `moved` blocks; the new one without
them; or neither, as far as can be told."""

BLOCKS_REMOVED: Final = "bare"
CLEANUP_BRANCHES: Final = "stopbox/cleanup-"
OLD_BLOCKS_BRANCH: Final = f"{CLEANUP_BRANCHES}old-blocks"


class CallRef(Struct, frozen=True):
    directory: str
    label: str


class OwnedBlock(Struct, frozen=True):
    directory: str
    source: str
    target: str

    @property
    def kind(self) -> Literal["moved", "removed", "import"]:
        return "moved" if self.source and self.target else "removed" if self.source else "import"


class TakenRoot(Struct, frozen=True, omit_defaults=True):
    """When a root module's old blocks were last added to."""

    commit: str
    at: datetime
    is_proposed: bool = False
    """They are in the clean-up that is open."""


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
    """The ids of the workspaces that had applied at the last review."""
    head_branch: str = ""
    """Empty for a fork's."""
    promoted_since: datetime | None = None
    """When the same migration began on another branch, if its rollout there was live at this merge."""
    cleanup: int | None = None
    """The number of the clean-up pull request."""
    adopted: bool = False
    """Stopbox never saw the pull request open."""
    merged_past: str | None = None
    """What the check said, if it was not green at the merge."""
    code_states: dict[str, dict[str, CodeState]] = field(default_factory=dict, name="sides")
    """What each commit that evidence names holds, by commit and directory. Saves fetching its tree again."""
    other_directories: tuple[str, ...] = ()
    """Where the pull request made a refactor with no block, or deleted `moved` blocks."""
    unplanned: tuple[str, ...] = ()
    """With no written recipe: the root modules with a state that has yet to show a plan of the change."""
    is_minor: bool = False
    """Only a plan can show that a branch which lacks the change would do harm."""
    newcomers: tuple[str, ...] = ()
    """The ids of the workspaces that nothing showed at the merge."""
    branches_behind: dict[str, datetime] = field(default_factory=dict)
    """For each long-lived branch, the time of the newest evidence when it was last seen with the old code."""
    awaited: tuple[CallRef, ...] = ()
    """The calls whose bump a later environment or a campaign waits for, with or without blocks."""
    promoting: bool = False
    """Whether something still waits for those. It is followed until then, although it may have ended."""
    health: dict[str, bool | None] = field(default_factory=dict)
    """Under `promote`: that of each workspace which had applied at the last review, by its id."""
    taken: dict[str, TakenRoot] = field(default_factory=dict)
    """Only for old blocks, by root module. They wait under `NO_PULL`, and end under their clean-up's number."""
    ended: Literal["cleaned up", "reverted", "blocks kept", "carried on", "no blocks", "awaits command"] | None = None
    """One with `no blocks` never began. One that `awaits command` goes on after `/stopbox cleanup`."""

    @property
    def directories(self) -> set[str]:
        """Where its changes are."""
        return {
            *(one.directory for one in self.calls),
            *(one.directory for one in self.blocks),
            *self.other_directories,
        }
