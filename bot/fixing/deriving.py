"""A derived recipe for each bump that has no written one."""

from collections.abc import Hashable, Sequence

from bot.changes.detect import Migration
from bot.drafting.deriving.derive import Derived, derive
from bot.editing.choose import CallToMigrate, Earlier
from bot.editing.rewrite import CallRewrite, left_alone
from bot.fixing.model import Code
from bot.forecast.sharing import likeness
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.module import ModuleCall
from bot.terraform.packages import Unread


def derive_each(code: Code, bumps: Sequence[Migration], budget: Budget) -> list[Derived | Unread]:
    """Copies of one root module share one search, and so do workspaces with the same values."""
    known: dict[Hashable, Derived | Unread] = {}
    found = []
    for bump in bumps:
        states = code.states([bump.new.directory])
        distinct = {likeness(code.before.leniently, code.after, one): one for one in states}
        key = (frozenset(distinct), bump.new.label, bump.new.line, bump.new.source.text, bump.new.version)
        if key not in known:
            known[key] = derive(code.before, code.after, bump, [*distinct.values()], code.fetch, budget)
        found.append(known[key])
    return found


def not_derived(call: ModuleCall, because: str, before: Configuration, old: ModuleCall) -> CallRewrite:
    return left_alone(CallToMigrate(call, Derived().recipe, "old", earlier=Earlier(before, old)), because)
