"""Whether a bump comes to a workspace out of the order that the policy's `promote` gives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Final

from msgspec import Struct

from bot.basics.wording import listed
from bot.changes.detect import Migration
from bot.policy.model import Policy
from bot.policy.promotion import environment_of, listed_environment
from bot.records.findings import Finding
from bot.review.workspace_check import WorkspaceCheck
from bot.rollout.applied import ApplyStatus
from bot.workspaces.workspace import Workspace

OUT_OF_ORDER: Final = "out-of-order"


class Standing(Struct, frozen=True):
    """How far a workspace that calls a module has come with one bump of it."""

    workspace: Workspace
    is_behind: bool = False
    status: ApplyStatus | None = None
    """None where no rollout waits for it, so that its code is all there is to go by."""
    pull: int | None = None
    """The merged pull request that `status` is about. None for the open one that is being judged."""


class Promotion(Struct, frozen=True):
    """One bump in one workspace, beside the module's other callers."""

    workspace: Workspace
    bump: Migration
    others: Sequence[Standing]
    merges_with: int
    """The first environment that takes the bump by the same edit, and so cannot have a pull request of its own."""


def is_ready(policy: Policy, status: ApplyStatus) -> bool:
    """Whether the next environment may follow."""
    return status.applied and (not policy.cleanup.require_health if status.healthy is None else status.healthy)


def waited_for(policy: Policy, standings: Iterable[Standing], environment: int) -> list[Standing]:
    """Those of earlier environments that are not ready. Nothing waits for a workspace that `promote` leaves out."""
    return [
        one
        for one in standings
        if one.is_behind or (one.status and not is_ready(policy, one.status))
        if (own := listed_environment(policy, one.workspace.id, one.workspace.directory)) is not None
        if own < environment
    ]


def what_they_lack(standings: Iterable[Standing]) -> str:
    ids: dict[str, dict[str, None]] = defaultdict(dict)
    for one in standings:
        ids[_lack(one)][one.workspace.id] = None
    return "; ".join(f"{listed(list(own), 3)} to {lack}" for lack, own in ids.items())


def promotion_checks(policy: Policy, promotions: Iterable[Promotion], *, at_the_gate: bool) -> Iterator[WorkspaceCheck]:
    """The check holds only what another pull request could put in order. The gate holds the rest."""
    for one in promotions:
        workspace = one.workspace
        own = environment_of(policy, workspace.id, workspace.directory)
        waits = waited_for(policy, one.others, own if at_the_gate else one.merges_with)
        if not at_the_gate and workspace.plan == "after-merge":
            waits = [each for each in waits if not _takes_it_here(each)]
        if waits:
            yield WorkspaceCheck(workspace, "promotion", findings=(_finding(one.bump, waits, at_the_gate),))


def _takes_it_here(standing: Standing) -> bool:
    return standing.status is not None and standing.pull is None


def _lack(standing: Standing) -> str:
    status = standing.status
    if status is None:
        return "leave an older version"
    if not status.applied:
        return f"apply pull request {standing.pull}" if standing.pull else "apply this pull request"
    return "run `stopbox health --upload`" if status.healthy is None else "pass the health check that failed"


def _finding(bump: Migration, waits: Sequence[Standing], at_the_gate: bool) -> Finding:
    new = bump.new
    module = " ".join(filter(None, (new.source.safe_name, new.pinned or new.source.ref)))
    if at_the_gate:
        cause = "Plan again once the earlier environments are ready."
    elif any(_takes_it_here(one) and one.status and not one.status.applied for one in waits):
        cause = "Give each environment a pull request of its own."
    else:
        cause = "This clears by itself once the earlier environments are ready."
    message = f"By `promote`, `{module}` waits here for {what_they_lack(waits)}."
    pull = min((one.pull for one in waits if one.pull), default=None)
    return Finding("unexpected", message, action=OUT_OF_ORDER, attributes=(module,), cause=cause, waits_for_pull=pull)
