"""What a new call leaves for a person, whoever wrote it."""

from collections.abc import Iterator

from bot.migration.conditions import Side
from bot.migration.recipe import Feature, Step
from bot.migration.translation.expectation import Expectation
from bot.migration.translation.outcome import Problem, Translation
from bot.migration.translation.paths import Match, find, name_of, path_of, steps_of
from bot.migration.translation.reading import Inputs, holds_for
from bot.migration.translation.state_changes import StateChanges
from bot.terraform.configuration import Configuration


def open_steps(expectation: Expectation, new: Inputs) -> Iterator[Problem]:
    """A step that may apply stands until it is known to be done."""
    for link in expectation.links:
        for step in link.recipe.steps:
            for match in _matches(step, link):
                if _is_open(step, match, link, new):
                    path = path_of(match.entry)
                    where = f", for `{path}`" if path else ""
                    yield Problem("step", f"{step.id} {path}".strip(), f"Step `{step.id}`{where}: {step.do}")


def _matches(step: Step, link: Translation) -> list[Match]:
    """A value that hides its elements counts once, unless a person has been handed all of it already."""
    found = find(Match(link.old.root), steps_of(step.each or ""))
    return [*found.matches, *(Match(entry) for entry in found.hidden if link.counterparts[entry] not in link.stuck)]


def _is_open(step: Step, match: Match, link: Translation, new: Inputs) -> bool:
    sides: dict[Side, Inputs] = {"old": link.old, "new": new}
    new_keys = [name_of(link.counterparts[element]) for element in match.elements]
    is_done = step.done is not None and holds_for(step.done, sides, match, new_keys)
    return holds_for(step.when, sides, match, new_keys) is not False and not is_done


def rejections(expectation: Expectation, new: Inputs) -> Iterator[Problem]:
    """Terraform refuses these itself, so one that cannot be told from the code is left to it."""
    last = expectation.links[-1]
    for rejection in last.recipe.rejects:
        if holds_for(rejection.when, {"old": last.old, "new": new}):
            paths = dict.fromkeys(path for _, path in rejection.when.inputs())
            yield Problem("rejected-inputs", " ".join(paths), rejection.why)


def features_switched_on(expectation: Expectation, new: Inputs) -> Iterator[Feature]:
    for link in expectation.links:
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
