"""What translating one call's inputs by one recipe gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bot.migration.recipe import Recipe
from bot.migration.translation.paths import path_of
from bot.migration.translation.reading import Inputs
from bot.migration.translation.templates import Templates
from bot.terraform.hcl.editing import Entry


@dataclass(frozen=True)
class Problem:
    """Something that needs a person. The text holds names and never values."""

    action: str
    about: str
    text: str


@dataclass
class Translation:
    recipe: Recipe
    old: Inputs
    """With shared defaults already merged into each element."""
    new: Entry
    counterparts: dict[Entry, Entry]
    """What each entry of `old` has become."""
    problems: list[Problem] = field(default_factory=list)
    dropped: dict[str, str] = field(default_factory=dict)
    """Why each old path was left out."""
    pinned: set[Entry] = field(default_factory=set)
    """Entries that the recipe added to keep the old behaviour."""
    keyed: dict[Entry, str] = field(default_factory=dict)
    """List items that were given a key, which the caller is free to choose otherwise; with their old path."""
    stuck: set[Entry] = field(default_factory=set)
    """Entries of `new` that a person has to finish."""
    leaving: set[Entry] = field(default_factory=set)
    """Entries of `new` that the new module has no place for, or may have none."""
    open_paths: set[str] = field(default_factory=set)
    """New paths that a person may fill in for the stuck entries."""

    @property
    def templates(self) -> Templates:
        return Templates(self.old.root, self.counterparts.__getitem__, self.old.values)

    def give_key(self, old: Entry, key: str, chosen_keys: Mapping[str, str]) -> None:
        """Names an element that had no key of its own, unless the caller has picked a key for it."""
        path = path_of(old)
        self.counterparts[old].set_key(chosen_keys.get(path, key))
        self.keyed[self.counterparts[old]] = path

    def report(self, about: str, text: str, action: str = "untranslated-input") -> None:
        if not any((problem.action, problem.about) == (action, about) for problem in self.problems):
            self.problems.append(Problem(action, about, text))
