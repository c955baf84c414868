"""Findings for a change that takes a migration, or its `moved` blocks, away."""

from collections.abc import Iterator

from bot.migration.detect import Migration
from bot.migration.findings import Finding
from bot.migration.judging.case import Case
from bot.migration.judging.renames import Rename
from bot.migration.judging.wording import happens
from bot.terraform.address import Address, ModuleStep
from bot.terraform.module import MovedBlock
from bot.terraform.plans.model import Change, Plan
from bot.workspaces.reach import chains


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


def early_removals(plan: Plan, case: Case) -> list[Finding]:
    """For each resource that the state still has where a deleted block would have moved it from."""
    blocks: dict[tuple[str, ...], list[tuple[int, Address, MovedBlock]]] = {}
    for block in case.removed_moves:
        if source := block.parsed_source:
            for chain in chains(case.before, case.workspace.directory, block.directory):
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


def _too_early(change: Change, block: MovedBlock) -> Finding:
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
