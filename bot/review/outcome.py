"""What each workspace gets: the findings of all its checks, after overrides."""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from bot.forecast.addresses import without_keys
from bot.forecast.model import Forecast
from bot.records.evidence import Evidence
from bot.records.findings import MISSING_MOVE, ExpectedRow, Finding, Judgement, Verdict, verdict_of, worst_first
from bot.records.overrides import Override, covering, skips_plan
from bot.records.pull import Foreseen
from bot.review.current_plan import CurrentPlan, may_lose
from bot.review.facts import Facts
from bot.review.workspace_check import Role, WorkspaceCheck, judged_together
from bot.rollout.states import says_its_state
from bot.terraform.plans.model import Plan
from bot.verdict.forecast_rows import not_as_forecast
from bot.verdict.judge import joined
from bot.verdict.problems import NO_MOVED_BLOCK
from bot.workspaces.instances import variable_files_of_states
from bot.workspaces.workspace import Target, Workspace

_OTHER_STATES = (
    "The plan loses nothing, but it does not say which variable file's state it is of. "
    "Once every state is moved, comment `/stopbox accept REASON`, or list the states under `workspaces` and plan each."
)


class Outcome(Struct, frozen=True):
    workspace: Workspace
    roles: frozenset[Role]
    plan: CurrentPlan
    findings: tuple[Finding, ...] = ()
    overridden: tuple[tuple[Finding, Override], ...] = ()
    skip: Override | None = None
    needs_plan: bool = False
    earlier_loss: bool = False
    """One of its findings comes from a plan that the newest does not replace."""
    lapsed_loss: bool = False
    """A plan that no longer counts showed a loss, and no whole one of the same state has replaced it."""
    waiting: bool = False
    """It has no plan that counts, or none that answers a lapsed loss, and the check waits for one."""
    reasons: tuple[str, ...] = ()
    rows: tuple[ExpectedRow, ...] = ()
    notes: tuple[str, ...] = ()
    moved_blocks: tuple[str, ...] = ()
    forecast: Forecast | None = None
    foreseen: Foreseen = Foreseen()
    awaits_module: bool = False

    @property
    def verdict(self) -> Verdict:
        verdict = verdict_of(self.findings)
        return "incomplete" if (self.waiting or self.awaits_module) and verdict != "stop" else verdict

    @property
    def waits_briefly(self) -> bool:
        """Whether the wait ends by itself, with or without a plan."""
        return self.waiting and not self.needs_plan and not self.lapsed_loss

    @property
    def is_idle_bump(self) -> bool:
        """Whether all that it has is a bump that is forecast to change nothing."""
        is_bump = self.roles - {"unchanged call"} <= {"bump", "major bump"}
        return is_bump and self.forecast is not None and self.forecast.is_empty

    @property
    def is_everyday(self) -> bool:
        """Whether neither the change nor its plan has a migration in it."""
        return not self.rows and self.roles <= {"unchanged call", "blocks deleted"}


def outcome_of(facts: Facts, checks: Sequence[WorkspaceCheck], current: CurrentPlan) -> Outcome:
    """`checks` are those of one workspace."""
    workspace = checks[0].workspace
    overrides = facts.overrides_of(workspace)
    plan = current.counted.plan if current.counted else None
    is_due = facts.gates_an_apply or workspace.plan == "pull-request"
    needs_plan = is_due and any(check.needs_plan for check in checks)
    must_be_whole = needs_plan or facts.code_is_assumed or (is_due and any(one.needs_whole_plan for one in checks))

    judgement = _judged(checks, plan)
    found = list(judgement.findings)
    own = next((check for check in checks if check.context and check.context.forecast), None)
    if own:
        found = _with_forecast(own, found, plan)
    if current.counted and _is_of_one_state_in_several(facts, workspace, current.counted):
        found = _with_unmoved(checks, found, own)
    if current.counted and current.counted.parts:
        found = list(worst_first((*found, *_wrong_parts(checks, current.counted))))
    if plan and not must_be_whole and any(finding.kind == "incomplete" for finding in found):
        # A plan that nobody asked for may be as poor as it likes; what the code alone leaves open still counts.
        from_code = {finding.identity for finding in _judged(checks, None).findings}
        found = [finding for finding in found if finding.kind != "incomplete" or finding.identity in from_code]
    shown = {finding.identity for finding in found} if current.unreplaced_plans else ()
    earlier = [loss for loss in _losses(checks, current.unreplaced_plans) if loss.identity not in shown]
    lapsed_loss = any(not covering(loss, workspace, overrides) for loss in _losses(checks, current.lapsed_plans))
    expects_plan = is_due and any(check.expects_plan for check in checks)

    skip = next((one for one in overrides if skips_plan(one)), None)
    covers = [
        (finding, covering(finding, workspace, overrides))
        for finding in (worst_first((*found, *earlier)) if earlier else found)
    ]
    return Outcome(
        workspace=workspace,
        roles=frozenset(check.role for check in checks),
        plan=current,
        findings=tuple(finding for finding, override in covers if not override),
        overridden=tuple((finding, override) for finding, override in covers if override),
        skip=skip,
        needs_plan=needs_plan,
        earlier_loss=bool(plan) and any(not covering(loss, workspace, overrides) for loss in earlier),
        lapsed_loss=lapsed_loss,
        waiting=(lapsed_loss or ((needs_plan or expects_plan) and plan is None)) and not skip,
        reasons=tuple(check.reason for check in checks if check.reason),
        rows=judgement.rows,
        notes=judgement.notes,
        moved_blocks=judgement.moved_blocks,
        forecast=own.context.forecast if own and own.context else None,
        foreseen=own.foreseen if own else Foreseen(),
        awaits_module=bool(own and own.awaits_module and not skip),
    )


def _with_forecast(check: WorkspaceCheck, found: list[Finding], plan: Plan | None) -> list[Finding]:
    """A whole plan that shows nothing lost clears a missing `moved` block, and no other problem."""
    problems, context = check.foreseen.problems, check.context
    if plan and context and context.forecast:
        found = [*found, *not_as_forecast(plan, context.forecast, context)]
        if not any(finding.kind == "incomplete" or finding.is_loss for finding in found):
            lost = {without_keys(change.address) for change in plan.changes if change.actions == ("delete",)}
            problems = tuple(one for one in problems if one.action != NO_MOVED_BLOCK or _is_lost(one, lost))
    return list(worst_first((*problems, *found)))


def _is_of_one_state_in_several(facts: Facts, workspace: Workspace, plan: Evidence) -> bool:
    """A gate answers for its own plan alone."""
    if facts.code is None or facts.gates_an_apply:
        return False
    has_several = len(variable_files_of_states(facts.code.after, workspace)) > 1
    return has_several and not says_its_state(plan, workspace, facts.code.after, facts.policy)


def _with_unmoved(checks: Sequence[WorkspaceCheck], found: list[Finding], own: WorkspaceCheck | None) -> list[Finding]:
    """That one state was moved by hand says nothing of the others."""
    if any(finding.kind == "incomplete" or finding.is_loss for finding in found):
        return found
    from_code = (*_judged(checks, None).findings, *(own.foreseen.problems if own else ()))
    shown = {finding.identity for finding in found}
    unmoved = (one for one in from_code if one.action in (MISSING_MOVE, NO_MOVED_BLOCK) and one.identity not in shown)
    return list(worst_first((*found, *(replace(one, cause=_OTHER_STATES) for one in unmoved))))


def _is_lost(problem: Finding, lost: set[str]) -> bool:
    """A destroy that is only a note still shows that the state has not been moved."""
    return any(f".{without_keys(problem.attributes[0])}." in f".{address}." for address in lost)


def losses_in(checks: Sequence[WorkspaceCheck], plan: Plan | None) -> list[Finding]:
    if plan is None or not may_lose(plan):
        return []
    return [finding for finding in _judged(checks, plan).findings if finding.is_loss]


def _wrong_parts(checks: Sequence[WorkspaceCheck], evidence: Evidence) -> Iterator[Finding]:
    """A good plan must not vouch for another beside it. With no name, one that shows nothing may be of another root."""
    for part in evidence.parts:
        for finding in _judged(checks, part).findings:
            if finding.kind == "incomplete" and (evidence.target != Target() or finding.action == "empty-state"):
                yield finding


def _losses(checks: Sequence[WorkspaceCheck], plans: Iterable[Evidence]) -> tuple[Finding, ...]:
    return worst_first(loss for evidence in plans for loss in losses_in(checks, evidence.plan))


def _judged(checks: Sequence[WorkspaceCheck], plan: Plan | None) -> Judgement:
    judgements = [Judgement(check.findings) for check in checks if check.findings]
    judgements += judged_together(checks, plan)
    return judgements[0] if len(judgements) == 1 else joined(judgements or [Judgement()])
