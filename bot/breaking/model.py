"""What a release breaks, and the two versions of one module that it is found in."""

import posixpath
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from msgspec import Struct

from bot.drafting.comparison import Comparison, traced_as
from bot.drafting.resources import Seen
from bot.terraform.address import Address
from bot.terraform.packages import Package
from bot.terraform.paths import join

BreakKind = Literal[
    "module-gone",
    "input-gone",
    "input-required",
    "input-refused",
    "key-dropped",
    "value-lost",
    "default-causes-loss",
    "output-gone",
    "output-changed",
    "resource-gone",
    "resource-replaced",
    "moved-block-missing",
    "moved-block-gone",
    "floor-raised",
    "providers-changed",
]
Age = Literal["old", "new"]


class Place(Struct, frozen=True):
    side: Age
    file: str
    """From the top of its package."""
    line: int


class Break(Struct, frozen=True):
    kind: BreakKind
    module: str
    """The folder that callers name, from the top of the release."""
    name: str
    """An input with the keys below it, an output, a resource's address, or a provider."""
    message: str
    side: Age
    file: str
    """From the top of the release."""
    line: int
    moved_block: str = ""
    """One that the module can carry itself, since it is right for every caller."""


@dataclass(frozen=True)
class Versions:
    """One folder of both releases."""

    old_top: Package
    new_top: Package
    folder: str

    @cached_property
    def old(self) -> Package:
        return Package(self.old_top.code, join(self.old_top.directory, self.folder))

    @cached_property
    def new(self) -> Package:
        return Package(self.new_top.code, join(self.new_top.directory, self.folder))

    @cached_property
    def comparison(self) -> Comparison:
        return Comparison(traced_as("old", self.old), traced_as("new", self.new), Seen())

    def package(self, side: Age) -> Package:
        return self.old if side == "old" else self.new

    def relative(self, side: Age, path: str) -> str:
        top = self.old_top if side == "old" else self.new_top
        return posixpath.relpath(f"/{path}", f"/{top.directory}")

    def found(self, kind: BreakKind, name: str, message: str, at: Place, moved_block: str = "") -> Break:
        return Break(kind, self.folder, name, message, at.side, self.relative(at.side, at.file), at.line, moved_block)

    def variable(self, side: Age, name: str) -> Place:
        package = self.package(side)
        variable = package.code.module(package.directory).variables[name]
        return Place(side, variable.file, variable.line)

    def output(self, side: Age, name: str) -> Place:
        package = self.package(side)
        return self._block(side, package.code.resources(package.directory).outputs[name].file, "output", name)

    def resource(self, side: Age, address: Address) -> Place:
        """Of its block, or of the call that leads to it where that module is in another package."""
        code, directory = self.package(side).code, self.package(side).directory
        for at, label in enumerate(address.labels, start=1):
            call = code.module(directory).call(label)
            assert call is not None
            if call.local_directory not in code.directories or (at == len(address.labels) and not address.type):
                return Place(side, call.file, call.line)
            directory = call.local_directory or directory
        file = code.resources(directory).by_address[f"{address.type}.{address.name}"].file
        return self._block(side, file, "resource", address.type, address.name)

    def _block(self, side: Age, file: str, type: str, *labels: str) -> Place:
        blocks = self.package(side).code.files.resource_blocks(file)
        return Place(side, file, next(one.line for one in blocks if (one.type, one.labels) == (type, labels)))
