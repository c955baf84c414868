"""Judging plan files against the change in a checkout."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bot.offline.change import Change
from bot.offline.checkout import Checkout
from bot.offline.plan_files import PlanFile, workspace_for
from bot.recipes.book import RecipeBook
from bot.records.findings import Finding, Verdict, verdict_of
from bot.terraform.paths import is_within
from bot.terraform.plans.model import Counts
from bot.workspaces.workspace import Workspace


class PlanVerdict(Struct, frozen=True):
    """What one plan gets."""

    file: str
    workspace: str
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()
    moved_blocks: tuple[str, ...] = ()
    """For likely renames that are no finding."""
    counts: Counts | None = None

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


class Verification(Struct, frozen=True):
    plans: tuple[PlanVerdict, ...]
    migrations: tuple[str, ...]
    """One line for each module call that the change migrates."""
    unplanned: tuple[str, ...]
    """The affected workspaces that no plan was given for."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(finding for plan in self.plans for finding in plan.findings)

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


def verify_plans(
    files: Sequence[PlanFile],
    checkout: Checkout,
    book: RecipeBook,
    *,
    var_files: Sequence[Path] = (),
    every_workspace: bool = False,
) -> Verification:
    """With `every_workspace`, one that the change affects and that has no plan is `incomplete`."""
    change = Change(checkout, book)
    assigned = [(file, workspace_for(file, checkout, change.workspaces)) for file in files]
    passed = [checkout.path_of(file) for file in var_files]
    verdicts = [_with_plan(file, _given(workspace, passed), change) for file, workspace in assigned]
    planned = {workspace.id for _, workspace in assigned}
    unplanned = [
        workspace
        for workspace in change.workspaces
        if workspace.id not in planned and is_within(workspace.directory, checkout.here)
    ]
    if every_workspace:
        verdicts += [_without_plan(workspace) for workspace in unplanned if workspace.plan == "pull-request"]
    return Verification(tuple(verdicts), change.summary, tuple(workspace.id for workspace in unplanned))


def _given(workspace: Workspace, var_files: Sequence[str]) -> Workspace:
    return replace(workspace, var_files=tuple(var_files)) if var_files else workspace


def _shown(file: PlanFile, workspace: Workspace) -> str:
    """Plans for folders that the checkout lacks keep the poster's name, so that they can be told apart."""
    posted = file.target.directory
    return posted if posted and posted != "." and workspace.directory == "." else workspace.id


def _with_plan(file: PlanFile, workspace: Workspace, change: Change) -> PlanVerdict:
    judged = change.judge(file.plan, workspace)
    return PlanVerdict(
        file.name, _shown(file, workspace), judged.findings, judged.notes, judged.moved_blocks, file.plan.counts
    )


def _without_plan(workspace: Workspace) -> PlanVerdict:
    finding = Finding("incomplete", "No plan was given for this workspace.", action="no-plan")
    return PlanVerdict("", workspace.id, (finding,))
