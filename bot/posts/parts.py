"""Puts together output that a poster has split over several comments."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bot.posts import atlantis, borchero


class _Seam(NamedTuple):
    """What a poster adds at the end of a part, and at the start of the next."""

    end: re.Pattern[str]
    start: re.Pattern[str]


_LONGEST_END = 300
_FOLD = r"<details><summary>Show Output</summary>\n\n?"
# GitLab's Atlantis wraps each part of an old comment when it hides it.
_HIDDEN = re.compile(
    r"(<!--- \+-Superseded Command-\+ --->\n)<details><summary>[^\n]*+\n(.*)\n</details>\s*+", re.DOTALL
)
_SEAMS = (
    _Seam(
        re.compile(rf"(?:(?:\n```(?:\n</details>)?|\n</details>)\n?)?\n<br>\n\n{re.escape(atlantis.CONTINUES)}\s*+\Z"),
        re.compile(rf"{atlantis.CONTINUED}\n(?:{_FOLD})?(?:```diff\n)?"),
    ),
    _Seam(re.compile(rf"{re.escape(borchero.CONTINUES)}\s*+\Z"), re.compile(borchero.CONTINUED)),
)
_BETWEEN_PARTS = re.compile(
    "|".join(rf"(?<={re.escape(poster.CONTINUES)})\s*+(?=Continued |## )" for poster in (atlantis, borchero))
)


def split_parts(text: str) -> list[str]:
    """The comments in a text that has them one after the other."""
    return _BETWEEN_PARTS.split(text)


def join_parts(bodies: Sequence[str]) -> list[tuple[tuple[int, ...], str]]:
    """One author's comments, oldest first, as whole posts: the indexes of each one's parts, and its text.

    A part does not say which post it belongs to. So when one post starts before another has ended, neither is
    joined, and both read as cut short.
    """
    posts: list[tuple[list[int], list[str]]] = []
    waiting: list[tuple[list[int], list[str]]] = []
    for index, body in enumerate(bodies):
        mark, text = _unwrapped(body.replace("\r\n", "\n"))
        start = next(((seam, found) for seam in _SEAMS if (found := seam.start.match(text))), None)
        continues = any(_end(seam, text) for seam in _SEAMS)
        if start and len(waiting) == 1 and (end := _end(start[0], waiting[0][1][-1])):
            indexes, pieces = waiting[0]
            indexes.append(index)
            pieces[-1:] = pieces[-1][: end.start()], text[start[1].end() :]
        else:
            posts.append(([index], [mark + text if continues else body]))
            if continues and not start:
                waiting.append(posts[-1])
        if start and not continues:
            waiting.clear()
    return [(tuple(indexes), "".join(pieces)) for indexes, pieces in posts]


def _unwrapped(body: str) -> tuple[str, str]:
    hidden = _HIDDEN.fullmatch(body)
    return (hidden[1], hidden[2]) if hidden else ("", body)


def _end(seam: _Seam, text: str) -> re.Match[str] | None:
    return seam.end.search(text, max(0, len(text) - _LONGEST_END))
