"""How often `stopbox breaking` finds a break between consecutive releases: python -m benchmarks.breaking PAIRS CLONE...

It draws PAIRS each of major, minor and patch releases, from 1.0 and 2022 on, and downloads nothing.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from bot.basics.git import run_git
from bot.breaking.release import check_release
from bot.terraform.configuration import Configuration
from bot.terraform.packages import Package, Unread
from bot.terraform.tree import GitTree
from bot.terraform.versions import parse_version


def releases(clone: Path) -> Iterator[tuple[str, str, str]]:
    """The kind of each, the tag before it, and its own."""
    listing = run_git(clone, "for-each-ref", "--format=%(refname:short) %(creatordate:short)", "refs/tags") or b""
    rows = (line.split() for line in listing.decode().splitlines())
    tags = sorted((version, tag, day) for tag, day in rows if (version := parse_version(tag)) and version.released)
    for (old, before, day), (new, tag, _) in pairwise(tags):
        if old.major and day >= "2022" and old != new:
            yield "major" if old.major != new.major else "minor" if old.minor != new.minor else "patch", before, tag


def main(count: int, clones: list[Path]) -> None:
    pairs = defaultdict(list)
    for clone in clones:
        for kind, *tags in releases(clone):
            pairs[kind].append((clone, tags))
    for kind, own in sorted(pairs.items()):
        kinds = []
        for clone, tags in random.Random(0).sample(own, min(count, len(own))):
            old, new = (Package(Configuration(GitTree(clone, tag)), ".") for tag in tags)
            breaks = check_release(old, new, lambda _: Unread("nothing is downloaded")).breaks
            kinds.append({one.kind for one in breaks})
            said = [one.message for one in breaks if one.kind != "floor-raised"]
            print(kind, clone, *tags, len(breaks), *said[:3], file=sys.stderr)
        only_floors = kinds.count({"floor-raised"})
        print(f"{kind}: {sum(map(bool, kinds))} of {len(kinds)} break, {only_floors} of them only by a raised floor")


if __name__ == "__main__":
    main(int(sys.argv[1]), [Path(one) for one in sys.argv[2:]])
