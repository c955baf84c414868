"""The `state mv` commands for the moves that no block can make. They are run before the plan."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from itertools import count

from msgspec.structs import replace

from bot.basics.wording import one_line
from bot.fixing.moves.state import State
from bot.forecast.moves import chain
from bot.terraform.address import Address, ModuleStep, quote


def state_moves(state: State, olds: Collection[Address]) -> dict[Address, Address]:
    """What is in the way and has no twin is moved aside, where the plan destroys it."""
    homes = {home for old in state.position for home in _homes(old)} if olds else set()
    moves = {old: _before_the_blocks(state, state.wanted[old], homes) for old in olds}
    spare = {*state.position, *moves.values()}
    for target in [one for one in moves.values() if one in state.position and one not in moves]:
        moves[target] = _aside(state, target, spare)
    return moves


def commands(state: State, moves: Mapping[Address, Address]) -> str:
    workspace = state.workspace
    program = ["terragrunt" if state.head.root.module.unit else "terraform", "state"]
    # With `workspace select`, one failure would leave the other commands to run on the wrong state.
    prefix = "" if workspace.name == "default" else f"TF_WORKSPACE={shlex.quote(workspace.name)} "
    whose = f", on the state of {quote(workspace.var_files[-1])}" if workspace.var_files and not prefix else ""
    # The states of one root module are backed up in one folder.
    own = workspace.name if prefix else "".join(workspace.var_files[-1:]).removeprefix(f"{workspace.directory}/")
    backup = f"backup-{own.replace('/', '-')}.tfstate" if own else "backup.tfstate"
    lines = [
        one_line(f"# Once, in {quote(workspace.directory)}{whose}, before the plan"),
        f"{prefix}{shlex.join([*program, 'pull'])} > {shlex.quote(backup)}",
        *(prefix + shlex.join([*program, "mv", str(old), str(new)]) for old, new in _in_order(state, moves)),
    ]
    return "\n".join(lines)


def _before_the_blocks(state: State, target: Address, homes: Collection[str]) -> Address:
    """The block of a whole resource or call does nothing once the state has an instance at its `to`."""
    earlier = chain(target, state.head.blocks_along, backwards=True)
    leading = (one for one in earlier if one.key == target.key and state.end_of(one) == target)
    return max(leading, key=lambda one: sum(home in homes for home in _homes(one)), default=target)


def _homes(address: Address) -> Iterator[str]:
    """The calls, module instances and resource that hold it."""
    for depth, step in enumerate(address.modules):
        yield f"{Address((*address.modules[:depth], ModuleStep(step.label)))}[*]"
        yield str(Address(address.modules[: depth + 1]))
    yield str(replace(address, key=None))


def _in_order(state: State, moves: Mapping[Address, Address]) -> Iterator[tuple[Address, Address]]:
    """An address must be free before anything is moved to it, so a swap goes by way of a third."""
    waiting = {old: new for old, new in moves.items() if old != new}
    spare = {*state.position, *moves.values()}
    while waiting:
        if ready := [old for old, new in waiting.items() if new not in waiting]:
            yield from ((old, waiting.pop(old)) for old in ready)
        else:
            aside = _aside(state, old := next(iter(waiting)), spare)
            yield old, aside
            waiting[aside] = waiting.pop(old)


def _aside(state: State, address: Address, taken: set[Address]) -> Address:
    def named(number: int) -> Address:
        suffix = f"_old{number if number > 1 else ''}"
        if address.type:
            return replace(address, name=address.name + suffix)
        *above, last = address.modules
        return Address((*above, ModuleStep(last.label + suffix, last.key)))

    free = (one for one in map(named, count(1)) if one not in taken and not state.declares(one, whole=True))
    taken.add(found := next(one for one in free if state.end_of(one) == one))
    return found
