"""What each workspace gets: its findings, after overrides."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from bot.records.evidence import Evidence
from bot.records.findings import ExpectedRow, Finding, Judgement, Verdict, distinct, verdict_of
from bot.records.overrides import Override, covering, skips_plan
from bot.review.current_plan import Selection
from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge
from bot.workspaces.workspace import Workspace

Role = Literal[
    "migration", "revert", "cleanup", "other pull request", "no recipe", "unplanned", "unmatched plan", "unreadable"
]
"""Why a workspace is judged. A stray is a plan that fits no workspace; what is unreadable is a file."""


class WorkspaceCheck(Struct, frozen=True):
    """One reason to judge a workspace. It can have several: a migration of its own, and a live rollout."""

    workspace: Workspace
    role: Role
    context: PlanContext | None = None
    findings: tuple[Finding, ...] = ()
    """What the pull request shows with no plan at all."""
    needs_plan: bool = False
    reason: str = ""
    """Why Stopbox speaks up, where the pull request itself does not make that plain."""


class Outcome(Struct, frozen=True):
    workspace: Workspace
    roles: frozenset[Role]
    selection: Selection
    findings: tuple[Finding, ...] = ()
    overridden: tuple[tuple[Finding, Override], ...] = ()
    skip: Override | None = None
    needs_plan: bool = False
    earlier_stop: bool = False
    """One of its findings comes from a plan that the newest does not replace."""
    lapsed_stop: bool = False
    """A plan that no longer counts was a `stop`, and no whole one has replaced it."""
    waiting: bool = False
    """It needs a plan and has none that counts, or none that answers a lapsed `stop`."""
    reasons: tuple[str, ...] = ()
    rows: tuple[ExpectedRow, ...] = ()
    notes: tuple[str, ...] = ()
    moved_blocks: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        verdict = verdict_of(self.findings)
        return "incomplete" if self.waiting and verdict != "stop" else verdict


def outcome_of(checks: Sequence[WorkspaceCheck], selection: Selection, overrides: Sequence[Override]) -> Outcome:
    """`duties` are those of one workspace."""
    workspace = checks[0].workspace
    plan = selection.current.plan if selection.current else None
    lapsed_stop = any(not covering(stop, workspace, overrides) for stop in _stops(checks, selection.lapsed))
    needs_plan = any(check.needs_plan for check in checks) and workspace.plan == "pull-request"
    judgements = [judge(plan, check.context) for check in checks if check.context]
    found = [finding for check in checks for finding in check.findings]
    found += [finding for judgement in judgements for finding in judgement.findings]
    if plan and not needs_plan:
        # A plan that nobody asked for may be as poor as it likes; what the code alone leaves open still counts.
        from_code = {finding.identity for finding in _findings(checks, None)}
        found = [finding for finding in found if finding.kind != "incomplete" or finding.identity in from_code]

    earlier = [stop for stop in _stops(checks, selection.unreplaced_plans) if stop not in found]
    found += earlier
    skip = next((one for one in overrides if one.workspace == workspace.id and skips_plan(one)), None)
    covers = [(finding, covering(finding, workspace, overrides)) for finding in distinct(found)]
    return Outcome(
        workspace=workspace,
        roles=frozenset(check.role for check in checks),
        selection=selection,
        findings=tuple(finding for finding, override in covers if not override),
        overridden=tuple((finding, override) for finding, override in covers if override),
        skip=skip,
        needs_plan=needs_plan,
        earlier_stop=bool(plan) and any(not covering(stop, workspace, overrides) for stop in earlier),
        lapsed_stop=lapsed_stop,
        reasons=tuple(check.reason for check in checks if check.reason),
        waiting=(lapsed_stop or (needs_plan and plan is None)) and not skip,
        rows=tuple(row for judgement in judgements for row in judgement.rows),
        notes=tuple(dict.fromkeys(note for judgement in judgements for note in judgement.notes)),
        moved_blocks=_suggested_moves(judgements),
    )


def _stops(checks: Sequence[WorkspaceCheck], plans: Iterable[Evidence]) -> list[Finding]:
    return [finding for evidence in plans for finding in _findings(checks, evidence.plan) if finding.kind == "stop"]


def _findings(checks: Sequence[WorkspaceCheck], plan: Plan | None) -> list[Finding]:
    judged = (finding for check in checks if check.context for finding in judge(plan, check.context).findings)
    return [*(finding for check in checks for finding in check.findings), *judged]


def _suggested_moves(judgements: Iterable[Judgement]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(block for judgement in judgements for block in judgement.moved_blocks))
