"""Reads any file or comment that may hold plans or apply results.

The text readers and the posters are imported only when needed: compiling their patterns takes longer than reading a
plan of ordinary size.
"""

from bot.basics.decoding import encoding_of
from bot.posts.model import BARE, Post, PostedPlan
from bot.terraform.plans import refusals
from bot.terraform.plans.model import Plan
from bot.terraform.plans.run import DAMAGED_JSON
from bot.terraform.plans.show_json import read_json_file

_DAMAGED = Plan(gaps=(DAMAGED_JSON,))
_SEAM_WORDS = ("in next comment", "from previous comment", " (Part ")
_LARGEST_SPLIT_POST = 16 << 20


def read_file(data: bytes, name: str | None) -> Post:
    """Raises `InputError`, saying what the file is, if it holds no plan and no apply result."""
    data = refusals.unpacked_text(data, name)
    try:
        if plan := read_json_file(data):
            return Post(BARE, (PostedPlan(plan),))
        from bot.posts.texts import read_saved

        return read_saved(data, name)
    except RecursionError:
        raise refusals.too_deep(name) from None


def shows_nothing(post: Post) -> bool:
    """Whether all that it has is JSON too damaged to show a change."""
    return not post.applies and all(posted.plan == _DAMAGED for posted in post.plans)


def may_be_split(data: bytes) -> bool:
    """Whether a file may hold a part of a post that was split over several comments."""
    _, codec = encoding_of(data)
    return len(data) <= _LARGEST_SPLIT_POST and any(words.encode(codec) in data for words in _SEAM_WORDS)


def read_comment(body: str) -> Post | None:
    """None if it holds no plan and no apply result. A failed plan is a plan, with a gap."""
    from bot.posts.texts import read_posted

    try:
        post = read_posted(body)
    except RecursionError:
        return Post(BARE, (PostedPlan(_DAMAGED),))
    return post if post.plans or post.applies else None
