"""Finds which of the addresses written in the code an address of a plan is, or lies in."""

from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from bot.terraform.address import Address, Key
from bot.terraform.configuration import Configuration
from bot.terraform.module import StateBlock
from bot.verdict.call import Modules
from bot.workspaces.instances import chains
from bot.workspaces.workspace import Workspace

_T = TypeVar("_T")


class Found(Struct, Generic[_T], frozen=True):
    value: _T
    above: Modules
    """The instance of the module in which the address is written."""
    instance: Address
    """The written address, with the keys that the plan gives it."""


class AddressIndex(Generic[_T]):
    def __init__(self, config: Configuration, workspace: Workspace) -> None:
        self._config = config
        self._root = workspace.directory
        self._paths: dict[str, list[tuple[str, ...]]] = {}
        self._entries: dict[tuple[str, ...], dict[int, dict[tuple[Key, ...], _T]]] = {}
        """By the name, then by the depth at which it is written, then by the keys that it must start with."""

    def __bool__(self) -> bool:
        return bool(self._entries)

    def add(self, directory: str, address: Address, value: _T, keys: tuple[Key, ...] = ()) -> None:
        for path in self.paths_to(directory):
            by_keys = self._entries.setdefault((*path, *_name(address)), {}).setdefault(len(path), {})
            by_keys.setdefault(keys, value)

    def add_block(self, block: StateBlock, address: Address | None, value: _T) -> None:
        """`address` is one of the block's two. It stands for every instance unless either of them ends with a key."""
        if address is None or not (address.type or address.modules):
            return
        is_instance = any(end and keys_in(end)[-1:] != (None,) for end in (block.parsed_source, block.parsed_target))
        keys = () if block.kind == "removed" else keys_in(address) if is_instance else keys_in(address)[:-1]
        self.add(block.directory, address, value, keys)

    def paths_to(self, directory: str) -> list[tuple[str, ...]]:
        if directory not in self._paths:
            found = chains(self._config, self._root, directory)
            self._paths[directory] = [tuple(call.label for call in chain if not call.is_unit) for chain in found]
        return self._paths[directory]

    def find(self, address: Address) -> Found[_T] | None:
        """The resource comes before the modules around it."""
        name = _name(address) if self._entries else ()
        for length in range(len(name), 0, -1):
            for depth, by_keys in self._entries.get(name[:length], {}).items():
                modules = address.modules[depth:length]
                instance = replace(address, modules=modules) if length > len(address.modules) else Address(modules)
                keys = keys_in(instance)
                for start in (keys, keys[:-1], ()):
                    if start in by_keys:
                        return Found(by_keys[start], address.modules[:depth], instance)
        return None


def keys_in(address: Address) -> tuple[Key, ...]:
    return (*(step.key for step in address.modules), *([address.key] if address.type else []))


def _name(address: Address) -> tuple[str, ...]:
    """An address without its keys. Labels have no dot, so a resource cannot be taken for a module."""
    return (*address.labels, *([f"{address.type}.{address.name}"] if address.type else []))
