"""A plan sorted by the instance of the call that each address is in."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import translate

from msgspec import Struct

from bot.terraform.address import Address, parse_address
from bot.terraform.plans.model import Change, Plan
from bot.verdict.call import Modules, Site


class Noise:
    """`*` is any text and brackets are themselves. A glob also covers every instance, and all that is in a module."""

    def __init__(self, globs: Iterable[str]) -> None:
        literal = [re.sub(r"[\[?]", r"[\g<0>]", glob) for glob in globs]
        patterns = [translate(glob + ending) for glob in literal for ending in ("", "[[]*", ".*")]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def covers(self, address: str) -> bool:
        return self._pattern is not None and self._pattern.match(address) is not None


class Place(Struct, frozen=True):
    """Where an address is in a call."""

    site: Site
    modules: Modules
    relative: Address


class Entry(Struct, frozen=True):
    """A change, and where its two addresses are."""

    change: Change
    address: Address
    is_ignored: bool
    """Whether the settings call its address noise."""
    places: tuple[Place, ...]
    """Several only when one call has taken over another's label."""
    previous_places: tuple[Place, ...]

    @property
    def all_places(self) -> tuple[Place, ...]:
        return self.places + self.previous_places

    @property
    def place(self) -> Place:
        """Where it ends up or, if it leaves the call, where it was. Only for a change that touches a call."""
        return self.all_places[0]

    @property
    def origin(self) -> Place:
        """Where the state has it now."""
        return (self.previous_places or self.places)[0]


@dataclass(eq=False)
class Instance:
    """What a plan shows of one instance of a call."""

    site: Site
    modules: Modules
    entries: list[Entry] = field(default_factory=list)
    unchanged: list[Address] = field(default_factory=list)
    """Relative to the call."""
    unplanned: list[str] = field(default_factory=list)

    @property
    def address(self) -> str:
        """Empty for a Terragrunt unit."""
        return str(Address(self.modules))

    @property
    def name(self) -> str:
        return f"`{self.address}`" if self.modules else "the module"


class Layout:
    def __init__(self, plan: Plan, sites: Sequence[Site], ignore: Iterable[str] = ()) -> None:
        self._noise = Noise(ignore)
        self._sites_at: dict[tuple[str, ...], list[Site]] = {}
        for site in sites:
            self._index(site, site.paths)
        for site in sites:
            self._index(site, site.old_paths - site.paths)
        self._depths = sorted({len(path) for path in self._sites_at}, reverse=True)
        self._starts = tuple(f"module.{path[0]}{end}" if path else "" for path in self._sites_at for end in ".[")
        """How an address in a call begins. Most of a large plan is elsewhere, and need not be parsed."""
        self._instances: dict[tuple[Site, Modules], Instance] = {}

        self.drifted = frozenset(plan.drift)
        self.outside: list[Entry] = []
        for change in plan.changes:
            self._add(change)
        for address in plan.unchanged:
            for place in self._locate(address)[:1]:
                self._instance(place.site, place.modules).unchanged.append(place.relative)
        for address in plan.unplanned:
            for place in self._locate(address)[:1]:
                self._instance(place.site, place.modules).unplanned.append(address)
        for site in sites:
            self._add_unseen(site)

        self.instances = list(self._instances.values())
        """Those that the plan shows, and those that the code says it should."""

    def label(self, entry: Entry) -> str:
        """The shortest address that is not ambiguous, so that workspaces with other labels get the same words."""
        if entry.places and len(self.instances) == 1:
            return str(entry.place.relative)
        return entry.change.address

    def name(self, instance: Instance) -> str:
        return instance.name if len(self.instances) > 1 else "the module"

    def _index(self, site: Site, paths: Iterable[tuple[str, ...]]) -> None:
        for path in paths:
            self._sites_at.setdefault(path, []).append(site)

    def _locate(self, text: str | None) -> tuple[Place, ...]:
        """In the innermost call that holds it."""
        if text is None or not text.startswith(self._starts):
            return ()
        address = parse_address(text)
        labels = address.labels
        for depth in self._depths:
            if depth <= len(labels) and (sites := self._sites_at.get(labels[:depth])):
                relative = Address(address.modules[depth:], address.type, address.name, address.key, address.mode)
                return tuple(Place(site, address.modules[:depth], relative) for site in sites)
        return ()

    def _add(self, change: Change) -> None:
        address = change.parsed
        if address.mode in ("data", "ephemeral"):
            return
        entry = Entry(
            change,
            address,
            self._noise.covers(change.address),
            self._locate(change.address),
            self._locate(change.previous_address),
        )
        if entry.all_places:
            self._instance(entry.place.site, entry.place.modules).entries.append(entry)
        else:
            self.outside.append(entry)

    def _instance(self, site: Site, modules: Modules) -> Instance:
        if (site, modules) not in self._instances:
            self._instances[site, modules] = Instance(site, modules)
        return self._instances[site, modules]

    def _add_unseen(self, site: Site) -> None:
        seen = [modules for owner, modules in self._instances if owner is site]
        for modules in site.unseen_instances(seen):
            self._instance(site, modules)
