"""`moved` blocks that the code lacks. The state may have been moved by hand, so a whole plan overrules these."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bot.basics.wording import listed
from bot.changes.refactors import Refactor
from bot.records.findings import MISSING_MOVE, Finding
from bot.terraform.address import Address, Key, ModuleStep
from bot.verdict.address_index import AddressIndex
from bot.verdict.call import MigratedCall, PlanContext
from bot.verdict.instance_moves import moves_in_code
from bot.verdict.refactors import advice_beside, what_changes

_OR_PLAN = "If the state was moved by hand, a plan that shows nothing lost clears this."


def missing_moves(context: PlanContext, calls: Sequence[MigratedCall]) -> list[Finding]:
    if context.purpose != "migration" or context.migrated or context.has_new_values:
        return []
    findings = [finding for call in calls if call.has_recipe and call.paths for finding in _of_recipe(call, context)]
    index: AddressIndex[None] = AddressIndex(context.before, context.workspace)
    refactors = (one for one in context.refactors if not one.has_block and index.paths_to(one.directory))
    return [*findings, *(_of_refactor(refactor, context) for refactor in refactors)]


def _of_refactor(refactor: Refactor, context: PlanContext) -> Finding:
    moves = moves_in_code(refactor, context)
    where = f"Add the block in `{refactor.directory}`." if moves else ""
    advice = f"{where} {advice_beside(refactor, moves, context)}".strip()
    return Finding(
        "unexpected",
        f"{what_changes(refactor)}, and no `moved` block says so.",
        str(refactor.source),
        MISSING_MOVE,
        (refactor.directory, str(refactor.target)),
        cause=f"An apply would destroy it and create it again. {advice} {_OR_PLAN}",
        moved_block="\n".join(move.block for move in moves),
    )


def _of_recipe(call: MigratedCall, context: PlanContext) -> Iterator[Finding]:
    new = call.migration.new
    written = _written_sources(call, context)
    anywhere = {source for _, source in written}
    missing: dict[str, None] = {}
    for modules, is_key_known in call.migrating_instances() if call.moves else ():
        key = modules[-1].key if modules and not new.is_unit else None
        for source in call.moves:
            forms = (source, replace(source, key=None))
            if not any((key, form) in written if is_key_known else form in anywhere for form in forms):
                missing[str(source)] = None
    if missing:
        name = "The unit" if new.is_unit else f"`module.{new.label}`"
        yield Finding(
            "unexpected",
            f"{name} has no `moved` block for {listed(list(missing))}.",
            str(Address(tuple(map(ModuleStep, min(call.paths))))) or None,
            "missing-blocks",
            tuple(missing),
            cause=f"Without one, an apply destroys the resource and creates it again. {_OR_PLAN}",
            fixable=True,
        )


def _written_sources(call: MigratedCall, context: PlanContext) -> set[tuple[Key, Address]]:
    """The `from` of each block next to the call: the call's key, and the rest of the address."""
    old, new = call.migration.old, call.migration.new
    sources = filter(None, (block.parsed_source for block in context.after.module(new.directory).moved))
    if new.is_unit:
        return {(None, source) for source in sources}
    return {
        (source.modules[0].key, replace(source, modules=source.modules[1:]))
        for source in sources
        if source.modules and source.modules[0].label in (old.label, new.label)
    }
