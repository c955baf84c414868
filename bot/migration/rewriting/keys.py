"""The instance keys of a call. `moved` has no wildcard for them, so each needs its own blocks."""

from collections.abc import Iterator, Sequence

from bot.terraform.address import Key, ModuleStep, parse_address
from bot.terraform.configuration import Configuration
from bot.terraform.hcl.syntax import Operation, unwrap
from bot.terraform.module import ModuleCall
from bot.terraform.plans.model import Plan
from bot.workspaces.model import Workspace
from bot.workspaces.reach import directories_reaching, instances, keys_in, label_paths
from bot.workspaces.root_scope import perhaps_passed


def roots_of(config: Configuration, call: ModuleCall) -> list[str]:
    if call.is_unit:
        return [call.directory]
    reaching = sorted(directories_reaching(config, call.directory))
    return [each for each in reaching if not config.callers(each) or config.module(each).has_backend]


def keys_from_code(config: Configuration, call: ModuleCall) -> tuple[list[Key], bool]:
    """The keys in every workspace, and whether that is all of them."""
    if not call.count and not call.for_each:
        return [None], True
    if _is_a_switch(call):
        return [0], True
    found = [keys_in(config, workspace, call) for workspace in _workspaces(config, call)]
    keys = [key for each in found for key in each or ()]
    return list(dict.fromkeys(keys)), bool(found) and None not in found


def keys_from_plans(config: Configuration, call: ModuleCall, plans: Sequence[Plan]) -> list[Key]:
    if not call.count and not call.for_each:
        return []
    paths = {labels for root in roots_of(config, call) for labels in label_paths(config, root, call)}
    addresses = [change.parsed for plan in plans for change in plan.changes]
    addresses += [parse_address(address) for plan in plans for address in plan.unchanged]
    keys = (each.modules[len(path) - 1].key for each in addresses for path in paths if each.labels[: len(path)] == path)
    return list(dict.fromkeys(key for key in keys if key is not None))


def keys_only_in_blocks(config: Configuration, call: ModuleCall) -> list[Key]:
    """The keys that a plan or a person has supplied already."""
    sources = (block.parsed_source for block in config.module(call.directory).moved)
    written = (source.modules[0].key for source in sources if source and source.labels[:1] == (call.label,))
    shown, _ = keys_from_code(config, call)
    return [key for key in dict.fromkeys(written) if key is not None and key not in shown]


def wrapper_addresses(config: Configuration, root: str, call: ModuleCall) -> list[tuple[ModuleStep, ...]] | None:
    """The instances of the module that holds the call. None if their keys are not known."""
    if root == call.directory:
        return [()]
    found = instances(config, Workspace(root), call)
    if any(position < len(each.modules) - 1 for each in found for position in each.unknown_keys):
        return None
    return list(dict.fromkeys(each.modules[:-1] for each in found))


def _workspaces(config: Configuration, call: ModuleCall) -> Iterator[Workspace]:
    """Any variable file that a pipeline might pass counts as a workspace, since a block too many does no harm."""
    for root in roots_of(config, call):
        plain = Workspace(root)
        files = perhaps_passed(config, plain) if keys_in(config, plain, call) is None else []
        yield from [Workspace(root, var_files=(file,)) for file in files] or [plain]


def _is_a_switch(call: ModuleCall) -> bool:
    """`x ? 1 : 0` can only ever have the key 0."""
    count = unwrap(call.count) if call.count else None
    if not isinstance(count, Operation) or count.operator != "?":
        return False
    return all(branch.text in ("0", "1") for branch in count.operands[1:])
