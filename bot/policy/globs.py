"""The one kind of glob that settings and commands take. A `*` crosses `/`, which rules out gitignore's libraries."""

import re
from fnmatch import translate
from functools import lru_cache

_TOKEN = re.compile(r"(?<![^/])\*\*/|\[!?+\]?+[^\]]{0,255}+\]|.", re.DOTALL)
_WILDCARDS = {"*": ".*?", "**/": ".*?(?<![^/])"}


def matches(glob: str, text: str) -> bool:
    """`*` matches anything, `/` included, and each `**/` matches any number of directories, or none."""
    return glob == text or (is_glob(glob) and _compiled(glob).match(text) is not None)


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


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
