"""The findings and the verdict for one plan of one workspace."""

from collections.abc import Iterable, Mapping, Sequence

from bot.records.findings import WORST_FIRST, Finding, Judgement, distinct
from bot.terraform.address import Key
from bot.terraform.plans.model import Plan
from bot.verdict.actions import Actions
from bot.verdict.call import Case, Site, sites_of
from bot.verdict.changes import Instance, Layout
from bot.verdict.expected import expected_rows, missing_rows
from bot.verdict.gaps import gap_findings
from bot.verdict.progress import Abandoned, Stage, is_abandoned, not_this_migration, rebuilt, stage_of, trace_of, undone
from bot.verdict.renames import early_removals, revert_finding

_GOES_BACK = "That is the cost of going back to the old module."
_CLEANUP = "A clean-up's plan must leave the module alone. This workspace may not have applied all of the migration."


class Assessment:
    def __init__(self, plan: Plan, case: Case, sites: Sequence[Site], reverted: Sequence[Site]) -> None:
        self._plan = plan
        self._case = case
        self._sites = sites
        self._reverted = reverted
        self._layout = Layout(plan, [*sites, *reverted], case.ignore)
        self._actions = Actions(self._layout)
        self._stages: Mapping[Instance, Stage] = {
            instance: Stage.UNDOES if instance.site in reverted else stage_of(instance, plan, case)
            for instance in self._layout.instances
        }
        self._abandoned = Abandoned(self._layout.instances)
        self._sites_with_state = {instance.site for instance in self._stages if instance.unchanged}
        self._strict = [site for site in sites if site.rulebook.strict]
        self._stands_alone = case.purpose == "migration" and bool(self._strict)
        """Whether the plan may hold nothing but what the recipes expect."""
        self._findings: list[Finding] = []
        self._notes: list[str] = []
        self._moved_blocks: list[str] = []

    def judgement(self) -> Judgement:
        """It may say a thing twice."""
        self._judge_gaps()
        for instance, stage in self._stages.items():
            self._judge_instance(instance, stage)
        self._judge_outside()
        findings = (*self._findings, *early_removals(self._plan, self._case), *self._actions.findings)
        rows = [row for site in self._sites for row in expected_rows(site, self._layout.instances)]
        return Judgement(
            findings,
            trace_of(self._plan, self._layout, self._stages, self._case),
            tuple(rows),
            (*self._notes, *self._actions.notes),
            tuple(self._moved_blocks),
        )

    def _judge_gaps(self) -> None:
        plan, case = self._plan, self._case
        gaps = gap_findings(plan, [site.recipe for site in self._sites])
        is_guided = any(site.has_recipe for site in self._sites)
        if is_guided or case.require_plan or case.purpose == "cleanup" or case.removed_moves:
            self._findings += gaps
        else:
            self._notes += [gap.message for gap in gaps]

    def _judge_instance(self, instance: Instance, stage: Stage) -> None:
        if instance.site in self._reverted:
            self._actions.forbid_destroys(instance, _GOES_BACK)
        elif self._case.purpose == "cleanup":
            self._judge_cleanup(instance, stage)
        elif self._case.purpose == "bystander" and self._is_free(instance, stage):
            return
        elif instance.site.has_recipe:
            self._judge_by_recipe(instance, stage)
        else:
            self._judge_actions(instance, stage)

    def _judge_actions(self, instance: Instance, stage: Stage) -> None:
        site = instance.site
        # Beside a migration, a change with no recipe is one more thing that the plan should not have.
        if site.rulebook.strict or (self._stands_alone and not site.has_recipe):
            self._actions.judge_by_recipe(instance, resumed=stage is not Stage.STARTS)
        else:
            self._moved_blocks += [rename.block for rename in self._actions.judge_stop_box(instance).values()]
            if self._is_rebuilt(instance, stage) and (block := self._abandoned.block_for(instance)):
                self._moved_blocks.append(block)

    def _is_rebuilt(self, instance: Instance, stage: Stage) -> bool:
        """Whether it is created from nothing while the same call is destroyed at another address."""
        return stage in (Stage.EMPTY_STATE, Stage.NEW) and instance.site in self._abandoned

    def _judge_cleanup(self, instance: Instance, stage: Stage) -> None:
        if stage in (Stage.OLD_CODE, Stage.OTHER_ROOT, Stage.EMPTY_STATE):
            self._doubt(instance, stage)
        if stage is not Stage.EMPTY_STATE:
            self._actions.forbid_all(instance, _CLEANUP)

    def _is_free(self, instance: Instance, stage: Stage) -> bool:
        """Whether another pull request may do as it likes to the instance, since the migration is behind it."""
        if stage is Stage.EMPTY_STATE:
            # Beside instances that have a state, it is one that the other pull request adds.
            return self._case.migrated or instance.site in self._sites_with_state
        return stage is Stage.SETTLED or (stage is Stage.CONTINUES and self._case.migrated)

    def _judge_by_recipe(self, instance: Instance, stage: Stage) -> None:
        if self._is_rebuilt(instance, stage):
            self._findings.append(rebuilt(instance, self._abandoned.block_for(instance)))
        elif stage is Stage.NEW:
            self._notes.append(f"The plan creates {self._layout.name(instance)}, which is new here: nothing migrates.")
        elif stage is Stage.EMPTY_STATE:
            self._doubt(instance, stage)
        elif stage is Stage.UNDOES:
            self._findings.append(undone(instance, self._layout.name(instance)))
            self._actions.forbid_destroys(instance, _GOES_BACK)
        else:
            self._judge_progress(instance, stage)
            self._judge_actions(instance, stage)

    def _judge_progress(self, instance: Instance, stage: Stage) -> None:
        rulebook = instance.site.rulebook
        must_show = self._case.purpose == "migration" and not rulebook.rules.may_be_empty
        if stage in (Stage.OLD_CODE, Stage.OTHER_ROOT) or (stage is Stage.SILENT and must_show):
            self._doubt(instance, stage)
        elif stage is Stage.OFF:
            self._notes.append(f"The code has {self._layout.name(instance)} switched off here.")
        elif stage is Stage.SETTLED and not instance.entries and self._plan.complete:
            self._notes.append(f"Nothing is left of the migration of {self._layout.name(instance)}.")
        elif self._is_first_apply(instance, stage):
            self._findings += missing_rows(instance, starts=stage is Stage.STARTS)

    def _is_first_apply(self, instance: Instance, stage: Stage) -> bool:
        """Whether the whole expected plan is still to come, as far as can be told."""
        if not self._plan.complete or self._plan.unplanned or is_abandoned(instance):
            return False
        if stage is Stage.STARTS:
            # An apply that fails still records every move, but may leave a destroy undone.
            return any(entry.change.previous_address for entry in instance.entries)
        return (
            stage is Stage.CONTINUES
            and self._case.purpose == "migration"
            and not self._case.migrated
            and not instance.site.rulebook.old_only
        )

    def _doubt(self, instance: Instance, stage: Stage) -> None:
        # A partial plan is incomplete already, and what it lacks says nothing.
        if self._plan.complete or stage is Stage.OLD_CODE:
            self._findings.append(not_this_migration(instance, stage, self._layout.name(instance)))

    def _judge_outside(self) -> None:
        if not self._stands_alone:
            return
        entries = self._layout.outside
        if {Stage.NEW, Stage.EMPTY_STATE} & set(self._stages.values()) and self._plan.starts_from_nothing:
            entries = [entry for entry in entries if entry.change.actions != ("create",)]
        self._actions.judge_outside(entries, self._strict[0].rulebook)


def judge(plan: Plan | None, case: Case) -> Judgement:
    """With no plan, gives only what the code shows, and the expected rows."""
    sites = sites_of(case)
    reverted = [site for site in (Site(revert, case) for revert in case.reverts) if site.paths]
    from_code = [revert_finding(site.migration) for site in reverted]
    # A new workspace has no input to lose. But a variable file that is only renamed or generated looks new too.
    has_state = plan is not None and not plan.starts_from_nothing
    from_code += [finding for site in sites if has_state or not site.has_new_values for finding in site.call_findings]
    if plan is None:
        rows = [row for site in sites for row in expected_rows(site, ())]
        return Judgement(_worst_first(from_code), rows=tuple(dict.fromkeys(rows)))
    return merged([Assessment(plan, case, sites, reverted).judgement(), Judgement(tuple(from_code))])


def instance_keys(plan: Plan, case: Case) -> dict[tuple[str, str], tuple[Key, ...]]:
    """The keys that a plan shows for each call with `count` or `for_each`, by the new call's directory and label."""
    keys: dict[tuple[str, str], dict[Key, None]] = {}
    for instance in Layout(plan, sites_of(case)).instances:
        key = instance.modules[-1].key if instance.modules else None
        if key is not None and (instance.entries or instance.unchanged or instance.unplanned):
            call = instance.site.migration.new
            keys.setdefault((call.directory, call.label), {})[key] = None
    return {call: tuple(found) for call, found in keys.items()}


def merged(judgements: Sequence[Judgement]) -> Judgement:
    """All that several judgements of one plan say, with the trace of the first."""
    return Judgement(
        _worst_first(finding for each in judgements for finding in each.findings),
        judgements[0].trace,
        tuple(dict.fromkeys(row for each in judgements for row in each.rows)),
        tuple(dict.fromkeys(note for each in judgements for note in each.notes)),
        tuple(dict.fromkeys(block for each in judgements for block in each.moved_blocks)),
    )


def _worst_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(distinct(findings), key=lambda finding: WORST_FIRST.index(finding.kind)))
