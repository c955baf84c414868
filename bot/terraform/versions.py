"""Versions, and the constraints that choose among them."""

import re

from msgspec import Struct

_NUMBER = r"v?(\d{1,18}(?:\.\d{1,18}){0,2})(?:-([0-9A-Za-z.-]+))?(?:\+[0-9A-Za-z.-]+)?"
_VERSION = re.compile(_NUMBER)
_TERM = re.compile(rf"\s*+(=|!=|>=|<=|>|<|~>)?\s*+({_NUMBER})\s*+")


class Version(Struct, frozen=True, order=True):
    major: int
    minor: int = 0
    patch: int = 0
    released: bool = True
    """False for a pre-release, which sorts before its release."""
    prerelease: str = ""

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}" + ("" if self.released else f"-{self.prerelease}")


class Constraint(Struct, frozen=True):
    """The versions between two bounds, less some. An absent bound is open."""

    lowest: Version | None = None
    lowest_included: bool = True
    highest: Version | None = None
    highest_included: bool = True
    excluded: frozenset[Version] = frozenset()

    @property
    def exact(self) -> Version | None:
        return self.lowest if self.lowest == self.highest and not self.is_empty else None

    @property
    def is_empty(self) -> bool:
        if self.lowest is None or self.highest is None:
            return False
        return self.lowest > self.highest or (self.lowest == self.highest and not self.allows(self.lowest))

    def allows(self, version: Version) -> bool:
        above = self.lowest is None or version > self.lowest or (version == self.lowest and self.lowest_included)
        below = self.highest is None or version < self.highest or (version == self.highest and self.highest_included)
        return above and below and version not in self.excluded

    def overlaps(self, other: "Constraint") -> bool:
        return not (self & other).is_empty

    def within(self, other: "Constraint") -> bool:
        """Whether `other` allows every version that this allows."""
        both = self & other
        return both._bounds == self._bounds and not any(self.allows(version) for version in other.excluded)

    def __and__(self, other: "Constraint") -> "Constraint":
        lows = [(each.lowest, not each.lowest_included) for each in (self, other) if each.lowest is not None]
        highs = [(each.highest, each.highest_included) for each in (self, other) if each.highest is not None]
        lowest, lowest_left_out = max(lows) if lows else (None, False)
        highest, highest_included = min(highs) if highs else (None, True)
        return Constraint(lowest, not lowest_left_out, highest, highest_included, self.excluded | other.excluded)

    @property
    def _bounds(self) -> tuple[Version | None, bool, Version | None, bool]:
        return self.lowest, self.lowest_included, self.highest, self.highest_included


def parse_version(text: str) -> Version | None:
    found = _VERSION.fullmatch(text.strip())
    if not found:
        return None
    major, minor, patch = (*map(int, found[1].split(".")), 0, 0)[:3]
    return Version(major, minor, patch, found[2] is None, found[2] or "")


def parse_constraint(text: str, *, of_module: bool = False) -> Constraint | None:
    """`~> 20.0`, `>= 1.2, < 2` or a bare version. None when it is none of these, such as a branch's name.

    For a module, unlike a provider, `~> 20` has no upper bound.
    """
    constraint = Constraint()
    for term in text.split(","):
        found = _TERM.fullmatch(term)
        version = parse_version(found[2]) if found else None
        if found is None or version is None:
            return None
        operator, places = found[1] or "=", found[3].count(".") + 1
        constraint &= _term(">=" if of_module and (operator, places) == ("~>", 1) else operator, version, places)
    return constraint


def _term(operator: str, version: Version, places: int) -> Constraint:
    match operator:
        case "=":
            return Constraint(lowest=version, highest=version)
        case "!=":
            return Constraint(excluded=frozenset({version}))
        case ">" | ">=":
            return Constraint(lowest=version, lowest_included=operator == ">=")
        case "<" | "<=":
            return Constraint(highest=version, highest_included=operator == "<=")
    ceiling = Version(version.major, version.minor + 1) if places == 3 else Version(version.major + 1)
    return Constraint(lowest=version, highest=ceiling, highest_included=False)
