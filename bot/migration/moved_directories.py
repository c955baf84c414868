"""Which new directory is a directory that has gone."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator

from bot.terraform.configuration import Configuration
from bot.terraform.hcl.meaning import meaning

# A feature that this many new directories share tells them apart too poorly to be worth counting.
_TOO_COMMON = 50


def renamed_since(then: Configuration, now: Configuration, directories: Iterable[str]) -> dict[str, str]:
    """Where those of the directories that have gone are now. Reads no file if all are still there."""
    existed, exists = set(then.directories), set(now.directories)
    if exists.issuperset(directories):
        return {}
    return moved_directories(then, now, sorted(existed - exists), sorted(exists - existed))


def moved_directories(
    before: Configuration, after: Configuration, gone: Iterable[str], added: Iterable[str]
) -> dict[str, str]:
    """Old path to new, one to one. Two directories must share a file, or a call's label, to be taken for one."""
    holders = defaultdict(list)
    contents = {directory: set(_contents(after, directory)) for directory in added}
    for directory, found in contents.items():
        for feature in {*found, *_hints(after, directory)}:
            holders[feature].append(directory)
    candidates = []
    for old in gone:
        own = set(_contents(before, old))
        shared = (holders.get(feature, ()) for feature in {*own, *_hints(before, old)})
        scores = Counter(new for directories in shared if len(directories) <= _TOO_COMMON for new in directories)
        candidates += [(-score, old, new) for new, score in scores.items() if own & contents[new]]
    moves: dict[str, str] = {}
    taken = set()
    for _, old, new in sorted(candidates):
        if old not in moves and new not in taken:
            moves[old] = new
            taken.add(new)
    return moves


def _contents(config: Configuration, directory: str) -> Iterator[Hashable]:
    yield from (("file", config.tree.files[path]) for path in config.files.by_directory[directory])
    yield from (("label", call.label) for call in config.module(directory).calls)


def _hints(config: Configuration, directory: str) -> Iterator[Hashable]:
    parts = tuple(directory.split("/"))
    yield from (("path", parts[start:]) for start in range(len(parts)))
    yield from (("part", part) for part in parts)
    for call in config.module(directory).calls:
        yield from (("value", meaning(attribute.value)) for attribute in call.inputs.values())
