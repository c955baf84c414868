"""Judging plan files against the change in a checkout."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.errors import InputError
from bot.changes.detect import Migration
from bot.forecast.wording import caveats
from bot.offline.checkout import Checkout
from bot.offline.gather import gather_facts, with_plan
from bot.offline.plan_files import PlanFile, workspace_for
from bot.recipes.book import RecipeBook
from bot.recipes.recipe import NO_RECIPE
from bot.records.findings import Finding, Verdict, verdict_of
from bot.review.decision import decide
from bot.review.facts import Facts, PullRequestCode
from bot.review.outcome import Outcome
from bot.review.workspace import calls_in
from bot.terraform.packages import Fetch
from bot.terraform.paths import is_within
from bot.terraform.plans.model import Counts
from bot.verdict.unchanged import CARRIES_A_MIGRATION
from bot.workspaces.workspace import Target, Workspace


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
    offline: bool = False,
) -> Verification:
    """With `every_workspace`, one that the change affects and that has no plan is `incomplete`."""
    facts, fetch = gather_facts(checkout, book, offline=offline)
    assigned = [(file, workspace_for(file, checkout, _candidates(file, facts))) for file in files]
    passed = [checkout.path_of(file) for file in var_files]
    verdicts = [_with_plan(file, _given(workspace, passed), facts, fetch) for file, workspace in assigned]
    planned = {workspace.id for _, workspace in assigned}
    unplanned = [
        workspace
        for workspace in facts.changed_workspaces
        if workspace.id not in planned and is_within(workspace.directory, checkout.here)
    ]
    if every_workspace:
        verdicts += [_without_plan(workspace) for workspace in unplanned if workspace.plan == "pull-request"]
    return Verification(tuple(verdicts), tuple(_summary(facts)), tuple(workspace.id for workspace in unplanned))


def _candidates(file: PlanFile, facts: Facts) -> Sequence[Workspace]:
    """A plan that does not say whose it is, is taken for a bumped workspace's."""
    sharing = facts.code.sharing if facts.code and file.workspace is None and file.target == Target() else ()
    return [workspace for workspace in facts.changed_workspaces if workspace.directory not in sharing]


def _given(workspace: Workspace, var_files: Sequence[str]) -> Workspace:
    return replace(workspace, var_files=tuple(var_files)) if var_files else workspace


def _shown(file: PlanFile, workspace: Workspace) -> str:
    """Plans for folders that the checkout lacks keep the poster's name, so that they can be told apart."""
    posted = file.target.directory
    return posted if posted and posted != "." and workspace.directory == "." else workspace.id


def _with_plan(file: PlanFile, workspace: Workspace, facts: Facts, fetch: Fetch) -> PlanVerdict:
    outcome = decide(with_plan(facts, file.plan, workspace, fetch)).by_id[workspace.id]
    if facts.code:
        _refuse_missing_code(facts.code, outcome)
    notes = (
        *(facts.code.detection.refused_recipes if facts.code else ()),
        *outcome.notes,
        *(caveats(outcome.forecast) if outcome.forecast and "migration" not in outcome.roles else ()),
    )
    return PlanVerdict(
        file.name, _shown(file, workspace), outcome.findings, notes, outcome.moved_blocks, file.plan.counts
    )


def _refuse_missing_code(code: PullRequestCode, outcome: Outcome) -> None:
    """The folders that were given can be too little to see the migration in. That is a wrong call, and no verdict."""
    if any(note.startswith(CARRIES_A_MIGRATION) for note in outcome.notes) and not code.before.directories:
        raise InputError("the plan carries a migration, but the old code has no Terraform; check --before")
    for call in calls_in(code, outcome.workspace) if outcome.is_everyday else ():
        if (call.local_directory or "").partition("/")[0] == "..":
            reason = (
                f"calls {call.source.safe}, which lies above the folders given, so a migration in it cannot be seen. "
                "Give --before and --after folders that hold both, and name this one with --workspace."
            )
            raise InputError(reason, file=call.file, line=call.line)


def _summary(facts: Facts) -> Iterator[str]:
    if facts.code:
        for migration in facts.code.migrations(facts.policy):
            recipe = migration.recipe.id
            yield f"{_described(migration)} ({'no recipe' if recipe == NO_RECIPE else f'recipe {recipe}'})"
        yield from (f"{_described(revert)} (a revert)" for revert in facts.code.detection.reverts)


def _described(migration: Migration) -> str:
    old, new = (" ".join(filter(None, (call.source.safe_name, call.pinned))) for call in (migration.old, migration.new))
    call = migration.new
    return f"{call.file}: {f'module.{call.label}' if call.label else 'the unit'} goes from {old} to {new}"


def _without_plan(workspace: Workspace) -> PlanVerdict:
    finding = Finding("incomplete", "No plan was given for this workspace.", action="no-plan")
    return PlanVerdict("", workspace.id, (finding,))
