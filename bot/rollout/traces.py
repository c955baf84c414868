"""What a plan shows of a change that has no written recipe: its calls, and the two ends of its blocks."""

from collections.abc import Iterator

from bot.records.findings import Finding, PlanEffect
from bot.terraform.address import Address
from bot.terraform.module import StateBlock
from bot.terraform.plans.model import Change, Plan
from bot.verdict.call import PlanContext
from bot.workspaces.instances import chains, label_paths

OF_AN_EMPTY_STATE = Finding("incomplete", "The plan creates what the blocks should move.", action="empty-state")

_Name = tuple[str, ...]
"""An address from the root module down, without its keys."""


class Traces:
    def __init__(self, context: PlanContext) -> None:
        self._context = context
        blocks = context.added_blocks
        self._moved_from = self._ends((one.directory, one.parsed_source) for one in blocks if one.source)
        self._moved_to = self._ends((one.directory, _target(one)) for one in blocks if one.target)
        root = context.workspace.directory
        calls = {path for one in context.migrations for path in label_paths(context.after, root, one.new)}
        twins = self._ends((one.directory, end) for one in context.refactors for end in (one.source, one.target))
        self._all = {*self._moved_from, *self._moved_to, *calls, *twins}

    def concerns(self, address: Address) -> bool:
        return _is_under(address, self._all)

    def has_work_left(self, plan: Plan) -> bool:
        """Whether it moves, forgets or imports what the blocks name."""
        return any(map(self._is_work, plan.changes))

    def effect_of(self, plan: Plan) -> PlanEffect:
        """For a plan of code that has the blocks. Only an empty one shows that they have been applied."""
        if self.has_work_left(plan):
            return "migrates"
        is_empty = all(change.parsed.mode != "managed" for change in plan.changes)
        return "already migrated" if shows_everything(plan) and is_empty else "none"

    def is_of_an_empty_state(self, plan: Plan) -> bool:
        """Whether it has no state, and creates what the blocks should have found there."""
        return plan.starts_from_nothing and any(map(self._creates_target, plan.changes))

    def without_the_blocks(self, plan: Plan) -> Iterator[Finding]:
        """What shows, in a plan of code that has lost the blocks, that they were not applied."""
        cause = "The block that names it is deleted here, and this workspace may not have applied it."
        for change in plan.changes:
            if change.actions == ("delete",) and _is_under(change.parsed, self._moved_from - self._moved_to):
                yield Finding("unexpected", f"`{change.address}` is destroyed.", change.address, "destroy", cause=cause)
            elif self._creates_target(change):
                yield Finding("unexpected", f"`{change.address}` is created.", change.address, "create", cause=cause)

    def _creates_target(self, change: Change) -> bool:
        is_new = change.actions == ("create",) and not change.previous_address and not change.importing
        return is_new and _is_under(change.parsed, self._moved_to)

    def _is_work(self, change: Change) -> bool:
        if change.importing:
            return _is_under(change.parsed, self._moved_to)
        if previous := change.parsed_previous:
            return _is_under(previous, self._moved_from)
        leaves = change.actions in (("delete",), ("forget",))
        return leaves and _is_under(change.parsed, self._moved_from - self._moved_to)

    def _ends(self, ends: Iterator[tuple[str, Address | None]]) -> set[_Name]:
        config, root = self._context.after, self._context.workspace.directory
        return {
            (*(call.label for call in chain if not call.is_unit), *_name(address))
            for directory, address in ends
            if address
            for chain in chains(config, root, directory)
        }


def shows_everything(plan: Plan) -> bool:
    """Whether a move, a forget or an import that it does not show is not there."""
    return plan.complete and plan.shows_moves and not plan.unplanned and not plan.errors


def ends_of(block: StateBlock) -> tuple[Address | None, Address | None]:
    return block.parsed_source, _target(block)


def overlap(one: Address | None, other: Address | None) -> bool:
    """Whether either is the other or a part of it, whatever their keys."""
    return bool(one and other and (_is_under(one, {_name(other)}) or _is_under(other, {_name(one)})))


def _target(block: StateBlock) -> Address | None:
    """An `import` block with `for_each` has an expression for a key, so its name ends there."""
    return block.parsed_target or StateBlock("", "", 0, "", block.target.partition("[")[0]).parsed_target


def _name(address: Address) -> _Name:
    return (*address.labels, *([f"{address.type}.{address.name}"] if address.type else []))


def _is_under(address: Address, names: set[_Name]) -> bool:
    name = _name(address)
    return any(name[:length] in names for length in range(len(name) + 1))
