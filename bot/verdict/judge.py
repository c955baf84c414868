"""The findings and the verdict for one plan of one workspace."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from bot.records.findings import Finding, Judgement, worst_first
from bot.terraform.address import Key
from bot.terraform.plans.model import Plan
from bot.verdict.abandoned import Abandoned, is_abandoned, is_forgotten, rebuilt
from bot.verdict.actions import Actions
from bot.verdict.call import MigratedCall, PlanContext, migrated_calls
from bot.verdict.changes import ChangesByCall, PlannedInstance
from bot.verdict.expected import expected_rows, missing_rows
from bot.verdict.gaps import gap_findings
from bot.verdict.losses import Losses
from bot.verdict.missing_moves import missing_moves
from bot.verdict.progress import InstanceState, effect_of, state_of
from bot.verdict.refactors import PlannedRefactors, orphaned
from bot.verdict.reverts import early_removals, revert_finding
from bot.verdict.wrong_plans import is_surely_of_an_empty_state, not_this_migration, not_this_refactor, undone

_LOSES_NOTHING = frozenset({"create", "update", "move", "import"})
_NOT_TRUSTED = "The module's own recipe excuses no loss, because STOPBOX_TRUSTED_MODULES does not cover this release."
_GOES_BACK = "That is the cost of going back to the old module."
_CLEANUP = "A clean-up's plan must leave the module alone. This workspace may not have applied all of the migration."


def judge(plan: Plan | None, context: PlanContext) -> Judgement:
    """With no plan, gives only what the code shows, and the expected rows."""
    judgement = _by_the_recipes(plan, context)
    bare = context.without_untrusted
    return _no_milder(judgement, _by_the_recipes(plan, bare)) if bare else judgement


def _no_milder(own: Judgement, bare: Judgement) -> Judgement:
    """A recipe that is not trusted may add findings, and expect what loses nothing. `bare` was made without it."""
    known = {one.identity for one in own.findings}
    added = [
        one
        for one in bare.findings
        if one.identity not in known and not (one.kind == "unexpected" and set(one.action.split("+")) <= _LOSES_NOTHING)
    ]
    if not added:
        return own
    raised = {(one.address, one.action) for one in added if one.kind == "stop"}
    kept = (one for one in own.findings if one.kind == "stop" or (one.address, one.action) not in raised)
    has_loss = any(one.is_loss for one in added)
    return replace(
        own,
        findings=worst_first((*kept, *added)),
        effect="none" if has_loss and own.effect == "already migrated" else own.effect,
        notes=(_NOT_TRUSTED, *own.notes) if has_loss else own.notes,
    )


def _by_the_recipes(plan: Plan | None, context: PlanContext) -> Judgement:
    calls = migrated_calls(context)
    reverted = [call for call in (MigratedCall(revert, context) for revert in context.reverts) if call.paths]
    from_code = [revert_finding(call.migration) for call in reverted]
    # A new workspace has no input to lose. But a variable file that is only renamed or generated looks new too.
    has_state = plan is not None and not plan.starts_from_nothing
    from_code += [
        finding for call in calls if has_state or not context.has_new_values for finding in call.call_findings
    ]
    if plan is None:
        rows = [row for call in calls for row in expected_rows(call, ())]
        return Judgement(worst_first((*from_code, *missing_moves(context, calls))), rows=tuple(dict.fromkeys(rows)))
    judgement = _Judge(plan, context, calls, reverted).judgement()
    if any(finding.kind == "incomplete" for finding in judgement.findings):
        from_code += missing_moves(context, calls)
    return joined([judgement, Judgement(tuple(from_code))])


def instance_keys(plan: Plan, context: PlanContext) -> dict[tuple[str, str], tuple[Key, ...]]:
    """The keys that a plan shows for each call with `count` or `for_each`, by the new call's directory and label."""
    keys: dict[tuple[str, str], dict[Key, None]] = {}
    for instance in ChangesByCall(plan, migrated_calls(context), context).instances:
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
        self._by_call = ChangesByCall(plan, [*calls, *reverted], context)
        self._refactors = PlannedRefactors(plan, context)
        losses = Losses(plan, context, self._by_call, self._refactors)
        self._actions = Actions(context, self._by_call, self._refactors, losses)
        self._states: Mapping[PlannedInstance, InstanceState] = {
            instance: InstanceState.UNDOES
            if instance.call in reverted
            else state_of(instance, plan, self._by_call, context)
            for instance in self._by_call.instances
        }
        self._abandoned = Abandoned(self._by_call.instances)
        self._orphaned = {
            instance: old
            for instance, state in self._states.items()
            if self._is_rebuilt(instance, state) and (instance.call.has_recipe or context.policy.names_every_loss)
            if (old := self._abandoned.predecessor(instance)) and is_forgotten(old)
        }
        """Each instance that is created from nothing, with the one that is forgotten for it."""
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
        self._findings += not_this_refactor(self._plan, self._refactors, self._context)
        forgotten = set(self._orphaned.values())
        for instance, state in self._states.items():
            if instance not in forgotten:
                self._judge_instance(instance, state)
        self._judge_outside()
        findings = (*self._findings, *early_removals(self._by_call, self._context), *self._actions.findings)
        effect = effect_of(self._plan, self._by_call, self._refactors, self._states, self._context)
        if effect == "already migrated" and not self._context.migrated and any(one.is_loss for one in findings):
            effect = "none"  # What a changed output does to the rest of the workspace may be still to come.
        rows = [row for call in self._calls for row in expected_rows(call, self._by_call.instances)]
        return Judgement(
            findings,
            effect,
            tuple(rows),
            (*self._notes, *self._actions.notes),
            tuple(filter(None, (*self._moved_blocks, *self._actions.moved_blocks))),
        )

    def _judge_instance(self, instance: PlannedInstance, state: InstanceState) -> None:
        if instance.call in self._reverted:
            self._actions.forbid_destroys(instance, _GOES_BACK)
        elif self._context.purpose == "cleanup":
            self._judge_cleanup(instance, state)
        elif self._context.purpose == "other pull request" and self._is_free(instance, state):
            return
        elif old := self._orphaned.get(instance):
            self._findings.append(orphaned(old.address, self._abandoned.block_for(instance)))
            self._moved_blocks.append(self._abandoned.block_for(instance))
        elif instance.call.has_recipe:
            self._judge_by_recipe(instance, state)
        else:
            if self._is_of_something_else(state):
                self._doubt(instance, state)
            self._judge_actions(instance, state)

    def _is_of_something_else(self, state: InstanceState) -> bool:
        """With no recipe, a plan may have no trace of the change. But it must not show other code, or no state."""
        context = self._context
        if context.purpose != "migration" or not context.policy.names_every_loss:
            return False
        if state is InstanceState.EMPTY_STATE:
            return self._has_no_state
        return state in (InstanceState.OLD_CODE, InstanceState.OTHER_ROOT)

    @cached_property
    def _has_no_state(self) -> bool:
        return is_surely_of_an_empty_state(self._plan, self._by_call, self._context)

    def _judge_actions(self, instance: PlannedInstance, state: InstanceState) -> None:
        call = instance.call
        # Beside a migration, a change with no recipe is one more thing that the plan should not have.
        if call.rulebook.strict or (self._stands_alone and not call.has_recipe):
            self._actions.judge_by_recipe(instance, resumed=state is not InstanceState.STARTS)
        else:
            self._actions.judge_losses(instance, resumed=state is not InstanceState.STARTS)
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
        changes = self._by_call.outside
        if self._stands_alone:
            is_empty = not {InstanceState.NEW, InstanceState.EMPTY_STATE}.isdisjoint(self._states.values())
            if is_empty and self._plan.starts_from_nothing:
                changes = [located for located in changes if located.change.actions != ("create",)]
            self._actions.judge_outside(changes, strict=True)
        elif self._carries_a_change():
            self._actions.judge_outside(changes, strict=False)
        elif self._context.purpose == "cleanup":
            self._actions.forbid_outside(
                [one for one in changes if self._refactors.needs_a_block(one.change)], _CLEANUP
            )

    def _carries_a_change(self) -> bool:
        """Whether applying the plan would apply the change, so that a loss anywhere in it may come from that."""
        context = self._context
        if context.purpose != "other pull request":
            return context.purpose == "migration" and bool(self._calls or self._reverted or self._refactors)
        # A recipe says all that its migration does, so the rest is the other pull request's own work. A bump with no
        # recipe need leave no trace in its call, and can still change what that call's outputs feed.
        has_bump = any(not call.has_recipe for call in self._calls)
        return not context.migrated and (has_bump or self._refactors.are_carried())
