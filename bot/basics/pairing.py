"""Guessing what was renamed: each caller ranks its own candidates, and the best that are still free win."""

from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

_Old = TypeVar("_Old", bound=Hashable)
_New = TypeVar("_New", bound=Hashable)


def one_to_one(best_first: Iterable[tuple[_Old, _New]]) -> Iterator[tuple[_Old, _New]]:
    """Leaves out each pair whose old or new half is taken by an earlier one."""
    olds: set[_Old] = set()
    news: set[_New] = set()
    for old, new in best_first:
        if old not in olds and new not in news:
            olds.add(old)
            news.add(new)
            yield old, new
