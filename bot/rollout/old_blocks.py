"""Old blocks, which were in a root module before Stopbox saw them come: what each says, and what a plan shows."""

from collections.abc import Collection, Hashable, Iterator, Sequence

from msgspec.structs import replace

from bot.editing.generated import why_generated
from bot.editing.moved_blocks import is_kept
from bot.records.findings import Judgement
from bot.records.rollout import OwnedBlock
from bot.rollout.blocks import as_owned
from bot.rollout.traces import OF_AN_EMPTY_STATE, Traces, ends_of, overlap, shows_everything
from bot.terraform.address import Address
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.meaning import meaning
from bot.terraform.hcl.syntax import Body
from bot.terraform.module import StateBlock
from bot.terraform.module_reading import state_block
from bot.terraform.plans.model import Action, Plan
from bot.verdict.call import PlanContext
from bot.workspaces.root_values import RootScope
from bot.workspaces.workspace import Workspace


def why_left_alone(config: Configuration, block: StateBlock) -> str:
    """Empty if nothing in the block or its file speaks against deleting it."""
    if is_kept(config, block):
        return "a block is marked `# stopbox:keep`"
    files = config.files
    if files.resolve(block.file) != block.file or files.links_to(block.file):
        return f"`{block.file}` is shared by a symbolic link"
    source, target = ends_of(block)
    if (block.source and not source) or (block.target and not target):
        return f"an address in `{block.file}` cannot be read"
    return why_generated(config, block.file)


def unedited(blocks: Collection[OwnedBlock], then: Configuration, now: Configuration) -> list[OwnedBlock]:
    """Those that `now` has with every argument as it was, whatever their layout and file."""
    return [one for one in blocks if (said := _said(now, one)) and said == _said(then, one)]


def imports_the_same(
    blocks: Collection[OwnedBlock], workspace: Workspace, one: Configuration, other: Configuration
) -> bool:
    """Whether each `for_each` has one value in both. An element that came later has yet to be imported."""

    def values(config: Configuration) -> list[bytes]:
        scope = RootScope(config, workspace, config.module(workspace.directory))
        bodies = (body for block in blocks if block.kind == "import" for body in _bodies(config, block))
        return sorted(scope.evaluate(each).digest for body in bodies if (each := body.get("for_each")))

    return values(one) == values(other)


def judge_need(plan: Plan, context: PlanContext) -> Judgement:
    """Whether the state still needs `context.added_blocks`. The plan is of `context.after`, and may do other work."""
    blocks = _with_earlier_links(context.added_blocks, context.after.module(context.workspace.directory).state_blocks)
    traces = Traces(replace(context, added_blocks=blocks))
    # Where a chain ends in a `removed` block, that address is a target too.
    removals = Traces(replace(context, added_blocks=tuple(one for one in blocks if one.kind == "removed")))
    if traces.has_work_left(plan) or removals.has_work_left(plan) or _moves_to_a_target(plan, blocks):
        return Judgement(effect="migrates")
    if _may_be_of_an_empty_state(plan, context):
        return Judgement((OF_AN_EMPTY_STATE,))
    is_proof = shows_everything(plan) and not _may_be_a_destroy(plan, context)
    return Judgement(effect="already migrated" if is_proof else "none")


def _with_earlier_links(blocks: Sequence[StateBlock], every: Sequence[StateBlock]) -> tuple[StateBlock, ...]:
    """A plan names only where a chain of moves begins, and the state there needs all the links that follow."""
    chain = list(blocks)
    earlier = [(ends_of(one)[1], one) for one in every if one.kind == "moved"]
    known = set(map(as_owned, chain))
    for link in chain:
        source = ends_of(link)[0]
        for target, one in earlier:
            if as_owned(one) not in known and overlap(source, target):
                known.add(as_owned(one))
                chain.append(one)
    return tuple(chain)


def _moves_to_a_target(plan: Plan, blocks: Sequence[StateBlock]) -> bool:
    """The chain may begin in a module's own blocks."""
    targets = [target for one in blocks if (target := ends_of(one)[1]) and target.type]
    return any(overlap(change.parsed, one) for change in plan.changes if change.previous_address for one in targets)


def _may_be_of_an_empty_state(plan: Plan, context: PlanContext) -> bool:
    """Many posters cut the lines that list the state. What the code must have and the plan does not create is there."""
    created = _all_that_it(plan, "create")
    return bool(created) and _surely_declared(context) <= created


def _may_be_a_destroy(plan: Plan, context: PlanContext) -> bool:
    """`plan -destroy` imports nothing. It differs from an ordinary deletion in that it spares nothing in the code."""
    deleted = _all_that_it(plan, "delete")
    imported = (ends_of(one)[1] for one in context.added_blocks if one.kind == "import")
    kept = _surely_declared(context) - {_top_name(address) for address in imported if address}
    return bool(deleted) and (not kept or not kept.isdisjoint(deleted))


def _all_that_it(plan: Plan, action: Action) -> set[str]:
    """Empty if it shows any resource to which it does something else, or nothing."""
    managed = [change for change in plan.changes if change.parsed.mode == "managed"]
    is_all = not plan.unchanged and all(change.actions == (action,) for change in managed)
    return {_top_name(change.parsed) for change in managed} if is_all else set()


def _surely_declared(context: PlanContext) -> set[str]:
    """The root module's resources, and the calls that its blocks lead into, that have no `count` or `for_each`."""
    config, root = context.after, context.workspace.directory
    targets = {_top_name(target) for one in context.added_blocks if (target := ends_of(one)[1])}
    calls = {call.label: call for call in config.module(root).calls if call.label in targets}
    every = (calls | config.resources(root).by_address).items()
    return {name for name, one in every if one.count is None and one.for_each is None}


def _top_name(address: Address) -> str:
    return address.labels[0] if address.labels else f"{address.type}.{address.name}"


def _said(config: Configuration, block: OwnedBlock) -> set[Hashable]:
    return set(map(_meaning, _bodies(config, block)))


def _meaning(body: Body) -> Hashable:
    arguments = frozenset((one.name, meaning(one.value)) for one in body.attributes if one.name not in ("from", "to"))
    return arguments, tuple((one.type, one.labels, _meaning(one.body)) for one in body.blocks)


def _bodies(config: Configuration, block: OwnedBlock) -> Iterator[Body]:
    """Two `import` blocks with `for_each` can have one `to`."""
    key = (_bodies, block.directory)
    if key not in config.memo:
        found: dict[OwnedBlock, list[Body]] = {}
        for file in {one.file for one in config.module(block.directory).state_blocks}:
            for each in config.files.blocks(file):
                if each.type in ("moved", "removed", "import"):
                    found.setdefault(as_owned(state_block(block.directory, file, each)), []).append(each.body)
        config.memo[key] = found
    yield from config.memo[key].get(block, ())
