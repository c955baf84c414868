"""What a whole plan shows of the migration. A settled workspace counts as applied, so that answer needs proof."""

from collections.abc import Mapping

from bot.migration.findings import Trace
from bot.migration.judging.case import Case
from bot.migration.judging.layout import Instance, Layout
from bot.migration.judging.stages import Stage
from bot.terraform.plans.model import Plan

_UNDER_WAY = {Stage.STARTS, Stage.CONTINUES, Stage.NEW}


def trace_of(plan: Plan, layout: Layout, stages: Mapping[Instance, Stage], case: Case) -> Trace:
    seen = {stage for instance, stage in stages.items() if not _may_be_silent(instance, stage)}
    if Stage.UNDOES in seen:
        return "undoes"
    if seen & _UNDER_WAY:
        return "carries" if seen <= {*_UNDER_WAY, Stage.SETTLED, Stage.OFF} else "none"
    if not stages or not _shows_that_nothing_moves(plan):
        return "none"
    if Stage.SETTLED in seen and seen <= {Stage.SETTLED, Stage.OFF}:
        return "settled"
    # The commit of a bystander or a clean-up is known to have the new module, so there an empty plan is proof enough.
    is_proof = case.purpose != "migration" and _is_empty(layout) and not _is_of_another_state(plan, stages)
    return "settled" if is_proof and seen <= {Stage.SETTLED, Stage.OFF, Stage.SILENT} else "none"


def _may_be_silent(instance: Instance, stage: Stage) -> bool:
    return stage is Stage.SILENT and instance.site.recipe.plan.may_be_empty


def _shows_that_nothing_moves(plan: Plan) -> bool:
    is_whole = plan.complete and not plan.unplanned and not plan.errors
    return is_whole and plan.shows_moves and not any(change.previous_address for change in plan.changes)


def _is_empty(layout: Layout) -> bool:
    inside = (entry for instance in layout.instances for entry in instance.entries)
    return all(entry.is_ignored and not entry.change.destroys for entry in (*layout.outside, *inside))


def _is_of_another_state(plan: Plan, stages: Mapping[Instance, Stage]) -> bool:
    """Whether the plan lists the state, and a call that should be in it is not."""
    listed = any(instance.unchanged or instance.entries for instance in stages)
    expected = any(
        stage is Stage.SILENT and instance.site.is_surely_on(instance.modules) for instance, stage in stages.items()
    )
    return bool(plan.unchanged) and expected and not listed
