"""The blocks that could make one move, from that of a whole call down to that of the instance."""

from collections.abc import Iterator

from msgspec.structs import replace

from bot.forecast.moves import Move
from bot.forecast.twins import given_keys
from bot.terraform.address import Address, ModuleStep


def of_calls(source: Address, target: Address) -> Iterator[Move]:
    """Those that leave the rest of the address as it is, the outermost first."""
    if replace(source, modules=()) != replace(target, modules=()):
        return
    olds, news = source.modules, target.modules
    for kept in reversed(range(min(len(olds), len(news)))):
        old, new = olds[: len(olds) - kept], news[: len(news) - kept]
        if olds[len(old) :] == news[len(new) :] and old != new:
            if old[-1].key == new[-1].key is not None:
                yield Move(*(Address((*one[:-1], ModuleStep(one[-1].label))) for one in (old, new)))
            yield Move(Address(old), Address(new))


def of_resources(source: Address, target: Address) -> Iterator[Move]:
    if source.type and source.key == target.key is not None:
        yield Move(replace(source, key=None), replace(target, key=None))
    if source.type:
        yield Move(source, target)


def last_key(address: Address) -> int | str | None:
    return address.key if address.type else address.modules[-1].key


def is_whole(move: Move) -> bool:
    """Whether it takes every instance of a resource or a call."""
    return last_key(move.source) is None and last_key(move.target) is None


def keeps_keys(move: Move) -> bool:
    return given_keys(move.source) == given_keys(move.target)


def takes(move: Move, address: Address) -> bool:
    return move.applied(address) is not None


def brings(move: Move, address: Address) -> bool:
    """Whether its `to` is the address, or holds it."""
    return takes(Move(move.target, move.source), address)


def under(steps: tuple[ModuleStep, ...], move: Move) -> Move:
    return Move(*(replace(end, modules=(*steps, *end.modules)) for end in (move.source, move.target)))


def from_depth(depth: int, move: Move) -> Move:
    return Move(*(replace(end, modules=end.modules[depth:]) for end in (move.source, move.target)))
