"""What one who fetches may reach, and with which credentials. The commands and the server each have their own."""

from typing import Protocol

from msgspec import Struct

from bot.modules.locations import Location
from bot.modules.refs import Git
from bot.modules.web import Web
from bot.terraform.sources import Source
from bot.terraform.tree import Tree


class Origin(Struct, frozen=True):
    """What is known of a package beside its files."""

    digest: str
    """Of its files' paths and hashes."""
    directory: str = ""
    """Where its top module is. It may be a glob."""
    version: str | None = None
    is_assumed: bool = False
    pages: str | None = None
    """The address below which its files are shown."""


class Fetched(Struct, frozen=True):
    tree: Tree
    origin: Origin


class Access(Protocol):
    @property
    def is_local(self) -> bool:
        """Whether this is a person's own machine, where Terraform's rules hold and a repository may be on disk."""

    @property
    def offline(self) -> str | None:
        """Why nothing is downloaded, if so."""

    def web(self) -> Web:
        """The time for one module starts now."""

    def scope(self, source: Source) -> str:
        """What a registry gave under one scope is never taken from the cache under another."""

    def registry(self, source: Source) -> tuple[str | None, str | None]:
        """Where its registry's `modules.v1` is, if a setting says so, and the token."""

    def git(self, web: Web, url: str) -> Git: ...

    def through_forge(self, source: Source, location: Location) -> Fetched | None:
        """A repository that the forge's token reads for this caller. It never enters the cache."""

    def advice(self, source: Source) -> str:
        """What mends a refusal."""
