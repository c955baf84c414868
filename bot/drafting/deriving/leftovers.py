"""What an attempt leaves in the plan, argument by argument, and where the caller's values end up."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec.structs import replace

from bot.changes.identity import is_identifying
from bot.drafting.dependencies import KeyPath
from bot.drafting.deriving.given import Leaf
from bot.drafting.likeness import words
from bot.drafting.protections import protects
from bot.forecast.differences import Difference, canonical, differences
from bot.forecast.modules import CallInstance, Expansion, ModuleInstance
from bot.forecast.resources import ResourceInstance
from bot.forecast.rows import Comparison
from bot.terraform.evaluator.functions import call_function
from bot.terraform.evaluator.plain import plain
from bot.terraform.evaluator.values import NULL, EvaluationError, Origins, Value, known
from bot.terraform.providers.resource_types import resource_type
from bot.terraform.resources import Resource
from bot.verdict.rules import built_in_cost

WRITE_ONLY = "_wo"
"""By convention, the ending of the argument that takes a secret and keeps it out of the state."""
_SHARE_OF_WORDS = 0.6


class Spot(NamedTuple):
    """An argument that a value reaches, or with no argument, the `count` or `for_each`."""

    block: str
    """The resource's address in the call, without keys. One that is kept goes by its old address."""
    argument: KeyPath
    chooses: bool


@dataclass
class Leftover:
    action: Literal["create", "delete", "replace", "update", "unset"]
    """`unset` is an argument that is dropped while the provider keeps its value."""
    instance: ResourceInstance
    block: str
    argument: KeyPath = ()
    was: Value = NULL
    now: Value = NULL
    """For a create or a delete, what chooses the instances."""
    loss: int = 0
    size: int = 0
    unlike: int = 0
    takes_over: bool = False
    """It is created in place of a resource, or an argument, that goes."""
    rivals: frozenset[str] = frozenset()
    """For a delete: the types that look like its successor, though another does more, as egress for ingress."""
    is_sure: bool = True
    """An argument that is newly set may only spell out the provider's default."""
    is_meant: bool = False
    """It comes from a value that the person has changed."""
    made_of: list[Leaf] = field(default_factory=list)
    """The caller's values in `was`."""

    @property
    def name(self) -> tuple[str, KeyPath]:
        return str(self.instance.address), self.argument

    @property
    def is_a_protection(self) -> bool:
        if self.action == "create":
            return protects(self.block, None, True)
        return self.action != "delete" and protects(".".join(self.argument), plain(self.was), plain(self.now))

    def comes_from(self, leaves: Iterable[Leaf], *, choices: bool = False) -> bool:
        """Whether one of them is in its new value, or with `choices`, has a say in that."""
        now = self.now.summary
        origins = now.origins | now.choices if choices else now.origins
        return not {(one.call, one.path) for one in origins}.isdisjoint(leaves)

    def is_at(self, spot: Spot) -> bool:
        shorter = min(len(spot.argument), len(self.argument))
        is_within = spot.argument[:shorter] == self.argument[:shorter] and bool(spot.argument) == bool(self.argument)
        return spot.block == self.block and is_within


def leftovers(comparison: Comparison, calls: Sequence[tuple[CallInstance, CallInstance]]) -> Iterator[Leftover]:
    instances = [one for one in comparison.instances if any(new.holds(one) for _, new in calls)]
    deleted = [one for one in comparison.left if any(old.holds(one) for old, _ in calls)]
    changed = [
        part
        for one in instances
        for difference in _but_for_write_only(_differences(one))
        for part in _changed(one, difference)
    ]
    gone = [_words_of(one) for one in deleted]
    dropped = (one for one in changed if one.now.data is None)
    going = [*gone, *(words(f"{one.instance.resource.type} {one.argument[0]}") for one in dropped)]
    created = [one for one in instances if one.previous is None]
    yield from changed
    for one in created:
        own = words(one.resource.type)
        cost = built_in_cost(one.address)
        # A new volume does not have the data of a block that a resource used to have.
        heir_of = [other for other in (gone if cost and cost.holds else going) if _takes_over(own, other)]
        found = Leftover("create", one, _block(one.module, one.resource), now=known(one.choosing))
        found.size, found.takes_over = int(not heir_of), bool(heir_of)
        found.unlike = min((len(own - other) for other in heir_of), default=0)
        yield found
    heirs = sum(any(_takes_over(words(one.resource.type), other) for other in going) for one in created)
    for one in deleted:
        has_heir = heirs > 0 and any(_takes_over(words(new.resource.type), _words_of(one)) for new in created)
        heirs -= has_heir
        block, now = _block(one.module, one.resource), _switched_off(comparison.head, one)
        rivals = _rivals(comparison.head, one)
        yield Leftover("delete", one, block, (), known(one.arguments), now, 2 - has_heir, rivals=rivals)


def _rivals(head: Expansion, deleted: ResourceInstance) -> frozenset[str]:
    own = _words_of(deleted)
    types = {one.type for one in head.along(deleted.address)[0][-1].resources.by_address.values()}
    shared = {name: len(words(name) & own) for name in types if _takes_over(words(name), own)}
    return frozenset(name for name in shared if shared[name] < max(shared.values()))


def _switched_off(head: Expansion, deleted: ResourceInstance) -> Value:
    """The `count` or `for_each` of each block that has no instance, and might have held it."""
    module = head.along(head.destination(deleted.address))[0][-1]
    resources = (one for one in module.resources.by_address.values() if one.type == deleted.address.type)
    repetitions = (*map(module.repetition, module.module.calls), *map(module.repetition, resources))
    return known([one.value for one in repetitions if not one.names])


def _words_of(instance: ResourceInstance) -> frozenset[str]:
    """An argument such as `type = "ingress"` may be part of the name of the type that succeeds it."""
    kinds = (value.data for value in instance.arguments.values() if isinstance(value.data, str))
    return words(" ".join((instance.resource.type, *filter(str.isalpha, kinds))))


def _takes_over(new: frozenset[str], old: frozenset[str]) -> bool:
    """One shared word is the provider's name."""
    return len(new & old) - 1 >= _SHARE_OF_WORDS * (len(new) - 1)


def _differences(instance: ResourceInstance) -> list[Difference]:
    """A value that is lost under `ignore_changes` is lost all the same."""
    planned = instance.differences
    if not (instance.ignored and instance.previous):
        return planned
    every = differences(instance.resource.type, instance.previous.arguments, instance.arguments)
    paths = {one.path for one in planned}
    return [*planned, *(replace(one, is_planned=False) for one in every if one.path not in paths)]


def _but_for_write_only(found: list[Difference]) -> list[Difference]:
    """A secret that goes to the write-only argument is as it was."""
    arrived = {one.path: one.new.digest for one in found if one.path.endswith(WRITE_ONLY)}
    same = [one.path for one in found if arrived.get(one.path + WRITE_ONLY) == one.old.digest]
    settled = {path + ending for path in same for ending in ("", WRITE_ONLY, f"{WRITE_ONLY}_version")}
    return [one for one in found if one.path not in settled]


def _changed(instance: ResourceInstance, difference: Difference) -> Iterator[Leftover]:
    assert instance.previous is not None
    block, path = _block(instance.previous.module, instance.previous.resource), tuple(difference.path.split("."))
    if not difference.is_planned:
        # No plan shows it, but the next replacement would come back as something else, and could not be changed.
        table = resource_type(instance.resource.type)
        is_fixed = is_identifying(difference.path) or bool(table and difference.path in table.forces)
        size = int(is_fixed and difference.old.is_known)
        yield Leftover("unset", instance, block, path, difference.old, difference.new, size=size)
        return
    cost = built_in_cost(instance.address) if difference.forces == "yes" else None
    is_loss = difference.forces == "yes" and not (cost and cost.harmless)
    for argument, was, now in _parts(path, difference.old, difference.new):
        action: Literal["replace", "update"] = "replace" if difference.forces == "yes" else "update"
        size = 1 + (difference.forces != "no")
        yield Leftover(action, instance, block, argument, was, now, 2 * is_loss, size, is_sure=difference.sure)


def _parts(path: KeyPath, old: Value, new: Value) -> list[tuple[KeyPath, Value, Value]]:
    """Of two collections with the same keys or length, only the elements that differ."""
    was, now = _decoded(old).data, _decoded(new).data
    if isinstance(was, dict) and isinstance(now, dict):
        pairs = [((*path, key), was.get(key, NULL), now.get(key, NULL)) for key in was | now]
    elif isinstance(was, tuple) and isinstance(now, tuple) and len(was) == len(now):
        pairs = [(path, one, other) for one, other in zip(was, now, strict=True)]
    else:
        return [(path, old, new)]
    differing = [(at, one, other) for at, one, other in pairs if canonical(one) != canonical(other)]
    parts = [part for at, one, other in differing for part in _parts(at, one.within(old), other.within(new))]
    return parts or [(path, old, new)]


def _decoded(value: Value) -> Value:
    """What a document in JSON holds, so that to mend one of its keys counts."""
    if value.term and value.term.operation == "jsonencode":
        return value.term.operands[0]
    with suppress(EvaluationError):
        is_json = isinstance(value.data, str) and value.data.startswith(("{", "["))
        return call_function("jsondecode", [value]) if is_json else value
    return value


def spots_of(side: Expansion | None, calls: Collection[str]) -> dict[Leaf, set[Spot]]:
    """For the values that the instances with these names give."""
    reached: dict[Origins, set[Spot]] = defaultdict(set)

    def note(block: str, argument: KeyPath, value: Value, *, chooses: bool = False) -> None:
        for origins, is_choice in ((value.origins, chooses), (value.choices, True)):
            if origins:
                reached[origins].add(Spot(block, argument, is_choice))
        for key, child in value.data.items() if isinstance(value.data, dict) else enumerate(value.children):
            inner = (*argument, key.removesuffix(WRITE_ONLY)) if isinstance(key, str) and not chooses else argument
            note(block, inner, child, chooses=chooses)

    for call in (call for call in side.calls() if side.supposed.covers(call.labels)) if side else ():
        module = call.inside
        if module is None:
            note(".".join(call.labels[1:]), (), known(call.inputs()))
            continue
        for resource in module.resources.by_address.values():
            instances = list(module.resource_instances(resource).values())
            first = next((one.previous for one in instances if one.previous), None)
            block = _block(first.module, first.resource) if first else _block(module, resource)
            note(block, (), known([module.repetition(resource).value, call.repetition.value]), chooses=True)
            for one in instances:
                note(block, (), known(one.arguments))
    found: dict[Leaf, set[Spot]] = defaultdict(set)
    for origins, spots in reached.items():
        for origin in (one for one in origins if one.call in calls and not one.is_default):
            found[origin.call, origin.path] |= spots
    return found


def spots_of_leaves(leaves: Iterable[Leaf], spots: Mapping[Leaf, set[Spot]]) -> set[Spot]:
    return {spot for leaf in leaves for spot in spots.get(leaf, ())}


def _block(module: ModuleInstance, resource: Resource) -> str:
    depth = min(len(one) for one in module.expansion.supposed.only if module.labels[: len(one)] == one)
    return ".".join((*(f"module.{label}" for label in module.labels[depth:]), resource.type, resource.name))
