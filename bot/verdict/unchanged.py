"""Judges a call whose source stays as it is. Its plan may still carry an earlier migration, or undo a later one.

Each judge gives None for an everyday plan.
"""

from msgspec.structs import replace

from bot.recipes.recipe import Recipe
from bot.records.findings import Finding, Judgement
from bot.terraform.plans.model import Plan
from bot.verdict.call import PlanContext
from bot.verdict.judge import judge

CARRIES_A_MIGRATION = "This plan carries a migration that the change does not."


def judge_new_module(plan: Plan, context: PlanContext) -> Judgement | None:
    """For a call that has a recipe's new module."""
    judgement = judge(plan, context)
    has_actions = any(finding.kind != "incomplete" for finding in judgement.findings)
    shows = has_actions or _reaches_new_addresses(judgement, context.migrations[0].recipe)
    if (judgement.effect == "migrates" and shows) or judgement.verdict == "stop":
        return replace(judgement, notes=(CARRIES_A_MIGRATION, *judgement.notes))
    return None


def judge_old_module(plan: Plan, context: PlanContext) -> Judgement | None:
    """For a call that has a recipe's old module."""
    judgement, migration = judge(plan, context), context.migrations[0]
    if judgement.effect == "undoes":
        return judgement
    if not _reaches_new_addresses(judgement, migration.recipe):
        return None
    message = f"The plan carries a migration, but `{migration.old.file}` still has the old module."
    ahead = Finding("incomplete", message, action="other-code", cause="Give the code that was planned with --after.")
    return replace(judgement, findings=(*judgement.findings, ahead))


def _reaches_new_addresses(judgement: Judgement, recipe: Recipe) -> bool:
    """No plan of the old module can, so this is never said of an everyday change to it."""
    renamed = {row.address for row in recipe.plan.expected if row.was}
    return any(row.address in renamed and row.actual not in (None, "destroy") for row in judgement.rows)
