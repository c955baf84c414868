"""A recipe's edits, matched against one call before any of them is applied, and what applying them gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import UNSET

from bot.basics.wording import listed
from bot.recipes.conditions import Condition, Truth, all_of, holds
from bot.recipes.recipe import DERIVED, Edit, Recipe
from bot.recipes.syntax import WILDCARD, steps_of
from bot.terraform.hcl.editing import EditableValue
from bot.translation.bridges import Bridge, NoBridgeError
from bot.translation.inputs import Inputs, locate
from bot.translation.paths import Match, find, path_of
from bot.translation.placeholders import Templates

TranslationProgress = Literal["old", "mixed", "new"]

NAMES_SHOWN = 6
_OLD_SHAPES = {"wrap": "object", "unwrap": "list", "to_map": "list", "to_list": "object"}


@dataclass(frozen=True, eq=False)
class InputOperation:
    """One edit of one entry. For `set`, the entry is the object that the edit stands in."""

    edit: Edit
    subject: str
    scope: Match
    match: Match
    applies: Truth
    reads: tuple[EditableValue, ...] = ()
    """What its conditions look at."""
    name_is_reused: bool = False

    @property
    def takes_the_name_away(self) -> bool:
        return self.edit.verb in ("rename", "drop", "merge", "by_hand")

    @property
    def shows_old_call(self) -> bool:
        """Whether only a call of the old module would hold this entry."""
        if self.takes_the_name_away:
            return not self.name_is_reused
        return _OLD_SHAPES.get(self.edit.verb) == self.match.entry.kind


@dataclass
class InputOperations:
    found: list[InputOperation] = field(default_factory=list)
    hidden: dict[EditableValue, list[str]] = field(default_factory=dict)
    """Values that edits lead into, but that are built by an expression; with what those edits are about."""
    bridges: dict[EditableValue, Bridge] = field(default_factory=dict)
    """What those edits ask of each of them."""
    emptied: list[EditableValue] = field(default_factory=list)
    """The `a` of each `a.*: b.*`, which the new module does not have."""
    has_new_names: bool = False

    @property
    def progress(self) -> TranslationProgress:
        """What the inputs alone say of a call whose source is already the new one."""
        stale = [operation for operation in self.found if operation.shows_old_call and operation.applies is not False]
        if not stale:
            return "new"
        return "old" if any(operation.applies for operation in stale) and not self.has_new_names else "mixed"


def match_edits(edits: Sequence[Edit], old: Inputs) -> InputOperations:
    matcher = _Matcher(old)
    matcher.visit(edits, Match(old.root), True)
    return matcher.operations


def _subjects_within(edits: Sequence[Edit]) -> Iterator[str]:
    for edit in edits:
        yield from _subjects_within(edit.edits) if edit.edits else edit.subjects


class _Matcher:
    def __init__(self, old: Inputs) -> None:
        self._old = old
        self.operations = InputOperations()

    def visit(self, edits: Sequence[Edit], scope: Match, inherited: Truth) -> None:
        sources = {source for edit in edits for source in (*edit.rename, *edit.drop, *edit.keep)}
        targets = [as_pattern(target) for edit in edits for target in edit.rename.values()]
        for target in targets:
            if ".".join(target) not in sources and find(scope, target).matches:
                self.operations.has_new_names = True
        prefixes = {tuple(target[:length]) for target in targets for length in range(len(target) + 1)}
        for edit in edits:
            for subject in edit.subjects:
                steps = steps_of(subject)
                reused = tuple(steps) in prefixes
                self._match(edit, subject, scope, inherited, reused, edits)
                if edit.rename and steps[-1] == WILDCARD and all(t[: len(steps) - 1] != steps[:-1] for t in targets):
                    self.operations.emptied += [match.entry for match in find(scope, steps[:-1]).matches]

    def _match(
        self, edit: Edit, subject: str, scope: Match, inherited: Truth, reused: bool, siblings: Sequence[Edit]
    ) -> None:
        found = find(scope, [] if edit.verb == "set" else steps_of(subject))
        if edit.verb != "keep" and found.hidden and (throughout := self._holds_throughout(edit, scope)) is not False:
            for entry, rest in found.rest.items():
                about = _subjects_within(edit.edits) if edit.edits else [subject]
                self.operations.hidden.setdefault(entry, []).extend(about)
                bridge = self.operations.bridges.setdefault(entry, Bridge())
                bridge.add(rest, edit, subject, siblings)
                bridge.at(rest).is_impossible |= not (throughout and inherited)
        for match in found.matches:
            applies = all_of([inherited, self._holds(edit.when, scope, match)])
            if applies is False:
                continue
            if edit.edits:
                self.visit(edit.edits, match, applies)
            else:
                reads = tuple(self._reads(edit.when, scope, match)) if applies is None else ()
                self.operations.found.append(InputOperation(edit, subject, scope, match, applies, reads, reused))

    def _holds_throughout(self, edit: Edit, scope: Match) -> Truth:
        """For all the elements that are not written out. A test with a wildcard may hold for only some of them."""
        truth = self._holds(edit.when, scope, scope)
        if edit.when is None or not any(WILDCARD in steps_of(path) for _, path in edit.when.inputs()):
            return truth
        return False if truth is False and not _has_negation(edit.when) else None

    def _holds(self, condition: Condition | None, scope: Match, match: Match) -> Truth:
        old = self._old
        return holds(condition, lambda _, path: old.readings(*locate(path, old.root, scope.entry, match)))

    def _reads(self, condition: Condition | None, scope: Match, match: Match) -> Iterator[EditableValue]:
        for _, path in condition.inputs() if condition else ():
            start, steps = locate(path, self._old.root, scope.entry, match)
            found = find(Match(start), steps)
            yield from (*found.hidden, *(read.entry for read in found.matches))


def _has_negation(condition: Condition) -> bool:
    """Or anything else by which an element that lacks a key can meet it."""
    if condition.negated or condition.set is False or condition.equals is None or condition.default is not UNSET:
        return True
    return any(map(_has_negation, (*condition.all, *condition.any)))


def some_of(names: list[str]) -> str:
    return listed(list(dict.fromkeys(names)), NAMES_SHOWN, conjunction=None)


def as_pattern(target: str) -> list[str]:
    return [WILDCARD if "{" in step else step for step in steps_of(target)]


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
    new: EditableValue
    counterparts: dict[EditableValue, EditableValue]
    """What each entry of `old` has become."""
    holders: dict[EditableValue, EditableValue] = field(default_factory=dict)
    """What has an old entry's keys now, where that was wrapped in a list or taken out of one."""
    problems: list[Problem] = field(default_factory=list)
    dropped: dict[str, str] = field(default_factory=dict)
    """Why each old path was left out."""
    pinned: set[EditableValue] = field(default_factory=set)
    """Entries that the recipe added to keep the old behaviour."""
    keyed: dict[EditableValue, str] = field(default_factory=dict)
    """List items that were given a key, which the caller is free to choose otherwise; with their old path."""
    stuck: set[EditableValue] = field(default_factory=set)
    """Entries of `new` that a person has to finish."""
    leaving: set[EditableValue] = field(default_factory=set)
    """Entries of `new` that the new module has no place for, or may have none."""
    open_paths: set[str] = field(default_factory=set)
    """New paths that a person may fill in for the stuck entries."""
    unseen: list[EditableValue] = field(default_factory=list)
    """Entries that the edits had to look into, and that are not written out. Some may be `bridged`."""
    bridged: dict[EditableValue, str] = field(default_factory=dict)
    """Entries of `new` that an expression now gives the new form, with their old path."""
    _reported: set[tuple[str, str]] = field(default_factory=set, init=False)

    @property
    def templates(self) -> Templates:
        return Templates(self.old.root, self.counterparts.__getitem__, self.old.values)

    def holder_of(self, old: EditableValue) -> EditableValue:
        return self.holders.get(old) or self.counterparts[old]

    def give_key(self, old: EditableValue, key: str, chosen_keys: Mapping[str, str]) -> None:
        """Names an element that had no key of its own, unless the caller has picked a key for it."""
        path = path_of(old)
        self.counterparts[old].set_key(chosen_keys.get(path, key))
        self.keyed[self.counterparts[old]] = path

    def bridge(self, old: EditableValue, bridge: Bridge, entry: EditableValue | None = None) -> bool:
        """Whether it could be done. `entry` is what holds the value now."""
        entry = entry or self.counterparts[old]
        if entry.kind != "expression":
            return False
        try:
            text = bridge.around(entry.text, self.old.values.shape(entry))
        except NoBridgeError:
            return False
        if text != entry.text:
            entry.assign(EditableValue("expression", text))
            self.bridged[entry] = path_of(old)
        return True

    def report_hidden(self, old: EditableValue, subjects: list[str]) -> None:
        path = path_of(old) or "inputs"
        self.stuck.add(self.counterparts[old])
        advice = f"apply what the recipe says about {some_of(subjects)}; see `stopbox recipe show {self.recipe.id}`"
        if self.recipe.id == DERIVED:
            advice = f"make the change to {some_of(subjects)} by hand"
        self.report(
            path,
            f"`{path}` is built by an expression, so Stopbox cannot edit inside it. Where it is built, {advice}.",
        )

    def report(self, about: str, text: str, action: str = "untranslated-input") -> None:
        if (action, about) not in self._reported:
            self._reported.add((action, about))
            self.problems.append(Problem(action, about, text))
