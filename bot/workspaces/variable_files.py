"""The variable files that each stand for a state, where one root module is planned once with each."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bot.basics.errors import InputError
from bot.terraform.configuration import Configuration
from bot.terraform.paths import VARIABLE_SUFFIXES, ancestors, directory_of, join, name_of
from bot.workspaces.roots import ENVIRONMENT, SAMPLE
from bot.workspaces.workspace import Workspace

_NO_STATE = frozenset({"common", "defaults", "secret", "secrets", "example", "sample", "template", "tpl"})
_OFTEN_A_LAYER = frozenset({"all", "base", "default", "global", "globals", "shared", "tags", "terraform", "versions"})
_BACKEND_SETTINGS = frozenset({"address", "bucket", "container_name", "key", "path", "prefix", "storage_account_name"})
_SEPARATOR = re.compile(r"([-_./+])")


def may_be_a_state(config: Configuration, path: str) -> bool:
    """False for examples, and for a layer that is passed beside each state's own file."""
    owner = config.owner(path)
    *folders, _ = path.removeprefix(f"{owner}/").lower().split("/")
    stem = _stem(path).lower()
    if stem.endswith(".auto") or any(map(SAMPLE.fullmatch, folders)):
        return False
    words = {*folders, *_SEPARATOR.split(stem)}
    # A service can be called `mobile-backend` too.
    if words & _NO_STATE or stem == "backend" or ("backend" in words and _variables(config, path) & _BACKEND_SETTINGS):
        return False
    if stem not in _OFTEN_A_LAYER or (stem == "terraform" and folders):
        return True
    # An account can be called `shared` too. Then its file sets what the others set.
    others = (other for other in config.loose_variable_files.get(owner, ()) if other != path)
    return stem != "terraform" and any(_variables(config, other) == _variables(config, path) for other in others)


def unplanned_siblings(
    config: Configuration, directory: str, labels: Iterable[str], found: Sequence[Workspace]
) -> list[Workspace]:
    """A workspace for each file beside one that a plan's label names, unless one of those `found` has it already."""
    labels = sorted(set(labels))
    files = _StateFiles(config, directory) if labels else None
    if files is None or not files.paths:
        return []
    names = {*labels, *(name for one in found for name in (one.name, one.project, *one.aliases) if name)}
    taken = {path for one in found for path in one.var_files}
    taken |= files.taken_by(names)
    siblings = []
    for label in labels:
        # The label of a plan with backend settings of its own gives those, and not its variable files.
        for own in files.named_by(label) or (files.hinted_at(label) if "." in label or "/" in label else []):
            for path, tag in files.siblings(own, label, taken):
                taken.add(path)
                siblings.append(Workspace(directory, project=tag, found_by="a variable file", var_files=(path,)))
    return siblings


def files_named_by(config: Configuration, directory: str, names: Iterable[str]) -> set[str]:
    return _StateFiles(config, directory).taken_by(names)


def names_a_deleted_file(label: str, directory: str, configs: Sequence[Configuration]) -> bool:
    """A file that a pipeline generates was never there, so only one from among others that remain counts."""
    for written in (part for part in label.split("+") if part.endswith(VARIABLE_SUFFIXES)):
        paths = _paths(directory, written)
        if not any(path in config.tree.files for config in configs for path in paths):
            beside = (each for path in paths for each in configs[0].files.by_directory.get(directory_of(path), ()))
            if any(each.endswith(VARIABLE_SUFFIXES) and may_be_a_state(configs[0], each) for each in beside):
                return True
    return False


class _StateFiles:
    """Those that may be passed to one root module."""

    def __init__(self, config: Configuration, directory: str) -> None:
        self._config = config
        self._directory = directory
        loose = config.loose_variable_files
        owners = (directory, *ancestors(directory), None)
        self.paths = {path for owner in owners for path in loose.get(owner, ()) if may_be_a_state(config, path)}
        self._by_gap: dict[tuple[str | None, ...], list[str]] = {}
        for path in sorted(self.paths):
            for gap, _ in _gaps(path):
                self._by_gap.setdefault(gap, []).append(path)
        self._by_word: dict[str, list[str]] = {}
        for path in loose.get(directory, ()):
            for gap, word in _gaps(path) if path in self.paths else ():
                if len(self._by_gap[gap]) > 1:
                    self._by_word.setdefault(word, []).append(path)

    def taken_by(self, names: Iterable[str]) -> set[str]:
        return {path for name in names for path in (*self.named_by(name), *self.hinted_at(name))}

    def named_by(self, label: str) -> list[str]:
        written = (part for part in label.split("+") if part.endswith(VARIABLE_SUFFIXES))
        found = (next(filter(self.paths.__contains__, _paths(self._directory, part)), None) for part in written)
        return list(filter(None, found))

    def hinted_at(self, name: str) -> list[str]:
        """As `prod`, `shop-prod` and `env/prod.tfstate` do at `prod.tfvars`. The longest word that fits counts."""
        parts = _SEPARATOR.split(name)[:31]
        runs = {"".join(parts[start : end + 1]) for end in range(0, len(parts), 2) for start in range(0, end + 1, 2)}
        words = sorted(runs & self._by_word.keys(), key=lambda word: (len(word), word))
        found = self._by_word[words[-1]] if words else []
        return found if len(found) == 1 else []

    def siblings(self, own: str, label: str, taken: set[str]) -> Iterator[tuple[str, str]]:
        """Those whose path differs in one name, each with the label that its plan would have."""
        for gap, word in _gaps(own):
            left = self._by_gap[gap] = [path for path in self._by_gap[gap] if path not in taken]
            for path in left:
                other = _names(path)[gap.index(None)]
                if self._are_alike(own, path) or (ENVIRONMENT.fullmatch(other) and self._is_own(path)):
                    tag = re.sub(rf"(?<![^-_./+]){re.escape(word)}(?![^-_./+])", other.replace("\\", "/"), label)
                    yield path, path if tag == label else tag

    def _are_alike(self, own: str, other: str) -> bool:
        """A layer sets other variables than a state's file does. A file outside the root may be another root's."""
        ours, theirs = _variables(self._config, own), _variables(self._config, other)
        if self._is_own(other):
            return not (ours and theirs and ours.isdisjoint(theirs))
        return bool(ours & theirs) and theirs <= self._config.module(self._directory).variables.keys()

    def _is_own(self, path: str) -> bool:
        return self._config.owner(path) == self._directory


def _paths(directory: str, written: str) -> tuple[str, str]:
    """One poster writes a file from the root module, and another from the top of the repository."""
    return join(directory, written), join(".", written)


def _stem(path: str) -> str:
    return name_of(path).removesuffix(".json").removesuffix(".tfvars")


def _names(path: str) -> list[str]:
    return [*path.split("/")[:-1], _stem(path)]


def _gaps(path: str) -> Iterator[tuple[tuple[str | None, ...], str]]:
    """The path with each of its names left out in turn, and that name."""
    names = _names(path)
    for place, name in enumerate(names):
        yield (*names[:place], None, *names[place + 1 :]), name


def _variables(config: Configuration, path: str) -> frozenset[str]:
    """Empty for a file that cannot be read."""
    try:
        return frozenset(attribute.name for attribute in config.document(path).body.attributes)
    except InputError:
        return frozenset()
