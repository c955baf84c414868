"""Which new resource each old one becomes, and the moves that the module leaves to its caller."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from bot.drafting.dependencies import RESOURCE
from bot.drafting.flow import INSTANCES, Flow, TracedResource
from bot.drafting.likeness import Traits, pair_off, text_likeness, trait_likeness, words
from bot.drafting.lines import Line, unsure
from bot.terraform.address import Address, ModuleStep

_PLAUSIBLE = 0.25
_LIKELY = 0.35
_SURE = 0.5
_KEYED = ("count", "for_each")


@dataclass
class ResourceMatch:
    successors: dict[str, str] = field(default_factory=dict)
    """Old address to new, without keys. Guesses are here too, since they help to match inputs."""
    guessed: set[str] = field(default_factory=set)
    """The old addresses whose successor is only a guess."""
    moves: list[Line] = field(default_factory=list)
    unmoved: list[tuple[TracedResource, TracedResource]] = field(default_factory=list)
    """The old and the new resource of each move."""
    wrong_targets: list[Line] = field(default_factory=list)
    unsure: list[str] = field(default_factory=list)
    gone: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Seen:
    """What a reviewed plan shows, by address without keys."""

    moves: Mapping[str, str] = field(default_factory=dict)
    destroyed: frozenset[str] = frozenset()


def keyless(address: Address) -> Address:
    return replace(address, modules=tuple(ModuleStep(label) for label in address.labels), key=None)


def match_resources(old: Flow, new: Flow, seen: Seen) -> ResourceMatch:
    match = ResourceMatch()
    for name, resource in old.resources.items():
        onward = str(carried(resource.address, new))
        if successor := next((each for each in (onward, name) if each in new.resources), None):
            match.successors[name] = successor
            if onward == name and not _is_rekeyed_by(new, resource) and _keys_differ(resource, new.resources[name]):
                _add_move(match, resource, new.resources[name], new, "")
    for name, successor, doubt in _renamed(old, new, dict(match.successors), seen):
        match.successors[name] = successor
        if doubt and _has_state(old.resources[name]):
            match.guessed.add(name)
        _add_move(match, old.resources[name], new.resources[successor], new, doubt)
    match.gone = [name for name, each in old.resources.items() if name not in match.successors and _has_state(each)]
    match.wrong_targets = _wrong_targets(new, match)
    return match


def _renamed(old: Flow, new: Flow, kept: Mapping[str, str], seen: Seen) -> Iterator[tuple[str, str, str]]:
    """Each with the reason to doubt it, if there is one."""
    gone = {name: _traits(each) for name, each in old.resources.items() if name not in kept}
    fresh = {name: _traits(each) for name, each in new.resources.items() if name not in kept.values()}
    for name, successor in seen.moves.items():
        if name in gone and successor in fresh:
            del gone[name], fresh[successor]
            yield name, successor, ""
    scores = {
        (name, successor): score
        for name in gone
        for successor in fresh
        if old.resources[name].kind == new.resources[successor].kind
        and (score := _score(old.resources[name], new.resources[successor], gone[name], fresh[successor])) >= _PLAUSIBLE
    }
    pairs = pair_off(scores)
    for pair in pairs:
        doubt = ""
        if pair.old in seen.destroyed:
            doubt = "the reviewed plan destroys it instead"
        elif not pair.is_clear:
            doubt = f"`{(*pair.old_rivals, *pair.new_rivals)[0]}` fits about as well"
        elif scores[pair.old, pair.new] < _SURE:
            doubt = "they share little but their type"
        yield pair.old, pair.new, doubt
    paired = {pair.old for pair in pairs}
    for (name, successor), score in sorted(scores.items(), key=lambda item: -item[1]):
        if name not in paired and score >= _LIKELY and new.resources[successor].repetition[-1] in _KEYED:
            paired.add(name)
            yield name, successor, "several resources seem to have become this one"


def _score(old: TracedResource, new: TracedResource, old_traits: Traits, new_traits: Traits) -> float:
    return 0.7 * trait_likeness(old_traits, new_traits) + 0.3 * text_likeness(_name(old), _name(new))


def _name(resource: TracedResource) -> str:
    address = resource.address
    return address.name or address.labels[-1]


def _traits(resource: TracedResource) -> Traits:
    traits: dict[Hashable, float] = dict.fromkeys(resource.constants.items(), 1)
    for argument, value in resource.arguments.items():
        traits[argument] = 1
        for source, *_ in value:
            found = words(source[1].rpartition(".")[2] if source[0] == RESOURCE else " ".join(source))
            traits.update({(argument[0], word): 0.5 for word in found})
    return traits


def _add_move(match: ResourceMatch, old: TracedResource, new: TracedResource, flow: Flow, doubt: str) -> None:
    if not _has_state(old):
        return
    match.unmoved.append((old, new))
    entrance = entrance_to(new.address, flow)
    keeps_keys = (
        old.repetition[-1] in _KEYED
        and old.repetition[-1] == new.repetition[-1]
        and _key_sources(old) == _key_sources(new)
    )
    if not doubt and any(
        each in _KEYED for side in (old, new) for each in side.repetition[: -1 if keeps_keys else None]
    ):
        doubt = f"its keys depend on the call{_keyed_by(old)}, so the move needs `each` and placeholders"
    source, target = _spelt(old), entrance or _spelt(new)
    if entrance and entrance.key is None and old.repetition[-1] == new.repetition[-1]:
        source = replace(source, key=None)
    entry = {"from": str(source), "to": str(target)}
    if doubt:
        match.unsure.append(str(old.address))
        match.moves.append(unsure(f"{doubt}.", entry))
    else:
        match.moves.append(Line(entry, f"The module itself takes it on to `{new.address}`." if entrance else ""))


def _key_sources(resource: TracedResource) -> set[tuple[str, ...]]:
    """Less the inputs' own names, which may have changed."""
    return {dependency.source[1:] for dependency in resource.arguments[INSTANCES]}


def _keyed_by(resource: TracedResource) -> str:
    inputs = sorted({each.source[0] for each in resource.arguments[INSTANCES]} - {RESOURCE})
    return f" (see {', '.join(f'`{name}`' for name in inputs[:4])})" if inputs else ""


def _spelt(resource: TracedResource) -> Address:
    address = resource.address
    keys = [0 if each == "optional" else None for each in resource.repetition]
    modules = tuple(ModuleStep(label, key) for label, key in zip(address.labels, keys, strict=False))
    return replace(address, modules=modules, key=keys[-1] if address.type else None)


def _keys_differ(old: TracedResource, new: TracedResource) -> bool:
    """Terraform itself moves a resource, but not a module, between no key and `[0]`."""

    def keys(resource: TracedResource) -> list[str]:
        found: list[str] = ["count" if each == "optional" else each for each in resource.repetition]
        return [*found[:-1], "count"] if found[-1] == "single" and resource.address.type else found

    return keys(old) != keys(new)


def _is_rekeyed_by(flow: Flow, resource: TracedResource) -> bool:
    return any(_rebased(resource.address, source, target) for source, target in flow.moved)


def carried(address: Address, flow: Flow) -> Address:
    """Where the module's own `moved` blocks take it."""
    for _ in flow.moved:
        onward = (_rebased(address, source, target) for source, target in flow.moved)
        address = next((each for each in onward if each and each != address), address)
    return address


def _rebased(address: Address, source: Address, target: Address) -> Address | None:
    if source.type:
        return keyless(target) if keyless(source) == address else None
    depth = len(source.modules)
    if address.labels[:depth] != source.labels:
        return None
    return replace(address, modules=keyless(target).modules + address.modules[depth:])


def entrance_to(address: Address, flow: Flow) -> Address | None:
    """Where the module's own blocks pick a resource up. Two blocks with one target are ambiguous to Terraform."""
    sources = {keyless(target): source for source, target in flow.moved if target.type}
    entrance = None
    while address in sources:
        entrance = sources.pop(address)
        address = keyless(entrance)
    return entrance


def _wrong_targets(flow: Flow, match: ResourceMatch) -> list[Line]:
    entered = {f"module.{to.labels[0]}" for source, to in flow.moved if to.modules and to.type and not source.modules}
    targeted = {".".join(line.entry["to"].replace("[", ".").split(".")[:2]) for line in match.moves}
    why = "The new module moves resources there with blocks of its own."
    return [Line({"address": address, "why": why}) for address in sorted(entered - targeted)]


def _has_state(resource: TracedResource) -> bool:
    return resource.address.mode == "managed"
