"""The `moved`, `removed` and `import` blocks of a call, and the commands that can stand in for the moves."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.migration.rewriting.keys import roots_of, wrapper_addresses
from bot.migration.translation.duties import written_addresses
from bot.migration.translation.state_changes import StateChanges
from bot.terraform.address import Key, ModuleStep, quote
from bot.terraform.configuration import Configuration
from bot.terraform.module import ModuleCall
from bot.terraform.paths import join

# Terragrunt copies a unit's files over the module's, and the module may have a `moved.tf` of its own.
_UNIT_FILE = "stopbox_moved.tf"
_LAST_KEY = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]$')


@dataclass(frozen=True)
class StateBlock:
    text: str
    is_present: bool


def file_for_blocks(config: Configuration, call: ModuleCall) -> str:
    if call.is_unit:
        return join(call.directory, _UNIT_FILE)
    # OpenTofu reads `moved.tofu` instead of `moved.tf`.
    tofu = join(call.directory, "moved.tofu")
    return tofu if tofu in config.tree.files else join(call.directory, "moved.tf")


def addressed_moves(
    call: ModuleCall, changes: StateChanges, keys: Sequence[Key], old_label: str
) -> list[tuple[str, str]]:
    """Relative to the module that holds the call."""
    relabel = [(f"module.{old_label}", f"module.{call.label}")] if old_label != call.label and not call.is_unit else []
    moves = [(_at(call, key, source), _at(call, key, target)) for key in keys for source, target in changes.moves]
    return list(dict.fromkeys([*relabel, *moves]))


def state_blocks(
    config: Configuration, call: ModuleCall, changes: StateChanges, keys: Sequence[Key], old_label: str
) -> Iterator[StateBlock]:
    moved = {block.source for block in config.module(call.directory).moved}
    for source, target in addressed_moves(call, changes, keys, old_label):
        is_present = source in moved or _LAST_KEY.sub("", source) in moved
        yield StateBlock(f"moved {{\n  from = {source}\n  to   = {target}\n}}", is_present)
    removed = written_addresses(config, call.directory, "removed", "from") if changes.forgets else set()
    for address in (_at(call, None, forget) for forget in changes.forgets):
        text = f"removed {{\n  from = {address}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}"
        yield StateBlock(text, address in removed)
    imported = written_addresses(config, call.directory, "import", "to") if changes.imports else set()
    for target, id in changes.imports if can_import(config, call) else ():
        address = _at(call, None, target)
        yield StateBlock(f'import {{\n  to = {address}\n  id = "{id}"\n}}', "".join(address.split()) in imported)


def can_import(config: Configuration, call: ModuleCall) -> bool:
    """`import` blocks work only in a root module, and one id cannot serve several instances."""
    return not call.count and not call.for_each and roots_of(config, call) == [call.directory]


def state_mv(config: Configuration, call: ModuleCall, moves: Sequence[tuple[str, str]]) -> str:
    if not moves:
        return ""
    program = "terragrunt" if call.is_unit else "terraform"
    lines = []
    for root in roots_of(config, call):
        lines.append(f"# In each workspace of {quote(root)}")
        wrappers = wrapper_addresses(config, root, call)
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
