"""What Stopbox remembers of a pull request between reviews. The forge and the evidence hold the truth."""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from bot.basics.refs import PullRef
from bot.records.findings import Finding
from bot.workspaces.workspace import Workspace

CHECK_NAME = "stopbox/plan"


class Check(Struct, frozen=True, omit_defaults=True):
    state: Literal["pending", "success", "failure"]
    title: str
    """One line of plain text."""
    summary: str = ""
    """Markdown, already made safe."""
    url: str | None = None


class UnfinishedCheck(Struct, frozen=True):
    """A pending check that a later write is to finish, and not only hide."""

    commit: str
    id: int
    written: str
    """`PullState.check_written` as of then. While they are equal, no newer check hides this one."""


class Verified(Struct, frozen=True):
    workspace: Workspace
    fingerprint: str


class Reply(Struct, frozen=True):
    """The answer to one comment command."""

    comment: int
    author: str
    command: str
    text: str
    refused: bool = False
    unauthorised: bool = False
    """Its author has no write access, and so cannot make Stopbox comment."""


class RanOut(Struct, frozen=True):
    """A review that was ended at the limit of its budget."""

    commit: str
    cause: str


class Foreseen(Struct, frozen=True, omit_defaults=True):
    """What a workspace's forecast has shown, and a failed fetch must not clear."""

    problems: tuple[Finding, ...] = ()
    has_loss: bool = False
    unread: tuple[str, ...] = ()
    """The calls whose modules it did without, so that their staying unread hides nothing."""


class PullState(Struct, frozen=True, omit_defaults=True):
    ref: PullRef
    open: bool = True
    merged: bool = False
    """Set only once its rollouts, if any, have been saved."""
    head: str = ""
    base_branch: str = ""
    base_tip: str = ""
    updated_at: datetime | None = None
    """The forge's own time of the last change, as of the last review."""
    looked_at: datetime | None = None
    policy_digest: str = ""
    recipes_digest: str = ""
    check: Check | None = None
    """The decision for `head`, whatever the mode. The gate reads it."""
    enforced: bool = True
    check_written: str = ""
    """A digest of the check on the forge and of where it went; empty while a write is in doubt."""
    check_refusal: str = ""
    """Why the forge would not take the check, for the comment to say."""
    check_place: str = ""
    unfinished_check: UnfinishedCheck | None = None
    was_green: bool = False
    """Whether `head` has had a green check, now or earlier."""
    base_files_digest: str = ""
    """Of the base branch's policy, recipes and lists of workspaces. Empty if the review read no code."""
    published: tuple[str, ...] = ()
    """The calls whose modules were seen to publish recipes, which a failed fetch must not take away."""
    partial_reviews: int = 0
    """How many reviews in a row went without something that a service refused."""
    comment_id: int | None = None
    last_comment: int | None = None
    """The newest comment at the last review of `head`. A later one was surely posted after the push."""
    touches_terraform: bool = False
    watched: bool = False
    """Whether some workspace is being judged or, once merged, followed."""
    verified: tuple[Verified, ...] = ()
    """The files at `head` of each workspace whose plan was needed. If they change underneath, the plan lapses."""
    gated: tuple[Workspace, ...] = ()
    """Only in old databases: a merge that was judged with no rollout. Its next review gives it one."""
    begun: tuple[Workspace, ...] = ()
    """Until it is merged: those that have begun to apply its changes."""
    merge_base: str = ""
    """Set with `begun`."""
    shown: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The identities of the findings in the comment, by workspace."""
    foreseen: dict[str, Foreseen] = field(default_factory=dict)
    """By workspace."""
    replies: tuple[Reply, ...] = ()
    fix_commit: str | None = None
    fixes_pushed: tuple[str, ...] = ()
    """Every commit that `/stopbox fix` itself has made. `fix_commit` moves on with the branch."""
    ran_out: RanOut | None = None
    is_unread_merge: bool = False
    """It has merged, and its review ran out before its rollouts were saved."""
    last_recheck: int = 0
    """The last `/stopbox recheck` that gave a review that ran out another try. Each gives only one."""

    @property
    def may_hide_a_stop(self) -> bool:
        """Whether the forge may show a green check that a new plan could turn red."""
        if not (self.open and self.enforced and self.check and (self.watched or self.touches_terraform)):
            return False
        return self.check.state == "success" or not self.check_written

    @property
    def may_be_queued(self) -> bool:
        """Only a head that has been green can have joined the merge queue."""
        return self.was_green or (self.check is not None and self.check.state == "success")
