"""The `moved`, `removed` and `import` blocks of a call, and the commands that can stand in for the moves.

`moved` has no wildcard for a call's instance keys, so each key needs its own blocks.
"""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.basics.wording import one_line
from bot.editing.generated import why_generated
from bot.terraform.address import Address, Key, ModuleStep, moved_block, parse_address, quote
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.meaning import meaning
from bot.terraform.hcl.syntax import Operation, unwrap
from bot.terraform.module import ModuleCall, StateBlock
from bot.terraform.paths import is_override_file, join, name_of
from bot.terraform.plans.model import Plan
from bot.translation.follow_ups import StateChanges, written_addresses
from bot.workspaces.instances import directories_reaching, instances, keys_in, label_paths
from bot.workspaces.root_values import perhaps_passed
from bot.workspaces.workspace import Workspace

# Terragrunt copies a unit's files over the module's, and the module may have a `moved.tf` of its own.
_OWN_FILE = "stopbox_moved.tf"
# OpenTofu reads `moved.tofu` instead of `moved.tf`.
_USUAL_FILES = ("moved.tofu", "moved.tf")
_KEEP = "# stopbox:keep"
_LAST_KEY = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]$')


@dataclass(frozen=True)
class NeededBlock:
    text: str
    is_present: bool


def kept_moved_block(source: Address, target: Address) -> str:
    """For a module's own code. Nothing else shows for sure that other repositories call a folder."""
    return moved_block(source, target).replace("{\n", f"{{\n  {_KEEP} (callers of this module need it)\n", 1)


def is_kept(config: Configuration, block: StateBlock) -> bool:
    """Whether a comment inside it says that no clean-up may remove it unasked."""
    span = block.block.span if block.block else None
    return span is not None and _KEEP.encode() in config.document(block.file).source[span.start : span.end]


def file_for_blocks(config: Configuration, directory: str, *, is_unit: bool) -> str:
    """`moved.tf`, unless there is none and the team keeps its blocks in another file."""
    usual = [join(directory, name) for name in ((_OWN_FILE,) if is_unit else _USUAL_FILES)]
    counts = Counter(block.file for block in config.module(directory).moved if block.block)
    others = (path for path, _ in counts.most_common() if name_of(path) not in _USUAL_FILES)
    existing = [*(path for path in usual if path in config.tree.files), *others]
    new = join(directory, _OWN_FILE) if usual[-1] in existing else usual[-1]
    return next((path for path in existing if _takes_blocks(config, path)), new)


def _takes_blocks(config: Configuration, path: str) -> bool:
    """A link, or a file that is linked to, serves other directories too."""
    is_shared = config.files.resolve(path) != path or config.files.links_to(path)
    return not (is_shared or is_override_file(path) or why_generated(config, path))


def is_only_relabelled(old: ModuleCall, new: ModuleCall) -> bool:
    """Whether it has the same `name` or the same inputs, unlike a user who joins as another leaves."""
    was, now = ({name: meaning(one.value) for name, one in call.inputs.items()} for call in (old, new))
    return was == now or ("name" in was and was["name"] == now.get("name"))


def addressed_moves(
    call: ModuleCall, changes: StateChanges, keys: Sequence[Key], old_label: str
) -> list[tuple[str, str]]:
    """Relative to the module that holds the call."""
    relabel = [(f"module.{old_label}", f"module.{call.label}")] if old_label != call.label and not call.is_unit else []
    moves = [(_at(call, key, source), _at(call, key, target)) for key in keys for source, target in changes.moves]
    return list(dict.fromkeys([*relabel, *moves]))


def state_blocks(
    config: Configuration, call: ModuleCall, changes: StateChanges, moves: Sequence[tuple[str, str]]
) -> Iterator[NeededBlock]:
    moved = {block.source for block in config.module(call.directory).moved}
    for source, target in moves:
        is_present = source in moved or _LAST_KEY.sub("", source) in moved
        yield NeededBlock(moved_block(source, target), is_present)
    removed = written_addresses(config, call.directory, "removed", "from") if changes.forgets else set()
    for address in (_at(call, None, forget) for forget in changes.forgets):
        text = f"removed {{\n  from = {address}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}"
        yield NeededBlock(text, address in removed)
    imported = written_addresses(config, call.directory, "import", "to") if changes.imports else set()
    for target, id in changes.imports if can_import(config, call) else ():
        address = _at(call, None, target)
        yield NeededBlock(f'import {{\n  to = {address}\n  id = "{id}"\n}}', "".join(address.split()) in imported)


def can_import(config: Configuration, call: ModuleCall) -> bool:
    """`import` blocks work only in a root module, and one id cannot serve several instances."""
    return not call.count and not call.for_each and _roots_of(config, call) == [call.directory]


def state_mv(config: Configuration, call: ModuleCall, moves: Sequence[tuple[str, str]]) -> str:
    if not moves:
        return ""
    program = "terragrunt" if call.is_unit else "terraform"
    lines = []
    for root in _roots_of(config, call):
        lines.append(f"# In each workspace of {one_line(quote(root))}")
        wrappers = _wrapper_addresses(config, root, call)
        if wrappers is None:
            lines.append("# the code does not show the keys of the modules around this call: use the moved blocks.")
            continue
        lines.append(f"{program} state pull > backup.tfstate")
        for prefix in ("".join(f"{step}." for step in wrapper) for wrapper in wrappers):
            lines += [shlex.join([program, "state", "mv", prefix + old, prefix + new]) for old, new in moves]
    return "\n".join(lines)


def _at(call: ModuleCall, key: Key, address: str) -> str:
    if call.is_unit or address.startswith("/"):
        return address.removeprefix("/")
    return f"{ModuleStep(call.label, key)}.{address}"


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
    paths = {labels for root in _roots_of(config, call) for labels in label_paths(config, root, call)}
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


def _roots_of(config: Configuration, call: ModuleCall) -> list[str]:
    if call.is_unit:
        return [call.directory]
    reaching = sorted(directories_reaching(config, call.directory))
    return [each for each in reaching if not config.callers(each) or config.module(each).has_backend]


def _wrapper_addresses(config: Configuration, root: str, call: ModuleCall) -> list[tuple[ModuleStep, ...]] | None:
    """The instances of the module that holds the call. None if their keys are not known."""
    if root == call.directory:
        return [()]
    found = instances(config, Workspace(root), call)
    if any(position < len(each.modules) - 1 for each in found for position in each.unknown_keys):
        return None
    return list(dict.fromkeys(each.modules[:-1] for each in found))


def _workspaces(config: Configuration, call: ModuleCall) -> Iterator[Workspace]:
    """Any variable file that a pipeline might pass counts as a workspace, since a block too many does no harm."""
    for root in _roots_of(config, call):
        plain = Workspace(root)
        files = perhaps_passed(config, plain) if keys_in(config, plain, call) is None else []
        yield from [Workspace(root, var_files=(file,)) for file in files] or [plain]


def _is_a_switch(call: ModuleCall) -> bool:
    """`x ? 1 : 0` can only ever have the key 0."""
    count = unwrap(call.count) if call.count else None
    if not isinstance(count, Operation) or count.operator != "?":
        return False
    return all(branch.text in ("0", "1") for branch in count.operands[1:])
