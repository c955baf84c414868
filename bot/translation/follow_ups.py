"""What a new call needs beside its inputs: moves, forgets and imports, and the steps that are left for a person."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.basics.errors import InputError
from bot.recipes.conditions import Condition, Side
from bot.recipes.patterns import has_version
from bot.recipes.recipe import Feature, Import, ModulePattern, Step
from bot.recipes.syntax import steps_of
from bot.terraform.address import parse_address
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.translation.expected_call import ExpectedCall
from bot.translation.inputs import Inputs, holds_for
from bot.translation.matching import Problem, Translation
from bot.translation.paths import Match, find, name_of, path_of
from bot.translation.placeholders import UnfilledError


@dataclass
class StateChanges:
    moves: list[tuple[str, str]] = field(default_factory=list)
    forgets: list[str] = field(default_factory=list)
    imports: list[tuple[str, str]] = field(default_factory=list)
    """The address and the id."""
    manual_imports: list[tuple[str, str]] = field(default_factory=list)
    """The address, and how a person finds the id."""
    problems: list[Problem] = field(default_factory=list)


def state_changes(expected_call: ExpectedCall) -> StateChanges:
    changes = StateChanges()
    for link in expected_call.links:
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


def open_steps(expected_call: ExpectedCall, new: Inputs, old: ModuleCall) -> Iterator[Problem]:
    """A step that may apply stands until it is known to be done."""
    for link in expected_call.links:
        for step in link.recipe.steps:
            for match in _matches(step, link) if step.before is None or _is_before(old, step.before) else ():
                if _is_open(step, match, link, new):
                    path = path_of(match.entry)
                    where = f", for `{path}`" if path else ""
                    yield Problem("step", f"{step.id} {path}".strip(), f"Step `{step.id}`{where}: {step.do}")


def _is_before(call: ModuleCall, version: str) -> bool:
    return call.constraint is None or has_version(ModulePattern(versions=f"< {version}"), call.constraint)


def _matches(step: Step, link: Translation) -> list[Match]:
    """A value that hides its elements counts once, unless a person has been handed all of it already."""
    found = find(Match(link.old.root), steps_of(step.each or ""))
    return [*found.matches, *(Match(entry) for entry in found.hidden if link.counterparts[entry] not in link.stuck)]


def _is_open(step: Step, match: Match, link: Translation, new: Inputs) -> bool:
    sides: dict[Side, Inputs] = {"old": link.old, "new": new}
    new_keys = [name_of(link.counterparts[element]) for element in match.elements]
    is_done = step.done is not None and holds_for(step.done, sides, match, new_keys)
    return holds_for(step.when, sides, match, new_keys) is not False and not is_done


def rejections(expected_call: ExpectedCall, new: Inputs) -> Iterator[Problem]:
    """Terraform refuses these itself, so one that cannot be told from the code is left to it."""
    last = expected_call.links[-1]
    for rejection in last.recipe.rejects:
        if holds_for(rejection.when, {"old": last.old, "new": new}):
            paths = dict.fromkeys(path for _, path in rejection.when.inputs())
            yield Problem("rejected-inputs", " ".join(paths), rejection.why)


def features_switched_on(expected_call: ExpectedCall, new: Inputs) -> Iterator[Feature]:
    for link in expected_call.links:
        for feature in link.recipe.later:
            if feature.when and holds_for(feature.when, {"old": link.old, "new": new}):
                yield feature


def feature_warning(feature: Feature) -> str:
    return f"This change also switches on a feature: {feature.name}. Leave it for an apply of its own, afterwards."


def missing_imports(changes: StateChanges, config: Configuration, directory: str) -> Iterator[Problem]:
    written = written_addresses(config, directory, "import", "to") if changes.manual_imports else set()
    for target, where in changes.manual_imports:
        if not any(address.endswith("".join(target.split())) for address in written):
            text = f"Add an `import` block for `{target}` of this call; only a person can find its id. {where}"
            yield Problem("import", target, text.strip())


def written_addresses(config: Configuration, directory: str, block_type: str, argument: str) -> set[str]:
    """Without white space."""
    blocks = [block for path in config.module(directory).files for block in config.document(path).body.blocks]
    values = (block.body.get(argument) for block in blocks if block.type == block_type)
    return {"".join(value.text.split()) for value in values if value}
