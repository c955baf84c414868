"""What `moved`, `removed` and `import` blocks do to an address."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from bot.terraform.address import Address, ModuleStep
from bot.terraform.module import Module, StateBlock
from bot.terraform.resources import Resources

_LONGEST_CHAIN = 50


class Move(Struct, frozen=True):
    """Both addresses start at the root module."""

    source: Address
    target: Address

    def applied(self, address: Address) -> Address | None:
        source, target = self.source, self.target
        if source.type:
            # With no key at either end, it moves every instance.
            is_whole = source.key is None and target.key is None
            if replace(address, key=None if is_whole else address.key) != source:
                return None
            return replace(target, key=address.key) if is_whole else target
        depth = len(source.modules)
        if not target.modules or len(address.modules) < depth or address.modules[: depth - 1] != source.modules[:-1]:
            return None
        own, last = address.modules[depth - 1], target.modules[-1]
        is_whole = source.modules[-1].key is None and last.key is None
        if (ModuleStep(own.label) if is_whole else own) != source.modules[-1]:
            return None
        step = ModuleStep(last.label, own.key) if is_whole else last
        return replace(address, modules=(*target.modules[:-1], step, *address.modules[depth:]))


class StateBlocks:
    """Those of one module instance."""

    def __init__(
        self, module: Module, resources: Resources, at: tuple[ModuleStep, ...], more: Iterable[Move] = ()
    ) -> None:
        self._resources = resources.by_address
        self._depth = len(at)
        self._removed = [source for block in module.state_blocks if _forgets(block) and (source := block.parsed_source)]
        self._imported = {block.target for block in module.state_blocks if block.kind == "import"}
        self._by_start: dict[tuple[bool, str], list[Move]] = {}
        self.written: list[Move] = []
        moves = list(more)
        for block in module.moved:
            source, target = block.parsed_source, block.parsed_target
            if source and target and (source.type or source.modules):
                moves.append(Move(*(replace(end, modules=(*at, *end.modules)) for end in (source, target))))
        for move in moves:
            self.add(move)

    def add(self, forwards: Move) -> None:
        self.written.append(forwards)
        for backwards, move in ((False, forwards), (True, Move(forwards.target, forwards.source))):
            self._by_start.setdefault((backwards, self._start(move.source)), []).append(move)

    def entrance(self, address: Address) -> Address | None:
        """The `from` of the block whose `to` is this very address."""
        moves = self._by_start.get((True, self._start(address)), ())
        return next((move.target for move in moves if move.source == address), None)

    def moves(self, address: Address, *, backwards: bool) -> Iterator[Address]:
        moves = self._by_start.get((backwards, self._start(address)), ())
        return filter(None, (move.applied(address) for move in moves))

    def implied(self, address: Address) -> Address:
        """Terraform moves a resource to and from `[0]` by itself, unless its module has a new label."""
        resource = self._resources.get(self._start(address)) if len(address.modules) == self._depth else None
        if resource is None or resource.for_each or address.key not in (None, 0):
            return address
        return replace(address, key=0 if resource.count else None)

    def forgets(self, address: Address) -> bool:
        labels = address.labels[self._depth :]
        return any(
            (labels, address.type, address.name) == (one.labels, one.type, one.name)
            if one.type
            else labels[: len(one.modules)] == one.labels
            for one in self._removed
        )

    def may_import(self, address: Address) -> bool:
        """An `import` block's key may be an expression."""
        start = f"{replace(address, key=None)}["
        return str(address) in self._imported or any("each." in one and one.startswith(start) for one in self._imported)

    def _start(self, address: Address) -> str:
        below = address.modules[self._depth :]
        return below[0].label if below else f"{address.type}.{address.name}"


def chain(address: Address, along: Callable[[Address], Iterable[StateBlocks]], *, backwards: bool) -> list[Address]:
    """The address, and all that it is moved to. Backwards, several blocks may lead to one address."""
    found = [address]
    for current in found:
        reached = [one for blocks in along(current) for one in blocks.moves(current, backwards=backwards)]
        fresh = [one for one in dict.fromkeys(reached) if one not in found]
        found += (fresh if backwards else fresh[:1]) if len(found) < _LONGEST_CHAIN else ()
    return found


def entrance(address: Address, along: Callable[[Address], Iterable[StateBlocks]]) -> Address:
    """Where the blocks that lead to the address begin. Terraform refuses a second block with the same `to`."""
    found = [address]
    for current in found:
        earlier = (blocks.entrance(current) for blocks in along(current))
        found += [one for one in earlier if one and one not in found][:1]
    return found[-1]


def _forgets(block: StateBlock) -> bool:
    lifecycles = block.block.body.blocks_of("lifecycle") if block.block and block.kind == "removed" else ()
    return any((destroy := one.body.get("destroy")) and destroy.text == "false" for one in lifecycles)
