"""A module that a call fetches, or why it cannot be had."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from bot.terraform.configuration import Configuration
from bot.terraform.sources import Source

Side = Literal["base", "head"]


class ModuleRequest(Struct, frozen=True):
    source: Source
    version: str | None
    """The call's `version` argument."""
    side: Side
    """At the head a range means its newest match; at the base, the newest within its lower bound's major."""


class Package(Struct, frozen=True):
    code: Configuration
    """The whole repository or archive, since a sub-module may call `../..`. Equal content gives the same object."""
    directory: str
    """The module's own, which may be missing from it."""
    version: str | None = None
    is_assumed: bool = False
    """The request was a range or a branch, which the workspace may have taken to mean something else."""
    guide: str | None = None
    """The address of its upgrade guide or changelog."""
    is_trusted: bool = False
    """The operator vouches for the recipes that it publishes."""


class Unread(Struct, frozen=True):
    reason: str
    """A clause that is safe to show, with the setting that mends it."""
    is_passing: bool = False
    """Another try may succeed."""


Fetch = Callable[[ModuleRequest], Package | Unread]
