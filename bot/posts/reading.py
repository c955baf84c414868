"""Reads any file or comment that may hold plans or apply results."""

import re
from collections.abc import Callable

from bot.posts import atlantis, borchero, dflook, digger, j2md, setup_terraform, terrateam, tf_via_pr, tfbuddy, tfcmt
from bot.posts.model import Post, PostedApply, PostedPlan
from bot.posts.sections import shown_plans, unit_target
from bot.terraform.plans import refusals
from bot.terraform.plans.cleaning import LARGE, clean, text_of
from bot.terraform.plans.heredocs import without_heredocs
from bot.terraform.plans.model import Plan
from bot.terraform.plans.output import read_json_file, read_output
from bot.terraform.plans.run import DAMAGED_JSON, Run
from bot.workspaces.model import Target

BARE = "terraform"

_POSTERS: tuple[Callable[[str], Post | None], ...] = (
    atlantis.read,
    dflook.read,
    tf_via_pr.read,
    tfcmt.read,
    terrateam.read,
    digger.read,
    borchero.read,
    setup_terraform.read,
    tfbuddy.read,
    j2md.read,
)
"""Each returns None for a comment that is not its own."""

_OWN_COMMENT = re.compile(r"\n<!-- *stopbox\b")
_DAMAGED = Plan(gaps=(DAMAGED_JSON,))


def read_file(data: bytes, name: str | None) -> Post:
    """Raises `InputError`, saying what the file is, if it holds no plan and no apply result."""
    refusals.refuse_unless_text(data, name)
    try:
        if plan := read_json_file(data):
            return Post(BARE, (PostedPlan(plan),))
        text = without_heredocs(clean(text_of(data)))
        post = _framed(text) or _bare_file(read_output(text))
    except RecursionError:
        raise refusals.too_deep(name) from None
    if not post.plans and not post.applies:
        raise refusals.no_plan(text, name)
    if not post.applies and all(posted.plan == _DAMAGED for posted in post.plans):
        raise refusals.damaged(name)
    return post


def read_comment(body: str) -> Post | None:
    """None if it holds no plan and no apply result. A failed plan is a plan, with a gap."""
    text = without_heredocs(clean(body.encode(errors="replace").decode()))
    try:
        post = _framed(text) or _pasted(read_output(text))
    except RecursionError:
        return Post(BARE, (PostedPlan(_DAMAGED),))
    return post if post.plans or post.applies else None


def _framed(text: str) -> Post | None:
    if len(text) > LARGE and "`" not in text:
        return None  # Parts that were joined would have a fence.
    if _OWN_COMMENT.search(text):
        return Post("stopbox")
    return next((post for read in _POSTERS if (post := read(text))), None)


def _bare_file(runs: list[Run]) -> Post:
    plans = tuple(PostedPlan(run.plan, unit_target(Target(), run.unit)) for run in runs if run.plan)
    return Post(BARE, plans, _applies(runs))


def _pasted(runs: list[Run]) -> Post:
    if all(run.scrap for run in runs):
        return Post(BARE)
    return Post(BARE, tuple(shown_plans(runs, Target())), _applies(runs))


def _applies(runs: list[Run]) -> tuple[PostedApply, ...]:
    return tuple(
        PostedApply(run.applied.ok, unit_target(Target(), run.unit), full=run.applied.full)
        for run in runs
        if run.applied
    )
