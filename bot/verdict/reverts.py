"""Findings for a change that takes a migration back, or takes its `moved` blocks away too early."""

from bot.changes.detect import Migration
from bot.records.findings import Finding
from bot.terraform.module import StateBlock
from bot.terraform.plans.model import Change
from bot.verdict.address_index import AddressIndex
from bot.verdict.call import PlanContext
from bot.verdict.changes import ChangesByCall
from bot.verdict.expected import stops
from bot.verdict.renames import Rename
from bot.verdict.wording import happens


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


def early_removals(by_call: ChangesByCall, context: PlanContext) -> list[Finding]:
    """For each resource that the state still has where a deleted block would have moved it from."""
    if not context.removed_moves:
        return []
    sources: AddressIndex[StateBlock] = AddressIndex(context.before, context.workspace)
    for block in context.removed_moves:
        sources.add_block(block, block.parsed_source, block)
    findings = []
    for located in by_call.everything:
        change = located.change
        if change.destroys and not change.deposed and (found := sources.find(change.parsed_previous or change.parsed)):
            findings.append(_too_early(change, found.value, stops=stops(located)))
    return findings


def _too_early(change: Change, block: StateBlock, *, stops: bool) -> Finding:
    source, target = block.parsed_source, block.parsed_target
    return Finding(
        "stop" if stops else "unexpected",
        f"`{change.address}` {happens(change)}.",
        change.address,
        "destroy",
        cause=f"This change deletes its `moved` block from `{block.file}`, but that move is not applied yet.",
        moved_block=Rename(source, target).block if source and target else "",
    )
