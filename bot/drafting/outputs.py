"""What becomes of each old output: the new one that gives the same attribute of the same resource."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bot.drafting.dependencies import EACH, RESOURCE, Dependencies, KeyPath
from bot.drafting.likeness import Traits, pair_off, text_likeness, trait_likeness
from bot.drafting.lines import Line

_PLAUSIBLE = 0.28


@dataclass(frozen=True)
class Output:
    name: str
    description: str
    value: Dependencies


@dataclass(frozen=True)
class OutputMapping:
    old: str
    new: str | None = None
    doubt: str = ""

    @property
    def line(self) -> Line:
        if self.doubt:
            why = f"It may have become `{self.new}`, but {self.doubt}."
            return Line({"old": self.old, "why": why}, "UNSURE: give it `new` if the guess is right.")
        return Line({"old": self.old, **({"new": self.new} if self.new else {"why": "It has no counterpart."})})


def match_outputs(
    old: Mapping[str, Output],
    new: Mapping[str, Output],
    successors: Mapping[str, str],
    inputs: Mapping[KeyPath, KeyPath],
) -> list[OutputMapping]:
    """`successors` and `inputs` say what became of the resources and the inputs that outputs read."""
    gone = {name: _traits(each, successors, inputs) for name, each in old.items() if name not in new}
    fresh = {name: _traits(each, {}, {}) for name, each in new.items() if name not in old}
    flows = {(one, other): trait_likeness(gone[one], fresh[other]) for one in gone for other in fresh}
    scores = {
        (one, other): score
        for (one, other), flow in flows.items()
        if (score := 0.55 * flow + 0.45 * _wording(old[one], new[other])) >= _PLAUSIBLE
    }
    mappings = {}
    for pair in pair_off(scores):
        doubt = ""
        if flows[pair.old, pair.new] < 0.6:
            doubt = "it is made differently"
        elif _is_collection(old[pair.old]) != _is_collection(new[pair.new]):
            doubt = "only one of them is a collection"
        elif not pair.is_clear:
            doubt = f"`{(*pair.old_rivals, *pair.new_rivals)[0]}` fits about as well"
        mappings[pair.old] = OutputMapping(pair.old, pair.new, doubt)
    for name in gone:
        if name not in mappings or flows[name, mappings[name].new or ""] < 0.6:
            mappings[name] = next(_elsewhere(name, gone[name], new), mappings.get(name, OutputMapping(name)))
    return [mappings[name] for name in gone]


def _elsewhere(name: str, traits: Traits, new: Mapping[str, Output]) -> Iterator[OutputMapping]:
    """Outputs that give the same attribute already, or the whole resource that has it."""
    for output in new.values():
        if trait_likeness(traits, _traits(output, {}, {})) > 0.99:
            yield OutputMapping(name, output.name, "that output has other uses too")
    for output in new.values():
        for source, at, role, _ in sorted(output.value):
            given = _named(source)
            for wanted in sorted(each for each in traits if isinstance(each, tuple) and each[: len(given)] == given):
                if role == "whole" and (at or wanted != given):
                    path = ".".join((output.name, *at, *wanted[len(given) :]))
                    yield OutputMapping(name, path, "the value has another shape, and may need a key")


def _wording(old: Output, new: Output) -> float:
    name = text_likeness(old.name, new.name)
    return (2 * name + text_likeness(old.description, new.description)) / 3 if old.description else name


def _traits(output: Output, successors: Mapping[str, str], inputs: Mapping[KeyPath, KeyPath]) -> Traits:
    def renamed(source: KeyPath) -> KeyPath:
        if source[0] == RESOURCE:
            return (RESOURCE, successors.get(source[1], source[1]), *source[2:])
        return inputs.get(source, source)

    return {_named(renamed(dependency.source)): 1 for dependency in output.value if not dependency.decides}


def _named(source: KeyPath) -> KeyPath:
    return tuple(step for step in source if step != EACH)


def _is_collection(output: Output) -> bool:
    return any(dependency.at for dependency in output.value if not dependency.decides)
