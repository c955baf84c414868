"""Reads text: in a poster's frame, pasted among prose, quoted, or bare."""

import re
from collections import defaultdict

from msgspec.structs import replace

from bot.posts.model import BARE, Post, PostedApply, PostedPlan
from bot.posts.sections import has_closed_fences, unit_target
from bot.terraform.plans.cleaning import LARGE, clean, sample, text_of
from bot.terraform.plans.heredocs import without_heredocs
from bot.terraform.plans.output import read_output
from bot.terraform.plans.percent_encoding import percent_decoded
from bot.terraform.plans.refusals import no_plan
from bot.terraform.plans.run import Run
from bot.workspaces.workspace import Target

_MARKUP = ("`", "**", "__", "</", "<!--", "\n##", "\nRan ", "\nContinued ", "\nDigger ", "→", "atlantis ")
"""Every poster's frame has one of these."""
_QUOTED_LINE = re.compile(r"\n {0,3}+(>(?: {0,3}+>)*+) ?([^\n]*+)")


def read_saved(data: bytes, name: str | None) -> Post:
    text = _prepared(text_of(data))
    post = _read(text, takes_scraps=True)
    if not post.plans and not post.applies:
        raise no_plan(text, name)
    return post


def read_posted(body: str) -> Post:
    return _read(_prepared(body.encode(errors="replace").decode()), takes_scraps=False)


def _prepared(text: str) -> str:
    return percent_decoded(without_heredocs(clean(text)))


def _read(text: str, *, takes_scraps: bool) -> Post:
    if post := _framed(text):
        return post
    quotes = [_framed(quote) or _bare(quote, takes_scraps=False) for quote in _quotes(text)]
    plans = tuple(plan for quote in quotes for plan in quote.plans)
    applies = tuple(result for quote in quotes for result in quote.applies)
    own = _bare(text, takes_scraps=takes_scraps and not plans and not applies)
    return Post(BARE, (*own.plans, *plans), (*own.applies, *applies), quoted=(*plans, *applies))


def _quotes(text: str) -> list[str]:
    """What is quoted at each depth. A deeper quote is of another comment."""
    lines: defaultdict[int, list[str]] = defaultdict(list)
    for marks, line in _QUOTED_LINE.findall(text) if _QUOTED_LINE.search(sample(text)) else ():
        lines[marks.count(">")].append(line)
    return [_prepared("\n".join(own)) for own in lines.values()]


def _bare(text: str, *, takes_scraps: bool) -> Post:
    runs = read_output(text, is_finished=len(text) <= LARGE and has_closed_fences(text))
    if not takes_scraps and all(run.scrap for run in runs):
        return Post(BARE)
    return Post(BARE, _plans(runs), _applies(runs))


def _framed(text: str) -> Post | None:
    start = text[:LARGE]
    if not any(sign in start for sign in _MARKUP):
        return None
    from bot.posts.posters import read_framed

    post = read_framed(text)
    return _with_losses_outside(post, text) if post and post.plans and not post.applies else post


def _with_losses_outside(post: Post, text: str) -> Post:
    """A workflow can put more output around its poster's frame. A loss there must not be passed over."""
    shown = {change.address for posted in post.plans for change in posted.plan.changes if change.destroys}
    outside = _plans(
        [
            run
            for run in read_output(text)
            if run.plan and not run.scrap and any(one.destroys and one.address not in shown for one in run.plan.changes)
        ]
    )
    numbers = post.run_numbers and (*post.run_numbers, *[-1] * len(outside))
    return replace(post, plans=(*post.plans, *outside), run_numbers=numbers)


def _plans(runs: list[Run]) -> tuple[PostedPlan, ...]:
    return tuple(PostedPlan(run.plan, unit_target(Target(), run.unit)) for run in runs if run.plan)


def _applies(runs: list[Run]) -> tuple[PostedApply, ...]:
    return tuple(
        PostedApply(run.applied.ok, unit_target(Target(), run.unit), full=run.applied.full)
        for run in runs
        if run.applied
    )
