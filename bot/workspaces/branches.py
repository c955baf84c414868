"""Whether a project is planned on pull requests into a branch."""

import re

_REPEATED_GROUP = re.compile(r"\)[*+{]")
_MOST_REPEATS = 3


def plans_branch(pattern: str, base_branch: str | None) -> bool:
    """A pattern that could take Python's engine very long counts as a match, so that its project holds the check."""
    repeats = sum(map(pattern.count, "*+{")) + pattern.count("?") // 4
    if base_branch is None or _REPEATED_GROUP.search(pattern) or repeats > _MOST_REPEATS or "[:" in pattern:
        return True
    return re.search(pattern.replace(r"\z", r"\Z"), base_branch) is not None
