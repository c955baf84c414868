"""Whether a `moved` or `removed` block says what becomes of an address."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.terraform.address import Address, ModuleStep
from bot.terraform.configuration import Configuration
from bot.terraform.module import Module, StateBlock


class BlockSources:
    """The addresses that `moved` and `removed` blocks start from, as each module on the way sees them."""

    def __init__(self, before: Configuration, modules: Sequence[tuple[Module, Module]]) -> None:
        self._before = before
        self._sources: set[tuple[str, Address]] = set()
        self._moved: set[tuple[str, Address]] = set()
        self._calls: set[tuple[str, Address]] = set()
        for old, new in modules:
            earlier = {(block.source, block.target) for block in old.state_blocks}
            for block in new.state_blocks:
                self._add(old.directory, block, is_new=(block.source, block.target) not in earlier)

    def name(self, directory: str, address: Address) -> bool:
        """Whether a block is about the address, about a call that holds it, or about something in it."""
        holders = (Address(address.modules[: end + 1]) for end in range(len(address.modules)))
        return (directory, address) in self._calls or any(
            (directory, one) in self._sources for one in (address, *holders)
        )

    def moves(self, directory: str, address: Address) -> bool:
        return (directory, address) in self._moved

    def _add(self, directory: str | None, block: StateBlock, *, is_new: bool) -> None:
        source = block.parsed_source
        # An older block that moved one key to another says nothing of this change.
        if source is None or (not is_new and block.parsed_target and _keyless(block.parsed_target) == _keyless(source)):
            return
        address = _keyless(source)
        while directory:
            self._sources.add((directory, address))
            if block.kind == "moved":
                self._moved.add((directory, address))
            if is_new:
                self._calls.update(
                    (directory, Address(address.modules[:end])) for end in range(len(address.modules) + 1)
                )
            call = self._before.module(directory).call(address.labels[0]) if address.modules else None
            directory, address = call.local_directory if call else None, replace(address, modules=address.modules[1:])


def _keyless(address: Address) -> Address:
    return replace(address, modules=tuple(map(ModuleStep, address.labels)), key=None)
