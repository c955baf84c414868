"""What a plan shows of a change's refactors, and of the `moved`, `removed` and `import` blocks that it adds."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from bot.changes.refactors import Refactor
from bot.recipes.recipe import NO_RECIPE
from bot.records.findings import Finding
from bot.terraform.address import Address, parse_address
from bot.terraform.module import StateBlock
from bot.terraform.plans.model import Change, Plan
from bot.verdict.address_index import AddressIndex, Found, keys_in
from bot.verdict.call import Modules, PlanContext
from bot.verdict.instance_moves import changes_type, moves_between
from bot.verdict.renames import Rename

_ADD_BLOCKS = "Add one for each instance, from the address that a plan destroys to the one that it creates."
_OTHER_TYPE = (
    "Few providers can move a resource to another type, so use a `removed` block with `destroy = false`, "
    "and an `import` block."
)
_USE_MOVED = "Use a `moved` block in place of the `removed` block."

_Place = tuple[Refactor, Modules]
"""A refactor in one instance of the module that it is written in."""


class PlannedRefactors:
    def __init__(self, plan: Plan, context: PlanContext) -> None:
        self._plan = plan
        self._context = context
        self._sources: AddressIndex[Refactor] = AddressIndex(context.after, context.workspace)
        self._targets: AddressIndex[Refactor] = AddressIndex(context.after, context.workspace)
        self._block_sources: AddressIndex[StateBlock] = AddressIndex(context.after, context.workspace)
        self._block_targets: AddressIndex[StateBlock] = AddressIndex(context.after, context.workspace)
        self._blocks = [block for block in context.added_blocks if not _is_in_a_recipes_call(block, context)]
        for refactor in context.refactors:
            for index, address in ((self._sources, refactor.source), (self._targets, refactor.target)):
                index.add(refactor.directory, address, refactor, keys_in(address) if refactor.is_of_one_element else ())
        for block in self._blocks:
            self._block_sources.add_block(block, block.parsed_source, block)
            self._block_targets.add_block(block, block.parsed_target, block)
        self._left = _instances(self._sources, plan.changes, ("delete",), ("forget",))
        self._created = _instances(self._targets, plan.changes, ("create",))
        self._moves: dict[_Place, dict[Address, Rename]] = {}

    def __bool__(self) -> bool:
        return bool(self._context.refactors or self._blocks)

    def is_source(self, address: Address) -> bool:
        return bool(self._sources.find(address) or self._block_sources.find(address))

    def is_target(self, address: Address) -> bool:
        return bool(self._targets.find(address) or self._block_targets.find(address))

    def should_move(self, change: Change) -> bool:
        """Whether it is destroyed at an address that the change takes it away from."""
        if change.actions != ("delete",) or change.deposed or change.previous_address:
            return False
        block = self._block_sources.find(change.parsed)
        return bool(self._sources.find(change.parsed) or (block and block.value.kind == "moved"))

    def explain(self, change: Change) -> tuple[str, Rename | None] | None:
        """The cause of a destroy or a forget, and the block that would keep the resource."""
        is_left = change.actions in (("delete",), ("forget",)) and not change.deposed and not change.previous_address
        if not is_left:
            return None
        if found := _find(self._sources, change.parsed):
            rename = self._rename(found)
            return _cause(found.value, change, rename, self._context), rename
        block = self._block_sources.find(change.parsed) if change.destroys else None
        return (_despite(block.value), None) if block else None

    def has_twin_created(self, change: Change) -> bool:
        found = _find(self._sources, change.parsed)
        return found is not None and (found.value, found.above) in self._created

    def orphaned_call(self, change: Change) -> Finding | None:
        """The same finding for each resource of a call that is forgotten while its twin is created."""
        found = _find(self._sources, change.parsed) if change.actions == ("forget",) else None
        if found is None or found.instance.type or not self.has_twin_created(change):
            return None
        rename = self._rename(found)
        return orphaned(str(Address((*found.above, *found.instance.modules))), rename.block if rename else "")

    def are_carried(self) -> bool:
        """Whether the plan still has any of them to do."""
        imports = any(block.kind == "import" for block in self._blocks)
        return bool(self) and any(
            (change.importing and imports) or (self._leaves(change) and change.parsed.mode == "managed")
            for change in self._plan.changes
        )

    def are_in_state(self) -> bool:
        """Whether the state has one of the new addresses, and none of the old."""
        if not self or self.old_address():
            return False
        changes = (one for one in self._plan.changes if one.actions != ("create",) and not one.importing)
        existing = (*self._plan.unchanged, *(change.previous_address or change.address for change in changes))
        return any(self._is_only_new(parse_address(address)) for address in existing)

    def old_address(self) -> str | None:
        """One that the plan keeps although the new code no longer has it."""
        if not (self._sources or self._block_sources):
            return None
        staying = (one.address for one in self._plan.changes if one.actions == ("update",) and not one.previous_address)
        addresses = ((text, parse_address(text)) for text in (*self._plan.unchanged, *staying))
        return next((text for text, one in addresses if self._is_only_old(one)), None)

    def creates_what_should_move(self) -> bool:
        created = (change.parsed for change in self._plan.changes if change.actions == ("create",))
        blocks = ((address, self._block_targets.find(address)) for address in created)
        return any(self._is_only_new(one) and not (block and block.value.kind == "import") for one, block in blocks)

    def needs_a_block(self, change: Change) -> bool:
        """Whether one of the blocks would have prevented it."""
        if change.actions == ("create",):
            block = self._block_targets.find(change.parsed)
            return block is not None and block.value.kind == "import"
        return change.actions == ("delete",) and self.is_source(change.parsed)

    def _leaves(self, change: Change) -> bool:
        leaves = change.previous_address or change.actions in (("delete",), ("forget",))
        return bool(leaves) and self.is_source(change.parsed_previous or change.parsed)

    def _is_only_old(self, address: Address) -> bool:
        """A workspace that passes other values may rightly keep an element that the code seems to drop."""
        found = self._sources.find(address)
        is_source = (found and not found.value.is_of_one_element) or self._block_sources.find(address)
        return bool(is_source) and not self.is_target(address)

    def _is_only_new(self, address: Address) -> bool:
        return bool(self._block_targets.find(address)) or (self.is_target(address) and not self.is_source(address))

    def _rename(self, found: Found[Refactor]) -> Rename | None:
        place = (found.value, found.above)
        if place not in self._moves:
            left, created = list(self._left.get(place, ())), list(self._created.get(place, ()))
            self._moves[place] = moves_between(found.value, left, created, self._context)
        return self._moves[place].get(found.instance)


def _is_in_a_recipes_call(block: StateBlock, context: PlanContext) -> bool:
    """There the recipe knows better what a plan shows before and after the block has applied."""
    labels = {address.labels[:1] for address in (block.parsed_source, block.parsed_target) if address}
    return any(
        one.recipe.id != NO_RECIPE
        and one.new.directory == block.directory
        and (one.new.is_unit or labels <= {(one.old.label,), (one.new.label,)})
        for one in context.migrations
    )


def _find(index: AddressIndex[Refactor], address: Address) -> Found[Refactor] | None:
    """Where a resource moves into or out of a module that cannot be read, it is the one there that has its type."""
    found = index.find(address)
    if found is None or bool(found.value.source.type) == bool(found.value.target.type):
        return found
    is_the_resource = address.type in (found.value.source.type, found.value.target.type)
    relative = replace(address, modules=address.modules[len(found.above) :])
    return replace(found, instance=relative) if is_the_resource else None


def _instances(
    index: AddressIndex[Refactor], changes: Sequence[Change], *actions: tuple[str]
) -> dict[_Place, dict[Address, None]]:
    instances: dict[_Place, dict[Address, None]] = defaultdict(dict)
    for change in changes if index else ():
        is_plain = change.actions in actions and not change.deposed and not change.previous_address
        if is_plain and (found := _find(index, change.parsed)):
            instances[found.value, found.above][found.instance] = None
    return dict(instances)


def what_changes(refactor: Refactor) -> str:
    """A clause, with no full stop."""
    source, target = refactor.source, refactor.target
    if source == target:
        return f"The `count` or `for_each` of `{source}` changes its instances' addresses"
    if source.type and not target.type:
        return f"`{source}` moves into `{target}`"
    if target.type and not source.type:
        return f"`{target}` moves out of `{source}`"
    if refactor.is_of_one_element:
        return f"`{source}` becomes `{target}`"
    if source.type and source.modules == target.modules:
        return f"`{source}` is renamed to `{target}`"
    if not source.type and source.modules[:-1] == target.modules[:-1]:
        return f"The label changes from `{source.labels[-1]}` to `{target.labels[-1]}`"
    way = "out of its module" if len(target.modules) < len(source.modules) else "into another module"
    return f"`{source}` moves {way}, to `{target}`"


def advice_beside(refactor: Refactor, moves: Sequence[Rename], context: PlanContext) -> str:
    """What it takes to keep the resource, apart from adding these blocks."""
    if not moves:
        return _OTHER_TYPE if changes_type(refactor) else _ADD_BLOCKS
    sources = {move.target: move.source for move in moves}
    for block in context.after.module(refactor.directory).moved:
        source = sources.get(block.parsed_target) if block.parsed_target else None
        if source and source != block.parsed_source:
            return (
                f"Terraform refuses two blocks with one `to`, and `{block.file}` has one from `{block.source}`: "
                f"delete it if that is a mistake, or else change its `to` to `{source}`."
            )
    return ""


def _cause(refactor: Refactor, change: Change, rename: Rename | None, context: PlanContext) -> str:
    if not change.destroys:
        mend = "Add an `import` block for the new one." if changes_type(refactor) else _USE_MOVED
        return f"{what_changes(refactor)}, so the old one would run on unmanaged beside the new. {mend}"
    lack = "no block covers this instance" if refactor.has_block else "no `moved` block says so"
    advice = advice_beside(refactor, [rename] if rename else [], context)
    return f"{what_changes(refactor)}, and {lack}. {advice}".rstrip()


def _despite(block: StateBlock) -> str:
    if block.kind == "removed":
        return f"The `removed` block in `{block.file}` destroys it. With `destroy = false` it would only be forgotten."
    return f"The `moved` block in `{block.file}` does not apply: the state may have `{block.target}` already."


def orphaned(call: str, moved_block: str) -> Finding:
    return Finding(
        "unexpected",
        f"All of `{call}` is forgotten, and created again at another address.",
        call,
        "forget",
        cause=f"The call's address changes. {_USE_MOVED}",
        cost="The old resources would run on unmanaged, with their data, and the new ones may collide with them.",
        moved_block=moved_block,
    )
