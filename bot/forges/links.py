"""Symbolic links, seen as Terraform sees them in a checkout. Teams often link one `.tf` file into every workspace."""

import posixpath
from bisect import bisect_left
from collections.abc import Mapping
from itertools import islice, takewhile

from bot.basics.errors import InputError

MAX_LINKED_FILES = 200_000
_MAX_HOPS = 8


def follow_links(files: Mapping[str, str], links: Mapping[str, str]) -> Mapping[str, str]:
    """`files`, and what each link leads to under the link's own path. One that dangles, loops or leaves is left out."""
    targets = {
        link: posixpath.normpath(posixpath.join(posixpath.dirname(link), target)) for link, target in links.items()
    }
    targets = {link: target for link, target in targets.items() if not link.startswith(f"{target}/")}
    found = dict(files)
    for _ in range(_MAX_HOPS if targets else 0):
        paths = sorted(found)
        for link, target in targets.items():
            for path in [target] if target in found else _under(target, paths):
                found[link + path.removeprefix(target)] = found[path]
            if len(found) - len(files) > MAX_LINKED_FILES:
                raise InputError(f"symbolic links lead to more than {MAX_LINKED_FILES:,} files", file=link)
        if len(found) == len(paths):
            break
    return found


def _under(directory: str, paths: list[str]) -> list[str]:
    prefix = f"{directory}/"
    return list(takewhile(lambda path: path.startswith(prefix), islice(paths, bisect_left(paths, prefix), None)))
