"""The moves, forgets and imports that a translated call needs, relative to the call."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.basics.errors import InputError
from bot.migration.conditions import Condition
from bot.migration.recipe import Import
from bot.migration.translation.expectation import Expectation
from bot.migration.translation.outcome import Problem, Translation
from bot.migration.translation.paths import Match, find, path_of, steps_of
from bot.migration.translation.reading import Inputs, holds_for
from bot.migration.translation.templates import UnfilledError
from bot.terraform.address import parse_address


@dataclass
class StateChanges:
    moves: list[tuple[str, str]] = field(default_factory=list)
    forgets: list[str] = field(default_factory=list)
    imports: list[tuple[str, str]] = field(default_factory=list)
    """The address and the id."""
    manual_imports: list[tuple[str, str]] = field(default_factory=list)
    """The address, and how a person finds the id."""
    problems: list[Problem] = field(default_factory=list)


def state_changes(expectation: Expectation) -> StateChanges:
    changes = StateChanges()
    for link in expectation.links:
        for move in link.recipe.moves:
            for source, target in _filled(link, move.each, move.when, (move.source, move.target), changes, "move"):
                if source != target:
                    changes.moves.append((source, target))
        for forget in link.recipe.forget:
            changes.forgets += [
                each for (each,) in _filled(link, None, forget.when, (forget.address,), changes, "forget")
            ]
        for entry in link.recipe.imports:
            _add_imports(link, entry, changes)
    return changes


def _add_imports(link: Translation, entry: Import, changes: StateChanges) -> None:
    for target, id in _filled(link, entry.each, entry.when, (entry.target, entry.id or ""), changes, "import"):
        if entry.id is None:
            changes.manual_imports.append((target, entry.find))
        else:
            changes.imports.append((target, id))


def _filled(
    link: Translation,
    each: str | None,
    when: Condition | None,
    templates: tuple[str, ...],
    changes: StateChanges,
    verb: str,
) -> Iterator[list[str]]:
    def give_up(reason: str) -> None:
        text = f"Stopbox cannot tell how to {verb} `{templates[0]}`: {reason}. Write the block by hand."
        if all(problem.about != templates[0] for problem in changes.problems):
            changes.problems.append(Problem(f"unknown-{verb}", templates[0], text))

    found = find(Match(link.old.root), steps_of(each or ""))
    for entry in found.hidden:
        give_up(f"`{path_of(entry)}` is built by an expression")
    for match in found.matches:
        applies = holds_for(when, {"old": link.old, "new": Inputs(link.new, link.old.values)}, match)
        try:
            if applies is None:
                raise UnfilledError("it depends on a value that cannot be known")
            if applies:
                filled = [link.templates.fill_code(template, match) for template in templates]
                if not _is_address(filled[0]):
                    raise UnfilledError("the call does not show the position that it had in the old list")
                yield filled
        except UnfilledError as error:
            give_up(str(error))


def _is_address(text: str) -> bool:
    """A list that is a map already gives a key where a position belongs."""
    try:
        parse_address(text.removeprefix("/"))
    except InputError:
        return False
    return True
