"""The findings and the verdict for one plan of one workspace."""

from collections.abc import Mapping, Sequence

from bot.records.findings import Finding, Judgement, worst_first
from bot.terraform.address import Key
from bot.terraform.plans.model import Plan
from bot.verdict.actions import Actions
from bot.verdict.call import MigratedCall, PlanContext, migrated_calls
from bot.verdict.changes import ChangesByCall, PlannedInstance
from bot.verdict.expected import expected_rows, missing_rows
from bot.verdict.gaps import gap_findings
from bot.verdict.progress import (
    Abandoned,
    InstanceState,
    effect_of,
    is_abandoned,
    not_this_migration,
    rebuilt,
    state_of,
    undone,
)
from bot.verdict.renames import early_removals, revert_finding

_GOES_BACK = "That is the cost of going back to the old module."
_CLEANUP = "A clean-up's plan must leave the module alone. This workspace may not have applied all of the migration."


def judge(plan: Plan | None, context: PlanContext) -> Judgement:
    """With no plan, gives only what the code shows, and the expected rows."""
    calls = migrated_calls(context)
    reverted = [call for call in (MigratedCall(revert, context) for revert in context.reverts) if call.paths]
    from_code = [revert_finding(call.migration) for call in reverted]
    # A new workspace has no input to lose. But a variable file that is only renamed or generated looks new too.
    has_state = plan is not None and not plan.starts_from_nothing
    from_code += [finding for call in calls if has_state or not call.has_new_values for finding in call.call_findings]
    if plan is None:
        rows = [row for call in calls for row in expected_rows(call, ())]
        return Judgement(worst_first(from_code), rows=tuple(dict.fromkeys(rows)))
    return joined([_Judge(plan, context, calls, reverted).judgement(), Judgement(tuple(from_code))])


def instance_keys(plan: Plan, context: PlanContext) -> dict[tuple[str, str], tuple[Key, ...]]:
    """The keys that a plan shows for each call with `count` or `for_each`, by the new call's directory and label."""
    keys: dict[tuple[str, str], dict[Key, None]] = {}
    for instance in ChangesByCall(plan, migrated_calls(context)).instances:
        key = instance.modules[-1].key if instance.modules else None
        if key is not None and (instance.changes or instance.unchanged or instance.unplanned):
            call = instance.call.migration.new
            keys.setdefault((call.directory, call.label), {})[key] = None
    return {call: tuple(found) for call, found in keys.items()}


def joined(judgements: Sequence[Judgement]) -> Judgement:
    """All that several judgements of one plan say, with the effect of the first."""
    return Judgement(
        worst_first(finding for each in judgements for finding in each.findings),
        judgements[0].effect,
        tuple(dict.fromkeys(row for each in judgements for row in each.rows)),
        tuple(dict.fromkeys(note for each in judgements for note in each.notes)),
        tuple(dict.fromkeys(block for each in judgements for block in each.moved_blocks)),
    )


class _Judge:
    def __init__(
        self, plan: Plan, context: PlanContext, calls: Sequence[MigratedCall], reverted: Sequence[MigratedCall]
    ) -> None:
        self._plan = plan
        self._context = context
        self._calls = calls
        self._reverted = reverted
        self._by_call = ChangesByCall(plan, [*calls, *reverted], context.policy.ignore)
        self._actions = Actions(self._by_call)
        self._states: Mapping[PlannedInstance, InstanceState] = {
            instance: InstanceState.UNDOES if instance.call in reverted else state_of(instance, plan, context)
            for instance in self._by_call.instances
        }
        self._abandoned = Abandoned(self._by_call.instances)
        self._calls_with_state = {instance.call for instance in self._states if instance.unchanged}
        self._strict = [call for call in calls if call.rulebook.strict]
        self._stands_alone = context.purpose == "migration" and bool(self._strict)
        """Whether the plan may hold nothing but what the recipes expect."""
        self._findings: list[Finding] = []
        self._notes: list[str] = []
        self._moved_blocks: list[str] = []

    def judgement(self) -> Judgement:
        """It may say a thing twice."""
        self._findings += gap_findings(self._plan, [call.recipe for call in self._calls])
        for instance, state in self._states.items():
            self._judge_instance(instance, state)
        self._judge_outside()
        findings = (*self._findings, *early_removals(self._plan, self._context), *self._actions.findings)
        rows = [row for call in self._calls for row in expected_rows(call, self._by_call.instances)]
        return Judgement(
            findings,
            effect_of(self._plan, self._by_call, self._states, self._context),
            tuple(rows),
            (*self._notes, *self._actions.notes),
            tuple(self._moved_blocks),
        )

    def _judge_instance(self, instance: PlannedInstance, state: InstanceState) -> None:
        if instance.call in self._reverted:
            self._actions.forbid_destroys(instance, _GOES_BACK)
        elif self._context.purpose == "cleanup":
            self._judge_cleanup(instance, state)
        elif self._context.purpose == "other pull request" and self._is_free(instance, state):
            return
        elif instance.call.has_recipe:
            self._judge_by_recipe(instance, state)
        else:
            self._judge_actions(instance, state)

    def _judge_actions(self, instance: PlannedInstance, state: InstanceState) -> None:
        call = instance.call
        # Beside a migration, a change with no recipe is one more thing that the plan should not have.
        if call.rulebook.strict or (self._stands_alone and not call.has_recipe):
            self._actions.judge_by_recipe(instance, resumed=state is not InstanceState.STARTS)
        else:
            self._moved_blocks += [rename.block for rename in self._actions.judge_stop_box(instance).values()]
            if self._is_rebuilt(instance, state) and (block := self._abandoned.block_for(instance)):
                self._moved_blocks.append(block)

    def _is_rebuilt(self, instance: PlannedInstance, state: InstanceState) -> bool:
        """Whether it is created from nothing while the same call is destroyed at another address."""
        return state in (InstanceState.EMPTY_STATE, InstanceState.NEW) and instance.call in self._abandoned

    def _judge_cleanup(self, instance: PlannedInstance, state: InstanceState) -> None:
        if state in (InstanceState.OLD_CODE, InstanceState.OTHER_ROOT, InstanceState.EMPTY_STATE):
            self._doubt(instance, state)
        if state is not InstanceState.EMPTY_STATE:
            self._actions.forbid_all(instance, _CLEANUP)

    def _is_free(self, instance: PlannedInstance, state: InstanceState) -> bool:
        """Whether another pull request may do as it likes to the instance, since the migration is behind it."""
        if state is InstanceState.EMPTY_STATE:
            # Beside instances that have a state, it is one that the other pull request adds.
            return self._context.migrated or instance.call in self._calls_with_state
        return state is InstanceState.ALREADY_MIGRATED or (state is InstanceState.CONTINUES and self._context.migrated)

    def _judge_by_recipe(self, instance: PlannedInstance, state: InstanceState) -> None:
        if self._is_rebuilt(instance, state):
            self._findings.append(rebuilt(instance, self._abandoned.block_for(instance)))
        elif state is InstanceState.NEW:
            self._notes.append(f"The plan creates {self._by_call.name(instance)}, which is new here: nothing migrates.")
        elif state is InstanceState.EMPTY_STATE:
            self._doubt(instance, state)
        elif state is InstanceState.UNDOES:
            self._findings.append(undone(instance, self._by_call.name(instance)))
            self._actions.forbid_destroys(instance, _GOES_BACK)
        else:
            self._judge_progress(instance, state)
            self._judge_actions(instance, state)

    def _judge_progress(self, instance: PlannedInstance, state: InstanceState) -> None:
        rulebook = instance.call.rulebook
        must_show = self._context.purpose == "migration" and not rulebook.rules.may_be_empty
        if state in (InstanceState.OLD_CODE, InstanceState.OTHER_ROOT) or (state is InstanceState.SILENT and must_show):
            self._doubt(instance, state)
        elif state is InstanceState.OFF:
            self._notes.append(f"The code has {self._by_call.name(instance)} switched off here.")
        elif state is InstanceState.ALREADY_MIGRATED and not instance.changes and self._plan.complete:
            self._notes.append(f"Nothing is left of the migration of {self._by_call.name(instance)}.")
        elif self._is_first_apply(instance, state):
            self._findings += missing_rows(instance, starts=state is InstanceState.STARTS)

    def _is_first_apply(self, instance: PlannedInstance, state: InstanceState) -> bool:
        """Whether the whole expected plan is still to come, as far as can be told."""
        if not self._plan.complete or self._plan.unplanned or is_abandoned(instance):
            return False
        if state is InstanceState.STARTS:
            # An apply that fails still records every move, but may leave a destroy undone.
            return any(located.change.previous_address for located in instance.changes)
        return (
            state is InstanceState.CONTINUES
            and self._context.purpose == "migration"
            and not self._context.migrated
            and not instance.call.rulebook.old_only
        )

    def _doubt(self, instance: PlannedInstance, state: InstanceState) -> None:
        # A partial plan is incomplete already, and what it lacks says nothing.
        if self._plan.complete or state is InstanceState.OLD_CODE:
            self._findings.append(not_this_migration(instance, state, self._by_call.name(instance)))

    def _judge_outside(self) -> None:
        if not self._stands_alone:
            return
        changes = self._by_call.outside
        if {InstanceState.NEW, InstanceState.EMPTY_STATE} & set(
            self._states.values()
        ) and self._plan.starts_from_nothing:
            changes = [located for located in changes if located.change.actions != ("create",)]
        self._actions.judge_outside(changes, self._strict[0].rulebook)
