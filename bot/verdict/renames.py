"""`moved` blocks that a plan lacks: for one resource under two names, or because the change takes them away."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from difflib import SequenceMatcher

from msgspec import Struct
from msgspec.structs import replace

from bot.basics.pairing import one_to_one
from bot.changes.detect import Migration
from bot.records.findings import Finding
from bot.terraform.address import Address, ModuleStep, moved_block
from bot.terraform.module import StateBlock
from bot.terraform.plans.model import Change, Plan
from bot.verdict.call import Modules, PlanContext
from bot.verdict.changes import LocatedChange, PlannedInstance
from bot.verdict.wording import happens
from bot.workspaces.instances import chains

_MOST_COMPARED = 12
"""Comparing names takes quadratic time, and among many resources of a type it says little anyway."""
_LEAST_LIKENESS = 0.6

_Pair = tuple[LocatedChange, LocatedChange]


class Rename(Struct, frozen=True):
    source: Address
    target: Address
    by_recipe: bool = False
    """Whether the recipe has this move, so that it is no guess."""

    @property
    def block(self) -> str:
        return moved_block(self.source, self.target) + "\n"


def renames_in(instance: PlannedInstance, changes: Iterable[LocatedChange]) -> dict[str, Rename]:
    """By the address that is destroyed. The blocks belong next to the call."""
    if instance.call.has_lost_its_label(instance.modules):
        return {}
    prefix = instance.modules[-1:]
    moves = instance.call.moves
    renames = {}
    unexplained = []
    for located in changes:
        relative = located.location.relative
        if _is_plain(located, "delete") and (target := _target_of(relative, moves)):
            renames[located.change.address] = Rename(_under(prefix, relative), _under(prefix, target), by_recipe=True)
        elif not is_recipe_target(located):
            unexplained.append(located)
    for destroyed, created in _likely_pairs(unexplained):
        source = destroyed.location.relative
        source, target = _avoiding_wrong_targets(instance, source, created.location.relative)
        if source != target:
            renames[destroyed.change.address] = Rename(_under(prefix, source), _under(prefix, target))
    return renames


def renames_outside(changes: Iterable[LocatedChange]) -> dict[str, Rename]:
    """The blocks belong in the root module."""
    return {
        destroyed.change.address: Rename(destroyed.address, created.address)
        for destroyed, created in _likely_pairs(changes)
    }


def rename_of_instance(old: Modules, new: Modules) -> Rename:
    """The block belongs in the innermost module that holds both."""
    shared = next((at for at, (left, right) in enumerate(zip(old, new, strict=False)) if left != right), 0)
    return Rename(Address(old[shared:]), Address(new[shared:]))


def is_recipe_target(located: LocatedChange) -> bool:
    """Whether it creates what the recipe would have moved there."""
    return _is_plain(located, "create") and located.location.relative in located.location.call.rulebook.new_only


def _target_of(source: Address, moves: dict[Address, Address]) -> Address | None:
    if source in moves:
        return moves[source]
    whole = moves.get(replace(source, key=None))
    return replace(whole, key=source.key) if whole is not None and whole.key is None else whole


def _avoiding_wrong_targets(instance: PlannedInstance, source: Address, target: Address) -> tuple[Address, Address]:
    """Where the module moves resources on by itself, a caller's block ends at the module's top level."""
    closed = {wrong.address for wrong in instance.call.recipe.never_move_to}
    if target.modules and f"module.{target.modules[0].label}" in closed:
        return replace(source, key=None), replace(target, modules=(), key=None)
    return source, target


def _likely_pairs(changes: Iterable[LocatedChange]) -> Iterator[_Pair]:
    """Each test pairs only what it singles out, and passes the rest to a weaker one."""
    left = [located for located in changes if _is_plain(located, "delete") or _is_plain(located, "create")]
    tests: tuple[Callable[[Address], Hashable], ...] = (
        lambda address: (address.type, address.name, address.key),
        lambda address: (address.type, address.modules, address.name),
        lambda address: (address.type, address.name),
        lambda address: (address.type, address.modules, address.key),
        lambda address: (address.type, address.key),
        lambda address: address.type,
    )
    for test in tests:
        groups = _grouped(left, test)
        left = []
        for destroyed, created in groups:
            if len(destroyed) == len(created) == 1:
                yield destroyed[0], created[0]
            else:
                left += destroyed + created
    for destroyed, created in _grouped(left, lambda address: address.type):
        if len(destroyed) + len(created) <= _MOST_COMPARED:
            yield from _alike(destroyed, created)


def _grouped(
    changes: list[LocatedChange], key: Callable[[Address], Hashable]
) -> Iterable[tuple[list[LocatedChange], list[LocatedChange]]]:
    groups: dict[Hashable, tuple[list[LocatedChange], list[LocatedChange]]] = defaultdict(lambda: ([], []))
    for located in changes:
        destroyed, created = groups[key(located.address)]
        (destroyed if _is_plain(located, "delete") else created).append(located)
    return groups.values()


def _alike(destroyed: list[LocatedChange], created: list[LocatedChange]) -> Iterator[_Pair]:
    scored = [(_likeness(old, new), old, new) for old in destroyed for new in created]
    ranked = sorted(scored, key=lambda each: -each[0])
    return one_to_one((old, new) for likeness, old, new in ranked if likeness >= _LEAST_LIKENESS)


def _likeness(old: LocatedChange, new: LocatedChange) -> float:
    left, right = old.address, new.address
    if left.name == right.name:
        # Several keys of one resource: which became which is anyone's guess.
        return 0
    return SequenceMatcher(None, left.name[:100], right.name[:100]).ratio()


def _is_plain(located: LocatedChange, action: str) -> bool:
    change = located.change
    return change.actions == (action,) and not change.deposed and not change.previous_address


def _under(prefix: Modules, relative: Address) -> Address:
    return replace(relative, modules=prefix + relative.modules)


def revert_finding(revert: Migration) -> Finding:
    call = revert.new
    name = f"`module.{call.label}`" if call.label else "the unit"
    return Finding(
        "unexpected",
        f"This change takes {name} back to the module that it migrated from.",
        f"module.{call.label}" if call.label else None,
        "revert",
        (call.directory, revert.recipe.id),
        cause="A workspace that has applied the migration would lose and rebuild every resource that was renamed.",
    )


def early_removals(plan: Plan, context: PlanContext) -> list[Finding]:
    """For each resource that the state still has where a deleted block would have moved it from."""
    blocks: dict[tuple[str, ...], list[tuple[int, Address, StateBlock]]] = {}
    for block in context.removed_moves:
        if source := block.parsed_source:
            for chain in chains(context.before, context.workspace.directory, block.directory):
                above = tuple(call.label for call in chain if not call.is_unit)
                blocks.setdefault(_name(source, above), []).append((len(above), source, block))
    if not blocks:
        return []
    findings = []
    for change in plan.changes:
        if change.destroys and not change.deposed:
            address = change.parsed_previous or change.parsed
            candidates = (each for name in _names(address) for each in blocks.get(name, ()))
            found = next((block for depth, source, block in candidates if _covers(source, address, depth)), None)
            if found:
                findings.append(_too_early(change, found))
    return findings


def _too_early(change: Change, block: StateBlock) -> Finding:
    source, target = block.parsed_source, block.parsed_target
    return Finding(
        "unexpected",
        f"`{change.address}` {happens(change)}.",
        change.address,
        "destroy",
        cause=f"This change deletes its `moved` block from `{block.file}`, but that move is not applied yet.",
        moved_block=Rename(source, target).block if source and target else "",
    )


def _name(address: Address, above: tuple[str, ...] = ()) -> tuple[str, ...]:
    """An address without its keys. Labels have no dot, so a resource cannot be taken for a module."""
    return (*above, *address.labels, *([f"{address.type}.{address.name}"] if address.type else []))


def _names(address: Address) -> Iterator[tuple[str, ...]]:
    """The resource, and each module around it."""
    name = _name(address)
    return (name[:length] for length in range(len(name), 0, -1))


def _covers(source: Address, address: Address, depth: int) -> bool:
    """The names are known to agree. Where a block ends without a key, it takes every instance."""
    wanted = [*source.modules, *([ModuleStep(source.name, source.key)] if source.type else [])]
    found = [*address.modules[depth:], ModuleStep(address.name, address.key)][: len(wanted)]
    return wanted[:-1] == found[:-1] and wanted[-1].key in (None, found[-1].key)
