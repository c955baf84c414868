"""The moves that the findings of a plan hold, with addresses that start at the root module."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from bot.basics.errors import InputError
from bot.changes.refactors import Refactor
from bot.fixing.moves.sameness import is_rekeyed
from bot.fixing.moves.widening import brings, takes, under
from bot.forecast.moves import Move
from bot.records.findings import MISSING_MOVE, Finding
from bot.terraform.address import Address, parse_address
from bot.terraform.configuration import Configuration
from bot.terraform.tree import MemoryTree
from bot.verdict.problems import PROBLEMS


def planned_moves(findings: Iterable[Finding], refactors: Sequence[Refactor]) -> list[Move]:
    """One key that gives way to another may be another thing, unless the code shows that the keys change."""
    rekeyed = {_block(one.source) for one in refactors}
    found: dict[Move, None] = {}
    for finding in findings:
        if finding.moved_block and finding.address and finding.action not in (*PROBLEMS, MISSING_MOVE):
            with suppress(InputError):
                found |= dict.fromkeys(_placed(finding.moved_block, parse_address(finding.address)))
    return [one for one in found if not is_rekeyed(one.source, one.target) or _block(one.source) in rekeyed]


def _placed(text: str, address: Address) -> Iterator[Move]:
    """A block's addresses start at the module that it belongs in, which is somewhere above the finding's."""
    for block in Configuration(MemoryTree({"moved.tf": text})).module(".").moved:
        source, target = block.parsed_source, block.parsed_target
        if source and target and source.type == target.type and source.mode == target.mode == "managed":
            moves = (under(address.modules[:depth], Move(source, target)) for depth in range(len(address.modules) + 1))
            yield from [move for move in moves if takes(move, address) or brings(move, address)][:1]


def _block(address: Address) -> tuple[str, ...]:
    return (address.type, address.name) if address.type else address.labels[-1:]
