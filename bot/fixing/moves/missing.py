"""Matches each workspace's instances, writes the blocks that suit them all, and words the rest for a person."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial

from bot.basics.wording import listed
from bot.changes.detect import detect
from bot.editing.files import PendingFiles
from bot.editing.moved_blocks import file_for_blocks
from bot.fixing.model import Block, Code, Moves
from bot.fixing.moves.blocks import Blocks
from bot.fixing.moves.commands import commands, state_moves
from bot.fixing.moves.plans import planned_moves
from bot.fixing.moves.recipes import added_blocks, wrong_ones
from bot.fixing.moves.state import State
from bot.fixing.moves.widening import keeps_keys
from bot.forecast.addresses import stands_for
from bot.forecast.arguments import ANY_KEY
from bot.forecast.forecast import MOST_STEPS, forecast, forecast_after_state_moves
from bot.forecast.model import Forecast
from bot.forecast.moves import Move
from bot.forecast.rows import address_text
from bot.forecast.sides import FAILURES, Sides
from bot.forecast.supposed import Supposed
from bot.forecast.twins import given_keys
from bot.terraform.address import Address, moved_block
from bot.terraform.configuration import Configuration
from bot.terraform.evaluator.expressions import Budget
from bot.terraform.paths import directory_of
from bot.workspaces.edits import changed_files
from bot.workspaces.instances import as_the_code_sees, directories_reached
from bot.workspaces.workspace import Workspace

_MOST_STEPS = 5 * MOST_STEPS
"""For all the rounds of matching one workspace."""


def missing_moves(
    code: Code, edited: Configuration, workspaces: Sequence[Workspace], refused: Collection[Block] = ()
) -> tuple[Moves, dict[Workspace, Forecast]]:
    """With the forecast of each workspace once they are made. `refused` blocks were left out of the edit."""
    by_recipe = list(added_blocks(code.after, edited))
    states = _states(code, edited, workspaces, refused, is_needed=bool(by_recipe or refused))
    if wrong := wrong_ones(by_recipe, states.values()).difference(refused):
        return Moves(refused=wrong), {}
    unread = [one for one in workspaces if one not in states] if states else []
    closed = {directory for one in unread for directory in directories_reached(edited, one.directory)}
    takes_blocks = cache(partial(_takes_blocks, code, edited, workspaces))
    unaided = _Rest(workspaces)
    for state in states.values():
        unaided.of(state)
    chosen = Blocks([*states.values()], takes_blocks, closed).chosen
    files, blocks = _written(edited, chosen)
    final, rest = edited.with_files(files), _Rest(workspaces)
    left = {}
    for workspace in workspaces:
        if moves := rest.of(states[workspace]) if workspace in states else {}:
            left[workspace] = forecast_after_state_moves(code.before, final, workspace, code.fetch, moves)
        else:
            left[workspace] = forecast(code.before, final, workspace, code.fetch)
    return Moves(files, blocks, rest.commands, tuple(rest.problems()), instead_of_blocks=unaided.commands), left


def _states(
    code: Code, edited: Configuration, workspaces: Sequence[Workspace], refused: Collection[Block], *, is_needed: bool
) -> dict[Workspace, State]:
    """Empty if nothing may have moved. One that cannot be evaluated is left out, and its forecast says why."""
    found = detect(code.before, edited, code.book).refactors if workspaces else ()
    hints = [one for one in found if one.source != one.target and one.source.type == one.target.type]
    hints = [one for one in hints if not one.has_block and not one.is_of_one_element]
    planned = {id_: planned_moves(own, found) for id_, own in code.plan_findings.items()}
    forecasts = (forecast(code.before, edited, one, code.fetch) for one in workspaces)
    if not (is_needed or hints or any(planned.values()) or any(one.unread or _may_move(one) for one in forecasts)):
        return {}
    states, sharing = {}, Counter(one.id for one in workspaces)
    for workspace in workspaces:
        own = planned.get(workspace.id)
        if own is not None and sharing[workspace.id] > 1:  # Nothing says which of these states the plan is of.
            own = [one for one in own if keeps_keys(one)] or None
        seen, budget = as_the_code_sees((code.before, edited), workspace), Budget(_MOST_STEPS)
        with suppress(*FAILURES):
            state = State(workspace, Sides(code.before, edited, seen, code.fetch, budget, Supposed()), hints, own)
            for directory, move in sorted(refused, key=str):
                state.keep_for_itself(directory, move)
            budget.spend(0)  # Past the budget, all values have come out alike.
            states[workspace] = state
    return states


def _may_move(found: Forecast) -> bool:
    actions = Counter(row.action for row in found.rows)
    losses = actions["delete"] + actions["replace"]
    return bool(losses and (actions["create"] or actions["replace"]) and losses + actions["create"] > 1)


def _takes_blocks(code: Code, edited: Configuration, workspaces: Sequence[Workspace], directory: str) -> bool:
    """A move is a local module's own if that module changes. All who call it must have been looked at."""
    is_changed = any(directory_of(path) == directory for path in changed_files(code.before, edited))
    return is_changed and set(code.states([directory])) <= set(workspaces)


def _written(config: Configuration, chosen: Mapping[str, Sequence[Move]]) -> tuple[dict[str, bytes], dict[str, str]]:
    pending, blocks = PendingFiles(config), {}
    for directory, moves in chosen.items():
        module = config.module(directory)
        file = file_for_blocks(config, directory, is_unit=module.unit is not None)
        texts = [moved_block(one.source, one.target) for one in sorted(moves, key=_order)]
        for text in texts:
            pending.append(file, text, like=module.unit.file if module.unit else module.files[0])
        blocks[file] = "\n\n".join(texts)
    return pending.files(), blocks


def _order(move: Move) -> tuple[object, ...]:
    """Calls first, and `[2]` before `[10]`."""
    source = move.source
    keys = [(key, "") if isinstance(key, int) else (-1, key) for key in given_keys(source)]
    return bool(source.type), source.labels, source.type, source.name, keys


class _Rest:
    """The moves that got no block."""

    def __init__(self, workspaces: Sequence[Workspace]) -> None:
        self._sharing = Counter(one.id for one in workspaces)
        self.commands: dict[str, str] = {}
        self._names: dict[Callable[[Sequence[str]], str], list[str]] = defaultdict(list)
        self._sentences: list[str] = []

    def of(self, state: State) -> dict[Address, Address]:
        """Those that its forecast is to suppose."""
        workspace, olds, revealed = state.workspace, [], {}
        name = workspace.id if self._sharing[workspace.id] == 1 else f"{workspace.id} ({workspace.var_files[-1]})"
        for old in state.unsettled():
            new = state.wanted[old]
            if (end := state.end_of(new)) != new:
                self._sentences.append(_taken_back(new, end))
            elif ANY_KEY not in (*given_keys(old), *given_keys(new)):
                olds.append(old)
            elif _has_some_blocks(state, old):
                revealed[old] = new
            else:
                self._sentences.append(_keys_unknown(old, new))
        self._sentences += (_ambiguous(equal) for equal in state.ambiguous.values())
        moves = state_moves(state, olds)
        if moves:
            self.commands[name] = commands(state, moves)
            is_refused = any(state.declares(state.position[old], whole=False) for old in olds)
            self._names[_still_declared if is_refused else _no_block_suits].append(name)
        return moves | revealed

    def problems(self) -> Iterator[str]:
        yield from (sentence(names) for sentence, names in self._names.items())
        yield from dict.fromkeys(self._sentences)


def _has_some_blocks(state: State, old: Address) -> bool:
    """A plan or a person has supplied its keys, and only the next plan can tell if that is all of them."""
    sources = (one.source for blocks in state.head.blocks_along(old) for one in blocks.written)
    return any(stands_for(address_text(old), str(source)) for source in sources)


def _no_block_suits(names: Sequence[str]) -> str:
    return f"No `moved` block is right for every workspace, so run the `state mv` commands of {listed(names)} first."


def _still_declared(names: Sequence[str]) -> str:
    return (
        "Terraform refuses a `moved` block whose `from` is still declared, "
        f"so run the `state mv` commands of {listed(names)} first."
    )


def _taken_back(new: Address, end: Address) -> str:
    return (
        f"A `moved` block takes `{address_text(new)}` to `{address_text(end)}`, but the code declares it again, "
        "which Terraform refuses: turn that block round."
    )


def _keys_unknown(old: Address, new: Address) -> str:
    return (
        f"`{address_text(old)}` is now `{address_text(new)}`, and each key needs its own `moved` block, "
        "but the code does not show the keys: plan this change, then run `stopbox migrate --write --plan FILE` "
        "or comment `/stopbox fix`."
    )


def _ambiguous(equal: Sequence[Address]) -> str:
    names = sorted(set(map(address_text, equal)))
    return f"Stopbox cannot tell which of {listed(names)} becomes which, so write their `moved` blocks by hand."
