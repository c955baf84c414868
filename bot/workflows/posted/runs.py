"""The plans and apply results in a pull request's comments, each with an identity that survives another review."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bot.basics.cache import BoundedCache
from bot.forges.model import Comment
from bot.posts.merging import one_for_each_name
from bot.posts.model import BARE, Post, PostedApply, PostedPlan, RefusedApply
from bot.posts.parts import join_parts
from bot.posts.reading import read_comment
from bot.workspaces.workspace import Target

_BYTES_PER_RUN = 1000
_HEADING = re.compile(r"\s*workspace: *`?([^\s`]+)`? *\r?\n", re.IGNORECASE)


class PostedRun(Struct, frozen=True):
    origin: str
    result: PostedPlan | PostedApply
    post: Post
    parts: tuple[Comment, ...]
    """The comment, or the several that it was split over."""
    at: datetime

    @property
    def comment(self) -> Comment:
        return self.parts[0]

    @property
    def may_predate_its_edit(self) -> bool:
        """The comment was edited, but not necessarily for this run."""
        if self.post.edits == "append":
            return self.result is not (self.post.applies or self.post.plans)[-1]
        return isinstance(self.result, PostedPlan) and bool(self.post.applies or self.post.superseded)


_runs_read: BoundedCache[list[PostedRun]] = BoundedCache(16 * 1024 * 1024)
"""Every review meets every comment again."""


def posted_runs(comments: Sequence[Comment]) -> list[PostedRun]:
    by_author: dict[int, list[Comment]] = defaultdict(list)
    for comment in comments:
        by_author[comment.author.id].append(comment)
    runs: list[PostedRun] = []
    for own in by_author.values():
        for indexes, body in join_parts([comment.body for comment in own]):
            parts = tuple(own[index] for index in indexes)
            if (found := _runs_read.get(parts)) is None:
                found = _read_runs(body, parts)
                _runs_read.put(parts, found, len(body) + _BYTES_PER_RUN * (len(found) + 1))
            runs += found
    return sorted(runs, key=lambda run: (run.at, run.comment.id))


def _read_runs(body: str, parts: tuple[Comment, ...]) -> list[PostedRun]:
    post = read_comment(body)
    return [run for statement in _statements(post, body) for run in _runs_in(statement, parts)] if post else []


def digest(*values: object) -> str:
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:20]


def _statements(post: Post, body: str) -> Iterator[Post]:
    """What the author says, and then what they quote. A quote keeps no poster's word on its workspace or commit."""
    quoted = set(map(id, post.quoted))
    own = replace(
        post,
        plans=tuple(plan for plan in post.plans if id(plan) not in quoted),
        applies=tuple(one for one in post.applies if id(one) not in quoted and not isinstance(one, RefusedApply)),
        quoted=(),
    )
    yield _named_by_hand(replace(own, plans=one_for_each_name(own)), body)
    quote = Post(BARE, tuple(PostedPlan(one.plan) for one in post.plans if id(one) in quoted))
    if not own.plans and _HEADING.match(body):
        quote = _named_by_hand(replace(quote, plans=one_for_each_name(quote)), body)
    yield replace(quote, quoted=quote.plans)


def _named_by_hand(post: Post, body: str) -> Post:
    """Terraform's own output names no workspace, so a person who pastes it does so on the first line."""
    heading = _HEADING.match(body)
    if not heading or any(plan.target != Target() for plan in post.plans):
        return post
    target = Target(label=heading[1])
    return replace(
        post,
        plans=tuple(replace(plan, target=target) for plan in post.plans),
        applies=tuple(replace(apply, target=target) for apply in post.applies),
    )


def _runs_in(post: Post, parts: tuple[Comment, ...]) -> Iterator[PostedRun]:
    first = parts[0]
    at = first.created_at if post.edits == "keep" else max(part.updated_at for part in parts)
    repeats: Counter[str] = Counter()
    results: tuple[PostedPlan | PostedApply, ...] = (*post.plans, *post.applies)
    for result in results:
        # Stored origins were made without a plan's parts.
        whole = PostedPlan(result.plan, result.target, result.commit) if isinstance(result, PostedPlan) else result
        content = digest(whole, "quoted") if post.quoted else digest(whole)
        repeats[content] += 1
        # A poster that edits in place can post the very same plan again, for a new commit.
        edition = f"@{int(at.timestamp())}" if post.edits == "replace" else ""
        yield PostedRun(f"comment:{first.id}:{content}:{repeats[content]}{edition}", result, post, parts, at)
