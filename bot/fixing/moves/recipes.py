"""A written recipe's moves, held against the workspaces. It sees the call, and not the values that each gives it."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from bot.basics.errors import InputError
from bot.editing.rewrite import CallRewrite
from bot.fixing.left import addresses_of
from bot.fixing.model import Block
from bot.fixing.moves.state import State
from bot.fixing.moves.widening import under
from bot.forecast.addresses import is_in_call, without_keys
from bot.forecast.model import Forecast
from bot.forecast.moves import Move
from bot.terraform.configuration import Configuration
from bot.terraform.paths import directory_of
from bot.workspaces.edits import changed_files
from bot.workspaces.workspace import Workspace


def added_blocks(before: Configuration, edited: Configuration) -> Iterator[Block]:
    for directory in sorted(set(map(directory_of, changed_files(before, edited)))):
        with suppress(InputError):
            known = {(block.source, block.target) for block in before.module(directory).moved}
            for block in edited.module(directory).moved:
                if (block.source, block.target) not in known and block.parsed_source and block.parsed_target:
                    yield directory, Move(block.parsed_source, block.parsed_target)


def wrong_ones(blocks: Iterable[Block], states: Collection[State]) -> frozenset[Block]:
    places = [(state, directory, move) for directory, move in blocks for state in states]
    return frozenset(
        (directory, move)
        for state, directory, move in places
        if any(state.objects_to(under(at, move)) for at in state.places_of(directory))
    )


def without_settled_moves(
    result: CallRewrite, config: Configuration, left: Mapping[Workspace, Forecast]
) -> CallRewrite:
    """The recipe asks a person for the moves that it cannot spell out. Matching may have found them all."""
    call = config.module(result.directory).call(result.label) if result.problems else None
    reached = [(one, at) for place, one in left.items() if call for at in addresses_of(config, place, call)]
    if not reached or not all(one.is_whole for one, _ in reached):
        return result
    lost = {
        without_keys(row.previous_address or row.address).removeprefix(f"{at}.")
        for one, at in reached
        for row in one.rows
        if row.is_loss and is_in_call(row.address, at)
    }
    return result.without_unknown_moves(
        lambda source: not source.startswith("/") and not any(one.startswith(source.partition("[")[0]) for one in lost)
    )
