"""What the outbound webhook says, as Slack reads it."""

import re

from bot.recipes.recipe import NO_RECIPE
from bot.report.markdown import plain
from bot.report.rollout import rollout_headline
from bot.report.wording import stop_headline
from bot.review.decision import Decision
from bot.review.rollout_status import RolloutStatus


def stop_notice(repo: str, number: int, url: str, decision: Decision) -> str:
    return f"⛔ {_escaped(f'{repo}, pull request {number}. {stop_headline(decision)}')} {url}"


def stalled_notice(repo: str, url: str, report: RolloutStatus) -> str:
    what = f"pull request {report.rollout.pull.number}" if report.recipe.id == NO_RECIPE else report.recipe.id
    stalled = f"{repo}: the rollout of {what} has not moved since {report.applied_at:%Y-%m-%d}"
    return f"⏳ {_escaped(f'{stalled}. {rollout_headline(report).title}')} {url}"


def _escaped(text: str) -> str:
    """Slack makes its mentions and labelled links from angle brackets, and other chat tools from `@`."""
    line = plain(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"@|:(?=//)", lambda found: found[0] + "\u200b", line) + "."
