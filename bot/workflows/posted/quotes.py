"""A reply that quotes an earlier plan is about that plan. It is no new one, however much later it comes."""

from collections.abc import Iterable

from bot.policy.model import Policy
from bot.posts.merging import actions_of
from bot.records.evidence import Evidence
from bot.rollout.states import is_paste
from bot.workspaces.workspace import Target


def repeats_an_earlier_plan(quote: Evidence, others: Iterable[Evidence], policy: Policy) -> bool:
    """A `workspace:` line above a quote says that it is meant as a plan. So does a tool that always quotes its own."""
    if not quote.quoted or quote.plan is None or quote.target != Target():
        return False
    is_tool = not is_paste(quote, policy)
    earlier = [
        actions_of(other.plan)
        for other in others
        if other.plan and other.trusted and other.at <= quote.at and other.origin != quote.origin
        if not other.quoted or ((other.comment or 0) < (quote.comment or 0) and not is_tool)
    ]
    shown = actions_of(quote.plan)
    return shown in earlier if quote.plan.complete else not shown or any(shown <= one for one in earlier)
