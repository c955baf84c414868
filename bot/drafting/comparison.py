"""Two versions of one module folder, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bot.basics.errors import InputError
from bot.drafting.defaults import changed_defaults
from bot.drafting.dependencies import EACH, step_for
from bot.drafting.edits import edits_of, steps_of
from bot.drafting.fields import Field, descriptions_in, read_fields
from bot.drafting.flags import settle_flags
from bot.drafting.flow import Flow, Supposing, trace_module
from bot.drafting.inputs import InputMapping, match_inputs, settle_aliases
from bot.drafting.lines import Line
from bot.drafting.outputs import Output, match_outputs
from bot.drafting.pins import Pins, flag_lines
from bot.drafting.resources import Seen, match_resources
from bot.drafting.scoring import InputScorer
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.plain import Plain
from bot.terraform.packages import Package
from bot.terraform.versions import Version


@dataclass(frozen=True)
class TracedModule:
    flow: Flow
    inputs: Field
    outputs: dict[str, Output]
    floors: dict[str, Version]
    """The lowest version of each provider, and of `terraform`."""
    supposing: Supposing


def traced(package: Package) -> TracedModule:
    key = (traced, package.directory)
    if key not in package.code.memo:
        package.code.memo[key] = _traced(package.code, package.directory)
    found: TracedModule = package.code.memo[key]
    return found


def traced_as(side: str, package: Package) -> TracedModule:
    """The two modules have the same file names, so an error has to say which it is in."""
    try:
        return traced(package)
    except InputError as error:
        raise InputError(f"In the {side} module: {error}") from None


def _traced(config: Configuration, directory: str) -> TracedModule:
    flow, supposed = trace_module(config, directory), dict[str, Flow]()

    def supposing(given: Mapping[str, Plain]) -> Flow:
        if (key := repr(given)) not in supposed:
            supposed[key] = trace_module(config, directory, given)
        return supposed[key]

    descriptions = descriptions_in(config, directory, "output")
    outputs = {
        name: Output(name, descriptions.get(name, ""), value)
        for name, value in flow.outputs.items()
        if step_for(name) != EACH
    }
    floors: dict[str, Version] = {}
    for module in map(config.module, flow.directories):
        for requirement in (*module.required_versions, *module.required_providers):
            if requirement.constraint and (lowest := requirement.constraint.lowest):
                lowest = Version(lowest.major, lowest.minor, lowest.patch)
                floors[requirement.name] = max(lowest, floors.get(requirement.name, lowest))
    return TracedModule(flow, read_fields(config, directory, flow), outputs, floors, supposing)


class Comparison:
    def __init__(self, old: TracedModule, new: TracedModule, seen: Seen) -> None:
        self.old, self.new = old, new
        self.resources = match_resources(old.flow, new.flow, seen)
        self.inputs = match_inputs(old.inputs, new.inputs, InputScorer(self.resources))
        settle_aliases(self.inputs, self.resources.successors)
        self.flags = settle_flags(self.inputs, old.flow, new.supposing, self.resources.successors)
        renamed = {mapping.old.path: mapping.new.path for mapping in self.mappings if mapping.new}
        self.outputs = match_outputs(old.outputs, new.outputs, self.resources.successors, renamed)

    @property
    def mappings(self) -> list[InputMapping]:
        """Of the inputs and keys whose names disappear or move."""
        return [mapping for scope in self.inputs.walk() for mapping in scope.mappings if mapping.moves]

    @property
    def unsure(self) -> list[str]:
        doubted = [str(mapping.old) for mapping in self.mappings if mapping.doubt]
        return list(dict.fromkeys([*doubted, *(mapping.old for mapping in self.outputs if mapping.doubt)]))

    def sections(self) -> dict[str, Any]:
        """The keys of a recipe, but for `plan`."""
        unpinned = [
            str(change.new) for each in self.inputs.walk() for change in changed_defaults(each) if change.obstacle
        ]
        guessed = [
            str(possible_successor)
            for mapping in self.mappings
            if mapping.doubt and (possible_successor := mapping.new or mapping.possible_successor)
        ]
        secrets = [
            str(mapping.new) for mapping in self.mappings if mapping.new and mapping.old.sensitive and not mapping.doubt
        ]
        gone = [
            Line(note=f"`{address}` is gone: it is destroyed, unless you `forget` it.")
            for address in self.resources.gone
        ]
        return {
            "requires": self._floor(),
            "inputs": [*edits_of(self.inputs, Pins(self.inputs, self.old.supposing).of), *flag_lines(self.flags)],
            "may_add": [
                Line(path) for path in dict.fromkeys([*unpinned, *guessed, *(str(one.flag) for one in self.flags)])
            ],
            "secrets": secrets,
            "outputs": [mapping.line for mapping in self.outputs],
            "moves": [*self.resources.moves, *gone],
            "never_move_to": self.resources.wrong_targets,
            "steps": _with_distinct_ids(list(steps_of(self.inputs))),
        }

    def _floor(self) -> list[Line]:
        raised = {
            name: str(lowest)
            for name, lowest in self.new.floors.items()
            if lowest > self.old.floors.get(name, Version(0))
        }
        floor: dict[str, Any] = {"terraform": raised.pop("terraform")} if "terraform" in raised else {}
        if raised:
            floor["providers"] = raised
        return [Line(floor)] if floor else []


def _with_distinct_ids(steps: list[Line]) -> list[Line]:
    ids = [line.entry["id"] for line in steps]
    return [
        Line({**line.entry, "id": f"{id}-{number}"}) if ids.index(id) != number else line
        for number, (id, line) in enumerate(zip(ids, steps, strict=True))
    ]
