"""The one kind of glob that settings and commands take. A `*` crosses `/`, which rules out gitignore's libraries."""

import re
from collections import defaultdict
from collections.abc import Iterable
from fnmatch import translate
from functools import lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")

_TOKEN = re.compile(r"(?<![^/])\*\*/|\[!?+\]?+[^\]]{0,255}+\]|.", re.DOTALL)
_SPECIAL = re.compile(r"[*?\[\]]")
_WILDCARDS = {"*": ".*?", "**/": ".*?(?<![^/])"}


def matches(glob: str, text: str) -> bool:
    """`*` matches anything, `/` included, and each `**/` matches any number of directories, or none."""
    return glob == text or (is_glob(glob) and _compiled(glob).match(text) is not None)


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


class GlobIndex(Generic[T]):
    """Values under many globs. A text is tried only on those that start and end as it does."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._by_ends: dict[tuple[str, str], list[tuple[str, T]]] = defaultdict(list)
        for glob, value in entries:
            start, end = _plain_start(glob), _plain_start(glob[::-1])[::-1].removeprefix("/")
            self._by_ends[start, end].append((glob, value))
        self._lengths = {(len(start), len(end)) for start, end in self._by_ends}

    def matching(self, text: str) -> list[T]:
        """In no particular order."""
        ends = ((text[:start], text[len(text) - end :]) for start, end in self._lengths if max(start, end) <= len(text))
        return [value for key in ends for glob, value in self._by_ends.get(key, ()) if matches(glob, text)]


def _plain_start(glob: str) -> str:
    return _SPECIAL.split(glob, maxsplit=1)[0]


@lru_cache(maxsize=4096)
def _compiled(glob: str) -> re.Pattern[str]:
    # Within a name, as in `prod**/eu`, a `**/` can stand for nothing too.
    return re.compile("|".join(map(_pattern, dict.fromkeys((glob, glob.replace("**/", ""))))), re.DOTALL)


def _pattern(glob: str) -> str:
    """The first place that fits after a wildcard is as good as any later one, so no group is tried twice."""
    groups: list[list[str]] = [[]]
    for token in _TOKEN.findall(glob):
        if token in _WILDCARDS:
            groups.append([_WILDCARDS[token]])
        else:
            groups[-1].append(translate(token)[: -len(r"\Z")])
    groups[-1].append(r"\Z")
    return "".join(f"(?>{''.join(group)})" for group in groups)
