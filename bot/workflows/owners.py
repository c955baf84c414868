"""Reads CODEOWNERS, for the clean-up's reviewers."""

from collections.abc import Iterable

from pathspec import GitIgnoreSpec

from bot.basics.decoding import decode
from bot.terraform.tree import Tree

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")


def code_owners(tree: Tree, paths: Iterable[str]) -> list[str]:
    """Logins and `org/team` names. The last rule that matches a path wins."""
    place = next((place for place in _PLACES if place in tree.files), None)
    if place is None:
        return []
    lines = (line.partition("#")[0].split() for line in decode(tree.read(place), place).splitlines())
    rules = [words for words in lines if words and not words[0].startswith(("[", "^["))]
    owners: dict[str, None] = {}
    for path in paths:
        rule = next((words for words in reversed(rules) if _matches(words[0], path)), [])
        owners.update(dict.fromkeys(name[1:] for name in rule[1:] if name.startswith("@")))
    return list(owners)


def _matches(pattern: str, path: str) -> bool:
    try:
        return GitIgnoreSpec.from_lines([pattern]).match_file(path)
    except ValueError:
        return False
