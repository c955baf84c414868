"""Patterns for the addresses of resources, relative to a module call.

`aws_iam_role.main` is that resource with any key, and `aws_iam_role.main[0]` is one instance of it. `*` stands for any
part of a name, `**.` for any depth of modules, and a bare type such as `aws_kms_key` for that type at any depth.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Generic, TypeVar

from msgspec import Struct

from bot.terraform.address import Address, Key, format_key

T = TypeVar("T")

_STEP = re.compile(r'([\w*-]+)(\[(?:\d+|\*|"(?:[^"\\]|\\.)*+")\])?(?:\.(?!\Z)|\Z)')


def _fits(name: str, pattern: str) -> bool:
    """`fnmatch` would compile each of the recipes' patterns, which takes longer than judging a plan."""
    if "*" not in pattern:
        return name == pattern
    first, *middle, last = pattern.split("*")
    if not name.startswith(first):
        return False
    rest = name.removeprefix(first)
    for piece in middle:
        if piece not in rest:
            return False
        rest = rest[rest.index(piece) + len(piece) :]
    return rest.endswith(last)


class _Step(Struct, frozen=True):
    name: str
    key: str = ""

    def matches(self, name: str, key: Key) -> bool:
        return _fits(name, self.name) and self.key in ("", "[*]", format_key(key))


class Pattern(Struct, frozen=True):
    modules: tuple[_Step, ...]
    any_depth: bool
    """Whether more modules may follow `modules`."""
    type: str
    resource: _Step

    @property
    def is_bare_type(self) -> bool:
        return self.any_depth and not self.modules and self.resource == _Step("*")

    def matches(self, address: Address) -> bool:
        extra_depth = len(address.modules) - len(self.modules)
        return (
            (extra_depth == 0 or (extra_depth > 0 and self.any_depth))
            and _fits(address.type, self.type)
            and self.resource.matches(address.name, address.key)
            and all(
                step.matches(module.label, module.key)
                for step, module in zip(self.modules, address.modules, strict=False)
            )
        )


@lru_cache(maxsize=4096)
def parse_pattern(text: str) -> Pattern:
    """Raises ValueError, which a recipe's loader reports with the file and line."""
    steps = _steps(text)
    if len(steps) == 1 and not steps[0].key:
        return Pattern((), True, steps[0].name, _Step("*"))
    modules = []
    while len(steps) > 1 and steps[0] == _Step("module"):
        modules.append(steps[1])
        steps = steps[2:]
    match steps:
        case [_Step("**", "")]:
            return Pattern(tuple(modules), True, "*", _Step("*"))
        case [_Step("**", ""), _Step(kind, ""), resource]:
            return Pattern(tuple(modules), True, kind, resource)
        case [_Step(kind, ""), resource] if kind != "**":
            return Pattern(tuple(modules), False, kind, resource)
    raise _not_a_pattern(text)


def _steps(text: str) -> list[_Step]:
    steps = []
    position = 0
    while position < len(text):
        step = _STEP.match(text, position)
        if not step:
            raise _not_a_pattern(text)
        steps.append(_Step(step[1], step[2] or ""))
        position = step.end()
    return steps


def _not_a_pattern(text: str) -> ValueError:
    return ValueError(f"`{text}` is not an address pattern; write TYPE, TYPE.NAME or module.LABEL.TYPE.NAME")


class PatternIndex(Generic[T]):
    """Values by pattern. An address is held only against the patterns for its type, which keeps huge plans quick."""

    def __init__(self, entries: Iterable[tuple[str, T]]) -> None:
        self._entries = [(parse_pattern(text), text, value) for text, value in entries]
        self._has_only_types = all(pattern.is_bare_type for pattern, _, _ in self._entries)
        self._by_type: dict[str, list[tuple[Pattern, str, T]]] = {}
        self._by_address: dict[Address, list[tuple[Pattern, str, T]]] = {}

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __contains__(self, address: Address) -> bool:
        return bool(self._matches(address))

    def find(self, address: Address) -> list[T]:
        """The value of every pattern that matches, in the order given."""
        return [value for _, _, value in self._matches(address)]

    def patterns(self, address: Address) -> list[str]:
        """Every pattern that matches, as it was written."""
        return [text for _, text, _ in self._matches(address)]

    def _matches(self, address: Address) -> list[tuple[Pattern, str, T]]:
        if address.type not in self._by_type:
            self._by_type[address.type] = [entry for entry in self._entries if _fits(address.type, entry[0].type)]
        candidates = self._by_type[address.type]
        if not candidates or self._has_only_types:
            return candidates
        if address not in self._by_address:
            self._by_address[address] = [entry for entry in candidates if entry[0].matches(address)]
        return self._by_address[address]
