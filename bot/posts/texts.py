"""Reads text: in a poster's frame, pasted among prose, or bare."""

from bot.posts.model import BARE, Post, PostedApply, PostedPlan
from bot.posts.sections import shown_plans, unit_target
from bot.terraform.plans.cleaning import LARGE, clean, text_of
from bot.terraform.plans.heredocs import without_heredocs
from bot.terraform.plans.output import read_output
from bot.terraform.plans.refusals import no_plan
from bot.terraform.plans.run import Run
from bot.workspaces.workspace import Target

_MARKUP = ("`", "**", "__", "</", "<!--", "\n##", "\nRan ", "\nContinued ", "\nDigger ", "→")
"""Every poster's frame has one of these."""


def read_saved(data: bytes, name: str | None) -> Post:
    text = without_heredocs(clean(text_of(data)))
    post = _framed(text)
    if post is None:
        runs = read_output(text)
        plans = tuple(PostedPlan(run.plan, unit_target(Target(), run.unit)) for run in runs if run.plan)
        post = Post(BARE, plans, _applies(runs))
    if not post.plans and not post.applies:
        raise no_plan(text, name)
    return post


def read_posted(body: str) -> Post:
    text = without_heredocs(clean(body.encode(errors="replace").decode()))
    if post := _framed(text):
        return post
    runs = read_output(text)
    if all(run.scrap for run in runs):
        return Post(BARE)
    return Post(BARE, tuple(shown_plans(runs, Target())), _applies(runs))


def _framed(text: str) -> Post | None:
    start = text[:LARGE]
    if not any(sign in start for sign in _MARKUP):
        return None
    from bot.posts.posters import read_framed

    return read_framed(text)


def _applies(runs: list[Run]) -> tuple[PostedApply, ...]:
    return tuple(
        PostedApply(run.applied.ok, unit_target(Target(), run.unit), full=run.applied.full)
        for run in runs
        if run.applied
    )
