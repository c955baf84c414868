"""The `plan:` section of a recipe: what a plan of the migration does, and what it must never do.

Conditions are about the old call's inputs, and addresses are patterns relative to the call. `aws_iam_role.main` is
that resource with any key, and `aws_iam_role.main[0]` is one instance of it. `*` stands for any part of a name, `**.`
for any depth of modules, and a bare type such as `aws_kms_key` for that type at any depth.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from bot.recipes.conditions import Condition, RecipePart
from bot.terraform.address import Address, Key, format_key

_T = TypeVar("_T")

_STEP = re.compile(r'([\w*-]+)(\[(?:\d+|\*|"(?:[^"\\]|\\.)*+")\])?(?:\.(?!\Z)|\Z)')

RowAction = Literal["create", "update", "replace", "destroy", "forget", "import", "move"]
Patterns = Annotated[tuple[str, ...], Meta(min_length=1)]


class Expectation(RecipePart, frozen=True):
    """One row of the expected plan."""

    address: str
    action: RowAction | Annotated[tuple[RowAction, ...], Meta(min_length=1)]
    """With several, any one of them will do."""
    why: str = ""
    when: Condition | None = None
    """When this is unknown the row still stands, unless it destroys or forgets."""
    required: bool = False
    """Whether a plan that starts the migration must have this row."""
    attributes: tuple[str, ...] = ()
    """If given, an update may change only these, and only these may force a replacement."""
    marked_by: tuple[str, ...] = ()
    """Attributes whose change tells the migration from an everyday change to the same resource."""
    order: Literal["create-first", "destroy-first"] | None = None
    was: tuple[str, ...] = ()
    """Addresses that the resource has only before the migration."""

    def __post_init__(self) -> None:
        _check(self.address, *self.was)

    @property
    def actions(self) -> tuple[RowAction, ...]:
        return (self.action,) if isinstance(self.action, str) else self.action


class StopException(RecipePart, frozen=True):
    """Destroys that are safe, but only when `when` is known to be true. A replacement is never covered."""

    when: Condition
    destroys: Patterns
    why: str

    def __post_init__(self) -> None:
        _check(*self.destroys)


class Cause(RecipePart, frozen=True):
    """Where to look when one of these resources does something that is not expected."""

    addresses: Patterns
    inputs: tuple[str, ...] = ()
    """The new call's inputs that decide it, as dotted paths."""
    hint: str = ""

    def __post_init__(self) -> None:
        _check(*self.addresses)


class UpdateCost(RecipePart, frozen=True):
    attribute: str
    says: str
    alone: bool = False
    """Nothing else in the call may change in the same apply."""
    one_at_a_time: bool = False
    """Only one resource of these types may have this change in an apply."""


class Cost(RecipePart, frozen=True):
    """What it costs to change resources of some types."""

    types: Patterns
    holds: str = ""
    """The data that is lost with it, such as `its log events`."""
    replace: str = ""
    """What a replacement costs, when that is neither data nor an outage."""
    outage: bool = False
    """Whether it serves nothing between its destroy and its create."""
    waits_with: tuple[str, ...] = ()
    """Attributes, any of which makes Terraform wait until a new one is healthy."""
    unique_name: str = ""
    """The attribute that two of them cannot share."""
    updates: tuple[UpdateCost, ...] = ()
    harmless: bool = False
    """Whether a replacement loses nothing."""
    routine: bool = False
    """Whether many plans replace it every time."""
    api_types: tuple[str, ...] = ()
    """For a type that can be any object of its API: the entry is only for these. `*` is any text."""

    def __post_init__(self) -> None:
        _check(*self.types)

    def is_for(self, api_type: str) -> bool:
        return not self.api_types or any(_fits(api_type.lower(), pattern.lower()) for pattern in self.api_types)


class PlanRules(RecipePart, frozen=True):
    stop_box: tuple[str, ...] = ()
    stop_on_data_loss: bool = False
    """Also put in the stop box every type that `costs` says holds data."""
    exceptions: tuple[StopException, ...] = ()
    expected: tuple[Expectation, ...] = ()
    unlisted: Literal["unexpected", "allowed"] = "unexpected"
    """What an action is when no row expects it. With `allowed`, only the stop box is enforced."""
    may_be_empty: bool = False
    """Whether the migration can leave a plan with no changes at all."""
    off_when: Condition | None = None
    """When the module creates nothing, besides `count = 0` and an empty `for_each`."""
    causes: tuple[Cause, ...] = ()
    costs: tuple[Cost, ...] = ()
    """The first entry for a type counts. The built-in entries come after these."""

    def __post_init__(self) -> None:
        _check(*self.stop_box)


class _Step(Struct, frozen=True):
    name: str
    key: str = ""

    def matches(self, name: str, key: Key) -> bool:
        return _fits(name, self.name) and self.key in ("", "[*]", format_key(key))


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


class PatternIndex(Generic[_T]):
    """Values by pattern. An address is held only against the patterns for its type, which keeps huge plans quick."""

    def __init__(self, entries: Iterable[tuple[str, _T]]) -> None:
        self._entries = [(parse_pattern(text), text, value) for text, value in entries]
        self._has_only_types = all(pattern.is_bare_type for pattern, _, _ in self._entries)
        self._positions: dict[str, list[int]] = {}
        """Of the entries for each type that is written out. Those with a `*` in it are under `*`."""
        for position, (pattern, _, _) in enumerate(self._entries):
            self._positions.setdefault("*" if "*" in pattern.type else pattern.type, []).append(position)
        self._by_type: dict[str, list[tuple[Pattern, str, _T]]] = {}
        self._by_address: dict[Address, list[tuple[Pattern, str, _T]]] = {}

    def __bool__(self) -> bool:
        return bool(self._entries)

    def __contains__(self, address: Address) -> bool:
        return bool(self._matches(address))

    def find(self, address: Address) -> list[_T]:
        """The value of every pattern that matches, in the order given."""
        return [value for _, _, value in self._matches(address)]

    def patterns(self, address: Address) -> list[str]:
        """Every pattern that matches, as it was written."""
        return [text for _, text, _ in self._matches(address)]

    def _matches(self, address: Address) -> list[tuple[Pattern, str, _T]]:
        if address.type not in self._by_type:
            positions = sorted((*self._positions.get(address.type, ()), *self._positions.get("*", ())))
            entries = (self._entries[position] for position in positions)
            self._by_type[address.type] = [entry for entry in entries if _fits(address.type, entry[0].type)]
        candidates = self._by_type[address.type]
        if not candidates or self._has_only_types:
            return candidates
        if address not in self._by_address:
            self._by_address[address] = [entry for entry in candidates if entry[0].matches(address)]
        return self._by_address[address]


def _check(*patterns: str) -> None:
    for pattern in patterns:
        parse_pattern(pattern)
